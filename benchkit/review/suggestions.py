"""The candidate tags for each word, and the words that need a review."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from benchkit.corpus.columns import Corpus, Indices, Mask, build_dictionary_array, encode_values
from benchkit.labels.rules import Rules


@dataclass(frozen=True, eq=False)
class Suggestions:
    """An unlabelled text and tag columns for it, all in ``tagset``. No field depends on gold labels.

    Attributes:
        vote: The majority tag of each word.
        tags: The predicted tags by tagger name.
        alternatives: The further tags from the taggers' n-best lists.
    """

    corpus: Corpus
    level: str
    tagset: str | None
    rules: Rules
    vote: pa.Array
    tags: dict[str, pa.Array]
    alternatives: list[pa.Array]

    @cached_property
    def _encoded(self) -> tuple[Indices, list[str]]:
        """The tag codes, with one row each for the vote, every tagger and every alternative, and the tag names."""
        columns = [self.vote, *self.tags.values(), *self.alternatives]
        codes, names = encode_values(pa.concat_arrays([column.cast(pa.string()) for column in columns]))
        return codes.reshape(len(columns), -1), names

    @property
    def tag_names(self) -> list[str]:
        """Every tag that is suggested for some word."""
        return self._encoded[1]

    @cached_property
    def candidates(self) -> Indices:
        """The distinct tags of each word as indices into ``tag_names``: the vote first, padded with -1."""
        codes = self._encoded[0].copy()
        for row in range(1, len(codes)):
            codes[row, (codes[:row] == codes[row]).any(axis=0)] = -1
        packed = np.take_along_axis(codes, np.argsort(codes < 0, axis=0, kind="stable"), axis=0)
        return packed[: max(1, int((packed >= 0).any(axis=1).sum()))].T

    @cached_property
    def candidate_counts(self) -> Indices:
        """The candidate count of each word."""
        return np.asarray((self.candidates >= 0).sum(axis=1))

    @cached_property
    def is_disputed(self) -> Mask:
        """A mask of the words that have several candidates, or that a tagger left untagged."""
        disputed: Mask = (self.candidate_counts != 1) | (self._encoded[0][1 : 1 + len(self.tags)] < 0).any(axis=0)
        return disputed

    def decode_candidate_columns(self) -> list[pa.Array]:
        """Return one tag column per candidate rank."""
        return [build_dictionary_array(codes, self.tag_names) for codes in self.candidates.T]

    def build_choice_mask(self, choices: dict[int, str]) -> Mask:
        """Return a mask of the word indices in ``choices``."""
        return np.isin(np.arange(self.corpus.n_words), list(choices))

    def override_vote(self, choices: dict[int, str]) -> pa.Array:
        """Return the majority tags, replaced by ``choices`` at its word indices."""
        codes = self.candidates[:, 0].copy()
        codes[list(choices)] = len(self.tag_names) + np.arange(len(choices))
        return build_dictionary_array(codes, [*self.tag_names, *choices.values()])

    def describe_votes(self, word_indices: Indices) -> list[str]:
        """Return a line such as ``NN: hmm, svm; NE: hanta`` for each of ``word_indices``."""
        tagger_codes, names = self._encoded[0][1 : 1 + len(self.tags), word_indices], [*self.tag_names, "no tag"]
        patterns, pattern_indices = np.unique(tagger_codes.T, axis=0, return_inverse=True)
        lines = []
        for codes in patterns.tolist():
            taggers_by_tag = defaultdict[str, list[str]](list)
            for tagger, code in zip(self.tags, codes, strict=True):
                taggers_by_tag[names[code]].append(tagger)
            sorted_votes = sorted(taggers_by_tag.items(), key=lambda item: -len(item[1]))
            lines.append("; ".join(f"{tag}: {', '.join(tagger_names)}" for tag, tagger_names in sorted_votes))
        return [lines[pattern] for pattern in pattern_indices.ravel().tolist()]
