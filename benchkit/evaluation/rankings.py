"""The tables ``ranks`` and ``pairs``: which systems are compared with each other, and on which slices."""

from collections.abc import Sequence

from benchkit.analysis.pairs import PairwiseComparison
from benchkit.analysis.slices import Row, Score
from benchkit.evaluation.system_scores import SystemScores
from benchkit.schema.records import SystemRecord


def rank_systems(scored: SystemScores, systems: Sequence[SystemRecord], seed: int) -> dict[str, list[Row]]:
    """Rank the systems of each group, and test each pair.

    Gold's main level is compared on every slice. The other levels are ranked on all of gold and on each register,
    and have pairs only on all of gold.

    Args:
        scored: The scores of the systems.
        systems: The systems to rank.
        seed: The seed for resampling.

    Returns:
        The rows of ``ranks`` and of ``pairs``, without the column ``gold``.
    """
    ranks, pairs = list[Row](), list[Row]()
    for (group, level, slice_name), scores in _group_ranking_scores(scored, systems):
        has_pairs = level == scored.context.gold.level or slice_name == "all"
        if has_pairs or slice_name.startswith("register="):
            comparison = PairwiseComparison(scores, seed)
            key = {"group": group, "slice": slice_name, "level": level, "variant": scored.ranked_by[level]}
            ranks += [key | row for row in comparison.build_rank_rows()]
            if has_pairs and len(scores) > 1:
                pairs += [key | row for row in comparison.build_pair_rows(scored.slices.get_word_mask(slice_name))]
    return {"ranks": ranks, "pairs": pairs}


def _group_ranking_scores(
    scored: SystemScores, systems: Sequence[SystemRecord]
) -> list[tuple[tuple[str, str, str], dict[str, Score]]]:
    """Return each system's score in the ranking metric and variant, by group, level and slice, in level order."""
    groups: dict[tuple[str, str, str], dict[str, Score]] = {}
    for system in systems:
        for score in scored.scores[system.name]:
            if scored.is_headline(score) and score.variant == scored.ranked_by[score.level]:
                groups.setdefault((system.group, score.level, score.slice), {})[system.name] = score
    level_names = list(scored.levels)
    return sorted(groups.items(), key=lambda item: level_names.index(item[0][1]))
