"""The package examples/hooks, installed outside the checkout and used through the commands of its README."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import benchkit

EXAMPLE_DIRECTORY = Path(__file__).parents[1] / "examples" / "hooks"
PAGE = (EXAMPLE_DIRECTORY / "README.md").read_text(encoding="utf-8")
PAIRS_TEXT = (EXAMPLE_DIRECTORY / "chat.pairs").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    source_directory, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    shutil.copytree(EXAMPLE_DIRECTORY, source_directory, dirs_exist_ok=True)  # pip builds in the source directory
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source_directory], check=True)
    return target


@pytest.fixture
def run_python(site_directory, tmp_path):
    (tmp_path / "chat.pairs").write_text(PAIRS_TEXT, encoding="utf-8")

    def run_process(*arguments, has_plugin=True):
        environment = os.environ | ({"PYTHONPATH": str(site_directory)} if has_plugin else {})
        result = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run_process


def run_section_commands(run_python, heading):
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    commands = re.findall(r"(?m)^benchkit (.*)", section)
    return [run_python("-m", "benchkit", *shlex.split(command)) for command in commands]


def read_score(run_directory, system, level="xpos"):
    scores = benchkit.open_run(run_directory).scores
    rows = scores.query("system == @system and level == @level and variant == 'mapped' and slice == 'all'")
    return rows.loc[rows["metric"] == "accuracy", "value"].item()


def test_examples_import_no_benchkit_submodule():
    source = "".join(path.read_text(encoding="utf-8") for path in EXAMPLE_DIRECTORY.glob("example/*.py"))
    assert "from benchkit" not in source
    assert set(re.findall(r"benchkit\.(\w+)", source)) <= set(benchkit.__all__)


def test_plugins_list_shows_the_items_of_each_module(run_python):
    [output] = run_section_commands(run_python, "The package")
    section = output.partition("Added by plugins:\n")[2].partition("\n\n")[0]
    assert dict(line.split(maxsplit=1) for line in section.splitlines()) == {
        "example.ensembles": "ensemble unanimous",
        "example.formats": "format pairs",
        "example.resources": "corpus primer, rule set school, tagset school",
        "example.scorers": "scorer nouns",
        "example.tools": "tool capitals",
    }
    assert "Plugin faults" not in output
    source = "import benchkit; print(*benchkit.list_plugins().loc['pairs', ['kind', 'plugin']])"
    assert run_python("-c", source) == "format example.formats\n"


def test_tool_example_runs(run_python, tmp_path):
    run_section_commands(run_python, "Tools")
    assert 0 < read_score(tmp_path / "runs/tools", "capitals") < read_score(tmp_path / "runs/tools", "baseline")


def test_format_example_reads_gold_and_tag_input(run_python, tmp_path):
    _, tagged = run_section_commands(run_python, "Corpus formats")
    assert read_score(tmp_path / "runs/formats", "capitals") == pytest.approx(2 / 6)
    assert re.findall(r"(?m)^1\t(\w+)\t_\t_\t(\w+)", tagged) == [("Hunde", "NN"), ("Katzen", "NN")]
    assert run_python("-m", "benchkit", "tag", "capitals", "chat.pairs") == tagged


def test_format_example_writes_and_reads_a_training_directory(run_python, tmp_path):
    run_python("-c", "import benchkit; benchkit.write_corpus(benchkit.read_corpus('starter:train'), 'written.pairs')")
    (tmp_path / "train").mkdir()
    (tmp_path / "train/all.pairs.gz").write_bytes(gzip.compress((tmp_path / "written.pairs").read_bytes()))
    run_python("-m", "benchkit", "run", "--plugins", "baseline", "--train", "train", "--out", "from-pairs")
    expected = benchkit.run("baseline", trials=1, out=tmp_path / "from-conllu")
    assert read_score(tmp_path / "from-pairs", "baseline") == read_score(expected.folder, "baseline")


def test_resource_example_is_rescored_without_the_plugin(run_python, tmp_path):
    run_section_commands(run_python, "Resources")
    run_python("-m", "benchkit", "report", "runs/resources", "--seed", "1", "--out", "rescored", has_plugin=False)
    assert read_score(tmp_path / "runs/resources", "capitals") == pytest.approx(1 / 3)
    assert read_score(tmp_path / "rescored", "capitals") == pytest.approx(1 / 3)
    gold = benchkit.open_run(tmp_path / "rescored").gold()
    assert (gold.tagset, gold.citation) == ("school", "The example package of benchkit.")


def test_scorer_example_scores_predictions_in_the_plugin_format(run_python, tmp_path):
    run_section_commands(run_python, "Scorers")
    assert read_score(tmp_path / "runs/scorers", "chat", "nouns") == 1
    (tmp_path / "system.pairs").write_text(PAIRS_TEXT.replace("NN", "NE", 1), encoding="utf-8")
    run_python("-m", "benchkit", "score", "chat.pairs", "system.pairs", "--out", "scored")
    assert read_score(tmp_path / "scored", "system", "nouns") == 0.5
    run_python("-m", "benchkit", "report", "scored", "--rules", "default", "--out", "rescored", has_plugin=False)
    assert read_score(tmp_path / "rescored", "system") == pytest.approx(5 / 6)


def test_ensemble_example_is_below_each_member(run_python, tmp_path):
    run_section_commands(run_python, "Ensemble methods")
    scores = {name: read_score(tmp_path / "runs/ensembles", name) for name in ("unanimous", "capitals", "baseline")}
    assert 0 < scores["unanimous"] < min(scores["capitals"], scores["baseline"])


def test_score_imports_no_tool_plugin(run_python):
    source = "import sys, benchkit; benchkit.score('chat.pairs', 'chat.pairs'); print(*sys.modules)"
    modules = run_python("-c", source).split()
    assert "example.formats" in modules
    assert not [name for name in modules if name.startswith(("example.tools", "benchkit_plugins"))]
