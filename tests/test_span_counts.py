"""Recognising span labels, and counting spans as seqeval does."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchkit.alignment.words import align_corpora
from benchkit.corpus.columns import Corpus, compute_offsets
from benchkit.inference.predictions import AlignedPrediction, Prediction
from benchkit.labels.rules import load_rules
from benchkit.scoring.spans import count_span_types, count_spans, has_span_labels

RULES = load_rules()
LABELS = st.sampled_from(["O", "O", *(marker + suffix for marker in "BIES" for suffix in ("", "-PER", "-A-B"))])
SENTENCES = st.lists(st.lists(st.tuples(LABELS, LABELS), min_size=1, max_size=8), min_size=1, max_size=5)


def build_corpus(sentences):
    """Build a corpus from sentences of ``form/label``. The label ``_`` is null."""
    forms, labels = zip(*(word.split("/") for sentence in sentences for word in sentence.split()), strict=True)
    columns = {"form": list(forms), "xpos": [None if label == "_" else label for label in labels]}
    return Corpus.from_columns(columns, {}, compute_offsets([len(sentence.split()) for sentence in sentences]))


def count_sentence_spans(gold_sentences, predicted_sentences):
    gold, predicted = build_corpus(gold_sentences), build_corpus(predicted_sentences)
    aligned = AlignedPrediction(Prediction(predicted, frozenset({"xpos"})), align_corpora(gold, predicted))
    return count_spans(gold.column("xpos"), gold.offsets, predicted.column("xpos"), aligned)


def format_sentences(label_lists):
    return [" ".join(f"w/{label}" for label in labels) for labels in label_lists]


@settings(deadline=None, max_examples=300)
@given(SENTENCES)
def test_counts_equal_seqeval(sentences):
    seqeval = pytest.importorskip("seqeval.metrics.sequence_labeling")
    gold, predicted = ([[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1))
    counts = count_sentence_spans(format_sentences(gold), format_sentences(predicted))
    gold_spans, predicted_spans = set(seqeval.get_entities(gold)), set(seqeval.get_entities(predicted))
    assert counts.gold.sum() == len(gold_spans)
    assert counts.predicted.sum() == len(predicted_spans)
    assert counts.correct.sum() == len(gold_spans & predicted_spans)
    f1 = 2 * counts.correct.sum() / max(counts.gold.sum() + counts.predicted.sum(), 1)
    assert f1 == pytest.approx(seqeval.f1_score(gold, predicted, zero_division=0))


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        (["a/B-X b/I-X c/B-X"], ["a/B-X b/L-X c/U-X"], (2, 2, 2)),
        (["a/B-X b/I-X c/I-X"], ["a/X-B b/X-M c/X-E"], (1, 1, 1)),
        (["a/B-X b/O"], ["a/O b/O"], (0, 1, 0)),
        (["a/B-X b/O"], ["a/B-X b/NN"], (1, 1, 2)),
        (["a/B-X b/I-X"], ["a/B-X b/_"], (0, 1, 1)),
        (["a/B-X b/_"], ["a/B-X b/B-X"], (1, 1, 1)),
        (["a/I-X", "b/I-X"], ["a/I-X b/I-X"], (2, 2, 2)),
        (["a/B-X b/I-X"], ["a/B-X", "b/I-X"], (0, 1, 2)),
        (["ab/O c/B-X"], ["a/B-X b/B-X c/B-X"], (1, 1, 3)),
        (["a/B-X bc/I-X d/I-X"], ["a/B-X b/I-X c/I-X d/I-X"], (1, 1, 1)),
        (["a/B-X b/O"], ["ab/B-X"], (0, 1, 1)),
    ],
)
def test_correct_gold_and_predicted_totals(gold, predicted, expected):
    counts = count_sentence_spans(gold, predicted)
    assert (counts.correct.sum(), counts.gold.sum(), counts.predicted.sum()) == expected


def test_span_is_counted_at_its_last_word():
    counts = count_sentence_spans(["a/B-X b/I-X c/O"], ["a/B-X b/I-X c/B-X"])
    assert [counts.correct.tolist(), counts.gold.tolist()] == [[0, 1, 0], [0, 1, 0]]
    assert counts.predicted.tolist() == [0, 1, 1]


@pytest.mark.parametrize("labels", ["O B-PER I-PER", "O I-LOC", "O B I", "B M E S", "O U-PER", "O PER-B", "B_NP I_NP"])
def test_span_labels_are_recognised(labels):
    assert has_span_labels(pa.array([*labels.split(), None]))


@pytest.mark.parametrize("labels", ["", "O", "B", "A B", "S O", "N V O S L U E", "S E B I A V", "O " * 99 + "NN B"])
def test_other_labels_are_not_recognised(labels):
    assert not has_span_labels(pa.array(labels.split(), pa.string()))


@pytest.mark.parametrize("tagset", RULES.tagsets)
def test_pos_tagsets_are_not_recognised(tagset):
    assert not has_span_labels(pa.array(sorted(RULES.get_tags(tagset))))


def test_words_are_counted_by_span_type():
    assert count_span_types(pa.array(["B-PER", "I-PER", "O", None, "LOC", "B"])) == {"PER": 2, "LOC": 1, "": 1}
