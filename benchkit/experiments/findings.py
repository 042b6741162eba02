"""Testing the claims of an experiment file against its scores."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from benchkit.analysis.resampling import compute_paired_p_value
from benchkit.analysis.slices import Row
from benchkit.errors import BenchkitError, format_choices
from benchkit.experiments.design import Finding
from benchkit.experiments.score_table import Cell, ScoreTable, add_adjusted_p_values

SUPPORTED, INCONCLUSIVE, CONTRADICTED, UNTESTED = "holds", "within chance", "contradicted", "not tested"


@dataclass(frozen=True)
class AvailableNames:
    """The systems, taggers, slices, variants and tags of one gold dataset that a finding can refer to."""

    systems: Mapping[str, Cell]
    is_trainable_by_tagger: Mapping[str, bool]
    slices: Collection[str]
    variants: Collection[str]
    tags: Collection[str]


def iter_comparisons(
    finding: Finding, names_by_gold: Mapping[str, AvailableNames]
) -> Iterator[tuple[str, str, str, str | None]]:
    """Yield the gold, slice, system and baseline system (or None) of each comparison of ``finding``.

    Raises:
        BenchkitError: If ``finding`` uses a name that is not in ``names_by_gold``.
    """
    for gold in finding.gold or names_by_gold:
        validate_choice(gold, names_by_gold, "gold")
        available = names_by_gold[gold]
        for slice_name in (*finding.on, *filter(None, [finding.better_than_on])):
            validate_choice(slice_name, available.slices, f"slice of {gold}")
        for tag in finding.confuses or ():
            validate_choice(tag, available.tags, f"tag of {gold}")
        if finding.variant:
            validate_choice(finding.variant, available.variants, "variant")
        for slice_name, system, baseline in product(finding.on, finding.system, finding.beats or [""]):
            matching_taggers = [
                name
                for name, is_trainable in available.is_trainable_by_tagger.items()
                if is_trainable or "@" not in system + baseline
            ]
            for tagger in matching_taggers if "*" in system + baseline else [""]:
                names = [name.replace("*", tagger) for name in (system, baseline) if name]
                for name in names:
                    validate_choice(name, available.systems, "system")
                if names[0] not in names[1:]:
                    yield gold, slice_name, names[0], names[1] if baseline else None


def validate_choice(name: str, choices: Collection[str], kind: str) -> None:
    """Raise ``BenchkitError`` if ``name`` is not in ``choices``. ``kind`` describes the name in the message."""
    if name not in choices:
        raise BenchkitError(f"There is no {kind} '{name}'. {format_choices(name, choices)}")


def evaluate_finding(
    finding: Finding, names_by_gold: Mapping[str, AvailableNames], score_tables: Mapping[str, ScoreTable]
) -> list[Row]:
    """Return a row with an ``outcome`` for each comparison of ``finding``, with Holm's correction over all rows."""
    rows = []
    for gold, slice_name, system, baseline in iter_comparisons(finding, names_by_gold):
        score_table, cells = score_tables[gold], names_by_gold[gold].systems
        [summary] = score_table.summarise_cells([cells[system]], slice_name, finding.variant)
        row: Row = {
            "gold": gold,
            "slice": slice_name,
            "variant": summary["variant"],
            "system": system,
            "value": summary.get("mean"),
        }
        if baseline:
            [other_summary] = score_table.summarise_cells([cells[baseline]], slice_name, finding.variant)
            row |= {"against": baseline, "other_value": other_summary.get("mean")}
            row |= score_table.compare_cells(cells[system], cells[baseline], slice_name, finding.variant)
        elif finding.confuses:
            row |= _compare_confusions(score_table, cells[system], finding.confuses, summary["variant"])
        elif finding.better_than_on:
            [other_summary] = score_table.summarise_cells([cells[system]], finding.better_than_on, finding.variant)
            row |= {"against": finding.better_than_on} | _compare_intervals(summary, other_summary)
        elif finding.reaches:
            threshold = dict.fromkeys(("mean", "ci_low", "ci_high"), finding.reaches / 100)
            row |= {"against": f"{finding.reaches:g}%"} | _compare_intervals(summary, threshold)
        rows.append(row)
    add_adjusted_p_values(rows)
    for row in rows:
        if "p" in row:
            row["outcome"] = (
                INCONCLUSIVE if not row["significant"] else SUPPORTED if row["difference"] > 0 else CONTRADICTED
            )
    return [{"outcome": UNTESTED} | row for row in rows]


def summarise_outcomes(outcomes: Sequence[str]) -> str:
    """Return the ``verdict`` column of a finding from the ``outcomes`` of its comparisons."""
    counts = Counter(outcomes)
    if counts[UNTESTED] == len(outcomes):
        return "Not tested"
    if not counts[SUPPORTED]:
        return "Did not hold" if counts[CONTRADICTED] else "Not shown"
    return "Held" if counts[SUPPORTED] == len(outcomes) else "Held in part"


def _compare_intervals(summary: Row, other_summary: Row) -> Row:
    """Compare scores on different words. They cannot be paired, so they differ only if their intervals are disjoint."""
    if "mean" not in summary or "mean" not in other_summary:
        return {}
    outcome = INCONCLUSIVE
    if summary["ci_low"] is not None and other_summary["ci_low"] is not None:
        outcome = (
            SUPPORTED
            if summary["ci_low"] > other_summary["ci_high"]
            else CONTRADICTED
            if summary["ci_high"] < other_summary["ci_low"]
            else INCONCLUSIVE
        )
    return {
        "other_value": other_summary["mean"],
        "difference": summary["mean"] - other_summary["mean"],
        "outcome": outcome,
    }


def _compare_confusions(score_table: ScoreTable, cell: Cell, tags: tuple[str, str], variant: str) -> Row:
    """Compare the share of errors that confuse ``tags``, in either direction, with the most frequent other pair."""
    word_indices, seed_count = score_table.find_confusions(cell, variant)
    counts = Counter({pair: len(indices) for pair, indices in word_indices.items()})
    if not (error_count := counts.total()):
        return {"value": None}
    pair_count = counts.pop(tuple(sorted(tags)), 0)
    other_pair, other_count = min(counts.items(), key=lambda item: (-item[1], item[0]), default=((), 0))
    shares = {
        "value": pair_count / error_count,
        "other_value": other_count / error_count,
        "difference": (pair_count - other_count) / error_count,
    }
    word_count = score_table.gold.text.corpus.n_words
    pair_indices = (np.array(word_indices.get(pair, []), np.int64) for pair in (tuple(sorted(tags)), other_pair))
    first, second = (
        score_table.slices.compute_ratio(np.bincount(indices, minlength=word_count) / seed_count, np.ones(word_count))
        for indices in pair_indices
    )
    return shares | {"against": "/".join(other_pair), "p": compute_paired_p_value(first, second, score_table.seed)}
