"""Normalisers and patterns in ``run`` and ``tag``."""

import io
import json
import random
import sys

import pandas as pd
import pytest
from samples import OTHER_GERMAN, get_score_counts, make_word_tagger, run_cli, write_conllu_text, write_vertical

import benchkit
from benchkit.datasets.gold import load_gold
from benchkit.labels.rules import load_rules
from benchkit.normalisation.loading import resolve_normaliser
from benchkit.progress import ignore_progress
from benchkit.schema.config import RunConfig

HISTORICAL_GOLD = """
    # year = 1650
    1 Dje _ _ ART _ _ _ _ Norm=Die
    2 Kjnder _ _ NN _ _ _ _ Norm=Kinder
    3 ſpielen _ _ VVFIN _ _ _ _ Norm=spielen
    4 jm _ _ APPRART _ _ _ _ Norm=im
    5 Hauß _ _ NN _ _ _ _ Norm=Haus
    6 @anna _ _ NE

    # year = 1750
    1 Paul _ _ NE
    2 ſieht _ _ VVFIN _ _ _ _ Norm=sieht
    3 Alle _ _ NN
"""
NORMALISER_SOURCE = r"""import sys
sys.stdout.buffer.write(sys.stdin.buffer.read().replace(b'\xc5\xbf', b's').replace(b'Paul', b'Saul'))"""


def write_program_config(path, code, extra_toml=""):
    path.write_text(f"command = {json.dumps([sys.executable, '-c', code])}\n{extra_toml}")
    return path


class RandomTagger(benchkit.TrainableTagger):
    """Predicts different tags after each training. Its model is never cached."""

    name, __module__ = "lucky", "__main__"

    def train(self, sentences, tags):
        (self.folder / "tag").write_text(str(random.SystemRandom().random()))

    def tag(self, sentences):
        seed, tags = (self.folder / "tag").read_text(), ["NN", "NE", "ART", "ADV", "VVFIN", "APPR"]
        return [random.Random(seed).choices(tags, k=len(words)) for words in sentences]


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    write_conllu_text(directory / "old.conllu", HISTORICAL_GOLD)
    write_vertical(directory / "train.tsv", OTHER_GERMAN)
    write_program_config(directory / "long-s.toml", NORMALISER_SOURCE)
    (directory / "pairs.tsv").write_text("Dje\tDie\nKjnder\tKinder\njm\tim\n", encoding="utf-8")
    return directory


def run_benchmark(data_directory, plugins="baseline", **options):
    return benchkit.run(plugins, data_directory / "old.conllu", data_directory / "train.tsv", trials=1, **options)


@pytest.fixture(scope="module")
def run(data_directory):
    ensemble = "vote:baseline+baseline~reference"
    return run_benchmark(
        data_directory,
        normalise=[data_directory / "long-s.toml", "Reference"],
        patterns=True,
        ensemble=ensemble,
        out=data_directory / "run",
    )


def test_each_normaliser_adds_a_system_scored_on_original_forms(run):
    systems = {record.name: record for record in run.gold().systems}
    suffixes = ("", "~long-s", "~reference", "~patterns")
    assert [get_score_counts(run, f"baseline{suffix}")[0] for suffix in suffixes] == [3, 4, 7, 4]
    assert (systems["baseline~long-s"].respells, systems["baseline~long-s"].spelling) == ("baseline", "long-s")
    assert (systems["baseline~patterns"].overrules, systems["baseline~patterns"].patterns) == ("baseline", "default")
    assert [name for name in systems if systems[name].group != "main"] == [
        name for name in systems if "reference" in name
    ]
    assert "3\tſpielen\t_\t_\tVVFIN\t_\t_\t_\t_\tNorm=spielen" in (
        run.folder / "predictions/baseline~long-s/old.conllu"
    ).read_text("utf-8")


def test_spelling_tables_count_normalisation_effects(run):
    table = run.spelling.set_index(["spelling", "slice"])
    columns = ["words", "respelled", "helped", "harmed"]
    assert table.loc["long-s", columns].to_numpy().tolist() == [[9, 3, 2, 1], [6, 1, 1, 0], [3, 2, 1, 1]]
    assert list(table.loc["original"].index) == ["all", "century=17", "century=18"]
    assert table.loc["long-s", "all"][["gain", "recovered"]].tolist() == pytest.approx([1 / 9, 1 / 4])
    words = run.spelling_words.query("spelling == 'long-s'")[["form", "respelled_as", "helped", "harmed"]]
    assert words.to_numpy().tolist() == [["ſieht", "sieht", 1, 0], ["ſpielen", "spielen", 1, 0], ["Paul", "Saul", 0, 1]]


def test_rescore_reproduces_spelling_tables_and_can_omit_words(run):
    pd.testing.assert_frame_equal(benchkit.rescore(run.folder).spelling_words, run.spelling_words)
    rescored = benchkit.rescore(run.folder, text=False)
    pd.testing.assert_frame_equal(rescored.spelling, run.spelling)
    assert rescored.spelling_words.empty


def test_timing_includes_the_normaliser(run):
    timing = run.timing.query("step == 'tag'").set_index("system")
    assert "with the normaliser" in timing.at["baseline~long-s", "note"]
    assert timing.at["baseline~long-s", "peak_rss_mb"] > 1.5 * timing.at["baseline", "peak_rss_mb"]
    assert "--normalise reference --patterns default" in run.record.settings.command


def test_variants_share_one_model_and_normaliser_timeout_fails_only_its_variant(data_directory, tmp_path):
    slow_config = write_program_config(tmp_path / "slow.toml", "import time; time.sleep(600)", "timeout = 0.2")
    with pytest.raises(benchkit.BenchkitError, match=r"still running after 0\.2 s"):
        benchkit.load_normaliser(slow_config).normalise([["vnd"]])
    run = run_benchmark(data_directory, RandomTagger, normalise=[slow_config, "reference"], retrain=True)
    assert run.failed == ["lucky~slow"]
    assert run.answers().tags["lucky"].to_pylist() == run.answers().tags["lucky~reference"].to_pylist()


def test_normaliser_training_excludes_gold(data_directory, tmp_path):
    gold = load_gold([data_directory / "old.conllu"], RunConfig(gold=[]), load_rules(), ignore_progress)[0]
    config_path = data_directory / "own.toml"
    config_path.write_text('pairs = ["old.conllu", "pairs.tsv"]\nwords = "old.conllu"\n')
    assert benchkit.load_normaliser(config_path).normalise([["Dje", "Hauß"]]) == [["Die", "Haus"]]
    for _ in ("learned", "cached"):
        assert resolve_normaliser(config_path, gold).normalise([["Dje", "Hauß"]]) == [["Die", "Hauß"]]
    assert resolve_normaliser(config_path, gold, reverse=True).normalise([["Die", "Kinder"]]) == [["Dje", "Kjnder"]]

    pairs = [data_directory / "old.conllu", data_directory / "pairs.tsv"]
    benchkit.train_normaliser(pairs, out=tmp_path / "seen.json.gz")
    with pytest.raises(benchkit.BenchkitError, match="has learned from old"):
        run_benchmark(data_directory, normalise=tmp_path / "seen.json.gz")
    normaliser = benchkit.train_normaliser(pairs, without=data_directory / "old.conllu")
    assert resolve_normaliser(normaliser, gold).normalise([["Hauß"]]) == [["Hauß"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalise": "refrence"}, "There is no normaliser 'refrence'"),
        ({"normalise": "reference"}, "has no spellings"),
        ({"normalise": "builtin", "language": "fr", "train": ()}, "is for the language 'de'"),
        ({"patterns": "nowhere.toml"}, "cannot be read"),
    ],
)
def test_run_rejects_invalid_normaliser_or_patterns(run_on_tiny_gold, options, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        run_on_tiny_gold("baseline", **options)


def test_tag_preserves_forms_and_writes_normalised_spellings(data_directory, tmp_path):
    process = run_cli("train-normaliser", "--pairs", data_directory / "pairs.tsv", "--out", "own.json.gz", cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    benchkit.train("baseline", data_directory / "train.tsv", out=tmp_path / "model")
    out = io.BytesIO()
    benchkit.tag(
        tmp_path / "model", data_directory / "old.conllu", out=out, normalise=tmp_path / "own.json.gz", patterns=True
    )
    rows = [line.split("\t") for line in out.getvalue().decode().splitlines() if line[:1].isdigit()]
    assert [(row[1], row[4], row[9]) for row in (rows[0], rows[4], rows[5])] == [
        ("Dje", "ART", "Norm=Die"),
        ("Hauß", "NN", "_"),
        ("@anna", "NE", "_"),
    ]


def test_patterns_override_every_tag_column():
    tagger_class = make_word_tagger(
        "both", lambda word: benchkit.Word("NN", "NOUN"), levels=("xpos", "upos"), tagset="stts-ibk"
    )
    with benchkit.load_tagger(tagger_class, patterns=True) as tagger:
        assert tagger.tag([["Haus", ":-)"]]) == [[benchkit.Word("NN", "NOUN"), benchkit.Word("EMOASC", "SYM")]]


def test_saved_model_receives_normalised_contractions_in_its_training_convention(data_directory, tmp_path):
    benchkit.train("baseline", data_directory / "train.tsv", out=tmp_path / "split", contractions="split")
    run = run_benchmark(data_directory, tmp_path / "split", normalise="reference")
    assert run.answers().tags["split~reference"][3].as_py() == "APPRART"


def test_option_overrides_missing_default_program_path(run_on_tiny_gold, tmp_path):
    code = "import sys; [print(line.strip() and 'NN') for line in sys.stdin.buffer.read().decode().splitlines()]"
    config_path = tmp_path / "nouns.toml"
    command = json.dumps(["{python}", "-c", code])
    config_path.write_text(f'command = {command}\n[output]\ncolumns = ["xpos"]\n[options]\npython = "./gone"\n')
    with pytest.raises(benchkit.BenchkitError, match="needs the program"):
        run_on_tiny_gold(config_path)
    assert get_score_counts(run_on_tiny_gold(config_path, options={"nouns": {"python": sys.executable}}))[0] == 6
    with benchkit.load_tagger(config_path, options={"python": sys.executable}) as tagger:
        assert tagger.tag([["Haus"]]) == [["NN"]]


def test_cross_validated_taggers_with_reference_spelling_form_a_separate_group(tmp_path):
    texts = (f"# newdoc id = {word}\n1 {word} _ _ NN _ _ _ _ Norm=Haus" for word in ("Hauß", "Hauſ", "Huss"))
    gold = write_conllu_text(tmp_path / "old.conllu", "\n\n".join(texts))
    taggers = ["baseline", make_word_tagger("nouns", lambda word: "NN", tagset="stts")]
    ensemble = "vote:baseline+nouns~reference"
    run = benchkit.run(taggers, gold, normalise="reference", ensemble=ensemble, trials=1, tagset="stts")
    assert run.ranking()["group"].to_dict() == {
        "nouns": "main",
        "baseline": "cross-validated",
        "nouns~reference": "reference",
        "baseline~reference": "reference-cross-validated",
        ensemble: "reference-cross-validated",
    }
    assert not run.pairs[["system", "other"]].eq("nouns~reference").any(axis=None)
    assert "cross-validated and read gold's own" in benchkit.markdown_report(run)
