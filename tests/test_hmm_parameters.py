"""Tests of the precomputed parameters in a saved model of hmm."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from test_hmm import CORPUS, parse_tagged_lines

import benchkit
from benchkit_plugins.taggers.hmm import Hmm, HmmOptions, model
from benchkit_plugins.taggers.svm import Svm

PARAMETER_FILE = "hmm-parameters.npz"
SENTENCES = [["The", "can", "walked", "Ωμέγα", "77", "."], ["zorkly"], [], ["we", "CAN", "walk"]]


def load_hmm(directory: Path, **options: float) -> Hmm:
    tagger = Hmm(directory, HmmOptions.model_validate(options))
    tagger.load()
    return tagger


@pytest.fixture(scope="module")
def trained_directory(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A directory with ``counts``, which has only the counts, and ``saved``, which also has the parameters."""
    directory = tmp_path_factory.mktemp("hmm")
    Hmm(directory / "counts").train(*parse_tagged_lines(CORPUS))
    load_hmm(shutil.copytree(directory / "counts", directory / "saved")).save_precomputed()
    return directory


@pytest.fixture
def saved_directory(trained_directory: Path, tmp_path: Path) -> Path:
    return shutil.copytree(trained_directory / "saved", tmp_path / "saved")


def modify_array(directory: Path, name: str, modify: Callable[[Any], Any]) -> None:
    with np.load(directory / PARAMETER_FILE) as archive:
        arrays = dict(archive)
    np.savez(directory / PARAMETER_FILE, **arrays | {name: modify(arrays[name])})


def test_stored_parameters_give_the_predictions_of_the_counts_without_estimation(
    trained_directory: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    expected = load_hmm(trained_directory / "counts", beam=3)
    monkeypatch.delattr(model, "read_counts")
    actual = load_hmm(trained_directory / "saved", beam=3)
    assert actual.tag(SENTENCES) == expected.tag(SENTENCES)
    assert actual.tag_nbest(SENTENCES, 9) == expected.tag_nbest(SENTENCES, 9)


@pytest.mark.parametrize("options", [{"max_tags": 1}, {"tag_beam": 1e9}])
def test_other_options_estimate_from_the_counts(trained_directory: Path, options: dict[str, float]) -> None:
    actual, expected = (load_hmm(trained_directory / name, **options) for name in ("saved", "counts"))
    assert actual.tag_nbest(SENTENCES, 9) == expected.tag_nbest(SENTENCES, 9)
    assert actual.tag_nbest(SENTENCES, 9) != load_hmm(trained_directory / "saved").tag_nbest(SENTENCES, 9)


def test_training_again_discards_the_stored_parameters(saved_directory: Path) -> None:
    Hmm(saved_directory).train([["dog"]], [["NEW"]])
    assert load_hmm(saved_directory).tag([["dog"]]) == [["NEW"]]


def test_each_truncated_or_retyped_array_is_rejected(saved_directory: Path) -> None:
    content = (saved_directory / PARAMETER_FILE).read_bytes()
    with np.load(saved_directory / PARAMETER_FILE) as archive:
        names = [name for name in archive.files if name != "header"]
    assert len(names) > 30
    for name in names:
        for modify in (lambda array: array[:-1], lambda array: array.astype(np.float64)):
            (saved_directory / PARAMETER_FILE).write_bytes(content)
            modify_array(saved_directory, name, modify)
            with pytest.raises(benchkit.BenchkitError, match="damaged"):
                load_hmm(saved_directory)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lexicon.words.table.starts", 10**6),
        ("lexicon.suffixes.table.outcomes", 10**6),
        ("lexicon.rare_cases", -1),
        ("lexicon.priors", np.nan),
        ("vocabulary.columns.starts", 0),
        ("vocabulary.columns.tags", 10**6),
        ("vocabulary.columns.entries", 10**6),
        ("context.histories", 10**6),
        ("context.left.ranks", 2**32 - 1),
        ("context.trigrams.bits", 2**64 - 1),
    ],
)
def test_out_of_range_values_are_rejected(saved_directory: Path, name: str, value: float) -> None:
    modify_array(saved_directory, name, lambda array: np.full_like(array, value))
    with pytest.raises(benchkit.BenchkitError, match=f"damaged .{name.rpartition('.')[0]}"):
        load_hmm(saved_directory)


def test_undefined_scores_leave_no_word_without_a_tag(saved_directory: Path) -> None:
    modify_array(saved_directory, "lexicon.rare_tags", np.zeros_like)  # the guesser divides by these
    [tags] = load_hmm(saved_directory).tag([["zorkly", "blip"]])
    assert len(tags) == 2
    assert all(tags)


def test_svm_gives_the_same_predictions_with_stored_parameters(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    expected, actual = Svm(tmp_path), Svm(tmp_path)
    expected.train(*parse_tagged_lines(CORPUS))
    expected.load()
    expected.save_precomputed()
    monkeypatch.delattr(model.Model, "from_counts")
    actual.load()
    assert actual.tag_nbest(SENTENCES, 9) == expected.tag_nbest(SENTENCES, 9)


def test_model_without_precomputed_candidates_gives_the_same_predictions(trained_directory: Path) -> None:
    counts = model.read_counts(trained_directory / "counts")
    sentences = [*SENTENCES, ["a" * 256, "can"]]  # the length of this word exceeds one byte
    expected, actual = (
        model.Model.from_counts(counts, HmmOptions(), precompute=precompute).tag_nbest(sentences, 3)
        for precompute in (True, False)
    )
    assert actual == expected
