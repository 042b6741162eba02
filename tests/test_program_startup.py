"""Tests that a program's start-up is timed as loading. A simulated CPU clock makes the expected times exact."""

import numpy as np
import pyarrow as pa
import pytest

import benchkit
from benchkit.execution import jobs
from benchkit.execution.in_process_executor import InProcessExecutor
from benchkit.execution.meter import Usage
from benchkit.execution.startup import subtract_startup
from benchkit.execution.system_spec import SystemSpec
from benchkit.execution.trials import Task, TrialSettings, measure_step
from benchkit.plugin.tool_spec import ToolSpec

STARTUP_S, SECONDS_PER_SENTENCE = 100, 1


def test_startup_is_excluded_from_the_total_and_from_each_register(monkeypatch, tmp_path):
    clock = [0]

    class SimulatedMeter:
        def __init__(self, process_start_time=None):
            self.start = clock[0] if process_start_time is None else 0

        def read_usage(self):
            return Usage(clock[0] - self.start, clock[0] - self.start, 0.001, 1)

    class RestartingTagger(benchkit.Tagger):
        name = "restarting"

        def starts_process_per_call(self, step):
            return True

        def tag(self, sentences):
            clock[0] += STARTUP_S + SECONDS_PER_SENTENCE * sentences.count(["word"])
            return [["NN"] * len(words) for words in sentences]

    monkeypatch.setattr(jobs, "UsageMeter", SimulatedMeter)
    monkeypatch.setattr(jobs.gc, "freeze", lambda: None)
    task = Task("tag", ([["word"]] * 6,), pa.array(list("abbccc")), np.ones(6, int))
    trial_settings = TrialSettings(
        1, None, False, lambda step: None, executor=InProcessExecutor(), scratch_directory=tmp_path
    )
    timings = measure_step(
        SystemSpec(ToolSpec.from_class(RestartingTagger), benchkit.Options(), 0), task, trial_settings
    ).timings
    assert {(timing.step, timing.register): timing.usage.cpu_s for timing in timings} == {
        ("load", None): STARTUP_S,
        ("tag", None): 6,
        ("tag", "a"): 1,
        ("tag", "b"): 2,
        ("tag", "c"): 3,
    }


@pytest.mark.parametrize(("cpu_s", "expected_s"), [(3.0, 2.0), (0.9, 0.0)])
def test_startup_variation_sets_timing_resolution(cpu_s, expected_s):
    samples = [Usage(seconds, seconds, 0.001, 1) for seconds in (0.75, 1.0, 1.25)]
    assert subtract_startup(Usage(cpu_s, cpu_s, 0.001, 1), samples) == Usage(expected_s, expected_s, 0.5, 1)
