"""Gold's text is found in training data, unlabelled text, saved models and normalisers, whatever its typography."""

import random
import tarfile
from pathlib import Path

import pytest
from samples import get_score_counts, write_vertical

import benchkit
from benchkit.datasets.fingerprints import count_seen_words
from benchkit_plugins.taggers.baseline import Baseline

TAGS = ("ART", "ADJA", "NN", "VVFIN", "ADV", "APPR")
TYPOGRAPHIC_VARIANTS = {
    "quotes": lambda sentence: sentence.replace('"', "„", 1).replace('"', "“"),
    "penn-quotes": lambda sentence: sentence.replace('"', "``", 1).replace('"', "''"),
    "split-quotes": lambda sentence: sentence.replace('"', "'/$( '"),
    "dash": lambda sentence: sentence.replace("-", "\N{EN DASH}"),
    "soft-hyphen": lambda sentence: sentence.replace("-", "\N{SOFT HYPHEN}-"),
    "case": str.upper,
}


class TextReadingTagger(Baseline):
    name = "text-reading"
    also_reads = ("unlabelled", "development")
    __module__ = "__main__"


def generate_sentences(count, seed):
    """Return sentences of 11 words with random tags, in quotation marks and with a dash."""
    generator = random.Random(seed)

    def generate_words():
        forms = ("".join(generator.choices("bdfgklaeiouäö", k=8)) for _ in range(4))
        return " ".join(f"{form}/{generator.choice(TAGS)}" for form in forms)

    return [f'"/$( {generate_words()} -/$( {generate_words()} "/$(' for _ in range(count)]


GOLD, OTHER = generate_sentences(20, seed=0), generate_sentences(20, seed=1)
REQUOTED = list(map(TYPOGRAPHIC_VARIANTS["quotes"], GOLD))


@pytest.fixture(autouse=True)
def write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, sentences in {"gold": GOLD, "other": OTHER, "requoted": REQUOTED, "both": REQUOTED + OTHER}.items():
        write_vertical(Path(f"{name}.tsv"), sentences)


@pytest.mark.parametrize("variant", TYPOGRAPHIC_VARIANTS)
def test_gold_is_removed_from_training_data(variant):
    write_vertical(Path("train.tsv"), [*map(TYPOGRAPHIC_VARIANTS[variant], GOLD), *OTHER])
    record = benchkit.score("gold.tsv", "gold.tsv", train="train.tsv").gold().training
    assert record.kept_shared_sentences == 20
    record = benchkit.run("baseline", "gold.tsv", "train.tsv", trials=1).gold().training
    assert (record.removed_sentences, record.words) == (20, 220)


def test_copies_are_removed_from_other_folds():
    for name, sentences in {"a": GOLD, "b": REQUOTED, "c": OTHER}.items():
        write_vertical(Path(f"documents/{name}.tsv"), sentences)
    assert benchkit.run("baseline", "documents", trials=1).gold().training.removed_sentences == 40


def test_gold_is_removed_from_unlabelled_text_and_rejected_as_development_data():
    record = benchkit.run(TextReadingTagger, "gold.tsv", "other.tsv", unlabelled="both.tsv", trials=1).gold().training
    assert (record.unlabelled.removed_sentences, record.unlabelled.words) == (20, 220)
    with pytest.raises(benchkit.BenchkitError, match="contains the text of gold"):
        benchkit.run(TextReadingTagger, "gold.tsv", "other.tsv", dev="requoted.tsv")


@pytest.mark.parametrize("argument", ["train", "dev", "unlabelled"])
def test_saved_model_is_not_scored_on_text_that_it_read(argument):
    manifest = benchkit.train(TextReadingTagger, out="model", **{"train": "other.tsv", argument: "requoted.tsv"})
    assert not manifest.has_unchecked_text
    with pytest.raises(benchkit.BenchkitError, match="220 of its 220 words"):
        benchkit.run([TextReadingTagger, Path("model")], "gold.tsv")


def test_format_1_fingerprints_detect_the_training_text():
    with tarfile.open(Path(__file__).parent / "release-0.1.0.tar.xz") as archive:
        archive.extractall("release")
    corpus = benchkit.read_corpus("release/train.conllu")
    paths = list(Path("release").rglob("fingerprints.bin"))
    assert {count_seen_words(corpus, path.read_bytes()) for path in paths} == {corpus.n_words}


def test_saved_normaliser_is_not_scored_on_its_modern_text():
    Path("pairs.tsv").write_text("seyn\tsein\nthun\ttun\n", encoding="utf-8")
    benchkit.train_normaliser("pairs.tsv", text="requoted.tsv", language="de", out="normaliser.json.gz")
    with pytest.raises(benchkit.BenchkitError, match="has learned from gold: 220"):
        benchkit.run("baseline", "gold.tsv", "other.tsv", normalise="normaliser.json.gz")


def recode_file(source, target):
    Path(target).write_text(Path(source).read_text(encoding="utf-8"), encoding="cp1252")
    return target


def test_gold_encoding_does_not_apply_to_other_inputs():
    write_vertical(Path("train.tsv"), [" ".join(sentence.split()[::-1]) for sentence in GOLD])
    inputs = {"train": "train.tsv", "dev": "other.tsv", "unlabelled": "both.tsv", "trials": 1}
    expected = benchkit.run(TextReadingTagger, "gold.tsv", **inputs)
    actual = benchkit.run(TextReadingTagger, recode_file("gold.tsv", "excel.tsv"), encoding="cp1252", **inputs)
    assert get_score_counts(actual) == (220, 220)
    assert actual.gold().training == expected.gold().training


def test_train_applies_each_encoding_to_its_own_input():
    def get_digests(out, **arguments):
        record = benchkit.train(TextReadingTagger, out=out, dev="other.tsv", **arguments).training
        return record.sha256, record.development.sha256, record.unlabelled.sha256

    excel = recode_file("gold.tsv", "excel.tsv")
    expected = get_digests("a", train="gold.tsv", unlabelled="gold.tsv")
    assert get_digests("b", train=excel, unlabelled="gold.tsv", encoding="cp1252") == expected
    assert get_digests("c", train="gold.tsv", unlabelled=excel, unlabelled_encoding="cp1252") == expected


def test_normaliser_encoding_applies_to_pairs_only():
    Path("pairs.tsv").write_text("thür\ttür\nseyn\tsein\n", encoding="utf-8")
    inputs = {"words": "other.tsv", "text": "both.tsv", "without": "gold.tsv"}
    benchkit.train_normaliser("pairs.tsv", out="a.json.gz", **inputs)
    benchkit.train_normaliser(recode_file("pairs.tsv", "excel.tsv"), encoding="cp1252", out="b.json.gz", **inputs)
    assert Path("a.json.gz").read_bytes() == Path("b.json.gz").read_bytes()


def test_skipped_training_and_development_files_are_listed():
    for directory, sentences in {"train": GOLD, "dev": OTHER}.items():
        write_vertical(Path(directory, "a.tsv"), sentences)
        write_vertical(Path(directory, f"{directory}.bak"), sentences)
    record = benchkit.train(TextReadingTagger, "train", dev="dev", out="model").training
    assert (record.passed_over, record.development.passed_over) == (["train.bak"], ["dev.bak"])
