"""Each input has its own encoding, skipped corpus files are reported, and no run deletes its inputs."""

import pytest
from samples import GERMAN, OTHER_GERMAN, get_score_counts, run_cli, write_vertical

import benchkit

UMLAUT_SENTENCES = ["Bäume/NN blühen/VVFIN schön/ADJD", "Löwen/NN brüllen/VVFIN öfter/ADV"]
REORDERED_SENTENCES = [" ".join(sentence.split()[::-1]) for sentence in UMLAUT_SENTENCES]


def write_encoded(path, sentences, encoding):
    path.write_bytes(write_vertical(path, sentences).read_text(encoding="utf-8").encode(encoding))
    return path


def read_tree(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize(("gold_encoding", "other_encoding"), [("cp1252", "utf-8"), ("utf-8", "utf-16")])
def test_each_input_is_read_in_its_own_encoding(tmp_path, gold_encoding, other_encoding):
    gold = write_encoded(tmp_path / "gold.tsv", UMLAUT_SENTENCES, gold_encoding)
    train = write_encoded(tmp_path / "train.tsv", REORDERED_SENTENCES, other_encoding)
    system = write_encoded(tmp_path / "system.tsv", UMLAUT_SENTENCES, other_encoding)
    train_options = {} if other_encoding == "utf-8" else {"train_encoding": other_encoding}
    system_options = {} if other_encoding == "utf-8" else {"system_encoding": other_encoding}

    run = benchkit.run("baseline", gold, train, encoding=gold_encoding, trials=1, **train_options)
    scored = benchkit.score(gold, system, train=train, encoding=gold_encoding, **train_options, **system_options)
    statistics = benchkit.corpus_stats(gold, train, encoding=gold_encoding, **train_options)

    assert get_score_counts(run) == get_score_counts(scored) == (6, 6)
    assert scored.gold().systems[0].repairs == 0
    assert statistics.filter(like="oov:").iloc[0].tolist() == [0]


def test_review_reads_gold_in_its_own_encoding(tmp_path):
    gold = write_encoded(tmp_path / "gold.tsv", UMLAUT_SENTENCES, "utf-16")
    sources = [write_encoded(tmp_path / f"{name}.tsv", UMLAUT_SENTENCES, "cp1252") for name in "ab"]
    benchkit.export_review(sources, tmp_path / "sheet.xlsx", gold=gold, encoding="cp1252", gold_encoding="utf-16")
    reviewed = benchkit.import_review(tmp_path / "sheet.xlsx", sources, encoding="cp1252")
    assert reviewed.corpus.by_sentence()[0] == ["Bäume", "blühen", "schön"]


def test_directories_and_corpus_files_named_like_documentation_are_read(tmp_path):
    for directory in ("notes", "metadata"):
        (tmp_path / directory).mkdir()
        write_vertical(tmp_path / directory / "a.tsv", UMLAUT_SENTENCES)
    benchkit.write_conllu(benchkit.read_corpus(tmp_path / "notes"), tmp_path / "notes.conllu")
    assert benchkit.read_corpus(tmp_path).n_words == 18


def test_every_skipped_entry_of_a_treebank_clone_is_listed(tmp_path):
    clone = tmp_path / "UD_X"
    for directory in ("not-to-release/sources", ".git"):
        (clone / directory).mkdir(parents=True)
        write_vertical(clone / directory / "copy.tsv", UMLAUT_SENTENCES[:1])
    write_vertical(clone / "test.tsv", UMLAUT_SENTENCES)
    for name in ("README.md", "LICENSE.txt", "stats.xml", "eval.log", "notes.tsv"):
        (clone / name).write_text("Not a corpus.\n")

    run = benchkit.score(clone, clone / "test.tsv")

    expected = [".git/", "LICENSE.txt", "README.md", "eval.log", "not-to-release/", "notes.tsv", "stats.xml"]
    assert get_score_counts(run) == (6, 6)
    assert sorted(run.gold().passed_over) == expected
    assert all(name in benchkit.markdown_report(run) for name in expected)
    assert "not-to-release/" in run_cli("data", "stats", clone, cwd=tmp_path).stderr


@pytest.mark.parametrize("input_name", ["predictions/system/gold.conllu", "predictions/system", "scores.csv"])
def test_overwrite_rejects_deleting_an_input(tmp_path, input_name):
    gold, output_directory = write_vertical(tmp_path / "gold.tsv", GERMAN), tmp_path / "out"
    benchkit.score(gold, write_vertical(tmp_path / "system.tsv", GERMAN), out=output_directory)
    (tmp_path / "link").symlink_to(output_directory)
    expected = read_tree(output_directory)
    with pytest.raises(benchkit.BenchkitError, match="would be replaced or deleted"):
        benchkit.score(gold, tmp_path / "link" / input_name, out=output_directory, overwrite=True, text=False)
    with pytest.raises(benchkit.BenchkitError, match="would be replaced or deleted"):
        benchkit.run("baseline", gold, output_directory / input_name, out=output_directory, overwrite=True)
    assert read_tree(output_directory) == expected


def test_input_in_the_run_directory_is_allowed(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", GERMAN)
    for _ in range(2):
        run = benchkit.score(gold, gold, out=tmp_path, overwrite=True)
    assert get_score_counts(run)[0] == benchkit.read_corpus(gold).n_words


def test_rescoring_in_place_keeps_the_predictions(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", GERMAN)
    benchkit.score(gold, gold, out=tmp_path / "out")
    with pytest.raises(benchkit.BenchkitError, match="would delete the predictions"):
        benchkit.rescore(tmp_path / "out", out=tmp_path / "out", overwrite=True, text=False)
    assert list(tmp_path.glob("out/predictions/*/*.conllu"))


@pytest.mark.parametrize("has_text", [True, False])
def test_rescoring_an_experiment_in_place_keeps_its_tables_and_report(tmp_path, has_text):
    gold, train = write_vertical(tmp_path / "gold.tsv", GERMAN), write_vertical(tmp_path / "train.tsv", OTHER_GERMAN)
    directory = tmp_path / "exp"
    design = {"gold": [gold], "plugins": ["baseline"], "training": {"all": [train]}}
    benchkit.experiment(design, jobs=1, text=has_text, out=directory)
    expected = read_tree(directory / "experiment") | {"report.md": (directory / "report.md").read_bytes()}
    assert any(name.endswith(".csv") for name in expected)
    for _ in range(2):
        benchkit.rescore(directory, out=directory, overwrite=True)
        assert expected.items() <= read_tree(directory / "experiment").items()
