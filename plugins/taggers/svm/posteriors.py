"""The HMM's posterior tag probabilities as features of the SVM (stacking; Wolpert 1992)."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

import benchkit

from ..arrays import Floats32, Ints, Mask
from ..features.examples import Examples
from ..features.hashing import ABSENT
from ..hmm import HmmOptions
from ..hmm.counts import TrigramCounts, count_trigrams
from ..hmm.model import Model
from ..hmm.parameters import read_parameters, write_parameters
from ..sentences import decode_tags, get_sentence_lengths
from .features import WINDOW_RADIUS

_HMM_OPTIONS = HmmOptions(max_tags=8, tag_beam=100)
"""Narrower than the HMM's defaults, because forward-backward takes cubic time in the number of candidates."""
_MIN_PROBABILITY = 0.003


class Posteriors(NamedTuple):
    """The probable tags at each position of a ``PaddedText``, with the square roots of their probabilities.

    Position p has the entries from ``starts[p]`` to ``starts[p + 1]``. The padding has none.
    """

    starts: Ints
    tags: Ints
    values: Floats32


class PosteriorModel:
    """An HMM with the tag IDs of the SVM. Without ``counts``, no position has an entry.

    If ``directory`` has the parameters that ``save_parameters`` wrote, they replace the estimation from ``counts``.
    """

    def __init__(
        self,
        counts: TrigramCounts | None,
        tags: Sequence[str],
        directory: Path | None = None,
        *,
        precompute: bool = True,
    ) -> None:
        parameters = read_parameters(directory, _HMM_OPTIONS) if directory else None
        self._model: Model | None = None
        if counts and parameters and parameters.tags == counts.tags:
            self._model = Model(parameters, _HMM_OPTIONS.beam)
        elif counts:
            self._model = Model.from_counts(counts, _HMM_OPTIONS, precompute=precompute)
        tag_ids = {tag: index for index, tag in enumerate(tags)}
        self._tag_ids = np.array([ABSENT, *(tag_ids[tag] for tag in (counts.tags if counts else ()))])

    def save_parameters(self, directory: Path) -> None:
        if self._model:
            write_parameters(self._model.parameters, directory)

    def compute_posteriors(self, sentences: benchkit.Sentences) -> Posteriors:
        if self._model is None:
            position_count = get_sentence_lengths(sentences).sum() + WINDOW_RADIUS * (len(sentences) + 1)
            return Posteriors(np.zeros(position_count + 1, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))
        # The lattice has the layout of a padded text, because its MARGIN equals WINDOW_RADIUS.
        lattice, probabilities, _ = self._model.compute_lattice_posteriors(sentences)
        tags = self._tag_ids[lattice.tags]
        is_kept = (probabilities >= _MIN_PROBABILITY) & (tags != ABSENT)
        starts = np.append(0, np.cumsum(is_kept))[lattice.starts]
        return Posteriors(starts, tags[is_kept], np.sqrt(probabilities[is_kept], dtype=np.float32))


def jackknife_posteriors(examples: Examples, sentence_folds: Ints) -> tuple[TrigramCounts, Posteriors]:
    """Return the counts of all ``examples``, and each fold's posteriors from an HMM trained on the other folds.

    ``sentence_folds`` must be in ascending order.
    """
    tags = decode_tags(examples.tag_ids, examples.tags, examples.lengths)

    def count_sentences(is_selected: Mask) -> TrigramCounts:
        indices = np.repeat(np.arange(len(tags)), examples.copy_counts * is_selected).tolist()
        return count_trigrams([examples.sentences[index] for index in indices], [tags[index] for index in indices])

    parts = []
    for is_held_out in np.unique(sentence_folds)[:, None] == sentence_folds:
        counts = None if is_held_out.all() else count_sentences(~is_held_out)
        model = PosteriorModel(counts, examples.tags, precompute=False)  # a fold has few of the training forms
        parts.append(model.compute_posteriors(list(compress(examples.sentences, is_held_out))))
    starts, part_tags, values = zip(*parts, strict=True)
    widths = [np.zeros(WINDOW_RADIUS + 1, np.int64), *(np.diff(part)[WINDOW_RADIUS:] for part in starts)]
    posteriors = Posteriors(np.cumsum(np.concatenate(widths)), np.concatenate(part_tags), np.concatenate(values))
    return count_sentences(np.ones(len(tags), bool)), posteriors
