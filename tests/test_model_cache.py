"""The cache of trained models."""

import importlib
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from samples import OTHER_GERMAN, get_score_counts, write_vertical

PLUGIN_SOURCE = """
import benchkit

class Constant(benchkit.TrainableTagger):
    name = "constant"

    class Options(benchkit.Options):
        unused: int = 0

    def train(self, sentences, tags):
        (self.folder / "tag").write_text("NN")

    def tag(self, sentences):
        return [[(self.folder / "tag").read_text()] * len(words) for words in sentences]
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (tmp_path / "constant_plugin.py").write_text(PLUGIN_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("BENCHKIT_CACHE", str(tmp_path / "cache"))
    yield importlib.import_module("constant_plugin").Constant
    del sys.modules["constant_plugin"]


def is_model_cached(run):
    return "cached" in str(run.timing.query("step == 'train'")["note"].iloc[0])


def test_model_is_cached_until_a_dependency_changes(run_on_tiny_gold, plugin, tmp_path):
    assert [is_model_cached(run_on_tiny_gold(plugin)), is_model_cached(run_on_tiny_gold(plugin))] == [False, True]
    other_corpus = write_vertical(tmp_path / "other.tsv", OTHER_GERMAN[:2])
    changes = [{"seed": 1}, {"options": {"constant": {"unused": 1}}}, {"train": other_corpus}, {"retrain": True}]
    assert not any(is_model_cached(run_on_tiny_gold(plugin, **change)) for change in changes)
    (tmp_path / "constant_plugin.py").write_text(PLUGIN_SOURCE.replace('"NN"', '"VVFIN"'))
    assert get_score_counts(run_on_tiny_gold(plugin)) == (3, 22)


def test_corrupt_model_is_retrained(run_on_tiny_gold, plugin, tmp_path):
    run_on_tiny_gold(plugin)
    next(Path(tmp_path, "cache").rglob("tag")).write_text("XY")
    assert get_score_counts(run_on_tiny_gold(plugin)) == (6, 22)


def test_concurrent_runs_train_one_model(run_on_tiny_gold, plugin):
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda _: is_model_cached(run_on_tiny_gold(plugin)), range(2))) == [False, True]


def test_edited_imported_module_invalidates_the_model(run_on_tiny_gold, plugin, tmp_path):
    (tmp_path / "constant_plugin.py").write_text(
        "import constant_choice\n" + PLUGIN_SOURCE.replace('"NN"', "constant_choice.TAG")
    )
    correct_counts = []
    for tag in ("NN", "VVFIN"):
        (tmp_path / "constant_choice.py").write_text(f"TAG = {tag!r}")
        correct_counts.append(get_score_counts(run_on_tiny_gold(plugin))[0])
    assert correct_counts == [6, 3]


def test_edited_input_file_invalidates_the_model(run_on_tiny_gold, plugin, tmp_path):
    (tmp_path / "constant_plugin.py").write_text(
        PLUGIN_SOURCE.replace('"NN"', f"open({str(tmp_path / 'choice')!r}).read()")
    )
    correct_counts = []
    for tag in ("NN", "VVFIN"):
        (tmp_path / "choice").write_text(tag)
        correct_counts.append(get_score_counts(run_on_tiny_gold(plugin))[0])
    assert correct_counts == [6, 3]


def test_corrupt_manifest_is_rebuilt(run_on_tiny_gold, plugin, tmp_path):
    run_on_tiny_gold(plugin)
    next(Path(tmp_path, "cache").rglob("model.json")).write_bytes(b'{"format_version": 1, "fol\xff')
    run = run_on_tiny_gold(plugin)
    assert (is_model_cached(run), get_score_counts(run)) == (False, (6, 22))


def test_retraining_preserves_a_model_in_use(run_on_tiny_gold, plugin):
    def retrain_model_during_trial(task, step, done, total):
        if "trial 2" in step:
            assert not is_model_cached(run_on_tiny_gold(plugin, retrain=True))

    run = run_on_tiny_gold(plugin, trials=2, progress=retrain_model_during_trial)
    assert (run.failed, get_score_counts(run)) == ([], (6, 22))
