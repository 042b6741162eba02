"""The loaded HMM, which converts between strings and the arrays of the search kernels."""

from itertools import chain, compress
from pathlib import Path
from typing import Self

import numpy as np

import benchkit

from ..arrays import Floats, Ints
from ..features.code_points import encode_words
from ..sentences import get_sentence_lengths, split_by_lengths, validate_nbest_size
from . import HmmOptions
from .counts import BOUNDARY, TrigramCounts
from .emission import build_lattice
from .parameters import Parameters, read_parameters
from .search import Lattice, compute_posteriors, find_best_path
from .storage import read_counts


class Model:
    """Tags with ``parameters``, and drops a path when the best one is ``beam`` times as probable."""

    def __init__(self, parameters: Parameters, beam: float) -> None:
        self.parameters, self._beam = parameters, float(beam)
        tags, self._lexicon, self._vocabulary, self._context = parameters
        self._tag_names = np.array([None, *tags], object)  # the boundary has no name

    @classmethod
    def from_counts(cls, counts: TrigramCounts, options: HmmOptions, *, precompute: bool = True) -> Self:
        from .estimation import estimate_parameters  # deferred, because a saved model does not need it

        return cls(estimate_parameters(counts, options, precompute=precompute), options.beam)

    @classmethod
    def from_directory(cls, directory: Path, options: HmmOptions) -> Self:
        """Read the stored parameters if they are for ``options``, or else estimate them from the stored counts."""
        if parameters := read_parameters(directory, options):
            return cls(parameters, options.beam)
        return cls.from_counts(read_counts(directory), options)

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        """Return the most probable tag sequence of each sentence."""
        lattice, lengths = self._build_lattice(sentences)
        return split_by_lengths(
            self._tag_names[find_best_path(lattice, self._context, lengths, self._beam)].tolist(), lengths
        )

    def tag_nbest(self, sentences: benchkit.Sentences, n: int) -> benchkit.NBest:
        """Return up to ``n`` tags for each word with their posterior probabilities, in descending order."""
        validate_nbest_size(n)
        lattice, probabilities, lengths = self.compute_lattice_posteriors(sentences)
        widths = np.diff(lattice.starts)
        order = np.lexsort((-probabilities, np.repeat(np.arange(len(widths)), widths)))
        pairs = list(zip(self._tag_names[lattice.tags[order]].tolist(), probabilities[order].tolist(), strict=True))
        columns = compress(split_by_lengths(pairs, widths), lattice.tags[lattice.starts[:-1]] != BOUNDARY)
        return split_by_lengths([column[:n] for column in columns], lengths)

    def compute_lattice_posteriors(self, sentences: benchkit.Sentences) -> tuple[Lattice, Floats, Ints]:
        """Return the lattice of ``sentences``, the posterior of each candidate, and the sentence lengths."""
        lattice, lengths = self._build_lattice(sentences)
        return lattice, compute_posteriors(lattice, self._context, lengths), lengths

    def _build_lattice(self, sentences: benchkit.Sentences) -> tuple[Lattice, Ints]:
        lengths = get_sentence_lengths(sentences)
        text = encode_words(list(chain.from_iterable(sentences)))
        return build_lattice(text, lengths, self._lexicon, self._vocabulary), lengths
