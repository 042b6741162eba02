"""Rules for a user's own tagset: tables, rewrites, drafted mappings, alternatives in gold and letter case."""

import tomllib
from pathlib import Path

import pytest

import benchkit
from benchkit.api.rule_suggestion import suggest_rules
from benchkit.datasets.dataset import Dataset
from benchkit.evaluation.skip_reasons import _is_rewritten_to_gold
from benchkit.labels.recognition import LabelledCorpus
from benchkit.labels.rules import load_rules

WORDS = "The ferry costs 5 $"
PENN_TAGS = "DT NN VBZ CD $"
CUSTOM_TAGS = "D N V $ G"
TABLE = "DT\tD\nNN\tN\nVBZ\tV\nCD\t$\n$\tG\n#\tG\n"


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_corpus(name, *sentences):
    rows = (zip(words.split(), tags.split(), strict=True) for words, tags in sentences)
    Path(name).write_text("".join("".join(f"{word}\t{tag}\n" for word, tag in row) + "\n" for row in rows))
    return name


def score_tags(gold_tags, system_tags, **keywords):
    gold, system = write_corpus("gold.tsv", (WORDS, gold_tags)), write_corpus("system.tsv", (WORDS, system_tags))
    return benchkit.score(gold, system, **keywords)


def count_correct(run, variant="mapped"):
    return run.scores.query(f"slice == 'all' and metric == 'accuracy' and variant == '{variant}'")["correct"].item()


@pytest.mark.parametrize(
    ("name", "text"),
    [("map.tsv", TABLE), ("map.csv", "from,to\n" + TABLE.replace("\t", ",")), ("map.txt", TABLE.replace("\t", "  "))],
)
def test_table_maps_predictions_and_not_gold(name, text):
    Path(name).write_text(text)
    assert count_correct(score_tags(CUSTOM_TAGS, PENN_TAGS, rules=name, out="run")) == 5
    assert count_correct(benchkit.rescore("run")) == 5
    assert count_correct(score_tags(CUSTOM_TAGS, PENN_TAGS, rules=name, text=False)) == 5


def test_table_skips_a_system_in_the_tagset_of_gold():
    Path("map.tsv").write_text(TABLE)
    assert count_correct(score_tags(CUSTOM_TAGS, CUSTOM_TAGS, rules="map.tsv")) == 5


@pytest.mark.parametrize(("text", "message"), [("DT\tD\nNN\n", "line 2: expected"), ("A B\nA C\n", "line 2: 'A' is")])
def test_invalid_table_reports_its_line(text, message):
    Path("map.tsv").write_text(text)
    with pytest.raises(benchkit.BenchkitError, match=message):
        load_rules("map.tsv")


def test_unscoped_rewrite_connects_a_tool_to_a_custom_tagset():
    Path("rules.toml").write_text('[[rewrite]]\ntags = { DT = "D", NN = "N", VBZ = "V" }\n')
    assert count_correct(score_tags(CUSTOM_TAGS, PENN_TAGS, rules="rules.toml")) == 3
    dataset = Dataset("gold", LabelledCorpus(benchkit.read_corpus("gold.tsv"), "xpos", None), "en", None, [], None)
    assert _is_rewritten_to_gold("penn", dataset, load_rules("rules.toml"))
    assert not _is_rewritten_to_gold("penn", dataset, load_rules())


def test_wildcard_key_is_rejected_unless_tags_contain_an_asterisk():
    Path("rules.toml").write_text('[[rewrite]]\ntags = { "V*" = "V" }\n')
    with pytest.raises(benchkit.BenchkitError, match=r"not wildcards.\nList each label, such as V, VBZ"):
        score_tags(CUSTOM_TAGS, PENN_TAGS, rules="rules.toml")
    assert count_correct(score_tags(CUSTOM_TAGS, "D N V* $ G", rules="rules.toml")) == 5


@pytest.mark.parametrize(("tag", "expected_count"), [("VBZ", 5), ("NNS", 5), ("NN", 4)])
def test_either_alternative_in_gold_is_correct(tag, expected_count):
    run = score_tags("DT NN VBZ|NNS CD $", f"DT NN {tag} CD $")
    assert (count_correct(run, "raw"), count_correct(run)) == (4, expected_count)
    assert not run.record.gold[0].stray_labels


def test_alternatives_are_converted_to_the_shared_tagset():
    assert count_correct(score_tags("DT NN VBZ|NNS CD $", "DET NOUN VERB NUM SYM"), "shared") == 5


def test_features_after_a_bar_are_not_alternatives():
    assert count_correct(score_tags("DT NN|UTR VBZ CD $", PENN_TAGS)) == 4


@pytest.mark.parametrize("text", [True, False])
@pytest.mark.parametrize("tags", [(PENN_TAGS.lower(), PENN_TAGS), (PENN_TAGS, PENN_TAGS.title())])
def test_tagset_in_another_letter_case_is_that_tagset(tags, text):
    run = score_tags(*tags, text=text)
    assert (count_correct(run, "raw"), count_correct(run)) == (1, 5)


def test_single_label_in_another_letter_case_is_wrong():
    assert count_correct(score_tags(PENN_TAGS, "DT nn VBZ CD $")) == 4


def test_draft_is_cross_validated_on_its_gold_only():
    """Each ``U`` label occurs once, so only a mapping that was drafted on its sentence can map it."""

    def write_pair(subject, count):
        words = [f"{subject} is word{index}" for index in range(count)]
        write_corpus("gold.tsv", *((text, "n aux n") for text in words))
        write_corpus("system.tsv", *((text, f'A" A" U{index}') for index, text in enumerate(words)))

    write_pair("this", 40)
    write_corpus("extra-gold.tsv", *((f"more text{index}", "n n") for index in range(10)))
    write_corpus("extra-system.tsv", *((f"more text{index}", 'A" A"') for index in range(10)))
    for name in ("gold.tsv", "system.tsv"):
        Path(name).write_text(Path(name).read_text() + Path(f"extra-{name}").read_text())
    text = suggest_rules("gold.tsv", "system.tsv", out="draft.toml")
    [mapping] = tomllib.loads(text)["mapping"]
    assert (mapping["tags"]['A"'], mapping["tags"]["U0"], mapping["forms"]) == ("n", "n", {'A"': {"is": "aux"}})
    assert '# DOUBTFUL: 60 of 100; also "aux" 40' in text

    assert count_correct(benchkit.score("gold.tsv", "system.tsv", rules="draft.toml", out="run")) == 100
    assert count_correct(benchkit.rescore("run")) == 100
    assert "scores are cross-validated" in Path("run/report.md").read_text()

    write_pair("this", 20)
    assert count_correct(benchkit.score("gold.tsv", "system.tsv", rules="draft.toml")) == 40
    write_pair("that", 20)
    assert count_correct(benchkit.score("gold.tsv", "system.tsv", rules="draft.toml", out="other")) == 60
    assert "scores are cross-validated" not in Path("other/report.md").read_text()


def test_partial_rules_are_scored_with_the_remaining_labels_uncovered():
    Path("rules.toml").write_text('[[rewrite]]\ntags = { DT = "D", NN = "N", VBZ = "V" }\n')
    gold = write_corpus("gold.tsv", *[(WORDS, CUSTOM_TAGS)] * 50)
    run = benchkit.score(gold, write_corpus("system.tsv", *[(WORDS, "DT NN VBZ CD SYM")] * 50), rules="rules.toml")
    assert count_correct(run) == 150
    assert run.record.gold[0].systems[0].uncovered == {"CD": 50, "SYM": 50}


def test_error_without_rules_offers_the_upos_level():
    rows = zip(WORDS.split(), ["DET", "NOUN", "VERB", "NUM", "SYM"], CUSTOM_TAGS.split(), strict=True)
    Path("gold.tsv").write_text("form\tupos\txpos\n" + "".join("\t".join(row) + "\n" for row in rows))
    system = write_corpus("system.tsv", (WORDS, PENN_TAGS))
    with pytest.raises(benchkit.BenchkitError, match="try --level upos"):
        benchkit.score("gold.tsv", system)
    assert count_correct(benchkit.score("gold.tsv", system, level="upos")) == 5
