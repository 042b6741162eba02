"""The declaration of a training set: its sources, and how each is filtered, limited and repeated."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import pydantic
from pydantic import AfterValidator, Field, StrictInt

from benchkit.corpus.columns import Corpus
from benchkit.errors import BenchkitError
from benchkit.settings import OneOrMore, TomlTable


def _validate_corpus(value: Any) -> Any:
    if not isinstance(value, str | os.PathLike | Corpus):
        raise ValueError(f"a corpus is a name or a path, in quotes; got {value!r:.40}")
    return value


def _validate_distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if duplicates := [value for value, count in Counter(map(repr, values)).items() if count > 1]:
        raise ValueError(f"{duplicates[0]} is listed twice")
    return values


CorpusValue = Annotated[Any, AfterValidator(_validate_corpus)]
Count = Annotated[StrictInt, Field(ge=1)]
Distinct = AfterValidator(_validate_distinct)


class SourceSpec(TomlTable):
    """One source of a training set. ``docs/experiments.md`` explains each key.

    It is a ``corpus``, a nested training set, or the other ``folds`` of gold. A sweep selects one of several boosts.
    """

    corpus: CorpusValue | None = None
    folds: Annotated[StrictInt, Field(ge=2, le=100)] | None = None
    registers: OneOrMore[str] = Field(default=(), validation_alias="register")
    words: Count | None = None
    boost: Annotated[OneOrMore[Annotated[StrictInt, Field(ge=1, le=1000)]], Field(min_length=1), Distinct] = (1,)
    respelled: str | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return value if isinstance(value, dict | cls) else {"corpus": value}

    @pydantic.model_validator(mode="after")
    def _validate_single_source(self) -> Self:
        if (self.corpus is None) == (self.folds is None):
            raise ValueError("give either a corpus, or the number of folds for cross-validation on gold")
        return self

    @property
    def children(self) -> TrainingSetSpec:
        """The sources of a nested training set; empty for any other source."""
        return self.corpus.sources if isinstance(self.corpus, NestedSpec) else ()


TrainingSetSpec = Sequence[SourceSpec]


@dataclass(frozen=True)
class NestedSpec:
    """A training set as the ``corpus`` of a ``SourceSpec``."""

    name: str
    sources: tuple[SourceSpec, ...]


def iter_leaves(spec: TrainingSetSpec) -> Iterator[SourceSpec]:
    """Yield the sources of ``spec`` that are not nested training sets, at any depth."""
    for source in spec:
        yield from iter_leaves(source.children) if source.children else [source]


def get_fold_count(spec: TrainingSetSpec) -> int:
    """Return the number of cross-validation folds of ``spec``, or 0 if it has no source with ``folds``.

    Raises:
        BenchkitError: If the sources have different ``folds`` values.
    """
    fold_counts = {source.folds for source in iter_leaves(spec) if source.folds}
    if len(fold_counts) > 1:
        raise BenchkitError(
            f"All sources in a training set must have the same 'folds' value; got {sorted(fold_counts)}."
        )
    return max(fold_counts, default=0)


def is_seed_dependent(spec: TrainingSetSpec) -> bool:
    """Return whether a source of ``spec`` has a ``words`` limit, which samples documents at random."""
    return any(source.words or is_seed_dependent(source.children) for source in spec)
