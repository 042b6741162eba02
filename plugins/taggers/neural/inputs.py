"""Conversion of words to the network's input tensors."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch

from ..arrays import Ints
from ..features.code_points import encode_words
from ..features.hashing import NO_KEY, build_hash_table, find_keys
from ..features.tag_dictionary import ATTRIBUTES
from ..networks.windows import split_into_windows
from .network import PADDING_ID, WordInputs
from .vectors import WordVectors

_WORD_ATTRIBUTES = "word case first second third class form-first form-second"
_CHARACTER_ATTRIBUTES = (
    "top squeezed squeezed-top shape kind length suffix1 suffix2 suffix3 suffix4 suffix5 prefix1 prefix2 prefix3 "
    "ending-top ending-first ending-second"
)
_PREFIX_LENGTH, _SUFFIX_LENGTH = 6, 10
"""The number of leading and trailing characters that the network reads from a long word."""
_BOUNDARY_KEY = -1
_MAX_WINDOW_LENGTH = 400


@dataclass(frozen=True)
class Encoder:
    """``attributes`` and ``characters`` are the keys with an embedding. Without characters, spelling is unused."""

    attributes: Ints
    characters: Ints
    vectors: WordVectors

    @classmethod
    def from_training_data(cls, forms: list[str], attributes: Ints, vectors: WordVectors, *, characters: bool) -> Self:
        """Build an encoder with an embedding for each key that occurs at least twice in the training types."""
        keys = (
            _compute_attribute_keys(attributes, characters=characters),
            _compute_character_keys(forms if characters else []),
        )
        key_counts = (np.unique(key_array[key_array != NO_KEY], return_counts=True) for key_array in keys)
        attribute_keys, character_keys = (distinct[counts > 1] for distinct, counts in key_counts)
        return cls(attribute_keys, character_keys, vectors)

    @cached_property
    def _hash_tables(self) -> tuple[Ints, Ints]:
        return build_hash_table(self.attributes), build_hash_table(self.characters)

    def encode_forms(self, forms: list[str], attributes: Ints, device: torch.device) -> WordInputs:
        keys = _compute_attribute_keys(attributes, characters=len(self.characters) > 0), _compute_character_keys(forms)
        ids = (
            find_keys(slots, key_array.ravel()).reshape(key_array.shape) + 1 + PADDING_ID
            for slots, key_array in zip(self._hash_tables, keys, strict=True)
        )
        return WordInputs(*(torch.from_numpy(array).to(device) for array in (*ids, self.vectors.look_up_forms(forms))))


def _compute_attribute_keys(attributes: Ints, *, characters: bool) -> Ints:
    names = f"{_WORD_ATTRIBUTES} {_CHARACTER_ATTRIBUTES * characters}".split()
    values = attributes[:, [ATTRIBUTES.index(name) for name in names]]
    return np.where(values == NO_KEY, NO_KEY, values * 1_000_003 + np.arange(len(names)))


def _compute_character_keys(forms: list[str]) -> Ints:
    """Return a row of character keys for each form, with ``_BOUNDARY_KEY`` at both ends."""
    codes, starts = encode_words([form[:_PREFIX_LENGTH] + form[_PREFIX_LENGTH:][-_SUFFIX_LENGTH:] for form in forms])
    lengths, positions = np.diff(starts)[:, None], np.arange(-1, _PREFIX_LENGTH + _SUFFIX_LENGTH + 1)
    keys = np.where((positions == -1) | (positions == lengths), _BOUNDARY_KEY, NO_KEY)
    keys[(positions >= 0) & (positions < lengths)] = codes + 1
    return keys


class Batch(NamedTuple):
    """Tensors of shape (position, sentence). ``words`` holds token indices; the padding repeats the last index."""

    words: torch.Tensor
    is_word: torch.Tensor
    is_tagged: torch.Tensor


class SentenceWindows:
    """The sentences of a text, with long sentences split into overlapping windows."""

    def __init__(self, lengths: Ints) -> None:
        windows = list(split_into_windows(lengths.tolist(), np.arange(lengths.sum() + 1), _MAX_WINDOW_LENGTH))
        self._table = np.array(windows, np.int64).reshape(-1, 4)
        self.first_word_indices, self.lengths = self._table[:, 1], self._table[:, 3] - self._table[:, 0]

    def build_batch(self, window_indices: Ints, device: torch.device) -> Batch:
        start, first, last, end = self._table[window_indices].T
        words = start + np.arange(self.lengths[window_indices].max())[:, None]
        arrays = np.minimum(words, end - 1), words < end, (first <= words) & (words < last)
        return Batch(*(torch.from_numpy(array).to(device) for array in arrays))
