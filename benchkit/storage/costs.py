"""The total time of each system for a corpus of a given size, and the size at which two systems break even.

Both derive from the ``timing`` table, so they are also available for runs that earlier versions stored.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import permutations
from statistics import median
from typing import NamedTuple

from benchkit.analysis.time_ranges import TimeRange
from benchkit.schema.records import GoldRecord, SystemRecord
from benchkit.schema.tables import Row, replace_nan

COSTS_TABLE, BREAK_EVEN_TABLE = "costs", "break_even"
COST_COLUMNS = {
    "system": "string",
    "corpus_size": "int64",
    **dict.fromkeys(("total_s", "load_s", "wall_s_per_1k", "total_cpu_s", "peak_gpu_mb"), "float64"),
    "gpu_name": "string",
}
BREAK_EVEN_COLUMNS = {
    **dict.fromkeys(("faster_below", "faster_above"), "string"),
    **dict.fromkeys(("words", "words_low", "words_high"), "float64"),
}


class StepTimes(NamedTuple):
    """The comparable times of one step of one system, in seconds. An unknown time is None."""

    load: TimeRange | None = None
    per_1k: TimeRange | None = None
    cpu_load: TimeRange | None = None
    cpu_per_1k: TimeRange | None = None


def collect_step_times(
    gold: GoldRecord, systems: Sequence[SystemRecord], timing: Iterable[Row], step: str
) -> dict[str, StepTimes]:
    """Collect the times of loading and of one step.

    Args:
        gold: The record of the gold corpus.
        systems: The ranked systems.
        timing: The rows of ``timing`` for ``gold``.
        step: The step of the ranked level. A system without that step has the level from ``tag``.

    Returns:
        The times by system name. They exclude trials on another machine or beside other jobs.
    """
    records = {system.name: system for system in gold.systems}
    rows_by_system: dict[str, list[Row]] = {}
    for row in timing:
        if row["is_comparable"]:
            rows_by_system.setdefault(row["system"], []).append(row)

    def collect_times(system: SystemRecord) -> StepTimes:
        if system.timed_elsewhere or (rows := rows_by_system.get(system.name)) is None:
            return StepTimes()
        system_step = step if step in system.steps else "tag"
        loads = [row for row in rows if row["load_step"] == system_step]
        trials = [row for row in rows if row["step"] == system_step]
        members = [system, *(records[name] for name in system.combines if name in records)]
        if not any(member.runs_elsewhere or member.gpu_name for member in members):
            # The other trials are too short to measure.
            trials = [row for row in trials if row["cpu_s"] is not None or row["is_waiting"]]
        return StepTimes(
            _build_range(row["wall_s"] for row in loads),
            _build_range(1000 * row["wall_s"] / row["tokens"] for row in trials if row["wall_s"] and row["tokens"]),
            _build_range(row["cpu_s"] for row in loads),
            None if any(row["is_waiting"] for row in trials) else _build_range(row["cpu_s_per_1k"] for row in trials),
        )

    return {system.name: collect_times(system) for system in systems}


def _build_range(values: Iterable[float | None]) -> TimeRange | None:
    times = [time for time in values if time and 0 < time < math.inf]
    return TimeRange.from_trials(median(times), times) if times else None


def get_median(time_range: TimeRange | None) -> float:
    """Return the median of ``time_range``, or NaN if it is None."""
    return time_range.median if time_range else math.nan


def build_cost_rows(systems: Sequence[SystemRecord], times: dict[str, StepTimes], corpus_size: int) -> list[Row]:
    """Return the rows of ``Run.costs`` for ``corpus_size`` words."""
    rows = []
    for system in systems:
        load_s, per_1k_s, cpu_load_s, cpu_per_1k_s = map(get_median, times[system.name])
        total_s, total_cpu_s = load_s + per_1k_s * corpus_size / 1000, cpu_load_s + cpu_per_1k_s * corpus_size / 1000
        seconds = map(replace_nan, (total_s, load_s, per_1k_s, total_cpu_s))
        rows.append((system.name, corpus_size, *seconds, system.peak_gpu_mb or None, system.gpu_name))
    return [dict(zip(COST_COLUMNS, row, strict=True)) for row in rows]


def build_break_even_rows(times: dict[str, StepTimes]) -> list[Row]:
    """Return the rows of ``Run.break_even``: the pairs in which one system loads faster and the other runs faster.

    A pair whose loading times or whose rates are a tie is omitted, since its break-even size is noise.
    """
    known_times = {name: (load, rate) for name, (load, rate, *_) in times.items() if load and rate}
    rows = [
        (
            name,
            other_name,
            1000 * (other_load.median - load.median) / (rate.median - other_rate.median),
            1000 * (other_load.low - load.high) / (rate.high - other_rate.low),
            1000 * (other_load.high - load.low) / (rate.low - other_rate.high),
        )
        for (name, (load, rate)), (other_name, (other_load, other_rate)) in permutations(known_times.items(), 2)
        if load.high < other_load.low and other_rate.high < rate.low
    ]
    return [dict(zip(BREAK_EVEN_COLUMNS, row, strict=True)) for row in rows]
