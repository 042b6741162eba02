"""Separating start-up from work for a tool that starts a new process on each call."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from benchkit.execution.meter import Usage

STARTUP_SAMPLE_COUNT = 3
STARTUP_NOTE = "the program's start-up is measured apart and subtracted, and its variation limits the resolution"


def subtract_startup(usage: Usage, startup_samples: Sequence[Usage]) -> Usage:
    """Return ``usage`` minus the median of ``startup_samples``, which are calls with negligible input.

    The range of the samples becomes the resolution, so a difference within their noise is reported as unknown.
    """
    cpu_times = [sample.cpu_s for sample in startup_samples]
    return replace(
        usage,
        cpu_s=max(0.0, usage.cpu_s - median(cpu_times)),
        wall_s=max(0.0, usage.wall_s - median(sample.wall_s for sample in startup_samples)),
        resolution_s=max(usage.resolution_s, max(cpu_times) - min(cpu_times)),
    )
