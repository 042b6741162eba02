"""Reading of biases: prior weights for tag transitions and ambiguous words, used to initialise the model."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

import numpy as np
import pydantic

import benchkit

from ..arrays import Floats
from .classes import AmbiguityClasses
from .kernels import BOUNDARY

_BOUNDARY_NAME = "<s>"
_MAX_WEIGHT = 1e6

_Tags = Annotated[
    list[str],
    pydantic.BeforeValidator(lambda value: value.split() if isinstance(value, str) else value),
    pydantic.Field(min_length=1),
]


class _StrictModel(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", strict=True)


class _Bias(_StrictModel):
    weight: float = pydantic.Field(default=10, ge=1 / _MAX_WEIGHT, le=_MAX_WEIGHT)


class _TransitionBias(_Bias):
    source: _Tags = pydantic.Field(alias="from")
    to: _Tags


class _SymbolBias(_Bias):
    members: _Tags = pydantic.Field(alias="class")
    tags: _Tags


class _BiasFile(_StrictModel):
    transition: list[_TransitionBias] = []
    symbol: list[_SymbolBias] = []


def read_biases(path: Path, classes: AmbiguityClasses) -> tuple[Floats, Floats]:
    """Return a weight for each entry of ``classes`` and for each transition. The default weight is 1.

    Raises:
        BenchkitError: If the file at ``path`` is invalid, has no biases or names an unknown tag.
    """
    biases = benchkit.read_toml(path, _BiasFile)
    if not (biases.transition or biases.symbol):
        raise benchkit.BenchkitError(f"{path}: there is no [[transition]] or [[symbol]] table.")

    def resolve_states(patterns: list[str], location: str) -> list[int]:
        states = set()
        for pattern in patterns:
            if not (matches := _match_states(pattern, classes.tags)):
                raise benchkit.BenchkitError(
                    f"{path}: {location}: no tag of the lexicon matches {pattern!r}.\n"
                    f"The lexicon's tags are: {' '.join(classes.tags)}"
                )
            states.update(matches)
        return sorted(states)

    transitions = np.zeros((classes.n_states, classes.n_states))
    for bias_number, bias in enumerate(biases.transition, 1):
        location = f"transition no. {bias_number}"
        transitions[np.ix_(resolve_states(bias.source, location), resolve_states(bias.to, location))] += np.log(
            bias.weight
        )

    entries, entry_classes = np.zeros(len(classes.states)), classes.entry_classes
    for bias_number, symbol in enumerate(biases.symbol, 1):
        location = f"symbol no. {bias_number}"
        if not set(weighted_states := resolve_states(symbol.tags, location)) <= set(
            resolve_states(symbol.members, location)
        ):
            raise benchkit.BenchkitError(f"{path}: {location}: its tags must be among those of its class.")
        is_affected = np.isin(classes.states, weighted_states)
        for member in symbol.members:
            is_affected &= np.isin(
                entry_classes, entry_classes[np.isin(classes.states, resolve_states([member], location))]
            )
        entries[is_affected] += np.log(symbol.weight)

    max_log_weight = np.log(_MAX_WEIGHT)
    return np.exp(entries.clip(-max_log_weight, max_log_weight)), np.exp(
        transitions.clip(-max_log_weight, max_log_weight)
    )


def _match_states(pattern: str, tags: list[str]) -> list[int]:
    """Return the states that match the tag name or glob ``pattern``. A tag such as ``*`` matches only itself."""
    if pattern in tags:
        return [tags.index(pattern) + 1]
    if pattern == _BOUNDARY_NAME:
        return [BOUNDARY]
    return [state for state, tag in enumerate(tags, 1) if fnmatchcase(tag, pattern)]
