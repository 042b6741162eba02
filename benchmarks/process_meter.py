"""Measuring the time and memory of a command's process tree, for ``entry_points.py``."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchkit.execution.meter import measure_resident_bytes

_SAMPLE_INTERVAL_S, _SAMPLES_PER_PROCESS_SCAN = 0.005, 20
"""Listing the child processes is much slower than reading their memory use."""
_MAX_MEMORY_SHARE = 0.5


class Measurement(NamedTuple):
    """The resources that a command used.

    ``marker_s`` is the wall time until the marker text was printed, or None. ``error`` is empty on success.
    """

    cpu_s: float
    wall_s: float
    peak_mb: float
    marker_s: float | None
    error: str


def measure_command(
    command: Sequence[str], directory: Path, *, cache_directory: Path | None, timeout_s: float, marker: str = ""
) -> Measurement:
    """Run ``command`` and measure its process tree, which is killed if it uses over half of the machine's memory.

    Args:
        command: The program and its arguments.
        directory: The working directory.
        cache_directory: The value of ``BENCHKIT_CACHE``; None keeps the user's cache.
        timeout_s: The wall time after which the process tree is killed.
        marker: A text whose first appearance in the output is timed.

    Returns:
        The measurement, with ``error`` set if the command failed or was killed.
    """
    environment = os.environ | ({"BENCHKIT_CACHE": str(cache_directory)} if cache_directory else {})
    max_bytes = _MAX_MEMORY_SHARE * psutil.virtual_memory().total
    peak_bytes, sample_count, marker_s, error = 0, 0, None, ""
    with tempfile.TemporaryDirectory() as name:
        log_path = Path(name, "output")
        start_cpu_s, start_time = _get_child_cpu_time(), time.perf_counter()
        with log_path.open("wb") as output:
            process = psutil.Popen(
                command, cwd=directory, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        tree: list[psutil.Process] = [process]
        try:
            while process.poll() is None and not error:
                if not (sample_count := sample_count + 1) % _SAMPLES_PER_PROCESS_SCAN:
                    with suppress(psutil.Error):
                        tree = [process, *process.children(recursive=True)]
                peak_bytes, elapsed = max(peak_bytes, measure_resident_bytes(tree)), time.perf_counter() - start_time
                if marker and marker_s is None and marker.encode() in log_path.read_bytes():
                    marker_s = elapsed
                if elapsed > timeout_s or peak_bytes > max_bytes:
                    error = "killed: timeout" if elapsed > timeout_s else "killed: memory limit"
                time.sleep(_SAMPLE_INTERVAL_S)
        finally:
            for tree_process in tree if process.poll() is None else ():
                with suppress(psutil.Error):
                    tree_process.kill()
            status = process.wait()
        wall_s = time.perf_counter() - start_time
        if status and not error:
            error = f"exit {status}: " + " ".join(
                log_path.read_text(encoding="utf-8", errors="replace").splitlines()[-2:]
            )
    return Measurement(_get_child_cpu_time() - start_cpu_s, wall_s, peak_bytes / 1e6, marker_s, error)


def _get_child_cpu_time() -> float:
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system
