"""Span-level counts for IOB1, IOB2, IOE, BIOES, BILOU and BMES labels, decoded as by conlleval and seqeval."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from benchkit.corpus.columns import Indices, Mask, convert_to_mask, encode_values
from benchkit.inference.predictions import AlignedPrediction, WordCounts
from benchkit.labels.recognition import count_values

_OUTSIDE_LABELS = ("O", "o")
_LABEL_PATTERNS = (
    re.compile(r"(?P<marker>[BIESLUM])(?:[-_](?P<type>.+))?", re.IGNORECASE),
    re.compile(r"(?P<type>.+)-(?P<marker>[BIESLUM])", re.IGNORECASE),
)
_START_MARKERS = frozenset("BSU")
_END_MARKERS = frozenset("ELSU")
_MIN_SPAN_LABEL_SHARE = 0.9
"""Tolerates typos, and excludes POS tagsets in which a few tags are single letters such as ``B``, ``E`` or ``S``."""


@dataclass(frozen=True)
class SpanCounts:
    """For each gold word, the number of correct, gold and predicted spans that end at it."""

    correct: WordCounts
    gold: WordCounts
    predicted: WordCounts


@dataclass(frozen=True)
class _Spans:
    """The index of the first and of the last word of each span, and the ID of its type."""

    first_indices: Indices
    last_indices: Indices
    type_ids: Indices


def has_span_labels(labels: pa.Array) -> bool:
    """Return whether ``labels`` encode spans. Nulls and ``O`` are ignored, so a column of only ``O`` does not."""
    label_counts = count_values(labels)
    parsed_labels = {label: parsed for label in label_counts if (parsed := _parse_label(label))}
    inside_count = label_counts.total() - sum(label_counts[label] for label in _OUTSIDE_LABELS)
    has_type = any(span_type for _, span_type in parsed_labels.values())
    has_untyped_scheme = len(label_counts) > 1 and ("B" in label_counts or "I" in label_counts)
    parsed_count = sum(label_counts[label] for label in parsed_labels)
    return (has_type or has_untyped_scheme) and parsed_count >= _MIN_SPAN_LABEL_SHARE * inside_count


def count_span_types(labels: pa.Array) -> Counter[str]:
    """Return the number of words inside a span of each type."""
    type_counts = Counter[str]()
    for label, count in count_values(labels).items():
        if label not in _OUTSIDE_LABELS:
            type_counts[(_parse_label(label) or ("I", label))[1]] += count
    return type_counts


def count_spans(
    gold_labels: pa.Array, gold_offsets: Indices, predicted_labels: pa.Array, aligned: AlignedPrediction
) -> SpanCounts:
    """Count the spans of gold and of one output. A predicted span is correct if its type and both ends match.

    ``predicted_labels`` has one label for each word of ``aligned.prediction.corpus``, so a span over words that are
    tokenised differently from gold is still counted. No span crosses a sentence boundary of gold or of the output.
    A null label is outside any span, and predictions for gold words without a label are ignored. A label without
    a marker, such as ``PER``, is read as ``I-PER``.
    """
    gold_indices = aligned.alignment.gold_indices
    gold_sentence_starts = np.zeros(len(gold_labels) + 1, np.bool_)
    gold_sentence_starts[gold_offsets] = True
    predicted_sentence_starts = np.zeros(len(predicted_labels) + 1, np.bool_)
    predicted_sentence_starts[aligned.prediction.corpus.offsets] = True
    predicted_sentence_starts[1:-1] |= np.diff(np.cumsum(gold_sentence_starts)[gold_indices]) != 0

    type_ids: dict[str, int] = {}
    is_labelled = convert_to_mask(gold_labels.is_valid())
    gold = _decode_spans(gold_labels, gold_sentence_starts, is_labelled, type_ids)
    predicted = _decode_spans(predicted_labels, predicted_sentence_starts, is_labelled[gold_indices], type_ids)

    # An unpaired gold word has the system index -1, which indexes the extra last element.
    first_index_by_last, type_id_by_last = np.full((2, len(predicted_labels) + 1), -1)
    first_index_by_last[predicted.last_indices] = predicted.first_indices
    type_id_by_last[predicted.last_indices] = predicted.type_ids
    first_system_indices = aligned.alignment.system_indices[gold.first_indices]
    last_system_indices = aligned.alignment.system_indices[gold.last_indices]
    is_correct = first_index_by_last[last_system_indices] == first_system_indices
    is_correct &= type_id_by_last[last_system_indices] == gold.type_ids
    return SpanCounts(
        correct=aligned.count_per_gold_word(gold.last_indices[is_correct]),
        gold=aligned.count_per_gold_word(gold.last_indices),
        predicted=aligned.count_per_gold_word(gold_indices[predicted.last_indices]),
    )


def _parse_label(label: str) -> tuple[str, str] | None:
    """Return the marker and the span type (empty if untyped), or None if ``label`` has no marker."""
    for pattern in _LABEL_PATTERNS:
        if match := pattern.fullmatch(label):
            return match["marker"].upper(), match["type"] or ""
    return None


def _decode_spans(labels: pa.Array, sentence_starts: Mask, is_counted: Mask, type_ids: dict[str, int]) -> _Spans:
    """Return the spans in ``labels``, adding new span types to ``type_ids``."""
    codes, distinct_labels = encode_values(labels)
    # One entry for each distinct label, and a last one for null, whose code is -1.
    type_id_by_code = np.full(len(distinct_labels) + 1, -1)
    is_start_code, is_end_code = np.zeros((2, len(distinct_labels) + 1), np.bool_)
    for code, label in enumerate(distinct_labels):
        if label not in _OUTSIDE_LABELS:
            marker, span_type = _parse_label(label) or ("I", label)
            type_id_by_code[code] = type_ids.setdefault(span_type, len(type_ids))
            is_start_code[code], is_end_code[code] = marker in _START_MARKERS, marker in _END_MARKERS

    word_type_ids = np.where(is_counted, type_id_by_code[codes], -1)
    boundaries = sentence_starts.copy()
    boundaries[:-1] |= is_start_code[codes]
    boundaries[1:] |= is_end_code[codes]
    boundaries[1:-1] |= word_type_ids[1:] != word_type_ids[:-1]
    is_inside = word_type_ids >= 0
    first_indices = np.flatnonzero(is_inside & boundaries[:-1])
    return _Spans(first_indices, np.flatnonzero(is_inside & boundaries[1:]), word_type_ids[first_indices])
