"""The leaderboard: the systems of a run, compared across its test sets."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from benchkit.analysis.rank_tests import compare_systems, compute_ranks
from benchkit.schema.records import GoldRecord

if TYPE_CHECKING:
    import pandas as pd

LEADERBOARD_TABLE = "leaderboard"
SCORE_COLUMN_PREFIX = "gold="
_COLUMN_DTYPES = {
    **dict.fromkeys(("system", "group"), "string"),
    "test_sets": "int64",
    **dict.fromkeys(("mean_score", "mean_rank"), "float64"),
    "wins": "Int64",
    "differs_from_first": "boolean",
    "test": "string",
    **dict.fromkeys(("statistic", "p", "critical_difference"), "float64"),
}
_UNRANKED_GROUPS = ("pipeline", "bound")


def select_test_sets(golds: Sequence[GoldRecord]) -> list[GoldRecord]:
    """Return the ``golds`` that belong to a suite, or all if none does. Merging can add others to a suite's run."""
    return [gold for gold in golds if gold.suite] or list(golds)


def build_leaderboard(
    golds: Sequence[GoldRecord], rankings: Mapping[str, pd.DataFrame], seed: int, *, is_tag_level: bool
) -> pd.DataFrame:
    """Compare the systems across test sets.

    Args:
        golds: The test sets.
        rankings: The result of ``Run.ranking`` by gold name. A test set on which the level was not scored has none.
        seed: The seed of the permutation test.
        is_tag_level: Whether to list the taggers that have no score on any test set.

    Returns:
        The table that ``Run.leaderboard`` documents.
    """
    import pandas as pd

    scores: dict[str, dict[str, float]] = {}
    groups: dict[str, dict[str, str]] = {}
    for gold in golds:
        gold_scores = rankings[gold.name]["score"].dropna().to_dict() if gold.name in rankings else {}
        for system in gold.systems:
            is_listed = system.name in gold_scores or (is_tag_level and "tag" in system.steps)
            if is_listed and system.group not in _UNRANKED_GROUPS:
                groups.setdefault(system.name, {})[gold.name] = system.group
                scores.setdefault(system.name, {})
                if system.name in gold_scores:
                    scores[system.name][gold.name] = gold_scores[system.name]

    labels = {name: _format_group(by_gold) for name, by_gold in groups.items()}
    complete_names = sorted(name for name in scores if len(scores[name]) == len(golds))
    rows: list[dict[str, Any]] = []
    for label in sorted({labels[name] for name in complete_names}, key=lambda label: (label != "main", label)):
        names = [name for name in complete_names if labels[name] == label]
        matrix = np.array([[scores[name][gold.name] for name in names] for gold in golds])
        rows += _rank_group(names, matrix, seed)
    incomplete_names = sorted(scores.keys() - set(complete_names), key=lambda name: (-len(scores[name]), name))
    rows += [{"system": name} for name in incomplete_names]

    for row in rows:
        by_gold = scores[row["system"]]
        row |= {"group": labels[row["system"]], "test_sets": len(by_gold)}
        row |= {SCORE_COLUMN_PREFIX + name: score for name, score in by_gold.items()}
    dtypes = _COLUMN_DTYPES | {SCORE_COLUMN_PREFIX + gold.name: "float64" for gold in golds}
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes).set_index("system")


def _format_group(groups_by_gold: Mapping[str, str]) -> str:
    """Return a label that two systems share only if they are in the same ranking group on every test set."""
    if len(distinct_groups := set(groups_by_gold.values())) == 1:
        return distinct_groups.pop()
    return "; ".join(
        f"{group} on {', '.join(name for name, other in groups_by_gold.items() if other == group)}"
        for group in sorted(distinct_groups - {"main"})
    )


def _rank_group(names: Sequence[str], scores: np.ndarray, seed: int) -> Iterator[dict[str, Any]]:
    """Yield a row for each of ``names``, the columns of ``scores``, by mean rank and then by mean score."""
    ranks = compute_ranks(scores)
    mean_scores, mean_ranks = scores.mean(axis=0), ranks.mean(axis=0)
    win_counts = (ranks == ranks.min(axis=1, keepdims=True)).sum(axis=0)
    test = compare_systems(scores, seed) if min(scores.shape) > 1 else None
    order = np.lexsort((-mean_scores, mean_ranks))
    for index in order:
        row = {"mean_score": mean_scores[index], "mean_rank": mean_ranks[index], "wins": win_counts[index]}
        if test:
            row |= {"test": test.name, "statistic": test.statistic, "p": test.p}
            row["critical_difference"] = test.critical_difference
            row["differs_from_first"] = bool(
                index != order[0] and test.is_significant(mean_ranks[index] - mean_ranks[order[0]])
            )
        yield {"system": names[index], **row}
