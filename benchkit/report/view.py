"""Indexed access to the results of a run on one gold corpus."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

from benchkit.report.cells import SMALL_SAMPLE_MARK
from benchkit.report.text import Name, Text
from benchkit.schema.records import GoldRecord, SystemRecord
from benchkit.schema.tables import replace_nan
from benchkit.storage.run import Run
from benchkit.storage.table_field import select_rows

Row = dict[str, Any]
GROUP_LABELS = {
    "cross-validated": "cross-validated",
    "reference": "reference spelling",
    "reference-cross-validated": "reference spelling, cross-validated",
    "bound": "upper bound",
}


def group_rows[Key: Hashable](rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def compute_median(rows: Iterable[Row], column: str) -> float:
    return float(median([row[column] for row in rows if row[column] is not None] or [math.nan]))


@dataclass(frozen=True)
class View:
    """The results of ``run`` on ``gold``, cached for the many small lookups of the report builders."""

    run: Run
    gold: GoldRecord

    @property
    def has_tags(self) -> bool:
        return bool(self.get_ranking(self.gold.level))

    @property
    def variant(self) -> str:
        """The variant by which the main tag level is ranked."""
        return self.gold.ranked_by[self.gold.level]

    @property
    def metric_title(self) -> str:
        """The title of the metric by which the main tag level is ranked."""
        return "Span F1" if self.gold.level in self.gold.span_levels else "Accuracy"

    def get_metric(self, level: str) -> str:
        """Return the metric by which ``level`` is ranked on this gold."""
        return self.gold.get_headline_metric(level)

    @property
    def other_levels(self) -> list[str]:
        return [level for level in self.gold.ranked_by if level != self.gold.level and self.get_ranking(level)]

    @cached_property
    def systems(self) -> dict[str, SystemRecord]:
        return {system.name: system for system in self.gold.systems}

    def qualify_file_name(self, name: str) -> str:
        """Return the table or figure ``name``, prefixed with the gold name if the run has several gold corpora."""
        return f"{self.gold.name} {name}" if len(self.run.record.gold) > 1 else name

    def get_rows(self, table_name: str) -> list[Row]:
        """Return the rows of the run table ``table_name`` for this gold corpus."""
        if table_name not in self._row_cache:
            self._row_cache[table_name] = select_rows(self.run, table_name, gold=self.gold.name)
        return self._row_cache[table_name]

    def select_tag_rows(self, table_name: str) -> list[Row]:
        """Return the rows of ``table_name`` for the main tag level in the ranking variant."""
        return select_rows(self.run, table_name, gold=self.gold.name, level=self.gold.level, variant=self.variant)

    def get_ranking(self, level: str) -> list[Row]:
        """Return the rows of ``Run.ranking``, without upper bounds and without pipelines, whose input is not gold."""
        if level not in self._rankings and level in self.gold.ranked_by:
            names, columns = self.run._compute_ranking(self.gold.name, level)
            rows = [
                {"system": name} | {key: replace_nan(values[index]) for key, values in columns.items()}
                for index, name in enumerate(names)
            ]
            self._rankings[level] = [row for row in rows if row["group"] not in ("pipeline", "bound")]
        return self._rankings.get(level, [])

    def list_ranked_systems(self, level: str | None = None) -> list[str]:
        return [row["system"] for row in self.get_ranking(level or self.gold.level)]

    def group_ranking(self, level: str) -> dict[str, list[Row]]:
        return group_rows(self.get_ranking(level), lambda row: str(row["group"]))

    def format_system_label(self, system: str) -> Text:
        """Return the name of ``system``, with its group if there are several, since groups are not comparable."""
        group = self.systems[system].group
        is_marked = group in GROUP_LABELS and any(
            record.group != group and record.ranks for record in self.gold.systems
        )
        return (Name(system), f" ({GROUP_LABELS[group]})") if is_marked else Name(system)

    def get_scores(self, level: str, slice_name: str = "all", variant: str | None = None) -> dict[str, Row]:
        """Return each system's ``scores`` row for ``slice_name``. ``variant`` defaults to the ranking variant."""
        return self._scores.get((level, variant or self.gold.ranked_by[level.partition(":")[0]], slice_name), {})

    def list_sublevels(self, level: str) -> list[str]:
        """Return the sublevels of ``level``, such as ``morph:case``."""
        return list(dict.fromkeys(name for name, _, _ in self._scores if name.startswith(f"{level}:")))

    def group_slices(self, level: str) -> dict[str, list[str]]:
        """Return the names of the slices on which ``level`` was scored, except ``all``, by slice key."""
        slices_by_key: dict[str, list[str]] = {}
        for name, variant, slice_name in self._scores:
            if name == level and variant == self.gold.ranked_by[level] and slice_name != "all":
                slices_by_key.setdefault(slice_name.partition("=")[0], []).append(slice_name)
        return slices_by_key

    def list_largest_slices(self, level: str, key: str, limit: int | None) -> list[str]:
        """Return the ``limit`` largest slices ``key=VALUE`` in their original order, or all if ``limit`` is None."""
        names = self.group_slices(level).get(key, [])
        by_size = sorted(names, key=lambda name: -max(row["total"] for row in self.get_scores(level, name).values()))
        selected_names = set(by_size[:limit])
        return [name for name in names if name in selected_names]

    def format_slice_label(self, slice_name: str) -> Text:
        return Name(slice_name.partition("=")[2]), SMALL_SAMPLE_MARK * (slice_name in self.small_slices)

    @cached_property
    def small_slices(self) -> set[str]:
        return {row["slice"] for row in self.get_rows("slices") if row["too_small"]}

    def get_paired_tests(self, level: str, slice_name: str = "all") -> list[Row]:
        return self._paired_tests.get((level, slice_name), [])

    def find_tied_rows(self, best: Row, level: str) -> list[Row]:
        """Return the ranking rows that do not differ significantly from ``best``.

        Format 1 stores no paired tests, so only its ranks are used.
        """
        worse_systems = {
            row["other"]
            for row in self.get_paired_tests(level)
            if row["significant"] and row["system"] == best["system"]
        }
        first_rank_rows = (row for row in self.group_ranking(level)[best["group"]][1:] if row["rank"] == 1)
        return [row for row in first_rank_rows if row["system"] not in worse_systems]

    @cached_property
    def trials(self) -> dict[tuple[str, str], list[Row]]:
        """The ``timing`` rows by system and step."""
        return group_rows(self.get_rows("timing"), lambda row: (row["system"], row["step"]))

    @cached_property
    def costs(self) -> dict[str, Row]:
        """The rows of ``Run.costs`` for the main tag level, by system."""
        return {row["system"]: row for row in self.run._compute_costs(self.gold.name)}

    def get_peak_memory(self, system: str, step: str = "tag") -> float:
        return float(max((row["peak_rss_mb"] or 0 for row in self.trials.get((system, step), [])), default=0))

    def get_comparable_time(self, row: Row) -> float | None:
        """Return the CPU seconds per thousand tokens in ``row``, or None if the work ran in an unmeasured process."""
        has_waited = any(trial["is_waiting"] for trial in self.trials.get((row["system"], "tag"), []))
        return None if has_waited else row["cpu_s_per_1k"] or None

    @cached_property
    def _row_cache(self) -> dict[str, list[Row]]:
        return {}

    @cached_property
    def _rankings(self) -> dict[str, list[Row]]:
        return {}

    @cached_property
    def _scores(self) -> dict[tuple[str, str, str], dict[str, Row]]:
        scores: dict[tuple[str, str, str], dict[str, Row]] = {}
        for row in self.get_rows("scores"):
            if row["metric"] == self.get_metric(row["level"]):
                scores.setdefault((row["level"], row["variant"], row["slice"]), {})[row["system"]] = row
        return scores

    @cached_property
    def _paired_tests(self) -> dict[tuple[str, str], list[Row]]:
        return group_rows(self.get_rows("pairs"), lambda row: (row["level"], row["slice"]))
