"""Dependency trees as arrays over gold's words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchkit.corpus.columns import Corpus, Mask, encode_values, get_codes, take_by_code
from benchkit.errors import create_line_error
from benchkit.inference.predictions import AlignedPrediction, WordCounts
from benchkit.schema.levels import PARSE_LEVELS

Integers = NDArray[np.signedinteger]
"""Indices of words, labels or relations, in a dtype that may be narrower than 64 bits."""

ROOT, NO_HEAD, UNALIGNED_HEAD = -1, -2, -3
_NUMBERING_HINT = "Words are numbered from 1 in each sentence, and 0 is the root."
_PLACEHOLDER_LABELS = ("null", "NULL", "None", "--")
"""The values that taggers write into an unused DEPREL column."""


@dataclass(frozen=True)
class Tree:
    """For each word, the index of its head (or a negative constant), and the index of its label in ``labels``."""

    heads: Integers
    codes: Integers
    labels: list[str]

    def map_labels(self, transform: Callable[[str], Any], default: Any = False) -> WordCounts:
        """Return ``transform(label)`` for each word, or ``default`` for a word without a label."""
        values = np.array([*map(transform, self.labels), default])
        if values.dtype.kind == "i":  # small integers are faster to gather and compare
            values = values.astype(np.min_scalar_type(-1 - np.abs(values).max()))
        return take_by_code(values, self.codes)


def find_tree_levels(corpus: Corpus) -> tuple[str, ...]:
    """Return the parse levels at which ``corpus`` can be scored. Placeholder heads from taggers are not a tree."""
    if not corpus.has("head"):
        return ()
    if not set(corpus.encoded("deprel").dictionary.to_pylist()) <= set(_PLACEHOLDER_LABELS):
        return PARSE_LEVELS
    codes, heads = encode_values(corpus.column("head"))
    head_ids = np.array([*(int(head) if head.isdecimal() and len(head) < 10 else 0 for head in heads), 0])[codes]
    word_ids = np.arange(corpus.n_words) - np.repeat(corpus.offsets[:-1], corpus.lengths) + 1
    return () if ((head_ids == word_ids) | (head_ids == word_ids - 1) | (head_ids <= 1)).all() else ("uas",)


def read_tree(corpus: Corpus) -> Tree:
    """Return the dependency tree of ``corpus``, in which a word that is its own head is a root.

    Raises:
        BenchkitError: If a head is outside its sentence.
    """
    encoded_heads, labels = pc.dictionary_encode(corpus.column("head")), corpus.encoded("deprel")
    codes, values = get_codes(encoded_heads), encoded_heads.dictionary.to_pylist()
    head_ids = [int(value) if value.isascii() and value.isdecimal() and len(value) < 10 else 2**30 for value in values]
    heads, lengths = take_by_code(np.array([*head_ids, -1], np.int32), codes), corpus.lengths
    if (is_invalid := heads > np.repeat(lengths.astype(np.int32), lengths)).any():
        index = int(is_invalid.argmax())
        file, line = (
            corpus.sentences["file"][corpus.sentence_of_word[index]],
            corpus.words["line"][index].as_py(),
        )
        raise create_line_error(
            file,
            line,
            f"the head '{values[codes[index]]}' is not 0 or the number of a word in its sentence.\n{_NUMBERING_HINT}",
        )
    head_indices = np.repeat(corpus.offsets[:-1].astype(np.int32) - 1, lengths) + heads
    head_indices[(heads == 0) | (head_indices == np.arange(len(heads), dtype=np.int32))] = ROOT
    head_indices[heads < 0] = NO_HEAD
    return Tree(head_indices, get_codes(labels), labels.dictionary.to_pylist())


def project_tree_to_gold(tree: Tree, aligned: AlignedPrediction) -> Tree:
    """Return the predicted ``tree`` with one entry for each gold word, and gold word indices as heads."""
    if aligned.is_word_for_word:
        return tree
    system_indices, is_paired = aligned.alignment.system_indices, aligned.is_paired
    # The last two entries map NO_HEAD and ROOT to themselves. Unpaired gold words are written to the one of ROOT.
    gold_indices = np.full(len(tree.heads) + 2, UNALIGNED_HEAD, np.int32)
    gold_indices[system_indices] = np.arange(len(system_indices), dtype=np.int32)
    gold_indices[[NO_HEAD, ROOT]] = NO_HEAD, ROOT
    heads = gold_indices[np.where(is_paired, tree.heads.take(system_indices), NO_HEAD)]
    return Tree(heads, np.where(is_paired, tree.codes.take(system_indices), -1), tree.labels)


def compare_labels(gold: Tree, system: Tree, key: Callable[[str], str] = str) -> Mask:
    """Return whether each word has a gold label that equals the predicted label after ``key`` is applied to both."""
    label_ids: dict[str, int] = {}
    expected, predicted = (
        tree.map_labels(lambda label: label_ids.setdefault(key(label), len(label_ids)), -1) for tree in (gold, system)
    )
    is_equal: Mask = (expected == predicted) & (expected >= 0)
    return is_equal
