"""The result of ``profile_tagger``, and the statistics over its trials."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchkit.execution.system_spec import SystemSpec
from benchkit.profiling.job import ProfileTrial
from benchkit.schema.records import Machine

MIN_P99_SENTENCE_COUNT = 100
"""With fewer sentences in a trial, the 99th percentile is only the maximum."""


@dataclass(frozen=True, eq=False)
class Profile:
    """The latency, throughput and size of one tagger. ``docs/methods.md`` describes the method.

    Attributes:
        name: The name of the tagger or model.
        gpu_name: The GPU that it used, or None.
        model_mb: The size of ``model_paths`` on disk, or None if there are none.
        model_paths: The directory of a saved model, or else the files and directories that the options name.
        words: The number of words in the sample of the text.
        sentences: The number of sentences in that sample.
        trials: The number of processes for each row of ``measurements``.
        machine: The processor and operating system, as in a run.
        measurements: One row for each ``threads`` and ``batch_size``, with the median ``words_per_s`` and its range
            ``words_per_s_low`` to ``words_per_s_high``, ``cpu_s_per_1k``, ``load_s``, ``peak_rss_mb``,
            ``peak_gpu_mb`` and the number of timed ``calls``. Rows with a ``batch_size`` of 1 also have
            ``latency_p50_ms`` and ``latency_p99_ms``. An unknown value is NaN.
    """

    name: str
    gpu_name: str | None
    model_mb: float | None
    model_paths: list[str]
    words: int
    sentences: int
    trials: int
    machine: Machine
    measurements: pd.DataFrame


def summarise_trials(trials: Sequence[ProfileTrial], batch_size: int) -> dict[str, float]:
    """Return the measured columns of one row of ``Profile.measurements``. Percentiles pool the calls of all trials."""
    throughputs = [trial.word_count / sum(trial.call_times_s) for trial in trials]
    call_times_ms = 1000 * np.concatenate([trial.call_times_s for trial in trials])
    has_p99 = batch_size == 1 and all(len(trial.call_times_s) >= MIN_P99_SENTENCE_COUNT for trial in trials)
    has_cpu_time = all(trial.usage.has_cpu_time for trial in trials)
    return {
        "words_per_s": median(throughputs),
        "words_per_s_low": min(throughputs),
        "words_per_s_high": max(throughputs),
        "latency_p50_ms": float(np.median(call_times_ms)) if batch_size == 1 else math.nan,
        "latency_p99_ms": float(np.percentile(call_times_ms, 99)) if has_p99 else math.nan,
        "cpu_s_per_1k": (
            median(1000 * trial.usage.cpu_s / trial.word_count for trial in trials) if has_cpu_time else math.nan
        ),
        "load_s": median(trial.load_usage.wall_s for trial in trials),
        "peak_rss_mb": max(trial.usage.peak_rss_mb for trial in trials),
        "peak_gpu_mb": max(trial.usage.peak_gpu_mb or 0 for trial in trials) or math.nan,
        "calls": len(call_times_ms),
    }


def list_model_paths(system: SystemSpec) -> list[Path]:
    """Return the model directory of ``system``, or else the existing paths among its options."""
    if system.tool.model_directory:
        return [system.tool.model_directory]
    return [value for _, value in system.options if isinstance(value, Path) and value.exists()]


def compute_size_mb(paths: Sequence[Path]) -> float | None:
    """Return the size in MB of the distinct files in and under ``paths``, or None if ``paths`` is empty."""
    files = {file.resolve() for path in paths for file in (path, *path.rglob("*")) if file.is_file()}
    return sum(file.stat().st_size for file in files) / 1e6 if paths else None
