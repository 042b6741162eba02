"""Training data for the discriminative taggers: deduplicated, weighted sentences with integer tags."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

import benchkit

from ..arrays import Floats, Ints, Mask
from ..sentences import count_tagged_sentences, get_sentence_lengths, index_strings


@dataclass(frozen=True)
class Examples:
    """Deduplicated training sentences.

    Attributes:
        sentences: The distinct tagged sentences' words.
        copy_counts: The frequency of each sentence.
        is_coarse_sentence: Whether each sentence is annotated with a coarser tagset.
        tags: The tag names.
        tag_ids: Each word's index in ``tags``.
    """

    sentences: list[tuple[str, ...]]
    copy_counts: Ints
    is_coarse_sentence: Mask
    tags: list[str]
    tag_ids: Ints

    @classmethod
    def from_sentences(
        cls, sentences: benchkit.Sentences, tags: benchkit.Sentences, coarse: Sequence[bool] = ()
    ) -> Self:
        """Build examples from the arguments of ``TrainableTagger.train`` and its attribute ``coarse``."""
        sentence_counts = count_tagged_sentences(sentences, tags)
        coarse_sentences = {
            (tuple(words), tuple(labels)) for words, labels in compress(zip(sentences, tags, strict=True), coarse)
        }
        is_coarse = np.array([sentence in coarse_sentences for sentence in sentence_counts])
        tag_names, tag_ids = index_strings(labels for _, labels in sentence_counts)
        return cls(
            [words for words, _ in sentence_counts],
            np.array(list(sentence_counts.values())),
            is_coarse,
            tag_names,
            tag_ids,
        )

    @cached_property
    def lengths(self) -> Ints:
        return get_sentence_lengths(self.sentences)

    @cached_property
    def sentence_indices(self) -> Ints:
        """The index of each word's sentence."""
        return np.repeat(np.arange(len(self.sentences)), self.lengths)

    @cached_property
    def is_coarse_word(self) -> Mask:
        """Whether each word is in a coarse sentence."""
        return self.is_coarse_sentence[self.sentence_indices]

    @cached_property
    def is_fine_tag(self) -> Mask:
        """Whether each tag is absent from all coarse sentences. Any coarse tag may conceal such a tag."""
        return ~np.isin(np.arange(len(self.tags)), self.tag_ids[self.is_coarse_word])

    def compute_sampling_weights(self, min_fine_share: float) -> Floats:
        """Return the expected number of times that each sentence is sampled in one epoch.

        The weights are ``copy_counts``, rescaled so that sentences in the full tagset make up at least
        ``min_fine_share`` of the words, because only they contain its distinctions.
        """
        weights = self.copy_counts.astype(np.float64)
        share = (weights * self.lengths)[~self.is_coarse_sentence].sum() / (weights @ self.lengths)
        if 0 < share < min_fine_share:
            weights *= np.where(self.is_coarse_sentence, (1 - min_fine_share) / (1 - share), min_fine_share / share)
        return weights


def sample_indices(weights: Floats, rng: np.random.Generator) -> Ints:
    """Return each index ``i`` repeated ``weights[i]`` times, with stochastic rounding."""
    return np.repeat(np.arange(len(weights)), (weights + rng.random(len(weights))).astype(np.int64))
