"""Tests of tool declarations, executors and plugin-registered normalisers."""

import pickle
import random
import sys
from dataclasses import replace

import pytest

import benchkit
from benchkit.execution.executor import SystemFailedError
from benchkit.execution.in_process_executor import InProcessExecutor
from benchkit.execution.limits import Limits
from benchkit.execution.subprocess_executor import SubprocessExecutor
from benchkit.execution.system_spec import SystemSpec
from benchkit.plugin.tool_spec import ToolSpec

NORMALISER_PLUGIN = """
import benchkit

class LongS(benchkit.NormaliserTool):
    name = "long-s"
    language = "de"

    def normalise(self, sentences):
        return [["ist es" if word == "iſts" else word.replace("ſ", "s") for word in words] for words in sentences]

@benchkit.hookimpl
def register_tools(register):
    register(LongS)
"""


@pytest.fixture
def gold_path(tmp_path):
    path = tmp_path / "gold.tsv"
    path.write_text("Das\tPDS\niſt\tVAFIN\ngut\tADJD\n\niſts\tVAFIN\ngut\tADJD\n", encoding="utf-8")
    return path


@pytest.fixture
def normaliser_plugin(tmp_path, monkeypatch):
    metadata_directory = tmp_path / "site" / "long_s-1.0.dist-info"
    metadata_directory.mkdir(parents=True)
    (metadata_directory / "METADATA").write_text("Metadata-Version: 2.1\nName: long-s\nVersion: 1.0\n")
    (metadata_directory / "entry_points.txt").write_text("[benchkit]\nlong-s = long_s_plugin\n")
    (tmp_path / "site" / "long_s_plugin.py").write_text(NORMALISER_PLUGIN, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield
    sys.modules.pop("long_s_plugin", None)


def test_saved_model_inherits_declarations_and_pickles_without_manifest(gold_path, tmp_path):
    benchkit.train("hmm", gold_path, out=tmp_path / "model")
    manifest = benchkit.Manifest.model_validate_json(next((tmp_path / "model").glob("*.json")).read_text())
    remote_class = type("Remote", (benchkit.find_tool("hmm"),), {"runs_elsewhere": True, "caveat": "untested"})

    spec = ToolSpec.from_saved_model(remote_class, manifest, tmp_path, "mine")

    assert (spec.name, spec.runs_elsewhere, spec.caveat, spec.is_trainable) == ("mine", True, "untested", False)
    unpickled = pickle.loads(pickle.dumps(replace(spec, tool_class=benchkit.find_tool("hmm"))))
    assert (unpickled.manifest, unpickled.model_directory, spec.manifest) == (None, tmp_path, manifest)


@pytest.mark.parametrize("executor_class", [InProcessExecutor, SubprocessExecutor])
def test_executors_report_results_and_exceptions_alike(executor_class):
    assert executor_class().run_job(lambda _: 42, Limits(60), 0)[0] == 42
    with pytest.raises(SystemFailedError) as raised:
        executor_class().run_job(lambda _: 1 / 0, Limits(60), 0)
    assert raised.value.full_message == "it raised ZeroDivisionError: division by zero"


def test_in_process_executor_seeds_loads_once_and_closes():
    events = []

    class RandomTagger(benchkit.Tagger):
        name = "random"

        def load(self):
            events.append(random.random())

        def tag(self, sentences):
            return [["NN"] * len(words) for words in sentences]

        def close(self):
            events.append("closed")

    system = SystemSpec(ToolSpec.from_class(RandomTagger), benchkit.Options(), 7)
    with InProcessExecutor() as executor:
        assert [executor.call_tool(system, "tag", [["Haus"]]) for _ in range(2)] == [[["NN"]]] * 2
    assert events == [random.Random(7).random(), "closed"]


@pytest.mark.usefixtures("normaliser_plugin")
def test_registered_normaliser_loads_by_name():
    assert benchkit.load_normaliser("long-s").normalise([["iſt", "iſts"]]) == [["ist", "iſts"]]
    with pytest.raises(benchkit.BenchkitError, match="language 'de'"):
        benchkit.load_normaliser("long-s", language="en")


@pytest.mark.usefixtures("normaliser_plugin")
def test_registered_normaliser_precedes_tagger_in_run(gold_path, tmp_path):
    def lookup(words):
        return [{"Das": "PDS", "ist": "VAFIN", "iſts": "VAFIN"}.get(word, "ADJD") for word in words]

    run = benchkit.run([lookup], gold_path, normalise="long-s", language="de", trials=1, out=tmp_path / "run")

    scores = run.scores.query("metric == 'accuracy'").groupby("system")["value"].first()
    assert scores.to_dict() == pytest.approx({"lookup": 0.8, "lookup~long-s": 1.0})
