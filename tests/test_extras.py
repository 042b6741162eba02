"""Tests of the install commands that are suggested for missing packages."""

import json
import shlex
from importlib.metadata import PathDistribution

import pytest

import benchkit
from benchkit.plugin import extras, requirements


def test_listing_names_extra_of_missing_package(monkeypatch):
    missing_modules, find_spec = {"torch", "pycrfsuite", "HanTa", "ufal"}, requirements.importlib.util.find_spec
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None if name in missing_modules else find_spec(name))
    reasons = benchkit.list_plugins()["reason"]
    for tool in ("neural", "transformer", "crfsuite", "hanta-en", "udpipe"):
        extra = tool.removesuffix("-en")
        assert f"from the extra {extra}: pip install" in reasons[tool]
        assert f"[{extra}]" in reasons[tool]


@pytest.mark.parametrize(
    ("origin", "arguments"),
    [
        ({"url": "file:///J%C3%B6rg%20B", "dir_info": {"editable": True}}, ["-e", "/Jörg B[hanta]"]),
        ({"url": "file:///b.whl", "archive_info": {}}, ["benchkit-taggers[hanta] @ file:///b.whl"]),
        (
            {"url": "file:///b", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            ["benchkit-taggers[hanta] @ git+file:///b@abc"],
        ),
    ],
)
def test_install_command_uses_installation_source(origin, arguments, tmp_path, monkeypatch):
    (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(extras, "distribution", lambda name: PathDistribution(tmp_path))
    assert shlex.split(extras.format_install_command("hanta")) == ["pip", "install", *arguments]
