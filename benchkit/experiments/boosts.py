"""Expanding list-valued ``boost`` keys into the combinations that a sweep compares."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from benchkit.datasets.training_spec import NestedSpec, SourceSpec, TrainingSetSpec, iter_leaves
from benchkit.errors import BenchkitError


def iter_swept_sources(spec: TrainingSetSpec) -> Iterator[SourceSpec]:
    """Yield the sources of ``spec`` that have several ``boost`` values, at any depth."""
    for source in spec:
        yield from iter_swept_sources(source.children)
        if len(source.boost) > 1:
            yield source


def count_combinations(spec: TrainingSetSpec) -> int:
    """Return the number of combinations of the ``boost`` values of ``spec``."""
    return math.prod(len(source.boost) for source in iter_swept_sources(spec))


def expand_boosts(spec: TrainingSetSpec) -> Iterator[tuple[list[int], TrainingSetSpec]]:
    """Yield each combination of swept boosts, in the order of ``iter_swept_sources``, and ``spec`` with those values.

    Raises:
        BenchkitError: If a swept source contains cross-validation folds of gold.
    """
    if any(source.folds for source in iter_leaves(list(iter_swept_sources(spec)))):
        raise BenchkitError(
            "A list of 'boost' values for a source with 'folds' could only be chosen on test data.\n"
            "Set 'boost' to one number, or split gold into a training and a test file."
        )
    for combination in product(*map(_expand_source_boosts, spec)):
        yield [boost for boosts, _ in combination for boost in boosts], [source for _, source in combination]


def _expand_source_boosts(source: SourceSpec) -> Iterator[tuple[list[int], SourceSpec]]:
    for (child_boosts, child_spec), boost in product(expand_boosts(source.children), source.boost):
        corpus = source.corpus
        if isinstance(corpus, NestedSpec):
            corpus = replace(corpus, sources=tuple(child_spec))
        source_boosts = [boost] if len(source.boost) > 1 else []
        yield child_boosts + source_boosts, source.model_copy(update={"corpus": corpus, "boost": (boost,)})
