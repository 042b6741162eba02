"""The scorers of the tag columns: word by word, and as spans where the labels encode spans."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchkit.corpus.columns import Mask, convert_to_mask
from benchkit.inference.predictions import AlignedPrediction
from benchkit.labels.conversion import RuleCounts, convert_labels, find_lost_tags
from benchkit.labels.recognition import count_pairs
from benchkit.schema.levels import BUILTIN_LEVELS, TAG_LEVELS
from benchkit.scoring.interface import Diagnostics, Scorer, WordScores
from benchkit.scoring.label_scores import score_labels
from benchkit.scoring.spans import count_spans


class _TagColumnScorer(Scorer):
    def select_ranking_variant(self, level: str, variants_by_system: Sequence[Sequence[str]]) -> str:
        """Return ``shared`` if the tagset of some system lacks a distinction that gold uses, or else ``mapped``."""
        comparator = self.context.tags[level]
        is_coarser = (
            comparator.merged_in_shared
            or find_lost_tags(comparator.gold_tags, comparator.gold.tagset, comparator.shared_tagset, comparator.rules)
            or any("mapped" not in variants for variants in variants_by_system)
        )
        return "shared" if is_coarser else "mapped"

    def count_unlabelled(self, level: str) -> int:
        return int(self.gold.words[level].null_count)


class TagScorer(_TagColumnScorer):
    """Accuracy and F1 of XPOS and UPOS tags, in each variant of the label rules."""

    name = "tags"
    levels = tuple(BUILTIN_LEVELS[level] for level in TAG_LEVELS)

    def score(self, aligned: AlignedPrediction, diagnostics: Diagnostics) -> Iterator[WordScores]:
        for level in self.context.tags:
            if column := self.context.select_tag_column(level, aligned.prediction):
                yield from self._score_column(level, aligned, column, diagnostics)

    def _score_column(
        self, level: str, aligned: AlignedPrediction, column: str, diagnostics: Diagnostics
    ) -> Iterator[WordScores]:
        comparator = self.context.tags[level]
        scored_tags = comparator.score_column(aligned, column, diagnostics.rule_counts)
        diagnostics.uncovered += scored_tags.uncovered
        diagnostics.tags[level] = {
            variant: comparison
            for variant, comparison in scored_tags.variants.items()
            if variant in ("raw", "mapped", "shared")
        }
        for variant, comparison in scored_tags.variants.items():
            accuracy, f1 = score_labels(
                aligned, level, variant, comparison.correct, comparator.is_counted, comparison.system_words
            )
            yield accuracy
            if level not in self.context.span_levels:
                yield f1
            is_confused = comparator.is_counted & comparison.is_paired & ~comparison.correct
            diagnostics.confusions[level, variant] = count_pairs(comparison.gold, comparison.predicted, is_confused)
        _record_untagged_words(aligned, column, comparator.is_counted, diagnostics)


class SpanScorer(_TagColumnScorer):
    """Span F1 of tag columns in an IOB-style scheme, which replaces accuracy as the ranking metric."""

    name = "spans"
    levels = tuple(replace(level, metric="f1") for level in TagScorer.levels)

    def score(self, aligned: AlignedPrediction, diagnostics: Diagnostics) -> Iterator[WordScores]:
        for level in self.context.span_levels:
            if column := self.context.select_tag_column(level, aligned.prediction):
                yield from self._score_column(level, aligned, column)

    def _score_column(self, level: str, aligned: AlignedPrediction, column: str) -> Iterator[WordScores]:
        comparator, corpus = self.context.tags[level], aligned.prediction.corpus
        labels, source = corpus.encoded(column), aligned.prediction.tagsets.get(column)
        pairs = {"raw": (comparator.gold.labels, labels)} if column == level else {}
        mapper = comparator.mapper
        mapping, source = mapper.select_mapping(labels), mapper.resolve_tagset(labels, source)
        if mapping:  # a system word without a gold word is in the fold of the preceding one
            gold_indices = np.zeros(corpus.n_words, np.int64)
            gold_indices[aligned.alignment.system_indices[aligned.is_paired]] = np.flatnonzero(aligned.is_paired)
            labels = mapper.map_labels(labels, mapping, RuleCounts(), np.maximum.accumulate(gold_indices))
        for variant in ("mapped", "shared") if comparator.has_mapped_variant(source) else ("shared",):
            expected, target = comparator.get_reference(variant)
            converted = convert_labels(
                labels, corpus.column("form"), source, target, comparator.rules, "output", RuleCounts()
            )
            pairs[variant] = expected, converted
        for variant, (expected, predicted) in pairs.items():
            counts = count_spans(expected, self.gold.offsets, predicted, aligned)
            yield WordScores(level, variant, "f1", counts.correct, counts.gold, counts.predicted)


def _record_untagged_words(aligned: AlignedPrediction, column: str, is_counted: Mask, diagnostics: Diagnostics) -> None:
    """Record the scored words without a tag in ``column``, unless another column has more."""
    corpus = aligned.prediction.corpus
    if not corpus.words[column].null_count:
        return
    system_indices = aligned.alignment.system_indices[is_counted & aligned.is_paired]
    untagged_indices = system_indices[convert_to_mask(corpus.column(column).is_null())[system_indices]]
    if len(untagged_indices) > diagnostics.unanswered:
        word_index = int(untagged_indices[0])
        file = corpus.sentences["file"][int(np.searchsorted(corpus.offsets, word_index, "right")) - 1]
        line = corpus.words["line"][word_index].as_py()
        diagnostics.unanswered, diagnostics.first_unanswered = len(untagged_indices), line and f"{file}, line {line}"
