"""Inputs that once gave a wrong score or lost data under default settings."""

from pathlib import Path

import pytest

import benchkit


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = benchkit.read_corpus("starter:test").select(range(30))
    universal_tags = benchkit.convert_tags(corpus.by_sentence(), corpus.by_sentence("xpos"), "stts", "upos")
    benchkit.write_conllu(corpus.with_words(upos=[tag for tags in universal_tags for tag in tags]), "gold.conllu")


def test_columns_that_tag_copies_from_gold_are_not_scored():
    benchkit.train("baseline", "starter", level="upos", out="model")
    benchkit.tag("model", "gold.conllu", out="tagged.conllu")
    run = benchkit.score("gold.conllu", "tagged.conllu", out="run")
    for result in (run, benchkit.rescore("run")):
        assert set(result.scores["level"]) - {"sentences", "tokens", "words"} == {"upos"}
        assert result.ranking()["score"].iloc[0] < 0.95


def test_a_column_from_an_earlier_tagger_is_scored():
    for level, source in (("upos", "gold.conllu"), ("xpos", "upos.conllu")):
        benchkit.train("baseline", "starter", level=level, out=level)
        benchkit.tag(level, source, out=f"{level}.conllu")
    assert Path("xpos.conllu").read_text(encoding="utf-8").count("# labels_predicted") == 30
    assert {"upos", "xpos"} <= set(benchkit.score("gold.conllu", "xpos.conllu").scores["level"])


def test_overwrite_keeps_linked_inputs_and_the_training_data_of_an_experiment():
    benchkit.score("gold.conllu", {"system": "gold.conllu"}, out="run")
    [prediction_path] = Path("run").absolute().glob("predictions/*/*.conllu")
    Path("links").mkdir()
    Path("links/system.conllu").symlink_to(prediction_path)
    design = {"gold": "starter", "plugins": "baseline", "training": {"all": str(prediction_path)}}
    with pytest.raises(benchkit.BenchkitError, match="would be replaced or deleted"):
        benchkit.score("gold.conllu", "links", out="run", overwrite=True)
    with pytest.raises(benchkit.BenchkitError, match="would be replaced or deleted"):
        benchkit.experiment(design, out="run", overwrite=True)
    assert prediction_path.exists()


def test_overwrite_keeps_the_held_out_run_of_an_ensemble():
    for name in ("test", "held-out"):
        benchkit.score("gold.conllu", {"a": "gold.conllu", "b": "gold.conllu"}, out=name)
    with pytest.raises(benchkit.BenchkitError, match="would be replaced or deleted"):
        benchkit.rescore("test", ensemble="trusted=held-out", out="held-out", overwrite=True)


def test_newdoc_id_with_an_underscore_starts_a_document():
    Path("documents.tsv").write_text("# newdoc_id = a\nHunde\tNN\n\n# newdoc_id = b\nKatzen\tNN\n")
    assert benchkit.read_corpus("documents.tsv").sentences["document"].to_pylist() == ["a", "b"]


def test_lower_case_span_labels_are_scored_as_spans():
    Path("spans.tsv").write_text("Anna\tb-per\nMeier\ti-per\nlacht\to\nlaut\to\n")
    Path("empty.tsv").write_text("Anna\to\nMeier\to\nlacht\to\nlaut\to\n")
    assert benchkit.score("spans.tsv", {"empty": "empty.tsv", "exact": "spans.tsv"}).ranking()["score"].to_dict() == {
        "exact": 1,
        "empty": 0,
    }


def test_a_saved_model_keeps_the_conventions_of_its_training_data():
    """The baseline tags every "to" as TO, as the original Penn conventions do."""
    sentences = "".join(f"We\tPRP\nwant\tVBP\nto\tTO\ngo{index}\tVB\n.\t.\n\n" for index in range(20))
    Path("train.tsv").write_text(sentences + "Back\tRB\nto\tIN\nwork\tNN\n-\tHYPH\n\n")
    Path("english.tsv").write_text(sentences.replace("go", "run") + "Off\tRB\nto\tIN\nbed\tNN\n\n" * 5)
    benchkit.train("baseline", "train.tsv", tagset="penn", out="model")
    run = benchkit.run("./model", "english.tsv", tagset="penn", trials=1, out="run")
    scored = benchkit.score("english.tsv", next(Path("run").glob("predictions/*/*.conllu")), system_tagset="penn")
    assert [result.gold().systems[0].tagsets["xpos"] for result in (run, scored)] == ["penn", "penn"]


def test_a_model_is_trained_again_when_a_file_that_it_tested_for_appears(tmp_path):
    Path("plugin").mkdir()
    Path("plugin/optional.py").write_text(
        f"""import pathlib, benchkit
class Optional(benchkit.TrainableTagger):
    name = "optional"
    def train(self, sentences, tags):
        (self.folder / "tag").write_text("NE" if pathlib.Path({str(tmp_path / "names.txt")!r}).is_file() else "NN")
    def tag(self, sentences):
        return [[(self.folder / "tag").read_text()] * len(words) for words in sentences]
"""
    )
    runs = [benchkit.run("plugin/optional.py", "gold.conllu", "starter", trials=1) for _ in range(2)]
    Path("names.txt").touch()
    runs.append(benchkit.run("plugin/optional.py", "gold.conllu", "starter", trials=1))
    assert [run.timing.query("step == 'train'")["is_cached"].item() for run in runs] == [False, True, False]
    assert [set(run.answers().tags["optional"].to_pylist()) for run in runs] == [{"NN"}, {"NN"}, {"NE"}]
