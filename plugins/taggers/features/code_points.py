"""Words as arrays of code points, and a table of character classes, for Numba kernels."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ids, Ints

LETTER, CAPITAL, DIGIT, PUNCTUATION, SYMBOL = 1, 2, 4, 8, 16
_CHARACTER_CLASSES = {b"L": LETTER, b"M": LETTER, b"N": DIGIT, b"P": PUNCTUATION, b"Lu": CAPITAL, b"Lt": CAPITAL}
"""By Unicode category. A later entry overrides an earlier one."""
_MAX_CODE_POINT = 0x20000
"""The first supplementary ideograph. All higher code points share its class: a letter without case."""


class EncodedWords(NamedTuple):
    """Word i is ``codes[starts[i] : starts[i + 1]]``."""

    codes: Ids
    starts: Ints


class CharacterTable(NamedTuple):
    """For each code point, its character class and the offset that folds its case."""

    classes: NDArray[np.uint8]
    fold_offsets: NDArray[np.int32]


def encode_words(words: Sequence[str]) -> EncodedWords:
    """Concatenate ``words`` into one array. Offsets delimit them, because a word may contain any character."""
    codes = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), np.uint32)
    starts = np.zeros(len(words) + 1, np.int64)
    try:
        starts[1:] = np.frombuffer(bytes(map(len, words)), np.uint8)  # twice as fast as ``np.fromiter``
    except ValueError:  # a word has more than 255 characters
        starts[1:] = list(map(len, words))
    np.cumsum(starts, out=starts)
    return EncodedWords(codes, starts)


@cache
def build_character_table() -> CharacterTable:
    """Build the table from Python's Unicode database."""
    characters = np.arange(_MAX_CODE_POINT + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    initials, subcategories = (
        np.frombuffer("".join(map(unicodedata.category, characters)).encode(), "S1").reshape(-1, 2).T
    )
    classes = np.full(len(characters), SYMBOL, np.uint8)
    for category, character_class in _CHARACTER_CLASSES.items():
        classes[(initials == category[:1]) & (len(category) == 1 or subcategories == category[1:])] = character_class
    fold_offsets = np.zeros(len(classes), np.int32)
    for code in np.flatnonzero(classes == CAPITAL).tolist():
        fold_offsets[code] = ord(chr(code).lower()[0]) - code
    return CharacterTable(classes, fold_offsets)
