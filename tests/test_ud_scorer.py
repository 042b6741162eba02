"""Raw counts equal those of the official Universal Dependencies scorer."""

import pytest
from perturb import perturb_conllu
from samples import get_score_counts
from udtools import udeval

import benchkit

LEVELS = {
    "Tokens": "tokens",
    "Sentences": "sentences",
    "Words": "words",
    "UPOS": "upos",
    "XPOS": "xpos",
    "UFeats": "morph",
    "Lemmas": "lemma",
    "UAS": "uas",
    "LAS": "las",
}
MANY_SCRIPTS = """\
1	Мы	мы	PRON	P	Case=Nom|Number=Plur	2	nsubj	_	_
2	читаем	читать	VERB	V	Aspect=Imp|Style=Coll	0	root	_	_
3	10 000	10 000	NUM	M	_	4	nummod:gov	_	_
4	книг	книга	NOUN	N	Case=Gen	2	obj	_	_

1-3	وبكتابه	_	_	_	_	_	_	_	_
1	و	و	CCONJ	C	_	3	cc	_	_
2	ب	ب	ADP	R	_	3	case	_	_
3	كتابه	كتاب	NOUN	N	Definite=Cons	0	root	_	_
4	_	_	PUNCT	Z	_	3	punct	_	_

1	猫	猫	NOUN	N	_	3	nsubj	_	_
2	が	が	ADP	R	_	1	case	_	_
3	寝	寝る	VERB	V	Polite=Form	0	root	_	_
4	る	_	X	X	_	3	goeswith	_	_

"""


def assert_same_counts(directory, text, seed, resplit):
    gold, system = directory / "gold.conllu", directory / "system.conllu"
    gold.write_text(text, encoding="utf-8")
    system.write_text(perturb_conllu(text, seed, resplit=resplit, relabel=0.1), encoding="utf-8")
    official = udeval.evaluate(udeval.load_conllu_file(str(gold)), udeval.load_conllu_file(str(system)))
    run = benchkit.score(gold, system)
    for name, level in LEVELS.items():
        actual = [
            get_score_counts(run, level=level, variant="raw", metric=metric) for metric in ("recall", "precision")
        ]
        expected = official[name]
        assert actual == [(expected.correct, expected.gold_total), (expected.correct, expected.system_total)], name
    assert official["LAS"].correct < official["UAS"].correct < official["Words"].correct


@pytest.mark.parametrize("seed", range(4))
def test_counts_match_ud_scorer_in_any_script(tmp_path, seed):
    assert_same_counts(tmp_path, MANY_SCRIPTS * 40, seed, resplit=0.1)


@pytest.mark.parametrize("name", ["ewt:test", "gsd:test"])
@pytest.mark.parametrize(("seed", "resplit"), [(1, 0.0), (2, 0.05)])
def test_counts_match_ud_scorer_on_treebanks(mirror, tmp_path, name, seed, resplit):
    [file] = benchkit.fetch_corpus(name)
    assert_same_counts(tmp_path, file.read_text(encoding="utf-8"), seed, resplit)
