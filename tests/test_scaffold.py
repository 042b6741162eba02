"""Tests that ``plugins new`` generates a working package."""

import subprocess
import sys
import tomllib
from importlib.metadata import EntryPoint

import pytest
from samples import run_cli

import benchkit
from benchkit.plugin.registry import find_plugins


def test_generated_package_passes_tests_and_declares_entry_point(tmp_path, monkeypatch):
    assert "pip install -e ./my-tagger" in run_cli("plugins", "new", "my-tagger", cwd=tmp_path).stdout
    directory = tmp_path / "my-tagger"
    result = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=directory, capture_output=True, text=True)
    assert "2 passed" in result.stdout

    project = tomllib.loads((directory / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == []
    monkeypatch.syspath_prepend(directory)
    entry_points = [EntryPoint(*entry, "benchkit") for entry in project["entry-points"]["benchkit"].items()]
    assert find_plugins(entry_points).names == ["my-tagger"]


@pytest.mark.parametrize("name", ["3gram", "a_b-c", "tagger", "true"])
def test_valid_name_generates_valid_python(tmp_path, name):
    [module] = benchkit.new_plugin(name, tmp_path).glob("*.py")
    namespace, registered = {}, []
    exec(module.read_text(), namespace)
    namespace["register_tools"](registered.append)
    assert [tool.name for tool in registered] == [name]


@pytest.mark.parametrize(
    ("name", "message"),
    [("hmm", "is taken"), ("taggers", "is taken"), ("../up", "cannot be called"), ("mine", "exists")],
)
def test_conflicting_or_invalid_name_is_rejected(tmp_path, name, message):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "README.md").write_text("mine")
    with pytest.raises(benchkit.BenchkitError, match=message):
        benchkit.new_plugin(name, tmp_path)
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "README.md"]
