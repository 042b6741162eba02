"""The effort of a review and, if there is a gold corpus, its accuracy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from benchkit.analysis.slices import Row, build_score_rows
from benchkit.corpus.columns import Mask
from benchkit.errors import BenchkitError
from benchkit.inference.predictions import AlignedPrediction, Prediction
from benchkit.labels.conversion import RuleCounts
from benchkit.review.sources import GoldReference
from benchkit.review.suggestions import Suggestions
from benchkit.scoring.alignment import align_predictions
from benchkit.scoring.context import ScoringContext
from benchkit.scoring.interface import WordScores

UPPER_BOUND_REVIEWERS = ("picks-right", "types-right")
_COLUMNS = {
    **dict.fromkeys(("gold", "slice", "level", "variant", "reviewer"), "string"),
    "bound": "bool",
    **dict.fromkeys(("words", "to_review", "reviewed"), "int64"),
    **dict.fromkeys(("share_to_review", "candidates_per_word", "candidates_per_row"), "float64"),
    **dict.fromkeys(("accuracy", "ci_low", "ci_high"), "float64"),
    **dict.fromkeys(("correct", "total"), "Int64"),
}


def compute_review_metrics(
    suggestions: Suggestions, reference: GoldReference | None, choices: dict[int, str] | None = None, seed: int = 0
) -> pd.DataFrame:
    """Return the table of ``review_figures``.

    Args:
        suggestions: The text and the taggers' tags.
        reference: The gold corpus. If None, the table has one row and no accuracy.
        choices: The reviewer's tag by word index, reported as the reviewer ``sheet``.
        seed: The seed for the confidence intervals.

    Returns:
        One row for each slice and reviewer.
    """
    empty_mask = np.zeros(suggestions.corpus.n_words, np.bool_)
    reviewed_masks = {"none": empty_mask} | dict.fromkeys(UPPER_BOUND_REVIEWERS, suggestions.is_disputed)
    if choices is not None:
        reviewed_masks["sheet"] = suggestions.build_choice_mask(choices)
    if reference:
        rows = list(_score_against_gold(suggestions, reference, choices, reviewed_masks, seed))
    else:
        reviewer = "none" if choices is None else "sheet"
        key_columns = {"slice": "all", "level": suggestions.level, "reviewer": reviewer, "bound": False}
        rows = [key_columns | _measure_effort(suggestions, ~empty_mask, reviewed_masks[reviewer])]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _measure_effort(suggestions: Suggestions, slice_mask: Mask, is_reviewed: Mask) -> Row:
    counts, is_disputed = suggestions.candidate_counts[slice_mask], suggestions.is_disputed[slice_mask]
    return {
        "words": len(counts),
        "to_review": is_disputed.sum(),
        "reviewed": is_reviewed[slice_mask].sum(),
        "share_to_review": is_disputed.mean() if len(counts) else None,
        "candidates_per_word": counts.mean() if len(counts) else None,
        "candidates_per_row": counts[is_disputed].mean() if is_disputed.any() else None,
    }


def _score_against_gold(
    suggestions: Suggestions,
    reference: GoldReference,
    choices: dict[int, str] | None,
    reviewed_masks: dict[str, Mask],
    seed: int,
) -> Iterator[Row]:
    column_scorer = _TagColumnScorer(suggestions, reference)
    candidate_masks = list(map(column_scorer.compute_correct_mask, suggestions.decode_candidate_columns()))
    correct_masks = {"none": candidate_masks[0]}
    if choices is not None:
        correct_masks["sheet"] = column_scorer.compute_correct_mask(suggestions.override_vote(choices))
    correct_masks["picks-right"] = np.any(candidate_masks, axis=0)
    correct_masks["types-right"] = correct_masks["picks-right"] | column_scorer.project_to_gold(suggestions.is_disputed)

    is_counted, slices = column_scorer.scorer.is_counted, reference.slices
    scores = {
        reviewer: slices.compute_scores(
            [
                WordScores(
                    column_scorer.scorer.gold.level,
                    column_scorer.variant,
                    "accuracy",
                    is_correct & is_counted,
                    is_counted,
                )
            ]
        )
        for reviewer, is_correct in correct_masks.items()
    }
    for row in build_score_rows(scores, seed):
        reviewer, slice_mask = row["system"], slices.get_word_mask(row["slice"])[column_scorer.alignment.gold_indices]
        review_columns = {
            "gold": reference.name,
            "reviewer": reviewer,
            "bound": reviewer in UPPER_BOUND_REVIEWERS,
            "accuracy": row["value"],
        }
        yield row | review_columns | _measure_effort(suggestions, slice_mask, reviewed_masks[reviewer])


class _TagColumnScorer:
    """Scores a tag column of the text as an additional system, in the variant by which the taggers are ranked."""

    def __init__(self, suggestions: Suggestions, reference: GoldReference) -> None:
        level, rules = suggestions.level, suggestions.rules
        corpus = suggestions.corpus.with_words(**{level: suggestions.vote})
        self._level, self._prediction = level, Prediction(corpus, frozenset([level]), {level: suggestions.tagset})
        [aligned] = align_predictions(reference.text.corpus, [self._prediction])
        self.alignment = aligned.alignment
        scorers = ScoringContext(reference.text, [*reference.predictions, self._prediction], rules).tags
        if not scorers:
            raise BenchkitError(
                f"The taggers' tags are in {rules.get_title(suggestions.tagset)} and those of {reference.name} in "
                f"{rules.get_title(reference.text.tagset)}, and no rules convert between these tagsets."
            )
        self.scorer = scorers.get(level) or scorers[reference.text.level]
        is_mapped = "mapped" in self._score_variants(suggestions.vote) and not self.scorer.merged_in_shared
        self.variant = "mapped" if is_mapped else "shared"

    def compute_correct_mask(self, tags: pa.Array) -> Mask:
        return self._score_variants(tags)[self.variant]

    def project_to_gold(self, text_mask: Mask) -> Mask:
        """Convert ``text_mask``, a mask over the words of the text, to a mask over the aligned gold words."""
        gold_mask = np.append(text_mask, False)[self.alignment.system_indices]
        for gold_start, gold_length, text_start, text_length in self.alignment.contractions.tolist():
            gold_mask[gold_start : gold_start + gold_length] = text_mask[text_start : text_start + text_length].any()
        return gold_mask

    def _score_variants(self, tags: pa.Array) -> dict[str, Mask]:
        prediction = replace(self._prediction, corpus=self._prediction.corpus.with_words(**{self._level: tags}))
        scored = self.scorer.score_column(AlignedPrediction(prediction, self.alignment), self._level, RuleCounts())
        return {name: comparison.correct for name, comparison in scored.variants.items()}
