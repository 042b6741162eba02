"""The gate of ``report``: detecting scores that decreased or are below a minimum, and systems that became slower."""

import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from benchkit.analysis.pairs import compute_differences
from benchkit.analysis.resampling import ALPHA, Ratio, apply_holm_correction, compute_paired_p_value
from benchkit.analysis.slices import Row, Score
from benchkit.api.gate_scores import check_min_scores, parse_min_scores
from benchkit.api.gate_times import check_slowdown
from benchkit.api.rescore import rescore
from benchkit.errors import BenchkitError, format_choices
from benchkit.evaluation.system_scores import SystemScores, score_systems
from benchkit.inference.results import SystemResult
from benchkit.labels.rules import load_rules
from benchkit.schema.config import build_config
from benchkit.scoring.registry import validate_levels_installed
from benchkit.storage.merging import validate_same_gold
from benchkit.storage.run import Run
from benchkit.storage.run_inputs import read_rules
from benchkit.storage.stored_results import (
    RunSource,
    StoredResults,
    load_stored_results,
    require_run_directory,
    resolve_run,
)

_COLUMN_DTYPES = {
    **dict.fromkeys(("system", "gold", "level", "variant"), "string"),
    **dict.fromkeys(("old", "new", "difference", "ci_low", "ci_high", "p", "p_holm"), "float64"),
    "status": "string",
    "regression": "bool",
    **dict.fromkeys(("check", "step", "clock"), "string"),
    **dict.fromkeys(("slowdown", "limit"), "float64"),
}
_REGRESSION_STATUSES = ("dropped", "lower", "failed", "vanished", "below", "slower", "undecided")


def regressions(
    new: RunSource,
    old: RunSource | None = None,
    *,
    rules: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    tolerance: float = 1.0,
    min_score: float | Mapping[str, float] | None = None,
    max_slowdown: float | None = None,
    systems: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Check each system of a run against the system of the same name in an earlier run, and against a minimum score.

    Args:
        new: A run directory or a ``Run``.
        old: An earlier run on the same gold, or None to check only ``min_score``.
        rules: The label rules for both runs, or None for those of ``new``.
        seed: The seed for resampling, or None for that of ``new``.
        tolerance: The decrease, in percentage points, above which a score is ``lower`` even if it is not significant.
        min_score: The minimum score in percent at the main tag level, or a minimum for each of several levels, as in
            ``{"main": 95, "lemma": 90}``.
        max_slowdown: The maximum ratio of a new time to the time in ``old``.
        systems: The names of the systems to check. By default, all but the upper bounds are checked.

    Returns:
        A table in which ``regression`` is true for each row that fails. Where ``check`` is ``against``, there is one
        row for each ``system``, ``gold``, ``level`` and ``variant``, with the ``old`` and the ``new`` score; their
        ``difference`` with ``ci_low`` and ``ci_high``; ``p`` of the paired test, and ``p_holm`` over all rows that
        changed; and ``status`` (dropped, which is a significant decrease, lower, improved, same, failed, vanished or
        added). Where it is ``min_score``, ``new`` is the score, and ``status`` is passed or below the ``limit``. Where
        it is ``max_slowdown``, ``old`` and ``new`` are the median seconds of a ``step`` on a ``clock``, ``slowdown``
        is their ratio, and ``status`` is passed or noisy, or the failing slower or undecided.

    Raises:
        BenchkitError: If the runs are on different gold or lack their text, an argument is out of range, or a
            requested check cannot be made.
    """
    if not 0 <= tolerance <= 100:
        raise BenchkitError(f"'tolerance' must be between 0 and 100 percentage points; got {tolerance}.")
    if max_slowdown is not None and not 1 <= max_slowdown < math.inf:
        raise BenchkitError(f"'max_slowdown' must be a finite ratio of at least 1, such as 2; got {max_slowdown}.")
    if old is None and max_slowdown is not None:
        raise BenchkitError("--max-slowdown requires an earlier run: pass --against, or 'old' in Python.")
    if old is None and min_score is None:
        raise BenchkitError("No check is requested. Pass --against ('old' in Python), --min-score, or both.")
    percent_by_level = {} if min_score is None else parse_min_scores(min_score)
    new_run, old_run = resolve_run(new), None if old is None else resolve_run(old)
    system_names = _resolve_system_names([systems] if isinstance(systems, str) else systems, new_run, old_run)

    rows = _compare_scores((new_run, old_run), rules, seed, tolerance, system_names) if old_run else []
    if percent_by_level:
        if rules is not None and new_run.lacks_text:
            raise BenchkitError(f"--rules cannot be applied to this run: {new_run.lacks_text}.")
        scored_run = new_run if rules is None else rescore(new_run, rules=rules)
        rows += check_min_scores(scored_run, percent_by_level, system_names)
    if old_run and max_slowdown is not None:
        rows += check_slowdown(new_run, old_run, max_slowdown, system_names)
    rows = [row | {"regression": row["status"] in _REGRESSION_STATUSES} for row in rows]
    return pd.DataFrame(rows, columns=list(_COLUMN_DTYPES)).astype(_COLUMN_DTYPES)


def _resolve_system_names(names: Sequence[str], new: Run, old: Run | None) -> set[str]:
    """Return ``names``, or all systems if it is empty. Raises ``BenchkitError`` for a name that is in neither run."""
    golds = (*new.record.gold, *(old.record.gold if old else ()))
    known_names = {system.name for gold in golds for system in gold.systems if system.group != "bound"}
    for name in names:
        if name not in known_names:
            raise BenchkitError(f"There is no system '{name}' to check. {format_choices(name, sorted(known_names))}")
    if not known_names:
        raise BenchkitError("The run has no system to check.")
    return set(names) or known_names


def _compare_scores(
    runs: tuple[Run, Run],
    rules: str | os.PathLike[str] | None,
    seed: int | None,
    tolerance: float,
    system_names: Collection[str],
) -> list[Row]:
    """Return the rows of the check ``against`` for ``runs``, which are the new run and the old one."""
    validate_same_gold(runs)
    validate_levels_installed([level for run in runs for gold in run.record.gold for level in gold.ranked_by])
    label_rules = read_rules(require_run_directory(runs[0])) if rules is None else load_rules(rules)
    seed = runs[0].record.settings.seed if seed is None else build_config(seed=seed).seed
    new_by_digest, old_by_digest = (
        {gold_results.record.sha256: gold_results for gold_results in load_stored_results(run, label_rules)}
        for run in runs
    )
    are_file_runs = all(run.record.settings.systems for run in runs)
    rows: list[Row] = []
    for digest, stored in (old_by_digest | new_by_digest).items():
        sides = [
            by_digest[digest].system_results if digest in by_digest else []
            for by_digest in (new_by_digest, old_by_digest)
        ]
        sides = [[result for result in side if result.record.group != "bound"] for side in sides]
        if are_file_runs and len(sides[0]) == len(sides[1]) == 1:  # two single files match regardless of name
            sides[1] = [_rename_result(sides[1][0], sides[0][0].record.name)]
        rows += [
            row | {"gold": stored.gold.name, "check": "against"}
            for row in _compare_results(stored, sides[0], sides[1], seed)
            if row["system"] in system_names
        ]
    if not rows:
        raise BenchkitError(f"There are no scores to compare for {', '.join(sorted(system_names))}.")

    tested_rows = [row for row in rows if row.get("has_changed")]
    for row, adjusted_p in zip(tested_rows, apply_holm_correction([row["p"] for row in tested_rows]), strict=True):
        status = "same" if adjusted_p >= ALPHA else "dropped" if row["difference"] < 0 else "improved"
        if status == "same" and round(-100 * row["difference"], 9) > tolerance:
            status = "lower"
        row |= {"p_holm": adjusted_p, "status": status}
    return rows


def _rename_result(result: SystemResult, name: str) -> SystemResult:
    return replace(result, record=result.record.model_copy(update={"name": name}))


def _compare_results(
    stored: StoredResults, new: list[SystemResult], old: list[SystemResult], seed: int
) -> Iterator[Row]:
    """Yield one row for each system and level. A row with ``has_changed`` gets its status after Holm's correction."""
    sides = {"new": new, "old": old}
    results = [
        _rename_result(result, f"{side} {result.record.name}")
        for side, side_results in sides.items()
        for result in side_results
    ]
    scored = score_systems(stored.gold, results, stored.rules)
    failed_names = {result.record.name for result in new if result.record.failure}
    all_words_mask = np.ones(stored.gold.text.corpus.n_words, np.bool_)
    for system in dict.fromkeys(result.record.name for result in (*new, *old)):
        headlines_by_side = {side: _select_headlines(scored, f"{side} {system}") for side in sides}
        if system in failed_names or not any(headlines_by_side.values()):
            is_in_new_run = any(result.record.name == system for result in new)
            yield {
                "system": system,
                "status": "failed" if system in failed_names else "same" if is_in_new_run else "vanished",
            }
            continue
        for level in scored.ranked_by:
            variants = {side: headlines[level] for side, headlines in headlines_by_side.items() if level in headlines}
            variant = (
                "mapped" if all("mapped" in by_variant for by_variant in variants.values()) else scored.ranked_by[level]
            )
            pair = {side: by_variant[variant] for side, by_variant in variants.items() if variant in by_variant}
            row: Row = {"system": system, "level": level, "variant": variant}
            row |= {side: score.ratio.value for side, score in pair.items()}
            if len(pair) == len(sides):
                ratios = pair["new"].ratio, pair["old"].ratio
                row |= compute_differences(list(pair.values()), all_words_mask, seed)[0] | {
                    "p": compute_paired_p_value(*ratios, seed)
                }
                yield row | ({"has_changed": True} if _has_changed(*ratios) else {"p_holm": 1.0, "status": "same"})
            elif pair:
                yield row | {"status": "added" if "new" in pair else "vanished"}


def _has_changed(new: Ratio, old: Ratio) -> bool:
    """Return whether the counts differ in any unit. Identical counts add no hypothesis to Holm's family."""
    return not (np.array_equal(new.correct, old.correct) and np.array_equal(new.total, old.total))


def _select_headlines(scored: SystemScores, system_name: str) -> dict[str, dict[str, Score]]:
    """Return the system's scores on all of gold in the ranking metric, by level and variant."""
    headlines: dict[str, dict[str, Score]] = {}
    for score in scored.scores.get(system_name, []):
        if score.slice == "all" and scored.is_headline(score):
            headlines.setdefault(score.level, {})[score.variant] = score
    return headlines
