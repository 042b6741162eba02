"""The untokenised text of a gold corpus, which is the input of a segmenter.

There is one text for each paragraph or document, with the sentences joined by spaces. ``konvens2019`` has the study's
own text files.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from benchkit.corpus.catalogue import RAW_TEXT
from benchkit.corpus.columns import Corpus, Indices, convert_to_mask, encode_values
from benchkit.corpus.download import fetch_files
from benchkit.datasets.dataset import Dataset
from benchkit.progress import Progress


@dataclass(frozen=True)
class RawText:
    """Untokenised texts. ``texts[i]`` covers the gold sentences from index ``starts[i]`` up to ``starts[i + 1]``."""

    texts: list[str]
    starts: Indices


def load_raw_text(gold: Dataset, folds: Indices | None, progress: Progress) -> RawText | None:
    """Return the raw text files of ``gold``, or else its ``# text`` comments joined into paragraphs.

    A joined text ends at each paragraph, document, register and fold boundary, so a segmenter does not have to
    predict those boundaries.

    Args:
        gold: The dataset.
        folds: The fold index of each sentence, or None without cross-validation.
        progress: The callback for downloads.

    Returns:
        The texts, or None if ``gold`` has neither text files nor untokenised comments.
    """
    corpus = gold.text.corpus
    if gold.source and gold.entry and gold.entry.raw_text:
        files = fetch_files(gold.source.corpus, RAW_TEXT, progress).values()
        return RawText(
            [path.read_text(encoding="utf-8") for path in files], _find_group_starts(corpus.document_of_sentence)
        )

    texts = corpus.metadata("text")
    if texts.null_count or _is_tokenised(corpus):
        return None
    starts = find_paragraph_starts(corpus, folds)
    sentences = texts.to_pylist()
    return RawText([" ".join(sentences[start:end]) for start, end in pairwise([*starts, len(sentences)])], starts)


def find_paragraph_starts(corpus: Corpus, folds: Indices | None = None) -> Indices:
    """Return the indices of the sentences that start a paragraph, a document, a register or one of ``folds``."""
    starts_paragraph = convert_to_mask(pc.match_substring_regex(corpus.sentences["comments"], r"(?m)^#\s*newpar\b"))
    groups: list[Indices] = [
        np.cumsum(starts_paragraph),
        corpus.document_of_sentence,
        encode_values(corpus.sentences["register"])[0],
    ]
    return np.unique(
        np.concatenate([_find_group_starts(group) for group in (groups if folds is None else [*groups, folds])])
    )


def _find_group_starts(values: Indices) -> Indices:
    return np.flatnonzero(np.diff(values, prepend=-1))


def _is_tokenised(corpus: Corpus) -> bool:
    """Return whether the ``# text`` comments are the words joined by spaces, which reveals the tokenisation."""
    is_spaced = convert_to_mask(
        pc.equal(corpus.metadata("text"), pc.replace_substring(corpus.sentence_texts(), "\t", " "))
    )
    return bool(is_spaced.mean() > 0.95)
