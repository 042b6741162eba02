"""Ambiguous input for which a plausible interpretation would silently produce a wrong score."""

import conllu as conllu_library
import pytest
from samples import ENGLISH, GERMAN, OTHER_GERMAN, get_score_counts, write_conllu_text, write_vertical

import benchkit

BOTH_COLUMNS = "1 Anna _ PROPN NE\n2 hat _ VERB VAFIN\n3 Zeit _ NOUN NN"


def write_file(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def render_report(run):
    return benchkit.markdown_report(run)


def test_single_universal_tag_column_is_upos_in_gold_and_system(tmp_path):
    single_column = write_vertical(tmp_path / "lone.tsv", ["Anna/PROPN hat/VERB Zeit/NOUN"])
    both_columns = write_conllu_text(tmp_path / "both.conllu", BOTH_COLUMNS)
    for run in (benchkit.score(single_column, both_columns), benchkit.score(both_columns, single_column)):
        assert (get_score_counts(run, level="upos", variant="raw"), get_score_counts(run, level="xpos")) == (
            (3, 3),
            None,
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,gold_tag,other_tag\nAnna,NE,NN\nZeit,NN,NN\n", "both 'gold_tag' and 'other_tag' hold tags"),
        ("Token;POS;Korrektur\nAnna;NN;\nZeit;NE;NN\n", "both 'POS' and 'Korrektur' hold tags"),
        ("Anna\tNE\tNN\nZeit\tNN\tNN\n", "line 1: both column 2 and column 3 hold tags"),
    ],
)
def test_two_columns_with_the_same_tags_are_rejected(tmp_path, text, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        benchkit.read_corpus(write_file(tmp_path / "table.txt", text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("word,tag,xpos\nAnna,NN,NE\nZeit,NN,NN\n", {"xpos": ["NE", "NN"]}),
        ("text,lemma_,pos_,tag_\nAnna,Anna,PROPN,NE\n", {"xpos": ["NE"], "upos": ["PROPN"], "lemma": ["Anna"]}),
        ("يكتب\tكَتَبَ\tV\nالولد\tوَلَد\tN\n", {"xpos": ["V", "N"], "lemma": ["كَتَبَ", "وَلَد"]}),
    ],
)
def test_tag_column_is_disambiguated(tmp_path, text, expected):
    corpus = benchkit.read_corpus(write_file(tmp_path / "table.txt", text))
    assert {name: corpus.column(name).to_pylist() for name in expected} == expected


def test_skipped_paths_in_gold_directory_are_reported(tmp_path):
    for name, sentence in zip(["2.tsv", "10.tsv", "notes-from-underground.tsv", "b.stts"], GERMAN, strict=True):
        write_vertical(tmp_path / "gold" / name, [sentence])
    output = write_vertical(tmp_path / "s.tsv", GERMAN[:3])
    benchkit.score(tmp_path / "gold", output, out=tmp_path / "gold" / "run")
    run = benchkit.score(tmp_path / "gold", output)
    assert (get_score_counts(run), run.gold().passed_over) == ((16, 16), ["b.stts", "run/"])
    assert "`b.stts`" in render_report(run)


def test_duplicate_text_in_gold_directory_is_rejected(tmp_path):
    benchkit.write_conllu(benchkit.read_corpus(write_vertical(tmp_path / "a.tsv", GERMAN)), tmp_path / "a.conllu")
    with pytest.raises(benchkit.BenchkitError, match="contain the same text"):
        benchkit.score(tmp_path, tmp_path)


def test_gold_without_sentence_boundaries_ranks_systems_without_sentence_level(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", [" ".join(GERMAN * 40)])
    worse_system = write_vertical(tmp_path / "poor.tsv", [sentence.replace("/NN", "/NE") for sentence in GERMAN * 40])
    run = benchkit.score(gold, {"good": gold, "poor": worse_system})
    assert run.ranking()["rank"].to_dict() == {"good": 1, "poor": 2}
    assert "sentences" not in run.gold().ranked_by


def test_report_warns_of_too_few_gold_sentences(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", GERMAN)
    assert "too few sentences" in render_report(benchkit.score(gold, {"a": gold, "b": gold}))


def test_arguments_in_unparsed_gold_sentences_are_not_scored(tmp_path):
    parsed, unparsed = "1 Er _ _ PPER _ 2 nsubj\n2 geht _ _ VVFIN _ 0 root", "1 Er _ _ PPER\n2 geht _ _ VVFIN"
    gold = write_conllu_text(tmp_path / "gold.conllu", f"{parsed}\n\n{unparsed}")
    assert get_score_counts(
        benchkit.score(gold, write_conllu_text(tmp_path / "s.conllu", f"{parsed}\n\n{parsed}")), level="args"
    ) == (1, 1)


def test_heads_without_labels_get_uas_only(tmp_path):
    gold = write_conllu_text(tmp_path / "gold.conllu", "1 Er _ _ PPER _ 2 nsubj\n2 geht _ _ VVFIN _ 0 root")
    run = benchkit.score(gold, write_conllu_text(tmp_path / "s.conllu", "1 Er _ _ _ _ 2\n2 geht _ _ _ _ 0"))
    assert (get_score_counts(run, level="uas"), get_score_counts(run, level="las")) == ((2, 2), None)


def test_unknown_features_are_reported(tmp_path):
    gold = write_conllu_text(tmp_path / "gold.conllu", "1 kotem _ _ subst sg|inst|m2")
    assert benchkit.score(gold, gold).gold().unknown_features == {"inst": 1, "m2": 1}


def test_column_identical_to_gold_is_reported(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", GERMAN * 50)
    assert "agrees with gold on every word for xpos" in render_report(benchkit.score(gold, gold))


def test_tags_that_cannot_be_compared_get_no_score(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", ["The/Td cats/Ncp sleep/Vmp in/Sp Paris/Np ./Z"])
    run = benchkit.score(gold, [gold, write_vertical(tmp_path / "s.tsv", ENGLISH[:1])])
    assert get_score_counts(run, "s") is None
    assert "is not scored on XPOS" in render_report(run)


def test_treetagger_english_tags_are_mapped_to_penn(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", ["She/PRP has/VBZ left/VBN Paris/NNP ./."])
    system = write_vertical(tmp_path / "s.tsv", ["She/PP has/VHZ left/VVN Paris/NP ./SENT"])
    assert get_score_counts(benchkit.score(gold, system)) == (5, 5)


def test_systems_with_equal_file_names_use_directory_names_and_separate_tagsets(tmp_path):
    output = [sentence.replace("APPRART", "APPR") for sentence in GERMAN]
    files = [write_vertical(tmp_path / tool / "pos" / "out.tsv", output) for tool in ("one", "two")]
    run = benchkit.score(write_vertical(tmp_path / "gold.tsv", GERMAN), files, system_tagset="two=stts-gsd")
    assert (get_score_counts(run, "one"), get_score_counts(run, "two")) == ((20, 22), (22, 22))


def test_unknown_tag_in_rule_is_reported(tmp_path):
    gold, rules = write_vertical(tmp_path / "gold.tsv", OTHER_GERMAN), '[[accept]]\ngold = "NE"\nalso = "NM"'
    assert benchkit.score(gold, gold, rules=write_file(tmp_path / "r.toml", rules)).gold().unknown_in_rules == ["NM"]


def test_score_accepts_token_lists(tmp_path):
    sentences = conllu_library.parse(write_conllu_text(tmp_path / "both.conllu", BOTH_COLUMNS).read_text())
    assert get_score_counts(benchkit.score(sentences, {"mine": sentences}), "mine") == (3, 3)
