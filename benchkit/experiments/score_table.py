"""The scores of an experiment on one gold dataset, by training set, tagger and seed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchkit.analysis.pairs import compute_differences
from benchkit.analysis.resampling import ALPHA, apply_holm_correction, compute_intervals, compute_paired_p_value
from benchkit.analysis.slices import Row, Score
from benchkit.corpus.columns import Mask
from benchkit.datasets.dataset import Dataset
from benchkit.evaluation.system_scores import score_systems
from benchkit.inference.results import SystemResult
from benchkit.labels.rules import Rules

PRETRAINED = ""
"""The training set name of a tagger that is not trainable."""


class Cell(NamedTuple):
    """A key of the score table. ``tagger`` may name an ensemble, or a tagger with a normaliser or with patterns."""

    training: str
    tagger: str


@dataclass(frozen=True)
class CellResult:
    """The result of the system in ``cell`` with one ``seed``."""

    cell: Cell
    seed: int
    system_result: SystemResult


class ScoreTable:
    """The accuracy or span F1 of each cell at the tag level of gold.

    Args:
        gold: The dataset to score against.
        cell_results: The predictions by cell and seed.
        rules: The label rules.
        known: For each gold word, whether it is in the training vocabulary.
        slice_keys: The metadata keys to slice by.
        variant: The default scoring variant. If None, the variant by which a run ranks.
        seed: The seed for resampling.
    """

    def __init__(
        self,
        gold: Dataset,
        cell_results: Sequence[CellResult],
        rules: Rules,
        known: Mask | None = None,
        slice_keys: Sequence[str] = (),
        variant: str | None = None,
        seed: int = 0,
    ) -> None:
        indexed_results = [
            replace(
                result.system_result, record=result.system_result.record.model_copy(update={"name": str(result_index)})
            )
            for result_index, result in enumerate(cell_results)
        ]
        system_scores, level = score_systems(gold, indexed_results, rules, known, slice_keys), gold.text.level
        self.gold, self.cell_results, self.slices, self.seed = gold, cell_results, system_scores.slices, seed
        self.variant = variant or system_scores.ranked_by.get(level, "mapped")
        self.cells = list(dict.fromkeys(result.cell for result in cell_results))
        self.upper_bound_cells = {
            result.cell for result in cell_results if result.system_result.record.group == "bound"
        }
        self.scores: dict[tuple[Cell, str, str], dict[int, Score]] = {}
        """By cell, slice and variant, and then by seed."""
        self._system_scores = system_scores
        for result_index, result in enumerate(cell_results):
            for score in system_scores.scores[str(result_index)]:
                if score.level == level and system_scores.is_headline(score):
                    self.scores.setdefault((result.cell, score.slice, score.variant), {})[result.seed] = score

    def list_seed_scores(self, cell: Cell, slice_name: str = "all", variant: str | None = None) -> list[Score]:
        return list(self.scores.get((cell, slice_name, variant or self.variant), {}).values())

    def compute_mean_score(self, cell: Cell, slice_name: str = "all", variant: str | None = None) -> Score | None:
        """Return the score of ``cell`` averaged over seeds in each resampling unit, or None if all seeds failed."""
        scores = self.list_seed_scores(cell, slice_name, variant)
        if len(scores) < 2:
            return next(iter(scores), None)
        ratio = replace(scores[0].ratio, correct=np.mean([score.ratio.correct for score in scores], axis=0))
        return replace(scores[0], ratio=ratio, correct_bits=None)

    def summarise_cells(self, cells: Sequence[Cell], slice_name: str, variant: str | None = None) -> list[Row]:
        """Return a row per cell with its seed count, mean, range, standard deviation and confidence interval.

        The interval is that of the mean under resampling of the text.
        """
        means = {cell: mean.ratio for cell in cells if (mean := self.compute_mean_score(cell, slice_name, variant))}
        intervals = dict(zip(means, compute_intervals(list(means.values()), self.seed) if means else [], strict=True))
        rows = []
        for cell in cells:
            values = np.array([score.ratio.value for score in self.list_seed_scores(cell, slice_name, variant)])
            row: Row = {
                "gold": self.gold.name,
                "slice": slice_name,
                "variant": variant or self.variant,
                "seeds": len(values),
            }
            if len(values):
                row |= {"mean": values.mean(), "min": values.min(), "max": values.max()}
                row |= {"sd": values.std(ddof=1) if len(values) > 1 else None}
                row |= {"ci_low": intervals[cell][0], "ci_high": intervals[cell][1]}
            rows.append(row)
        return rows

    def find_confusions(self, cell: Cell, variant: str) -> tuple[dict[tuple[str, ...], list[int]], int]:
        """Return the gold word indices of each undirected confusion, concatenated over seeds, and the seed count."""
        word_indices, seed_count = defaultdict[tuple[str, ...], list[int]](list), 0
        level = self.gold.text.level
        for result_index, result in enumerate(self.cell_results):
            if result.cell != cell or not (
                variants := self._system_scores.diagnostics[str(result_index)].tags.get(level)
            ):
                continue
            scorer = self._system_scores.context.tags[level]
            if variant not in variants and "mapped" in variants:
                variants = scorer.compute_merged_variants(variants["mapped"])
            if word_scores := variants.get(variant):
                seed_count += 1
                indices = np.flatnonzero(scorer.is_counted & word_scores.is_paired & ~word_scores.correct)
                labels = (side.take(indices).to_pylist() for side in (word_scores.gold, word_scores.predicted))
                for index, *pair in zip(indices.tolist(), *labels, strict=True):
                    word_indices[tuple(sorted(map(str, pair)))].append(index)
        return dict(word_indices), seed_count

    def compare_cells(self, cell: Cell, baseline: Cell, slice_name: str, variant: str | None = None) -> Row:
        """Return the ``difference`` of the means of ``cell`` and ``baseline``, with its confidence interval and ``p``.

        The test is that of a run's pairwise comparisons. The row is empty if either cell failed.
        """
        first, second = (
            self.compute_mean_score(cell, slice_name, variant),
            self.compute_mean_score(baseline, slice_name, variant),
        )
        if not (first and second):
            return {}
        [row] = compute_differences([first, second], self.slices.get_word_mask(slice_name), self.seed)
        return row | {"p": compute_paired_p_value(first.ratio, second.ratio, self.seed)}


def add_adjusted_p_values(rows: Sequence[Row]) -> None:
    """Add ``p_holm`` and ``significant`` to the rows that have a ``p``, as one family of tests."""
    tested_rows = [row for row in rows if "p" in row]
    for row, adjusted_p in zip(tested_rows, apply_holm_correction([row["p"] for row in tested_rows]), strict=True):
        row |= {"p_holm": adjusted_p, "significant": adjusted_p < ALPHA}
