"""The tagged corpus that results from a review, with the source of every tag marked.

Comments, multiword tokens and MISC are those of the first file. Its lemmas, features, trees and other tags are omitted,
because they may contradict the reviewed tag.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, Mask, convert_to_mask, replace_entry
from benchkit.corpus.readers.conll_columns import DECLARATION
from benchkit.errors import BenchkitError
from benchkit.inference.marking import MODEL_LABELLED_COMMENT, OUTDATED_MISC
from benchkit.review.suggestions import Suggestions

UNREVIEWED_MODES = ("vote", "blank", "drop")
_TAG_SOURCES = ("person", "agreed", "vote")
_OUTDATED_COMMENTS = rf"(?m)({DECLARATION}|^#\s*labels\s*=).*\n?"


@dataclass(frozen=True, eq=False)
class ReviewResult:
    """The result of importing a review sheet.

    Attributes:
        corpus: The tagged text.
        sources: The word count of ``corpus`` by tag source: ``person``, ``agreed``, ``vote`` or ``none``.
        figures: The review metrics, which cover the whole text regardless of ``unreviewed``.
    """

    corpus: Corpus
    sources: dict[str, int]
    figures: pd.DataFrame


def apply_choices(suggestions: Suggestions, choices: dict[int, str], unreviewed: str) -> tuple[Corpus, dict[str, int]]:
    """Tag the text with the reviewer's choices, and with the majority vote elsewhere.

    Args:
        suggestions: The text and the taggers' tags.
        choices: The reviewer's tag by word index.
        unreviewed: One of ``UNREVIEWED_MODES``, for the disputed words that ``choices`` lacks.

    Returns:
        The corpus, and its word count for each source of tags.

    Raises:
        BenchkitError: If ``unreviewed`` is ``drop`` and no sentence is left.
    """
    corpus, is_reviewed = suggestions.corpus, suggestions.build_choice_mask(choices)
    is_pending = suggestions.is_disputed & ~is_reviewed
    tags = pc.if_else(is_pending & (unreviewed == "blank"), None, suggestions.override_vote(choices).cast(pa.string()))
    has_tag = convert_to_mask(tags.is_valid())
    codes = np.select([is_reviewed, ~is_pending, has_tag], range(len(_TAG_SOURCES)), len(_TAG_SOURCES))
    source_entries = pa.array([*(f"TagSource={source}" for source in _TAG_SOURCES), ""]).take(codes)
    label_comments = pc.if_else(_compute_sentence_mask(corpus, has_tag & ~is_reviewed), MODEL_LABELLED_COMMENT, "")
    corpus = corpus.with_words(
        **{suggestions.level: tags}, misc=replace_entry(corpus.column("misc"), OUTDATED_MISC, source_entries)
    ).with_sentences(
        comments=replace_entry(corpus.sentences["comments"].combine_chunks(), _OUTDATED_COMMENTS, label_comments, "\n")
    )
    if unreviewed == "drop":
        is_complete = ~_compute_sentence_mask(corpus, is_pending)
        if not is_complete.any():
            raise BenchkitError("Every sentence has an unreviewed word, so --unreviewed drop would leave no sentences.")
        corpus, codes = corpus.select(is_complete), codes[np.repeat(is_complete, corpus.lengths)]
    return corpus, dict(
        zip((*_TAG_SOURCES, "none"), np.bincount(codes, minlength=len(_TAG_SOURCES) + 1).tolist(), strict=True)
    )


def _compute_sentence_mask(corpus: Corpus, word_mask: Mask) -> Mask:
    """Return a mask of the sentences that contain at least one word of ``word_mask``."""
    return np.bincount(corpus.sentence_of_word[word_mask], minlength=corpus.n_sentences) > 0
