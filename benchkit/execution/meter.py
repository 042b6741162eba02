"""The CPU time and memory of this process and all its descendants."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchkit.execution.child_exits import ChildExitDetector

if sys.platform != "win32":
    import resource

_REPORTS_EXITED_CHILDREN = sys.platform != "win32"
_TICK_NS = 15_625_000 if sys.platform == "win32" else 10_000_000
"""The resolution of psutil's CPU times."""


@dataclass(frozen=True)
class Usage:
    """The resource usage of one operation.

    Attributes:
        cpu_s: The CPU time of the process tree.
        wall_s: The wall-clock time.
        resolution_s: The resolution of the coarsest clock that contributed to ``cpu_s``.
        peak_rss_mb: The peak resident memory of the process tree.
        remark: Why the times are not comparable, for display only.
        is_comparable: False if the operation was timed concurrently with other jobs, or on another machine.
        is_cpu_complete: False if ``cpu_s`` may lack the time of a process that has exited.
        gpu_name: The GPU that the tool uses, if any. ``wall_s`` then includes its queued work.
        peak_gpu_mb: The peak GPU memory, if the tool reports it.
    """

    cpu_s: float
    wall_s: float
    resolution_s: float
    peak_rss_mb: float
    remark: str = ""
    is_comparable: bool = True
    is_cpu_complete: bool = True
    gpu_name: str | None = None
    peak_gpu_mb: float | None = None

    @property
    def has_cpu_time(self) -> bool:
        """Whether ``cpu_s`` shows all the work. Under two clock ticks, its error is up to 50%."""
        return self.is_cpu_complete and not self.gpu_name and self.cpu_s >= 2 * self.resolution_s

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.cpu_s + other.cpu_s,
            self.wall_s + other.wall_s,
            max(self.resolution_s, other.resolution_s),
            max(self.peak_rss_mb, other.peak_rss_mb),
            self.remark or other.remark,
            self.is_comparable and other.is_comparable,
            self.is_cpu_complete and other.is_cpu_complete,
            self.gpu_name or other.gpu_name,
            max(self.peak_gpu_mb or 0, other.peak_gpu_mb or 0) or None,
        )


class UsageMeter:
    """Measures resource usage, excluding the overhead of reading the clocks.

    Args:
        process_start_time: The ``time.time()`` at which the process started, to measure from then. With None, the
            measurement starts now.
    """

    def __init__(self, *, process_start_time: float | None = None) -> None:
        self._exit_detector = None if _REPORTS_EXITED_CHILDREN else ChildExitDetector()
        if process_start_time is None:
            self._descendant_precise_ns, self._descendant_coarse_ns = _measure_descendant_cpu_ns()
            self._wall_start_s, self._process_cpu_ns = time.perf_counter(), time.process_time_ns()
        else:
            self._descendant_precise_ns, self._descendant_coarse_ns = 0, 0
            self._wall_start_s, self._process_cpu_ns = time.perf_counter() - (time.time() - process_start_time), 0

    def read_usage(self) -> Usage:
        """Return the usage since the start of the measurement."""
        process_ns, wall_end_s = time.process_time_ns(), time.perf_counter()
        precise_ns, coarse_ns = _measure_descendant_cpu_ns()
        is_coarse = coarse_ns != self._descendant_coarse_ns or (
            sys.platform != "linux" and bool(psutil.Process().children())
        )
        return Usage(
            cpu_s=(
                process_ns
                - self._process_cpu_ns
                + max(0, precise_ns + coarse_ns - self._descendant_precise_ns - self._descendant_coarse_ns)
            )
            / 1e9,
            wall_s=wall_end_s - self._wall_start_s,
            resolution_s=max(_measure_clock_resolution_ns(), _TICK_NS if is_coarse else 0) / 1e9,
            peak_rss_mb=(_read_peak_rss_bytes() + measure_resident_bytes(_list_descendants())) / 1e6,
            is_cpu_complete=not (self._exit_detector and self._exit_detector.has_exited_child()),
        )


def measure_resident_bytes(processes: list[psutil.Process]) -> int:
    """Return the sum of the resident set sizes of those ``processes`` that are still running."""
    total_bytes = 0
    for process in processes:
        with suppress(psutil.Error):
            total_bytes += process.memory_info().rss
    return total_bytes


def _list_descendants() -> list[psutil.Process]:
    """Return the descendants of this process. Without children, this avoids the scan of all processes."""
    if sys.platform == "linux":
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)  # neither blocks nor reaps
        except ChildProcessError:
            return []
    return psutil.Process().children(recursive=True)


def _measure_descendant_cpu_ns() -> tuple[int, int]:
    """Return the CPU time of all running and exited descendants: the part from precise clocks, and that in ticks."""
    precise_ns = coarse_ns = 0
    if sys.platform != "win32":
        exited_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        precise_ns += round((exited_usage.ru_utime + exited_usage.ru_stime) * 1e9)
    for child in _list_descendants():
        with suppress(psutil.Error, OSError):
            times = child.cpu_times()
            coarse_ns += round((times.children_user + times.children_system) * 1e9)
            if sys.platform == "linux":
                precise_ns += time.clock_gettime_ns((~child.pid << 3) | 2)  # the id that clock_getcpuclockid(3) returns
            else:
                coarse_ns += round((times.user + times.system) * 1e9)
    return precise_ns, coarse_ns


def _measure_clock_resolution_ns() -> int:
    """Return the smallest observed increment of the CPU clock. Windows reports 100 ns, but increments by 15 ms."""
    increments = []
    for _ in range(2):
        start_ns = time.process_time_ns()
        while (end_ns := time.process_time_ns()) == start_ns:
            pass
        increments.append(end_ns - start_ns)
    return min(increments)


def _read_peak_rss_bytes() -> int:
    if sys.platform == "linux":  # ru_maxrss would include the memory of the parent that forked this process
        for line in Path(f"/proc/{os.getpid()}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024  # bytes on macOS, KiB elsewhere
