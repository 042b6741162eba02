"""Training folds are built identically for every command, and records name model labels and skipped files."""

import shutil
from pathlib import Path

import openpyxl
import pytest

import benchkit
from benchkit.datasets.gold import load_gold
from benchkit.datasets.model_data import load_model_data
from benchkit.datasets.training import add_training, get_default_spec
from benchkit.datasets.training_builder import TrainingSetBuilder
from benchkit.labels.rules import load_rules
from benchkit.progress import ignore_progress
from benchkit.schema.config import DataConfig
from benchkit.schema.read_options import ReadOptions
from benchkit.settings import DATA_DIRECTORY
from benchkit_plugins.taggers.baseline import Baseline

RELEASED_TRAINING_DIGESTS = {
    "konvens2019": "21fbb950d3ed73ff124d358548137840552b7cf8297a2fd5f47ddd2518f5a6bc",
    "empirist": "87de806b1f3450be97de56a151fd7c478da0ecf14d22110b7695ec9fa3e685cb",
    "ewt": "1d0f11930bde09eed80572fccdb1f7d04b91c62649cc6db31c3d5357be614db7",
}
MODEL_LABEL_COMMENT = "# labels = model-labelled\n"


class DevelopmentReadingTagger(Baseline):
    name = "development-reading"
    also_reads = ("development",)
    __module__ = "__main__"


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_dataset(gold, train=()):
    rules, config = load_rules(), DataConfig()
    [dataset] = load_gold([gold], config, rules, ignore_progress)
    return add_training(dataset, train, config, rules, ignore_progress)


def copy_starter_file(source, target, *, is_model_labelled=False):
    text = (DATA_DIRECTORY / "starter" / source).read_text(encoding="utf-8")
    assert MODEL_LABEL_COMMENT in text
    Path(target).parent.mkdir(exist_ok=True)
    Path(target).write_text(text if is_model_labelled else text.replace(MODEL_LABEL_COMMENT, ""), encoding="utf-8")
    return target


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize(("gold", "expected_digest"), RELEASED_TRAINING_DIGESTS.items())
def test_default_training_data_has_the_released_digest(gold, expected_digest):
    assert load_dataset(gold).training.record.sha256 == [expected_digest]


def test_run_and_experiment_build_the_same_folds():
    dataset = load_dataset(DATA_DIRECTORY / "starter" / "test")
    builder = TrainingSetBuilder(dataset, ReadOptions(), load_rules(), ignore_progress)
    experiment_training = builder.build_training("default", get_default_spec(dataset))
    assert len(set(dataset.training.record.sha256)) == 5
    assert experiment_training.record.sha256 == dataset.training.record.sha256
    assert experiment_training.folds.tolist() == dataset.training.folds.tolist()


def test_run_and_train_build_the_same_data():
    train = [DATA_DIRECTORY / "starter" / "train"]
    model_data = load_model_data(train, DataConfig(), load_rules(), ignore_progress)
    assert model_data.training.record == load_dataset(DATA_DIRECTORY / "starter" / "test", train).training.record


def test_gold_of_one_sentence_has_no_training_folds():
    Path("gold.tsv").write_text("Der\tART\nHund\tNN\n", encoding="utf-8")
    assert load_dataset("gold.tsv").training is None


@pytest.mark.parametrize("is_model_labelled", [True, False])
def test_model_labelled_development_data_is_flagged(is_model_labelled):
    gold = copy_starter_file("test/news.conllu", "gold.conllu")
    train = copy_starter_file("train/news.conllu", "train.conllu")
    dev = copy_starter_file("train/forum.conllu", "dev.conllu", is_model_labelled=is_model_labelled)
    run = benchkit.run([DevelopmentReadingTagger], gold, train=train, dev=dev, trials=1)
    manifest = benchkit.train(DevelopmentReadingTagger, train, dev=dev, out="model")
    for record in (run.record.gold[0].training, manifest.training):
        assert (record.model_labelled, record.development.model_labelled) == (False, is_model_labelled)
    assert ("development data is model-labelled" in benchkit.markdown_report(run)) == is_model_labelled


@pytest.fixture
def prediction_paths():
    """A directory of predictions with one skipped file, and a single file of predictions."""
    copy_starter_file("test/news.conllu", "directory/news.conllu")
    shutil.copy("directory/news.conllu", "directory/chat.bak")
    return ["directory", copy_starter_file("test/news.conllu", "file.conllu")]


def test_score_lists_skipped_prediction_files(prediction_paths):
    benchkit.score(copy_starter_file("test/news.conllu", "gold.conllu"), prediction_paths, out="run")
    run = benchkit.open_run("run")
    skipped_paths = {system.name: system.passed_over for system in run.record.gold[0].systems}
    assert skipped_paths == {"directory": ["chat.bak"], "file": []}
    assert "chat.bak" in benchkit.markdown_report(run)


def test_review_sheet_lists_skipped_prediction_files(prediction_paths):
    benchkit.export_review(prediction_paths, "review.xlsx")
    rows = openpyxl.load_workbook("review.xlsx")["About"].iter_rows(max_col=2, values_only=True)
    assert ("skipped", "directory/chat.bak") in list(rows)
