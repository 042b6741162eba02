"""The results of a run, and the summaries that the report and the terminal share."""

# ruff: noqa: RUF009  (the table fields are descriptors, not shared defaults)

from __future__ import annotations  # inspect.signature must not evaluate names that are imported only for typing

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from statistics import median
from typing import TYPE_CHECKING, Any, get_args

from benchkit.analysis.word_predictions import WordPredictions
from benchkit.errors import BenchkitError, format_choices
from benchkit.schema.levels import TAG_LEVELS
from benchkit.schema.records import GoldRecord, Group, RunRecord, SystemRecord
from benchkit.schema.tables import Row, build_data_frame
from benchkit.storage.costs import (
    BREAK_EVEN_COLUMNS,
    COST_COLUMNS,
    StepTimes,
    build_break_even_rows,
    build_cost_rows,
    collect_step_times,
)
from benchkit.storage.leaderboard import build_leaderboard, select_test_sets
from benchkit.storage.remote_costs import compute_remote_columns
from benchkit.storage.run_inputs import read_word_predictions
from benchkit.storage.table_field import declare_table_field, select_rows

if TYPE_CHECKING:
    import pandas as pd

_GROUPS = get_args(Group)
_STEP_BY_LEVEL = {"sentences": "segment", "tokens": "segment", "words": "segment", "lemma": "lemmatize"}
_STEP_BY_LEVEL |= dict.fromkeys(("args", "uas", "las"), "parse")


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The results of a run. ``docs/results.md`` describes the columns of each table.

    Attributes:
        record: The content of ``run.json``.
        spelling: One row for each plain ``system``, ``slice`` and ``spelling`` (``original``, ``reference`` or a
            normaliser). ``gain`` is relative to ``original``, and ``recovered`` is ``gain`` as a fraction of the
            gain of ``reference``.
        spelling_words: The forms that normalisation most often helped or harmed. Empty in a run without text.
        folder: The run directory, or None if the run was not written.
    """

    record: RunRecord
    scores: pd.DataFrame = declare_table_field()
    timing: pd.DataFrame = declare_table_field()
    register_timing: pd.DataFrame = declare_table_field()
    confusions: pd.DataFrame = declare_table_field()
    confusion_pairs: pd.DataFrame = declare_table_field()
    slices: pd.DataFrame = declare_table_field()
    ranks: pd.DataFrame = declare_table_field()
    pairs: pd.DataFrame = declare_table_field()
    tags: pd.DataFrame = declare_table_field()
    causes: pd.DataFrame = declare_table_field()
    ambiguity: pd.DataFrame = declare_table_field()
    ambiguity_errors: pd.DataFrame = declare_table_field()
    spelling: pd.DataFrame = declare_table_field()
    spelling_words: pd.DataFrame = declare_table_field()
    folder: Path | None = None
    _word_predictions: dict[tuple[str, str], WordPredictions] = field(default_factory=dict)
    is_read_from_disk: bool = False
    """Whether the results were read from ``folder``, and not computed by this process."""
    render_summary: Callable[[Run], str] | None = None
    """Returns the HTML that a notebook displays. The pipeline and ``open_run`` supply it from ``report``."""

    def __repr__(self) -> str:
        return f"<Run on {', '.join(gold.name for gold in self.record.gold)}>"

    def _repr_html_(self) -> str | None:
        return self.render_summary(self) if self.render_summary else None

    @property
    def failed(self) -> list[str]:
        """The names of the systems that failed on at least one gold corpus."""
        return sorted({system.name for gold in self.record.gold for system in gold.systems if system.failure})

    @property
    def has_suite(self) -> bool:
        """Whether the run, or a run that was merged into it, is on a suite."""
        return any(gold.suite for gold in self.record.gold)

    @property
    def lacks_text(self) -> str | None:
        """The reason why the run has no gold text, which ``answers`` and rescoring require, or None if it has."""
        if self.record.label_sample:
            return "its scores are estimated from a sample of words, and it has no gold text"
        if not self.record.settings.text:
            return "the run was created with --no-text, and stores neither gold nor predictions"
        return None if self.record.has_inputs else "the run is from an earlier benchkit version that did not store gold"

    def gold(self, name: str | None = None) -> GoldRecord:
        """Return the record of one gold corpus.

        Args:
            name: The name of the gold corpus. Optional if the run has only one.

        Returns:
            The entry of ``record.gold``.

        Raises:
            BenchkitError: If ``name`` is unknown, or is None and the run has several gold corpora.
        """
        records = {gold.name: gold for gold in self.record.gold}
        if name is None and len(records) == 1:
            return self.record.gold[0]
        if name not in records:
            problem = "This run has several gold corpora" if name is None else f"This run has no gold corpus '{name}'"
            raise BenchkitError(f"{problem}; specify one by name. {format_choices(name or '', records)}")
        return records[name]

    def _resolve_level(self, gold: GoldRecord, level: str | None) -> str:
        if level and level not in gold.ranked_by:
            raise BenchkitError(f"The level '{level}' was not scored. {format_choices(level, gold.ranked_by)}")
        return level or gold.level

    def answers(self, gold: str | None = None, level: str | None = None) -> WordPredictions:
        """Return each system's tag for each gold word, from which a concordance can be built.

        Args:
            gold: The name of the gold corpus. Optional if the run has only one.
            level: ``xpos`` or ``upos``. Defaults to the main tag level.

        Returns:
            The word-level predictions, which are read from the run directory on first use.

        Raises:
            BenchkitError: If the run has no text (see ``lacks_text``), or scored no tags at ``level``.
        """
        record = self.gold(gold)
        key = record.name, self._resolve_level(record, level)
        if self.lacks_text:
            raise BenchkitError(f"This run has no concordance: {self.lacks_text}.")
        if key[1] not in TAG_LEVELS or key[1] not in record.ranked_by:
            raise BenchkitError(f"A concordance shows tags, and this run scored no tags at the level '{key[1]}'.")
        if key not in self._word_predictions and self.folder:
            self._word_predictions[key] = read_word_predictions(self.folder, *key)
        return self._word_predictions[key]

    def signature(self, gold: str | None = None, level: str | None = None, variant: str | None = None) -> str:
        """Return the line to cite with a score. Scores with equal signatures were computed under equal conditions.

        Args:
            gold: The name of the gold corpus. Optional if the run has only one.
            level: A scored level. Defaults to the main tag level.
            variant: A scored variant. Defaults to the variant by which ``level`` is ranked.

        Returns:
            ``key:value`` pairs separated by ``|``.

        Raises:
            BenchkitError: If ``gold``, ``level`` or ``variant`` is not in the run.
        """
        record, run = self.gold(gold), self.record
        level = self._resolve_level(record, level)
        variants = self.variants(record.name, level)
        if variant and variant not in variants:
            raise BenchkitError(f"The variant '{variant}' was not scored. {format_choices(variant, variants)}")
        variant = variant or record.ranked_by.get(level, "mapped")
        tagset = (record.shared_tagset if variant == "shared" else None) or record.tagset
        parts = {
            "gold": f"{record.name}#{record.sha256[:8]}",
            "sample": record.sample and f"{record.words}/{record.sample.full_words}@seed{record.sample.seed}",
            "labels": run.label_sample and f"{run.label_sample.label_count}/{record.words}",
            "level": level,
            "tagset": tagset if level == record.level else None,
            "metric": record.get_headline_metric(level),
            "variant": variant,
            "rules": f"{PurePath(run.settings.rules).name}#{run.rules_sha256[:8]}",
            "seed": str(run.settings.seed),
            "benchkit": run.versions["benchkit"],
        }
        return "|".join(f"{key}:{' '.join(value.split())}" for key, value in parts.items() if value)

    def leaderboard(self, level: str | None = None) -> pd.DataFrame:
        """Return the comparison across the test sets of the suite, or across all gold corpora of any other run.

        Args:
            level: A scored level. Defaults to the main tag level of each test set.

        Returns:
            One row for each system, indexed by name and sorted by ``group`` and ``mean_rank``. ``test_sets`` is the
                number of test sets on which it has a score, and each ``gold=NAME`` is one of those scores. Only a
                system with all scores has ``mean_score``, ``mean_rank``, ``wins`` and ``differs_from_first``, and
                the ``test`` of its group with ``statistic``, ``p`` and ``critical_difference``.

        Raises:
            BenchkitError: If ``level`` was scored on no test set.
        """
        golds = select_test_sets(self.record.gold)
        scored_golds = [gold for gold in golds if (level or gold.level) in gold.ranked_by]
        if not scored_golds:
            self._resolve_level(golds[0], level)
        rankings = {gold.name: self.ranking(gold.name, level) for gold in scored_golds}
        return build_leaderboard(golds, rankings, self.record.settings.seed, is_tag_level=level is None)

    def leaders(self, gold: str | None = None, level: str | None = None, key: str = "register") -> pd.DataFrame:
        """Return the best system of each group on each slice.

        Args:
            gold: The name of the gold corpus. Optional if the run has only one.
            level: A scored level. Defaults to the main tag level.
            key: The slice key.

        Returns:
            One row for each ``group`` and ``slice``, with the ``best`` system, its ``value``, the list of systems
                ``tied`` with it, and the slice's ``words`` and ``too_small``.

        Raises:
            BenchkitError: If ``gold`` or ``level`` is not in the run.
        """
        import pandas as pd

        record, ranks = self.gold(gold), self.ranks
        ranks = ranks[(ranks["gold"] == record.name) & (ranks["level"] == self._resolve_level(record, level))]
        first_rank_rows = ranks[(ranks["rank"] == 1) & (ranks["slice"].str.split("=").str[0] == key)]
        slice_sizes = self.slices[self.slices["gold"] == record.name].set_index("slice")
        pairs = self.pairs[
            (self.pairs["gold"] == record.name) & (self.pairs["level"] == self._resolve_level(record, level))
        ]
        significant_pairs = set(
            pairs.loc[pairs["significant"], ["slice", "system", "other"]].itertuples(index=False, name=None)
        )
        rows = []
        for (group, slice_name), slice_rows in first_rank_rows.groupby(["group", "slice"], sort=False):
            best, *others = slice_rows["system"]
            tied = [other for other in others if (slice_name, best, other) not in significant_pairs]
            rows.append((group, slice_name, best, slice_rows["value"].iloc[0], tied))
        leaders = pd.DataFrame(rows, columns=["group", "slice", "best", "value", "tied"])
        return leaders.join(slice_sizes[["words", "too_small"]], on="slice")

    def headline(self, gold: str | None = None) -> pd.DataFrame:
        """Return the scores in the metric by which each level is ranked.

        Args:
            gold: The name of the gold corpus. Optional if the run has only one.

        Returns:
            The matching rows of ``scores``.

        Raises:
            BenchkitError: If ``gold`` is not in the run.
        """
        record = self.gold(gold)
        scores = self.scores[self.scores["gold"] == record.name]
        return scores[scores["metric"] == scores["level"].map(record.get_headline_metric)]

    def ranking(self, gold: str | None = None, level: str | None = None) -> pd.DataFrame:
        """Return the ranking of the systems at one level.

        Args:
            gold: The name of the gold corpus. Optional if the run has only one.
            level: A scored level. Defaults to the main tag level.

        Returns:
            One row for each scored system, indexed by name, sorted by group and then by descending score. The
                columns are ``group``, ``rank`` and ``tied``; ``score`` in the ranking variant, with ``ci_low`` and
                ``ci_high``; that score on ``known`` and ``unknown`` words; one column for each variant; and the
                median ``cpu_s_per_1k`` of the step that produced ``level``, unless it was timed on another machine
                or under load. A run with a remote or GPU tool also has ``wall_s_per_1k``, ``tokens_per_1k``,
                ``price_per_1k`` and the share of ``malformed`` responses.

        Raises:
            BenchkitError: If ``gold`` or ``level`` is not in the run.
        """
        import pandas as pd

        names, columns = self._compute_ranking(gold, level)
        return pd.DataFrame(columns, index=pd.Index(names, name="system"))

    def _compute_ranking(self, gold: str | None, level: str | None) -> tuple[list[str], dict[str, list[Any]]]:
        """Return the index and the columns of ``ranking``. The report needs many, and data frames are slow to build."""
        record = self.gold(gold)
        level = self._resolve_level(record, level)
        ranked_by, variants = record.ranked_by.get(level, "mapped"), self.variants(record.name, level)
        scores = self._headline_rows.get((record.name, level), {})

        def get_score(system: str, variant: str, slice_name: str = "all", column: str = "value") -> float:
            value = scores.get((system, variant, slice_name), {}).get(column)
            return math.nan if value is None else float(value)

        def get_cpu_time(system: str) -> float:
            steps = ((record.name, system, step) for step in (_STEP_BY_LEVEL.get(level, "tag"), "tag"))
            return next((self._median_cpu_times[step] for step in steps if step in self._median_cpu_times), math.nan)

        systems = [system for system in record.systems if level in system.ranks]
        systems.sort(key=lambda system: (_GROUPS.index(system.group), -get_score(system.name, ranked_by), system.name))
        names, group_ranks = (
            [system.name for system in systems],
            [(system.group, system.ranks[level]) for system in systems],
        )
        columns: dict[str, list[Any]] = {
            "group": [group for group, _ in group_ranks],
            "rank": [rank for _, rank in group_ranks],
            "tied": [group_ranks.count(group_rank) > 1 for group_rank in group_ranks],
            "score": [get_score(name, ranked_by) for name in names],
            **{bound: [get_score(name, ranked_by, column=bound) for name in names] for bound in ("ci_low", "ci_high")},
            **{
                column: [get_score(name, ranked_by, f"vocabulary={column}") for name in names]
                for column in ("known", "unknown")
            },
            "cpu_s_per_1k": [math.nan if system.timed_elsewhere else get_cpu_time(system.name) for system in systems],
            **compute_remote_columns(record, systems, self._timing_rows[record.name], _STEP_BY_LEVEL.get(level, "tag")),
        }
        for variant in variants:
            columns[f"variant={variant}" if variant in columns else variant] = [
                get_score(name, variant) for name in names
            ]
        return names, columns

    def costs(self, gold: str | None = None, level: str | None = None, corpus_size: int | None = None) -> pd.DataFrame:
        """Return the time to load each system and run it on a corpus, extrapolated from the trials.

        Args:
            gold: The name of the gold corpus. Optional if the run has only one.
            level: A scored level, which selects the step. Defaults to the main tag level.
            corpus_size: The number of words. Defaults to that of the run's settings.

        Returns:
            One row for each ranked system except pipelines and upper bounds, indexed by name. The wall time
                ``total_s`` is ``load_s`` plus ``wall_s_per_1k`` for each thousand words of ``corpus_size``, and
                ``total_cpu_s`` is the same sum in CPU time. A system on a GPU has ``gpu_name`` and ``peak_gpu_mb``.
                A time that is unknown or not comparable is NaN.

        Raises:
            BenchkitError: If ``gold`` or ``level`` is not in the run, or ``corpus_size`` is less than 1.
        """
        return build_data_frame(self._compute_costs(gold, level, corpus_size), COST_COLUMNS).set_index("system")

    def _compute_costs(self, gold: str | None, level: str | None = None, corpus_size: int | None = None) -> list[Row]:
        corpus_size = self.record.settings.corpus_size if corpus_size is None else corpus_size
        if corpus_size < 1:
            raise BenchkitError(f"'corpus_size' must be at least 1; got {corpus_size}.")
        return build_cost_rows(*self._collect_step_times(gold, level), corpus_size)

    def break_even(self, gold: str | None = None, level: str | None = None) -> pd.DataFrame:
        """Return the corpus sizes at which two systems have the same ``total_s``.

        Args:
            gold: The name of the gold corpus. Optional if the run has only one.
            level: A scored level, which selects the step. Defaults to the main tag level.

        Returns:
            One row for each pair in which ``faster_below`` loads faster and ``faster_above`` runs faster, both beyond
                the noise of measurement. The size is ``words``, within ``words_low`` and ``words_high``.

        Raises:
            BenchkitError: If ``gold`` or ``level`` is not in the run.
        """
        return build_data_frame(self._compute_break_even(gold, level), BREAK_EVEN_COLUMNS)

    def _compute_break_even(self, gold: str | None, level: str | None = None) -> list[Row]:
        return build_break_even_rows(self._collect_step_times(gold, level)[1])

    def _collect_step_times(
        self, gold: str | None, level: str | None
    ) -> tuple[list[SystemRecord], dict[str, StepTimes]]:
        record = self.gold(gold)
        level = self._resolve_level(record, level)
        systems = [
            system for system in record.systems if level in system.ranks and system.group not in ("pipeline", "bound")
        ]
        step = _STEP_BY_LEVEL.get(level, "tag")
        return systems, collect_step_times(record, systems, self._timing_rows[record.name], step)

    @cached_property
    def _timing_rows(self) -> dict[str, list[Row]]:
        return {gold.name: select_rows(self, "timing", gold=gold.name) for gold in self.record.gold}

    @cached_property
    def _headline_rows(self) -> dict[tuple[str, str], dict[tuple[str, str, str], dict[Any, Any]]]:
        """The score rows that rankings use, by (gold, level) and then by (system, variant, slice)."""
        rows: dict[tuple[str, str], dict[tuple[str, str, str], dict[Any, Any]]] = {}
        golds = {gold.name: gold for gold in self.record.gold}
        slice_names = ("all", "vocabulary=known", "vocabulary=unknown")
        for row in (row for name in slice_names for row in select_rows(self, "scores", slice=name)):
            if row["metric"] == golds[row["gold"]].get_headline_metric(row["level"]):
                rows.setdefault((row["gold"], row["level"]), {})[row["system"], row["variant"], row["slice"]] = row
        return rows

    @cached_property
    def _median_cpu_times(self) -> dict[Any, float]:
        """The median ``cpu_s_per_1k`` of the comparable trials, by (gold, system, step). NaN if none has one."""
        times: dict[Any, list[float]] = {}
        for row in select_rows(self, "timing", is_comparable=True):
            step_times = times.setdefault((row["gold"], row["system"], row["step"]), [])
            if row["cpu_s_per_1k"] is not None:
                step_times.append(row["cpu_s_per_1k"])
        return {key: median(step_times or [math.nan]) for key, step_times in times.items()}

    def variants(self, gold: str | None = None, level: str | None = None) -> list[str]:
        """Return the variants in which a level was scored.

        Args:
            gold: The name of the gold corpus. Optional if the run has only one.
            level: The level. Defaults to the main tag level.

        Returns:
            The variant names, from ``raw`` to ``shared``.

        Raises:
            BenchkitError: If ``gold`` is not in the run.
        """
        record = self.gold(gold)
        variants = dict.fromkeys(
            variant for _, variant, _ in self._headline_rows.get((record.name, level or record.level), {})
        )
        return sorted(variants, key=lambda name: {"raw": 0, "mapped": 1, "nn-ne": 2, "shared": 4}.get(name, 3))
