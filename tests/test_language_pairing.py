"""Each gold of a run gets the training data, development data and unlabelled text of its own language."""

from pathlib import Path

import pytest
from samples import write_vertical

import benchkit
from benchkit_plugins.taggers.baseline import Baseline

# "die" and "also" have a different tag in each language, so a pooled model makes errors.
SENTENCES = {
    "en": "they/PRON also/ADV die/VERB with/ADP the/DET king/NOUN",
    "de": "also/CCONJ ist/AUX die/DET Katze/NOUN nicht/PART da/ADV",
    "nl": "die/PRON kat/NOUN slaapt/VERB op/ADP het/DET dak/NOUN",
    "fi": "kissa/NOUN nukkuu/VERB nyt/ADV katolla/NOUN ja/CCONJ kehrää/VERB",
}


class TextReadingTagger(Baseline):
    name = "text-reading"
    also_reads = ("unlabelled", "development")
    __module__ = "__main__"


@pytest.fixture(autouse=True)
def write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, sentence in SENTENCES.items():
        words = sentence.split()
        write_vertical(Path(f"{language}.tsv"), [sentence])
        write_vertical(Path(f"train/{language}.tsv"), [" ".join(words[::-1])] * 3)
        write_vertical(Path(f"extra/{language}.tsv"), [" ".join(words[2:] + words[:2])])


def get_accuracies(run):
    scores = run.scores.query("slice == 'all' and variant == 'mapped' and metric == 'accuracy'")
    return dict(zip(scores["gold"], scores["value"], strict=True))


def test_each_gold_gets_the_inputs_of_its_language():
    extras = {"dev": ["extra/de.tsv", "extra/en.tsv"], "unlabelled": "extra/de.tsv"}
    run = benchkit.run(TextReadingTagger, ["en.tsv", "de.tsv"], ["train/de.tsv", "train/en.tsv"], trials=1, **extras)
    assert get_accuracies(run) == {"en": 1, "de": 1}
    english, german = run.gold("en").training, run.gold("de").training
    assert (english.name, english.development.parts, english.unlabelled) == ("train/en.tsv", ["extra/en.tsv"], None)
    assert (german.name, german.development.parts) == ("train/de.tsv", ["extra/de.tsv"])
    assert german.unlabelled.parts == ["extra/de.tsv"]


def test_experiment_pairs_sources_by_language():
    design = 'plugins = "baseline"\ngold = ["en.tsv", "de.tsv"]\n[training]\nboth = ["train/de.tsv", "train/en.tsv"]\n'
    Path("experiment.toml").write_text(design, encoding="utf-8")
    benchkit.experiment("experiment.toml", out="out")
    assert get_accuracies(benchkit.open_run("out")) == {"en": 1, "de": 1}


@pytest.mark.parametrize(
    ("gold_languages", "training_names", "message"),
    [
        (["en", "nl"], ["train/en.tsv", "train/nl.tsv"], "at least one gold is not recognised"),
        (["fi", "nl"], ["train/fi.tsv", "train/nl.tsv"], "at least one gold is not recognised"),
        (["en", "de"], ["train/en.tsv", "train/nl.tsv"], "its language is not recognised"),
        (["en", "de"], ["train/en.tsv"], "None of the training data is in 'de'"),
        (["en", "de"], ["train"], "several languages: de, en"),
    ],
)
def test_ambiguous_pairing_is_rejected(gold_languages, training_names, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        benchkit.run("baseline", [f"{language}.tsv" for language in gold_languages], training_names)


def test_language_option_declares_all_inputs_to_be_one_language():
    run = benchkit.run("baseline", ["fi.tsv", "nl.tsv"], ["train/fi.tsv", "train/nl.tsv"], language="fi", trials=1)
    assert [gold.training.parts for gold in run.record.gold] == [["train/fi.tsv", "train/nl.tsv"]] * 2
