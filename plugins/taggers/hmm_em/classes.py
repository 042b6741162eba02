"""Ambiguity classes, which are the observations of the model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

import benchkit

from ..arrays import Ids, Ints
from ..sentences import get_sentence_lengths, index_strings, iter_chunks
from .guesser import iter_suffix_keys
from .kernels import BOUNDARY
from .lexicon import Lexicon

_CHUNK_WORD_COUNT = 200_000
"""The number of words of a stream that are in memory as strings at one time."""


@dataclass(frozen=True)
class AmbiguityClasses:
    """The class of each word. Tag i is state i + 1; ``starts`` and ``states`` are as in ``HmmParameters``.

    A guessed class is distinct from the lexicon class with the same tags, because unknown words have a different tag
    distribution.
    """

    tags: list[str]
    known: dict[str, int]
    guessed: dict[str, int]
    starts: Ints
    states: Ints

    @classmethod
    def from_lexicons(cls, lexicon: Lexicon, guesser: Lexicon) -> Self:
        tags = sorted(set().union(*lexicon.values()))
        state_by_tag = {tag: state for state, tag in enumerate(tags, 1)}
        members: list[tuple[int, ...]] = [(BOUNDARY,)]

        def assign_class_ids(table: Lexicon) -> dict[str, int]:
            states_by_key = {key: tuple(sorted(map(state_by_tag.__getitem__, table[key]))) for key in sorted(table)}
            class_ids = {
                states: class_id for class_id, states in enumerate(sorted(set(states_by_key.values())), len(members))
            }
            members.extend(class_ids)
            return {key: class_ids[states] for key, states in states_by_key.items()}

        known, guessed = assign_class_ids(lexicon), assign_class_ids(guesser)
        return cls(tags, known, guessed, np.cumsum([0, *map(len, members)]), np.fromiter(chain(*members), np.int64))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def n_states(self) -> int:
        return len(self.tags) + 1

    @property
    def entry_classes(self) -> Ints:
        """The class of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def guess_class(self, word: str) -> int:
        return next(filter(None, map(self.guessed.get, iter_suffix_keys(word))))

    def look_up_class(self, word: str) -> int:
        """Return the lexicon class of ``word``, or else the guessed class.

        The lookup falls back to other capitalisations, except for a title-case word, which may be a noun.
        """
        if symbol := self.known.get(word):
            return symbol
        spellings = () if word.istitle() else (word.lower(), word.capitalize())
        return next(filter(None, map(self.known.get, spellings)), None) or self.guess_class(word)

    def encode_sentences(self, sentences: benchkit.Sentences) -> Ids:
        """Return the class IDs of ``sentences`` with boundaries, as the kernels expect. Empty sentences are omitted."""
        sentences = list(filter(None, sentences))
        words, word_ids = index_strings(sentences)
        symbols = np.fromiter(map(self.look_up_class, words), np.uint32, len(words))[word_ids]
        offsets = np.concatenate([[0], np.cumsum(get_sentence_lengths(sentences))])
        for offset, (first_word, *_) in zip(offsets.tolist(), sentences, strict=False):
            if first_word not in self.known and (symbol := self.known.get(first_word.lower())):
                symbols[offset] = symbol
        return np.insert(symbols, offsets, BOUNDARY)

    def encode_stream(self, sentences: Iterable[Sequence[str]]) -> list[Ids]:
        """Encode ``sentences`` in chunks, using four bytes per word."""
        return list(map(self.encode_sentences, iter_chunks(filter(None, sentences), _CHUNK_WORD_COUNT)))
