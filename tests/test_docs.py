"""The examples in the README and the docs work as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from samples import GERMAN, get_score_counts, run_cli, write_vertical
from typer.testing import CliRunner

import benchkit
from benchkit.cli import app
from benchkit.evaluation.selection import select_systems
from benchkit.plugin.name_resolution import resolve_setups

ROOT = Path(__file__).parents[1]
PLUGIN_TUTORIAL = "docs/tutorial-plugin.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("gold/**/*.md"), *ROOT.glob("reports/**/*.md")]
PAGES += [*ROOT.glob("benchmarks/*.md"), *ROOT.glob("examples/*/README.md")]


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    ("page", "expected_output"),
    [("README.md", "baseline"), ("docs/scripting.md", "register=chat"), ("docs/tagging.md", "VVFIN")],
)
def test_python_examples_print_expected_output(tmp_path, page, expected_output):
    [example] = read_code_blocks(page, "python")
    result = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert expected_output in result.stdout


def test_plugin_tutorial_runs_in_empty_directory(tmp_path):
    plugin, _ = read_code_blocks(PLUGIN_TUTORIAL, "python")
    function, _ = read_code_blocks("docs/plugins.md", "python")
    (tmp_path / "capitals.py").write_text(plugin, encoding="utf-8")
    check, run = (
        run_cli(*shlex.split(line)[1:], cwd=tmp_path)
        for line in read_code_blocks(PLUGIN_TUTORIAL, "sh")[0].splitlines()
    )
    assert (check.returncode, run.returncode) == (0, 0), check.stdout + run.stderr
    [run_directory] = tmp_path.glob("runs/*")
    assert list(benchkit.open_run(run_directory).ranking().index) == ["baseline", "capitals"]
    function_process = subprocess.run(
        [sys.executable, "-c", function], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "capitals" in function_process.stdout

    (tmp_path / "capitals.py").write_text(plugin.replace("in words]", 'in " ".join(words).split()]'), encoding="utf-8")
    failed_check = run_cli("plugins", "check", "capitals.py", cwd=tmp_path)
    assert read_code_blocks(PLUGIN_TUTORIAL, "text")[-1] in failed_check.stdout


def test_trainable_plugin_example_uses_its_option(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("suffixes.py").write_text(read_code_blocks(PLUGIN_TUTORIAL, "python")[1], encoding="utf-8")
    result = CliRunner().invoke(app, shlex.split(read_code_blocks(PLUGIN_TUTORIAL, "sh")[1])[1:])
    assert result.exit_code == 0, result.output
    [run_directory] = tmp_path.glob("runs/*")
    scores = benchkit.open_run(run_directory).ranking()["score"]
    assert scores["suffixes"] > scores["short"] > 0


def test_comparison_tutorial_shows_current_scores():
    ranking = benchkit.run("baseline,hmm", trials=1).ranking()
    _, *rows = (line.split() for line in read_code_blocks("docs/tutorial-compare.md", "text")[0].splitlines())
    assert {row[1]: row[2] for row in rows} == {name: f"{100 * score:.2f}" for name, score in ranking["score"].items()}


def test_setup_example_resolves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "benchkit.toml").write_text(read_code_blocks("docs/comparing.md", "toml")[0], encoding="utf-8")
    [wide], _ = select_systems("wide", {}, 0)
    assert (wide.name, wide.options.beam) == ("wide", 1000)
    assert [setup.name for setup in resolve_setups("benchkit.toml")] == ["wide", "large", "house"]


def test_rule_file_example_changes_scores(tmp_path):
    (tmp_path / "rules.toml").write_text(read_code_blocks("docs/label-rules.md", "toml")[0], encoding="utf-8")
    gold = write_vertical(tmp_path / "gold.tsv", [*GERMAN, "Hunde/NN haben/VAFIN selbst/ADV zu/PKTZU tun/VVINF"])
    system = write_vertical(tmp_path / "s.tsv", [*GERMAN, "Hunde/NOMEN haben/VVFIN selbst/PDS zu/PTKZU tun/VVINF"])
    run = benchkit.score(gold, system, rules=tmp_path / "rules.toml")
    assert [get_score_counts(run, variant=name)[0] for name in ("raw", "mapped", "finite")] == [23, 26, 27]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_and_anchors_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
