"""The input and the output of ``generate_predictions``, as plain lists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from benchkit.plugin.tools import FIELD_BY_LEVEL, Sentences, Word, group_labels_by_level

WordPrediction = str | Word | None
"""A tagger's output for one word."""
RankedTags = list[tuple[str, float]]
"""The n-best tags of one word with their probabilities, in descending order."""


class MultiwordToken(NamedTuple):
    """The surface ``form`` of ``length`` words, from index ``start`` of the sentence with index ``sentence``."""

    sentence: int
    start: int
    length: int
    form: str


@dataclass(frozen=True)
class TextBatch:
    """Unlabelled sentences.

    Attributes:
        sentences: The original word forms.
        multiword_tokens: The tokens that span several of these words.
        normalised: A normalised form for each word, or None if no normaliser has run.
        may_have_whitespace_words: False if every word is known to have a character other than white space.
    """

    sentences: Sentences
    multiword_tokens: Sequence[MultiwordToken] = ()
    normalised: Sentences | None = None
    may_have_whitespace_words: bool = field(default=True, compare=False)

    @property
    def tool_input(self) -> Sentences:
        """The normalised forms if there are any, otherwise the original ones."""
        return self.sentences if self.normalised is None else self.normalised


@dataclass(frozen=True)
class TaggerOutput:
    """One prediction for each word of a batch.

    Attributes:
        batch: The input, with its normalised forms.
        predictions: For each sentence, a ``WordPrediction`` per word, or ``RankedTags`` per word if ``is_ranked``.
        levels: The levels that the tagger predicts.
        tagsets: The tagset of each level of tags. The first is the main level, to which a bare string belongs.
        is_ranked: Whether the predictions are n-best tags, which exist only for the main level.
    """

    batch: TextBatch
    predictions: list[list[Any]]
    levels: tuple[str, ...]
    tagsets: Mapping[str, str | None]
    is_ranked: bool = False

    @property
    def main_level(self) -> str:
        return next(iter(self.tagsets))

    @property
    def tagset(self) -> str | None:
        """The tagset of the main level."""
        return self.tagsets[self.main_level]

    def get_columns(self) -> dict[str, list[str | None]]:
        """Return the labels of all words by corpus column. N-best tags give the main level's most probable tag."""
        predictions = list(chain.from_iterable(self.predictions))
        if self.is_ranked:
            return {self.main_level: [pairs[0][0] if pairs else None for pairs in predictions]}
        if Word not in set(map(type, set(predictions))):  # avoids one Word object per word
            return {
                FIELD_BY_LEVEL[level]: predictions if level == self.main_level else [None] * len(predictions)
                for level in self.levels
            }
        return group_labels_by_level(predictions, self.levels, self.main_level)

    def get_tags(self) -> list[str | None]:
        """Return the main level's tag of each word."""
        return self.get_columns()[self.main_level]
