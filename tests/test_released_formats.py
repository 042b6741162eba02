"""Files that release 0.1.0 stored open whole, with the same scores and tags.

That release wrote everything in the archive, from parts of the starter corpus. The archive is never regenerated.
"""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import benchkit

RUN_NAMES = ["run", "cross-validated", "score", "experiment"]
SCORE_KEY = ["system", "gold", "slice", "level", "variant", "metric"]


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    with tarfile.open(Path(__file__).parent / "release-0.1.0.tar.xz") as archive:
        archive.extractall(directory)
    return directory


@pytest.fixture(autouse=True)
def enter_release_directory(release_directory, monkeypatch):
    monkeypatch.chdir(release_directory)


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def get_counts(scores):
    return {tuple(row[:-2]): tuple(row[-2:]) for row in scores[[*SCORE_KEY, "correct", "total"]].to_numpy()}


def assert_is_subset(expected, actual):
    """Assert that ``actual`` has every value of ``expected``. It may have further keys at any depth."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_is_subset(value, actual[key])
    elif isinstance(expected, list):
        for pair in zip(expected, actual, strict=True):
            assert_is_subset(*pair)
    else:
        assert actual == expected


@pytest.mark.parametrize("name", RUN_NAMES)
def test_run_directory_opens_with_every_field_and_table(name):
    run, stored_record = benchkit.open_run(f"runs/{name}"), read_json(f"runs/{name}/run.json")
    del stored_record["files"], stored_record["format_version"]
    assert_is_subset(stored_record, run.record.model_dump(mode="json"))
    for path in Path("runs", name).glob("*.csv"):
        stored_table, table = pd.read_csv(path), getattr(run, path.stem)
        assert len(table) == len(stored_table)
        assert set(stored_table.columns) <= set(table.columns)
    assert run.signature() in benchkit.markdown_report(run)
    assert len(benchkit.concordance(run)) > 0


@pytest.mark.parametrize("name", RUN_NAMES)
def test_rescoring_gives_the_stored_scores(name):
    run = benchkit.open_run(f"runs/{name}")
    rescored = benchkit.rescore(run)
    assert get_counts(rescored.scores) == get_counts(run.scores)
    assert rescored.ranking()["cpu_s_per_1k"].dropna().to_dict() == run.ranking()["cpu_s_per_1k"].dropna().to_dict()


@pytest.mark.parametrize("plugin", ["baseline", "hmm", "svm", "hmm-em", "crfsuite"])
def test_saved_model_gives_the_stored_tags(plugin):
    if plugin == "crfsuite":
        pytest.importorskip("pycrfsuite")
    tags = benchkit.load_tagger(f"models/{plugin}").tag(benchkit.read_corpus("gold.conllu").by_sentence())
    assert [" ".join(sentence) for sentence in tags] == read_json("expected.json")["tags"][plugin]


def test_saved_model_recognises_its_training_data():
    with pytest.raises(benchkit.BenchkitError, match="1,304 of its 1,304 words"):
        benchkit.run("models/baseline", "train.conllu", trials=1)


def test_saved_normaliser_gives_the_stored_spellings():
    normaliser = benchkit.load_normaliser("spelling.normaliser")
    assert normaliser.normalise([["vnd", "drey", "Thal", "seyn"]]) == read_json("expected.json")["spellings"]


def test_experiment_file_gives_the_stored_scores():
    experiment = benchkit.experiment("experiment.toml", jobs=1)
    assert get_counts(experiment.run.scores) == get_counts(benchkit.open_run("runs/experiment").scores)


def test_rule_file_gives_the_stored_scores():
    run = benchkit.open_run("runs/run")
    assert get_counts(benchkit.rescore(run, rules="rules.toml").scores) == get_counts(run.scores)
