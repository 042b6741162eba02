"""The tag distributions of training words, as classifier attributes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..arrays import Ints
from ..sentences import index_strings
from .examples import Examples
from .hashing import ABSENT, NO_KEY, build_hash_table, find_keys
from .spelling import CASE, FORM, KIND, SPELLING_ATTRIBUTES, SQUEEZED, SUFFIX, WORD, compute_spelling_keys

_SUMMARY_ATTRIBUTES = ("top", "first", "second", "third", "class")
_LOOKUP_COLUMNS = {"": WORD, "form-": FORM, "squeezed-": SQUEEZED}
ATTRIBUTES = (
    *SPELLING_ATTRIBUTES,
    *(prefix + name for prefix in (*_LOOKUP_COLUMNS, "ending-") for name in _SUMMARY_ATTRIBUTES),
)
"""The spelling attributes, followed by five summary attributes for each of four lookups.

The lookups use the case-folded word, the exact form, the word with repeats collapsed, and the longest known suffix.
The summary has the most frequent tag; that tag with its share and the word's frequency; the second and the third tag,
each with its share; and the ambiguity class.
"""
UNKNOWN = -1
_FOLD_COUNT = 10
_MAX_RARE_FREQUENCY, _MIN_SUFFIX_WORD_COUNT, _MAX_SUFFIX_LENGTH = 20, 3, 5
_SHARE_BINS, _FREQUENCY_BINS = (0.03, 0.1, 0.25, 0.45, 0.7, 0.9, 0.99), (2, 3, 6, 20)


@dataclass(frozen=True)
class TagDictionary:
    """One table for each lookup. A row holds a key and its summary; the last row is for unknown keys."""

    tables: tuple[Ints, ...]

    @classmethod
    def from_tokens(cls, spelling: Ints, form_ids: Ints, tag_ids: Ints) -> Self:
        """Build the dictionary. Token i has the row ``spelling[form_ids[i]]`` and the tag ``tag_ids[i]``."""
        tag_count = tag_ids.max(initial=0) + 1
        pairs, counts = np.unique(form_ids * tag_count + tag_ids, return_counts=True)
        pair_spellings, tags = spelling[pairs // tag_count], pairs % tag_count
        tables = [build_summary_table(pair_spellings[:, key], tags, counts) for key in _LOOKUP_COLUMNS.values()]
        is_rare = np.bincount(pairs // tag_count, counts)[pairs // tag_count] <= _MAX_RARE_FREQUENCY
        suffix_keys = _compute_suffix_keys(pair_spellings[is_rare])
        _, suffix_ids, word_counts = np.unique(suffix_keys.ravel(), return_inverse=True, return_counts=True)
        is_frequent = (suffix_keys.ravel() != NO_KEY) & (word_counts[suffix_ids] >= _MIN_SUFFIX_WORD_COUNT)
        tags = np.tile(tags[is_rare], len(suffix_keys))[is_frequent]
        return cls((*tables, build_summary_table(suffix_keys.ravel()[is_frequent], tags, np.ones_like(tags))))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Ints]) -> Self:
        tables = (arrays[f"tagbook_{index}"] for index in range(len(_LOOKUP_COLUMNS) + 1))
        return cls(tuple(table.astype(np.int64).reshape(-1, 1 + len(_SUMMARY_ATTRIBUTES)) for table in tables))

    def to_arrays(self) -> dict[str, Ints]:
        """Return the tables under their keys in a model file."""
        return {f"tagbook_{index}": table for index, table in enumerate(self.tables)}

    @cached_property
    def _hash_tables(self) -> list[Ints]:
        return [build_hash_table(table[:-1, 0].copy()) for table in self.tables]

    def look_up_attributes(self, spelling: Ints) -> Ints:
        """Return a column for each of ``ATTRIBUTES``. The key of an unknown form or word is ``NO_KEY``."""
        summaries = [
            table[find_keys(slots, spelling[:, key].copy())]
            for key, table, slots in zip(_LOOKUP_COLUMNS.values(), self.tables, self._hash_tables, strict=False)
        ]
        longest_suffix_rows = np.full(len(spelling), ABSENT)
        for keys in _compute_suffix_keys(spelling):
            rows = find_keys(self._hash_tables[-1], keys)
            longest_suffix_rows = np.where(rows == ABSENT, longest_suffix_rows, rows)
        suffix_summaries = self.tables[-1][longest_suffix_rows]
        summaries[0][:, 1] = np.where(summaries[0][:, 0] == NO_KEY, suffix_summaries[:, 1], summaries[0][:, 1])
        attributes = np.hstack([spelling, *(rows[:, 1:] for rows in (*summaries, suffix_summaries))])
        for key, rows in zip(_LOOKUP_COLUMNS.values(), summaries, strict=True):
            attributes[:, key] = rows[:, 0]
        return attributes


@dataclass(frozen=True)
class JackknifedAttributes:
    """Attributes of training words, each from a dictionary built without the word's fold, to simulate unseen text.

    Token i has the type ``t = type_ids[i]``, the row ``attributes[t]`` and the form ``forms[form_ids[t]]``. Its
    fold is ``type_folds[t]``. Folds are ranges of whole sentences, in ascending order.
    """

    tag_dictionary: TagDictionary
    forms: list[str]
    form_ids: Ints
    type_ids: Ints
    type_folds: Ints
    attributes: Ints

    @classmethod
    def from_examples(cls, examples: Examples, fold_count: int = _FOLD_COUNT) -> Self:
        forms, form_ids = index_strings(examples.sentences)
        spelling = compute_spelling_keys(forms)
        token_folds = ((np.cumsum(examples.lengths) - 1) * fold_count // len(form_ids))[examples.sentence_indices]
        type_keys, type_ids = np.unique(token_folds * len(forms) + form_ids, return_inverse=True)
        type_folds, type_form_ids = np.divmod(type_keys, len(forms))
        attributes = [
            TagDictionary.from_tokens(
                spelling, form_ids[token_folds != fold_id], examples.tag_ids[token_folds != fold_id]
            ).look_up_attributes(spelling[type_form_ids[type_folds == fold_id]])
            for fold_id in np.unique(type_folds)
        ]
        return cls(
            TagDictionary.from_tokens(spelling, form_ids, examples.tag_ids),
            forms,
            type_form_ids,
            type_ids,
            type_folds,
            np.vstack(attributes),
        )


def _compute_suffix_keys(spelling: Ints) -> Ints:
    """Return keys that combine case, token kind and suffix, with one row for each suffix length from 0."""
    suffixes = np.vstack([np.ones(len(spelling), np.int64), spelling.T[SUFFIX : SUFFIX + _MAX_SUFFIX_LENGTH]])
    return np.where(suffixes == NO_KEY, NO_KEY, suffixes + 16 * spelling[:, KIND] + spelling[:, CASE])


def build_summary_table(keys: Ints, tags: Ints, counts: Ints) -> Ints:
    """Return a row for each distinct key with its ``_SUMMARY_ATTRIBUTES``, and a last row for unknown keys."""
    tag_count = tags.max(initial=0) + 1
    distinct, word = np.unique(keys, return_inverse=True)
    pairs, pair = np.unique(word * tag_count + tags, return_inverse=True)
    totals = np.bincount(pair, counts)
    order = np.lexsort((-totals, pairs // tag_count))
    (word, tag), totals = np.divmod(pairs[order], tag_count), totals[order]
    rank = np.arange(len(word)) - np.searchsorted(word, word)
    frequency = np.bincount(word, totals)
    share = np.digitize(totals / frequency[word], _SHARE_BINS)

    table = np.full((len(distinct) + 1, 1 + len(_SUMMARY_ATTRIBUTES)), NO_KEY)
    table[:-1, 0], table[:-1, 1] = distinct, tag[rank == 0] + 1
    for tag_rank in range(3):
        table[word[rank == tag_rank], 2 + tag_rank] = ((tag + 1) * (len(_SHARE_BINS) + 1) + share)[rank == tag_rank]
    table[:-1, 2] = table[:-1, 2] * (len(_FREQUENCY_BINS) + 1) + np.digitize(frequency, _FREQUENCY_BINS)
    is_in_class = (share > 0) | (rank == 0)
    np.add.at(table[:, 5], word[is_in_class], (tag[is_in_class] + 1) ** 5 * 1_000_003 + tag[is_in_class] ** 2)
    table[-1, [1, 2, 5]] = UNKNOWN
    return table
