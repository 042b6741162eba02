"""Marking tagger output as model-labelled, so that it is not mistaken for manually annotated gold."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pyarrow as pa

from benchkit.corpus.columns import Corpus, Indices, replace_entry
from benchkit.corpus.readers.fields import Lines
from benchkit.corpus.writers.provenance import MODEL_LABELLED_COMMENT as MODEL_LABELLED_COMMENT
from benchkit.corpus.writers.provenance import PREDICTED_KEY, get_predicted_columns
from benchkit.ensembles import nbest

OUTDATED_MISC = rf"{nbest.NBEST_ENTRY_PATTERN}|(^|\|)TagSource=[^|]*"
"""The MISC entries that describe a word's tag, and become invalid when the tag is replaced."""

LABEL_COLUMNS = ("lemma", "upos", "xpos", "feats", "head", "deprel")
_LABELS_COMMENT = rf"(?m)^#[ \t]*(labels|{PREDICTED_KEY})[ \t]*=.*\n?"
_LABELS_COMMENT_BYTES = re.compile(_LABELS_COMMENT.encode())
_LABELS_KEY_BYTES = re.compile(rb"#[ \t]*labels")
"""A literal prefix makes this search several times faster than the line-anchored pattern."""


def format_mark(predicted_columns: Iterable[str], input_columns: Iterable[str]) -> str:
    """Return the comments for tagged sentences. They name the predicted columns if others keep the input's labels."""
    predicted_labels = [name for name in predicted_columns if name in LABEL_COLUMNS]
    if set(input_columns) <= set(predicted_labels):
        return MODEL_LABELLED_COMMENT
    return f"{MODEL_LABELLED_COMMENT}\n# {PREDICTED_KEY} = {' '.join(predicted_labels)}"


def remove_copied_columns(corpus: Corpus, gold: Corpus) -> Corpus:
    """Return the output of ``tag`` without the columns that it copied from ``gold``, or else ``corpus`` itself.

    A column is a copy if the model-labelled mark does not name it as predicted, and it equals gold's on every word.
    """
    if not (predicted_labels := get_predicted_columns(corpus)):
        return corpus
    other_names = (name for name in LABEL_COLUMNS if name not in predicted_labels)
    copied_names = [name for name in other_names if corpus.words[name].equals(gold.words[name])]
    return corpus.with_words(**dict.fromkeys(copied_names, pa.nulls(corpus.n_words))) if copied_names else corpus


def mark_model_labelled(corpus: Corpus, mark: str = MODEL_LABELLED_COMMENT) -> Corpus:
    """Return ``corpus`` with ``mark`` as the only ``# labels`` comments of each sentence."""
    marks = pa.repeat(mark, corpus.n_sentences)
    comments = corpus.sentences["comments"].combine_chunks()
    if comments.null_count < len(comments):
        marks = replace_entry(comments, _LABELS_COMMENT, marks, "\n")
    return corpus.with_sentences(comments=marks)


def mark_conllu(text: bytes, sentence_start_rows: Indices, mark: str) -> bytes:
    """Return CoNLL-U ``text`` with ``mark`` inserted before the given lines, and other ``# labels`` removed."""
    line_offsets = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)
    segments = [text[start:end] for start, end in pairwise([0, *line_offsets[sentence_start_rows].tolist(), None])]
    if _LABELS_KEY_BYTES.search(text):
        segments = [_LABELS_COMMENT_BYTES.sub(b"", segment) for segment in segments]
    return f"{mark}\n".encode().join(segments)


def find_sentence_start_rows(lines: Lines, word_rows: Indices, sentence_offsets: Indices) -> Indices:
    """Return the index of each sentence's first line after its comments: a word, multiword token or empty node."""
    is_token_or_node = ~(lines.match_blank_lines() | lines.match_first_byte("#"))
    is_token_or_node[word_rows] = False
    start_rows = word_rows[sentence_offsets[:-1]]
    while (is_preceded := (start_rows > 0) & is_token_or_node[start_rows - 1]).any():
        start_rows = start_rows - is_preceded
    return start_rows
