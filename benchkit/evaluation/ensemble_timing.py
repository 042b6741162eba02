"""The timings of an ensemble: the sums of those of its members.

If one member's value is missing or not comparable, so is the sum. A normaliser counts once for each member that uses
it, and the combination step is not timed. Probabilities cost more than tags, so a run with ``confidence`` times the
n-best calls as the step ``nbest``. If ``report`` adds that method to a run without this step, its cost is missing.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from benchkit.analysis.slices import Row
from benchkit.evaluation.run_records import WAITING_NOTE, build_timing_rows
from benchkit.execution.jobs import NBEST_STEP
from benchkit.inference.results import SystemResult
from benchkit.schema.tables import join_notes

_SUMMED_COLUMNS = ("cpu_s", "wall_s", "cpu_s_per_1k", "peak_rss_mb")
_UNTIMED_ROW: Row = {
    **dict.fromkeys((*_SUMMED_COLUMNS, "register", "tokens", "load_step", "machine_note")),
    "step": "tag",
    "trial": 1,
    "is_comparable": True,
    "is_cached": False,
    "is_waiting": False,
}


def sum_member_timings(members: Sequence[SystemResult], with_nbest: Collection[str], *, only_nbest: bool) -> list[Row]:
    """Sum the timings of an ensemble's members. A value that one member lacks is unknown for the ensemble.

    Args:
        members: The members.
        with_nbest: The names of the members that are also asked for n-best tags.
        only_nbest: Whether the members are asked for n-best tags alone.

    Returns:
        Rows of the timing tables for training, loading and tagging. Empty if no member was timed.
    """
    calls, untimed = list[list[Row]](), []
    for member in members:
        name, rows = member.record.name, build_timing_rows(member)
        for step in ["tag"] * (not only_nbest) + [NBEST_STEP] * (name in with_nbest):
            step_rows = [row | {"step": "tag"} for row in rows if row["step"] == step]
            untimed += [] if step_rows else [name if step == "tag" else f"the n-best tags of {name}"]
            load_rows = (row | {"load_step": "tag"} for row in rows if row["load_step"] == step)
            calls.append([*load_rows, *step_rows])
    training_rows = [row for member in members for row in build_timing_rows(member) if row["step"] == "train"]
    if not any(map(build_timing_rows, members)):
        return []
    if untimed:
        return [_UNTIMED_ROW | {"note": f"not known: no time was taken for {', '.join(untimed)}"}]

    groups = defaultdict[tuple[str | None, str, int], list[Row]](list)
    for row in (*training_rows, *(row for call in calls for row in call)):
        groups[row["register"], row["step"], row["trial"]].append(row)
    description = f"the sum of its members{', asked for n-best tags' * bool(with_nbest)}"
    complete_groups = (rows for rows in groups.values() if rows[0]["step"] == "train" or len(rows) == len(calls))
    return [_sum_rows(rows, description) for rows in complete_groups]


def _sum_rows(rows: list[Row], description: str) -> Row:
    """Return the sum of the members' rows for one register, step and trial. It inherits each member's flags."""
    total: Row = rows[0] | {
        name: None if any(row[name] is None for row in rows) else sum(row[name] for row in rows)
        for name in _SUMMED_COLUMNS
    }
    total |= {
        "tokens": max((row["tokens"] for row in rows if row["tokens"]), default=None),
        "machine_note": join_notes(*dict.fromkeys(row["machine_note"] for row in rows)),
        "is_comparable": all(row["is_comparable"] for row in rows),
        "is_cached": any(row["is_cached"] for row in rows),
        "is_waiting": any(row["is_waiting"] for row in rows),
    }
    note = join_notes(
        "to tag" * (total["step"] == "load"),
        description,
        "the CPU time of one is not known" * (total["cpu_s"] is None),
        "with cached models" * total["is_cached"],
        "not comparable: a member was timed beside other jobs or on a cluster" * (not total["is_comparable"]),
        WAITING_NOTE * total["is_waiting"],
        total["machine_note"],
    )
    return total | {"note": note}
