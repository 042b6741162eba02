"""``report --max-slowdown``: comparing the times of a run with those of an earlier run.

Loading and each step are checked, but not training. A step is ``slower`` if its fastest new trial exceeds the limit
times the old median by more than 10 ms of CPU time or 0.1 s of wall time. Other processes increase wall time, so that
clock fails only if it is above ten times the CPU time in each new trial, or if the CPU time is unknown, as on a GPU. A
median above the limit that meets neither condition is ``noisy``. A step that exceeds the limit in each trial by less
than those margins cannot be checked; if another step is ``slower``, it is ``undecided``.
"""

from collections.abc import Collection, Iterator
from functools import partial

import pandas as pd

from benchkit.analysis.slices import Row
from benchkit.errors import BenchkitError
from benchkit.schema.records import GoldRecord, SystemRecord
from benchkit.storage.run import Run

_MIN_TRIAL_COUNT = 3
_NOISE_SECONDS = {"cpu_s": 0.01, "wall_s": 0.1}
"""The excess over the limit that can be noise: one tick of the coarsest CPU clock, and a scheduling delay."""
_WAITING_RATIO = 10
"""Up to this multiple of the CPU time, an increase in wall time alone can be due to other processes."""
_MACHINE_KEYS = ("system", "processor", "cores")


def check_slowdown(new: Run, old: Run, max_slowdown: float, system_names: Collection[str]) -> list[Row]:
    """Return a row for each gold, system in ``system_names``, step and clock that both runs have.

    Raises:
        BenchkitError: If the times of a system are not comparable, or too short to decide the check.
    """
    old_golds = {gold.sha256: gold for gold in old.record.gold}
    rows: list[Row] = []
    for gold in new.record.gold:
        old_gold = old_golds.get(gold.sha256)
        old_systems = {system.name: system for system in old_gold.systems} if old_gold else {}
        for system in gold.systems:
            if system.name not in system_names:
                continue
            row: Row = {"check": "max_slowdown", "system": system.name, "gold": gold.name, "limit": max_slowdown}
            if system.failure:
                rows.append(row | {"status": "failed"})
                continue
            if system.group == "pipeline" and all(name in system_names for name in system.members.values()):
                continue  # its time is that of its members, which have their own rows
            old_system = old_systems.get(system.name)
            if old_gold is None or old_system is None or old_system.failure:
                raise _build_error(system.name, f"it has no result on {gold.name} in the earlier run")
            new_times, old_times = _select_times(new, gold, system), _select_times(old, old_gold, old_system)
            new_machine, old_machine = _describe_machine(new, system), _describe_machine(old, old_system)
            if new_machine != old_machine:
                cause = f"it was timed on different machines ({new_machine}; earlier {old_machine})"
                raise _build_error(system.name, cause, "Repeat the earlier run on this machine")
            if not (steps := [step for step in new_times if step in old_times]):
                raise _build_error(system.name, "the two runs have no timed step in common")
            for step in steps:
                step_rows = _compare_step(new_times[step], old_times[step], max_slowdown)
                rows += [row | {"step": step} | step_row for step_row in step_rows]
    undecided_rows = [row for row in rows if row["status"] == "undecided"]
    if undecided_rows and not any(row["status"] == "slower" for row in rows):
        row = undecided_rows[0]
        cause = f"its step '{row['step']}' takes {row['new']:.2g} s after {row['old']:.2g} s, which can be noise"
        raise _build_error(row["system"], cause, "Time it on a larger gold corpus")
    return rows


def _build_error(system_name: str, cause: str, fix: str | None = None) -> BenchkitError:
    hint = f"{fix}, or select" if fix else "Select"
    return BenchkitError(
        f"--max-slowdown cannot be checked for {system_name}: {cause}.\n{hint} the systems to check with --system."
    )


def _describe_machine(run: Run, system: SystemRecord) -> str:
    machine = system.origin.machine if system.origin else run.record.machine
    return ", ".join(f"{key}={machine.get(key)}" for key in _MACHINE_KEYS)


def _select_times(run: Run, gold: GoldRecord, system: SystemRecord) -> dict[str, pd.DataFrame]:
    """Return ``cpu_s`` and ``wall_s`` by trial for each step but ``train``, which has no trials and may be cached."""
    timing, run_name = run.timing, run.folder or "a run"
    rows = timing[(timing["gold"] == gold.name) & (timing["system"] == system.name) & (timing["step"] != "train")]
    if rows.empty or rows["wall_s"].isna().any():
        raise _build_error(system.name, f"{run_name} has no times for it")
    if system.runs_elsewhere:
        raise _build_error(system.name, "it works on a server or in a container, and is timed only once")
    if not rows["is_comparable"].all():
        cause = f"in {run_name} it was timed beside other jobs or on a cluster"
        raise _build_error(system.name, cause, "Repeat that run with one job on this machine")
    times = {
        str(step): step_rows.groupby("trial")[list(_NOISE_SECONDS)].agg(partial(pd.Series.sum, skipna=False))
        for step, step_rows in rows.groupby("step", sort=False)
    }
    if (trial_count := min(map(len, times.values()))) < _MIN_TRIAL_COUNT:
        cause = f"the number of its trials in {run_name} is {trial_count}, too few to separate a slowdown from noise"
        raise _build_error(system.name, cause, f"Repeat that run with --trials {_MIN_TRIAL_COUNT} or more")
    return times


def _compare_step(new: pd.DataFrame, old: pd.DataFrame, max_slowdown: float) -> Iterator[Row]:
    """Yield a row for each clock. Noise only adds time, so the fastest new trial is compared with the old median."""
    has_cpu_time = bool(new["cpu_s"].notna().all() and old["cpu_s"].notna().all())
    for clock in ("cpu_s", "wall_s") if has_cpu_time else ("wall_s",):
        new_median, old_median = float(new[clock].median()), float(old[clock].median())
        limit_seconds = max_slowdown * old_median
        excess_seconds = new[clock].min() - limit_seconds
        is_above_noise = excess_seconds > _NOISE_SECONDS[clock]
        if excess_seconds <= 0:
            status = "passed" if new_median <= limit_seconds else "noisy"
        elif clock == "wall_s" and has_cpu_time:
            is_waiting = (new["wall_s"] > _WAITING_RATIO * new["cpu_s"]).all()
            status = "slower" if is_waiting and is_above_noise else "noisy"
        else:
            status = "slower" if is_above_noise else "undecided"
        slowdown = new_median / old_median if old_median else None
        yield {"clock": clock, "old": old_median, "new": new_median, "slowdown": slowdown, "status": status}
