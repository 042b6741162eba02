"""The ranking columns of a run with a remote or GPU tool: wall time, tokens and price per thousand words."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import add

from benchkit.schema.records import GoldRecord, SystemRecord
from benchkit.schema.tables import Row
from benchkit.storage.costs import collect_step_times, get_median


def compute_remote_columns(
    gold: GoldRecord, systems: Sequence[SystemRecord], timing: Sequence[Row], step: str
) -> dict[str, list[float]]:
    """Compute the cost columns that apply to tools without a CPU time.

    Args:
        gold: The record of the gold corpus.
        systems: The ranked systems.
        timing: The rows of ``timing`` for ``gold``.
        step: The step of the ranked level. A system without that step has the level from ``tag``.

    Returns:
        ``wall_s_per_1k``, ``tokens_per_1k``, ``price_per_1k`` and ``malformed`` with one value per system, which is
            NaN if unknown. An ensemble has the sum of its members' costs. Empty if no system on ``gold`` is remote or
            uses a GPU.
    """
    if not any(system.runs_elsewhere or system.gpu_name for system in gold.systems):
        return {}
    records = {system.name: system for system in gold.systems}
    times = collect_step_times(gold, systems, timing, step)

    def compute_row(system: SystemRecord) -> list[float]:
        system_step = step if step in system.steps else "tag"
        wall_s = get_median(times[system.name].per_1k)
        members = [records[name] for name in system.combines if name in records] or [system]
        # A variant with patterns reuses the responses of the system that it overrules.
        usage_by_source = {
            member.overrules or member.name: member.remote_usage for member in members if member.runs_elsewhere
        }
        usages = list(usage_by_source.values())
        if system_step != "tag" or not usages or None in usages:
            return [wall_s, math.nan, math.nan, math.nan]
        usage = reduce(add, filter(None, usages))
        totals = (math.nan if total is None else 1000 * total / gold.words for total in (usage.tokens, usage.price))
        return [wall_s, *totals, usage.malformed_share if system.remote_usage else math.nan]

    system_rows = list(map(compute_row, systems))
    names = ("wall_s_per_1k", "tokens_per_1k", "price_per_1k", "malformed")
    return {name: [row[index] for row in system_rows] for index, name in enumerate(names)}
