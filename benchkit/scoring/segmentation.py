"""The scorer of sentences, tokens and words."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchkit.inference.predictions import AlignedPrediction
from benchkit.schema.levels import BUILTIN_LEVELS, SEGMENTATION_LEVELS
from benchkit.scoring.interface import Diagnostics, Scorer, WordScores


class SegmentationScorer(Scorer):
    """F1 of sentences, tokens and syntactic words, and of sentence and token boundaries."""

    name = "segmentation"
    levels = tuple(BUILTIN_LEVELS[level] for level in SEGMENTATION_LEVELS)

    def score(self, aligned: AlignedPrediction, diagnostics: Diagnostics) -> Iterator[WordScores]:
        for raw in self._score_raw(aligned):
            yield from (raw, replace(raw, variant="mapped"))  # no rule applies to these levels

    def _score_raw(self, aligned: AlignedPrediction) -> Iterator[WordScores]:
        levels = aligned.prediction.levels & self.context.levels
        for level, units in (("sentences", aligned.alignment.sentences), ("tokens", aligned.alignment.tokens)):
            if level in levels:
                # Equal counts are one array, which is then summed only once.
                total = aligned.count_per_gold_word(units.gold_end_indices)
                has_same_ends = np.array_equal(units.gold_end_indices, units.system_end_indices)
                predicted = total if has_same_ends else aligned.count_per_gold_word(units.system_end_indices)
                for metric, is_match in (("boundary-f1", units.same_end), ("f1", units.same_span)):
                    correct = total if is_match.all() else aligned.count_per_gold_word(units.gold_end_indices[is_match])
                    yield WordScores(level, "raw", metric, correct, total, predicted)
        if "words" in levels:
            total = np.ones_like(aligned.is_paired)
            yield WordScores("words", "raw", "f1", aligned.is_paired, total, aligned.system_words)
