"""The scoring rules for morphology, lemmas and arguments."""

import pytest
from samples import get_score_counts, write_conllu_text

import benchkit
from benchkit.labels.features import FeatureReader
from benchkit.labels.rules import load_rules


@pytest.fixture
def scorer(tmp_path):
    def score_conllu(gold, system, **options):
        return benchkit.score(
            write_conllu_text(tmp_path / "gold.conllu", gold),
            write_conllu_text(tmp_path / "s.conllu", system),
            **options,
        )

    return score_conllu


@pytest.mark.parametrize(
    ("bundle", "expected"),
    [
        ("Case=Dat|Number=Plur|Gender[psor]=Fem", {"case": "dat", "number": "pl", "gender[psor]": "fem"}),
        ("Mood=Sub|Degree=Cmp", {"mood": "subj", "degree": "comp"}),
        ("gender=*3", {"gender": "*"}),
        ("Nom.Sg.*", {"case": "nom", "number": "sg", "gender": "*"}),
        ("*.*.Neut", {"case": "*", "number": "*", "gender": "neut"}),
        ("3.Pl.Past.Subj", {"person": "3", "number": "pl", "tense": "past", "mood": "subj"}),
        ("acc|sg|fem|pos", {"case": "acc", "number": "sg", "gender": "fem", "degree": "pos"}),
        ("Masc.Akk.Sg", {"gender": "masc", "case": "acc", "number": "sg"}),
        ("-3.Gen.Pl.*", {"case": "gen", "number": "pl", "gender": "*"}),
    ],
)
def test_feature_notations_are_normalised(bundle, expected):
    assert FeatureReader(load_rules())(bundle) == expected


MORPHOLOGY = """
    1 Ich _ _ PPER case=nom|number=sg|gender=*|person=1
    2 käme _ _ VVFIN number=sg|mood=subj
    3 gern _ _ ADV
"""


def test_word_score_is_share_of_correct_gold_features(scorer):
    system = """
        1 Ich _ _ PPER Case=Nom|Number=Sing|Person=1
        2 käme _ _ VVFIN Mood=Sub|Number=Plur|Tense=Past
        3 gern _ _ ADV Degree=Pos
    """
    run = scorer(MORPHOLOGY, system)
    assert get_score_counts(run, level="morph") == (3 / 4 + 1 / 2, 2)
    assert get_score_counts(run, level="morph", variant="raw") == (1 / 4, 2)
    assert [get_score_counts(run, level=f"morph:{name}") for name in ("number", "gender", "tense")] == [
        (1, 2),
        (0, 1),
        None,
    ]
    assert (
        get_score_counts(run, level="morph", variant="raw", metric="f1") is None
    )  # gold has no UD features to compare


def test_rftagger_label_is_split_into_tag_and_features(scorer):
    run = scorer(MORPHOLOGY, "1 Ich _ _ PRO.Pers.Subst.1.Nom.Sg.*\n2 käme _ _ VFIN.Full.1.Sg.Past.Ind\n3 gern _ _ ADV")
    assert (get_score_counts(run), get_score_counts(run, level="morph")) == ((3, 3), (1.5, 2))


@pytest.mark.parametrize(
    ("form", "tag", "gold", "predicted", "strict", "published"),
    [
        ("Straßen", "NN", "Straße", "strasse", True, True),
        ("12", "CARD", "12", "@card@", True, True),
        ("3.", "ADJA", "3.", "<ord>", True, False),
        ("fiel", "VVFIN", "fallen", "fallen|fällen", True, True),
        ("fiel", "VVFIN", "fallen", "fällen|fallen", False, False),
        ("Im", "APPRART", "in", "im", True, True),
        ("ihm", "PPER", "er", "ihm", True, True),
        ("ihm", "PPER", "er", "Banane", False, True),
        ("mich", "PRF", "ich", "sich", True, True),
        ("–", "$(", "-", "–", True, True),
        ("dem", "ART", "der", "Die", True, False),
        ("dem", "ART", "der", "eine", False, False),
        ("Hauses", "NN", "Haus", "_", False, False),
    ],
)
def test_lemma_rules_accept_alternatives(scorer, form, tag, gold, predicted, strict, published):
    texts = [f"1 so so _ ADV\n2 {form} {lemma} _ {tag}" for lemma in (gold, predicted)]
    assert get_score_counts(scorer(*texts), level="lemma", variant="raw") == (1, 2)
    assert get_score_counts(scorer(*texts), level="lemma") == (1 + strict, 2)
    assert get_score_counts(scorer(*texts, rules="konvens2019-published"), level="lemma") == (1 + published, 2)


def test_german_lemma_rules_do_not_apply_to_english(scorer):
    run = scorer("1 The the _ DT\n2 Times Times _ NNP", "1 The the _ DT\n2 Times times _ NNP")
    assert get_score_counts(run, level="lemma") == (1, 2)


def format_tree(words, *arcs):
    pairs = zip(words.split(), arcs, strict=True)
    return "\n".join(f"{word_id} {word.replace('/', ' _ _ ')} _ {arc}" for word_id, (word, arc) in enumerate(pairs, 1))


PERFECT = "Er/PPER hat/VAFIN ihn/PPER gesehen/VVPP"
COPULA = "Sie/PPER ist/VAFIN Ärztin/NN"


@pytest.mark.parametrize(
    ("words", "gold", "system", "expected"),
    [
        (PERFECT, ["4 subj", "4 aux", "4 obj", "_ _"], ["4 nsubj", "4 aux", "4 obj", "0 root"], (2, 2)),
        (PERFECT, ["4 subj", "4 aux", "4 obj", "_ _"], ["2 subj", "0 root", "4 obja", "2 aux"], (2, 2)),
        (PERFECT, ["4 subj", "4 aux", "4 obj", "_ _"], ["2 sb", "2 ROOT", "4 oa", "2 oc"], (2, 3)),
        (PERFECT, ["4 subj", "4 aux", "4 obj", "_ _"], ["4 obj", "4 aux", "4 nsubj", "0 root"], (0, 2)),
        (PERFECT, ["4 subj", "4 aux", "4 obj", "_ _"], ["4 expl", "4 aux", "1 obj", "0 root"], (1, 2)),
        (COPULA, ["2 subj", "_ _", "2 pred"], ["3 nsubj", "3 cop", "0 root"], (2, 2)),
        (COPULA, ["2 subj", "_ _", "2 pred"], ["2 pd", "0 ROOT", "2 sb"], (2, 2)),
        (COPULA, ["2 subj", "_ _", "2 pred"], ["2 pd", "0 ROOT", "2 pd"], (1, 2)),
        (COPULA, ["3 nsubj", "3 cop", "0 root"], ["2 sb", "0 ROOT", "2 pd"], (2, 2)),
        (COPULA, ["3 nsubj", "3 cop", "0 root"], ["3 nsubj", "3 cop", "0 root"], (2, 2)),
    ],
)
def test_arguments_across_schemes(scorer, words, gold, system, expected):
    assert get_score_counts(scorer(format_tree(words, *gold), format_tree(words, *system)), level="args") == expected


def test_false_positive_counts_against_predicted_relation(scorer):
    run = scorer(
        format_tree(PERFECT, "4 subj", "4 aux", "4 obj", "_ _"), format_tree(PERFECT, "2 sb", "2 ROOT", "4 da", "2 oc")
    )
    counts_by_relation = {name: get_score_counts(run, level=f"args:{name}") for name in ("subj", "obj", "vobj", "pred")}
    assert counts_by_relation == {"subj": (1, 1), "obj": (0, 1), "vobj": (0, 1), "pred": None}
    assert "Read `args`, not UAS and LAS" in benchkit.markdown_report(run)


def test_placeholder_heads_are_not_scored(scorer):
    run = scorer(format_tree(COPULA, "3 nsubj", "3 cop", "0 root"), format_tree(COPULA, "1 null", "2 null", "3 null"))
    assert not {"args", "uas", "las"} & set(run.scores["level"])


def test_head_outside_its_sentence_is_rejected(scorer):
    with pytest.raises(benchkit.BenchkitError, match=r"s.conllu, line 2: the head '7' is not 0 or the number"):
        scorer(format_tree(COPULA, "3 nsubj", "3 cop", "0 root"), format_tree(COPULA, "3 nsubj", "7 cop", "0 root"))


@pytest.mark.parametrize("name", ["ewt:dev", "gsd:dev", "konvens2019"])
def test_gold_scores_100_percent_against_itself(mirror, name):
    run = benchkit.score(name, benchkit.read_corpus(name))
    assert {"args", "morph:case", "lemma", "las"} <= set(run.scores["level"])
    assert run.scores.loc[run.scores["value"] != 1, ["level", "variant"]].drop_duplicates().to_numpy().tolist() == []


def test_only_predicted_conll_2009_columns_are_scored(tmp_path):
    lines = ["1 Hunde Hund _ NN NE _ _ 2 _ SB _", "2 bellen bellen _ VVFIN VVFIN _ _ 0 _ ROOT _"]
    file = tmp_path / "both.conll09"
    file.write_text("".join(line.replace(" ", "\t") + "\n" for line in lines))
    run = benchkit.score(file, file)
    assert (get_score_counts(run), get_score_counts(run, level="lemma"), get_score_counts(run, level="las")) == (
        (1, 2),
        None,
        None,
    )
