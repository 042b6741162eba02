"""The output of ``tag`` is marked as model-labelled, has no stale annotation, and never replaces an input."""

import shutil
from pathlib import Path

import conllu as conllu_library
import pytest
from samples import GERMAN, OTHER_GERMAN, write_conllu_text, write_vertical

import benchkit

INPUTS = {
    "raw": "Anna wartet darauf. Der Hund läuft, oder?\n",
    "tokenised": "Anna wartet .\nDer Hund läuft .\n",
    "vertical": "Anna\nwartet\n\nHund\n",
    "conllu": "# labels = manual\n1-2\tzum{0}\n1\tzu{0}\n2\tdem{0}\n\n1\tHund{0}\n".format("\t_" * 8),
    "conllu-plus": "# global.columns = ID FORM XPOS\n1\tAnna\t_\n\n1\tHund\t_\n",
}


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    benchkit.train("hmm", write_vertical(directory / "train.tsv", OTHER_GERMAN), out=directory / "model")
    return directory / "model"


@pytest.fixture(autouse=True)
def working_directory(model_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model_directory, "model")
    write_vertical(Path("text.tsv"), GERMAN)


@pytest.mark.parametrize("input_format", INPUTS)
def test_each_sentence_is_marked_once(input_format):
    Path("input.txt").write_text(INPUTS[input_format], encoding="utf-8")
    benchkit.tag("model", "input.txt", out="first.conllu")
    benchkit.tag("model", "first.conllu", out="second.conllu")
    text = Path("first.conllu").read_text(encoding="utf-8")
    assert [sentence.metadata["labels"] for sentence in conllu_library.parse(text)] == ["model-labelled"] * 2
    assert text.count("# labels") == 2
    assert "# labels = model-labelled\n1\tzu" not in text
    assert Path("second.conllu").read_text(encoding="utf-8") == text


def test_report_on_own_output_recommends_no_tagger():
    benchkit.tag("model", "text.tsv", out="gold.conllu")
    benchkit.run(Path("model"), "gold.conllu", contractions="split", trials=1, out="run")
    for run in benchkit.open_run("run"), benchkit.rescore("run"):
        assert run.gold().model_labelled
        assert "no tagger is recommended" in benchkit.markdown_report(run)


def test_mark_is_carried_from_training_data_to_a_run_of_the_model():
    benchkit.tag("model", "text.tsv", out="silver.conllu")
    assert benchkit.train("baseline", "silver.conllu", out="student").training.model_labelled
    run = benchkit.run(Path("student"), write_vertical(Path("gold.tsv"), OTHER_GERMAN), trials=1)
    assert "model-labelled words of silver.conllu" in benchkit.markdown_report(run)


def test_predictions_of_a_run_are_marked():
    benchkit.run(Path("model"), "text.tsv", trials=1, out="run")
    assert benchkit.score("run/predictions/model/text.conllu", "text.tsv").gold().model_labelled


@pytest.mark.parametrize(("nbest", "new_keys"), [(None, []), (1, ["Tag1", "Prob1"])])
def test_stale_misc_entries_are_dropped(nbest, new_keys):
    misc = "Tag1=XY|Prob1=0.9|SpaceAfter=No|Tag2=FM|Prob2=0.1|TagSource=person|Tagline=x"
    write_conllu_text(Path("first.conllu"), f"1 Katze _ _ XY _ _ _ _ {misc}\n2 . _ _ XY _ _ _ _ Tag1=XY|Prob1=1")
    benchkit.tag("model", "first.conllu", nbest=nbest, out="second.conllu")
    text = Path("second.conllu").read_text(encoding="utf-8")
    [sentence] = conllu_library.parse(text)
    assert [list(word["misc"] or {}) for word in sentence] == [["SpaceAfter", "Tagline", *new_keys], new_keys]
    assert "XY" not in text


@pytest.mark.parametrize("out", ["model/benchkit-model.json", "text.tsv", "normaliser.json.gz"])
def test_tag_does_not_overwrite_an_input(out):
    Path("pairs.tsv").write_text("seyn\tsein\n", encoding="utf-8")
    benchkit.train_normaliser("pairs.tsv", out="normaliser.json.gz")
    content = Path(out).read_bytes()
    with pytest.raises(benchkit.BenchkitError, match="input"):
        benchkit.tag("model", "text.tsv", normalise="normaliser.json.gz", out=out, overwrite=True)
    assert Path(out).read_bytes() == content


def test_train_does_not_delete_an_input():
    training_file = write_vertical(Path("model/tagger/train.tsv"), GERMAN)
    Path("link.tsv").symlink_to(training_file)
    for name in training_file, "link.tsv":
        with pytest.raises(benchkit.BenchkitError, match="replace or delete the input"):
            benchkit.train("baseline", name, out="model", overwrite=True)
    assert training_file.exists()


def test_train_normaliser_does_not_overwrite_an_input():
    Path("pairs.tsv").write_text("seyn\tsein\n", encoding="utf-8")
    with pytest.raises(benchkit.BenchkitError, match="replace or delete the input"):
        benchkit.train_normaliser("pairs.tsv", out="pairs.tsv", overwrite=True)
    assert Path("pairs.tsv").read_text(encoding="utf-8") == "seyn\tsein\n"
