"""Parsing of ``--ensemble`` values: ``METHOD[:MEMBER+MEMBER][=SOURCE]``."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from benchkit.ensembles.method import EnsembleMethod, TrainableMethod
from benchkit.ensembles.registry import ENSEMBLE_METHOD_HOOK
from benchkit.errors import BenchkitError, format_choices
from benchkit.hooks.registry import get_registry

NO_ENSEMBLE = "none"
"""The value of ``--ensemble`` that removes the ensembles of a stored run."""


@dataclass(frozen=True)
class EnsembleSpec:
    """One requested ensemble.

    Attributes:
        method_name: The name of an ensemble method. In a stored run, its plugin may not be installed.
        members: The sorted member names. If empty, all systems that suit the method are members.
        source: For a trainable method, a TOML file or the directory of a held-out run.
    """

    method_name: str
    members: tuple[str, ...] = ()
    source: str | None = None

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Parse the syntax of one ensemble, without looking up its method.

        Args:
            text: A value such as ``vote:hmm+svm``.

        Returns:
            The parsed ensemble.
        """
        head, equals, source = (part.strip() for part in text.partition("="))
        method_name, colon, member_list = head.partition(":")
        members = sorted(name.strip() for name in member_list.split("+")) if colon else []
        return cls(method_name.strip().lower(), tuple(members), source if equals else None)

    @property
    def name(self) -> str:
        """The name of the resulting system."""
        return f"{self.method_name}:{'+'.join(self.members)}" if self.members else self.method_name

    @property
    def text(self) -> str:
        """The canonical form, which ``from_text`` accepts."""
        return f"{self.name}={self.source}" if self.source else self.name

    @property
    def rule_file(self) -> str | None:
        """``source``, if it is a TOML file."""
        return self.source if self.source and self.source.lower().endswith(".toml") else None

    @property
    def is_installed(self) -> bool:
        """Whether benchkit or an installed plugin registers the method."""
        return self.method_name in get_registry(ENSEMBLE_METHOD_HOOK).items

    @property
    def method(self) -> EnsembleMethod:
        """The registered method. Raises ``BenchkitError`` if it is not installed."""
        try:
            return get_registry(ENSEMBLE_METHOD_HOOK).get_item(self.method_name)
        except BenchkitError as error:
            raise BenchkitError(f"{error}\nName members as in vote:hmm+svm+hanta.") from None


def parse_ensemble_specs(values: str | Iterable[str] | None, stored: Iterable[str] = ()) -> list[EnsembleSpec]:
    """Parse and validate the values of ``--ensemble``.

    Args:
        values: Comma-separated ensembles. ``none`` discards ``stored``.
        stored: The ensembles of a stored run. They are not validated, because their plugin may be absent.

    Returns:
        The ensembles in ``stored``, followed by those in ``values``. One in ``values`` replaces one of the same name.

    Raises:
        BenchkitError: If a value is malformed or names an unknown method, or if two ensembles have the same name.
    """
    values = [values] if isinstance(values, str) else values or ()
    texts = [text for value in values for text in _split_value(value)]
    specs: dict[str, EnsembleSpec] = {}
    for spec in (_parse_and_validate_spec(text) for text in texts if text.lower() != NO_ENSEMBLE):
        if specs.setdefault(spec.name, spec) != spec:
            raise BenchkitError(f"Two ensembles would be called '{spec.name}'. Name the members of one, or remove one.")
    stored_specs = [] if NO_ENSEMBLE in map(str.lower, texts) else map(EnsembleSpec.from_text, stored)
    return list(({spec.name: spec for spec in stored_specs} | specs).values())


def get_inference_spec(specs: Sequence[EnsembleSpec]) -> EnsembleSpec:
    """Return the ensemble to use for tagging text without gold.

    Args:
        specs: The parsed ``--ensemble`` values; at least one.

    Returns:
        The only element of ``specs``.

    Raises:
        BenchkitError: If there are several ensembles, or if the ensemble names members or requires gold.
    """
    spec, method = specs[0], specs[0].method
    requires_gold = method.is_upper_bound or (isinstance(method, TrainableMethod) and not spec.source)
    if len(specs) > 1 or spec.members or requires_gold:
        valid_values = [
            f"{name}=RUN, {name}=FILE.toml" if isinstance(candidate, TrainableMethod) else name
            for name, candidate in get_registry(ENSEMBLE_METHOD_HOOK).items.items()
            if not candidate.is_upper_bound
        ]
        raise BenchkitError(
            f"Without gold, an ensemble is one of {', '.join(valid_values)}.\n"
            "Pass the members as the model argument, separated by commas."
        )
    return spec


def resolve_member_names(spec: EnsembleSpec, tagger_names: Collection[str], dataset_name: str) -> list[str]:
    """Match the members that an ensemble names against the taggers of a run, ignoring case.

    Args:
        spec: The ensemble.
        tagger_names: The systems that tag the dataset.
        dataset_name: The dataset's name, for error messages.

    Returns:
        The sorted names as in ``tagger_names``; empty if ``spec`` names no members.

    Raises:
        BenchkitError: If a member is not in ``tagger_names`` or is named twice.
    """
    by_lowercase_name = {name.lower(): name for name in tagger_names}
    for name in (name for name in spec.members if name.lower() not in by_lowercase_name):
        raise BenchkitError(
            f"The ensemble {spec.name} needs '{name}', which does not tag {dataset_name}. "
            f"{format_choices(name, tagger_names)}"
        )
    names = {name if name in tagger_names else by_lowercase_name[name.lower()] for name in spec.members}
    if len(names) < len(spec.members):
        raise BenchkitError(f"The ensemble {spec.name} names a member twice.")
    return sorted(names)


def find_unmet_requirement(spec: EnsembleSpec, names: Collection[str], nbest_names: Collection[str]) -> str | None:
    """Check that there are enough members for an ensemble.

    Args:
        spec: The ensemble.
        names: The available members.
        nbest_names: The systems that have n-best tags.

    Returns:
        The unmet requirement, worded to follow the ensemble's name, or None.
    """
    method, without_nbest = spec.method, sorted(set(names) - set(nbest_names))
    minimum, nbest_count = method.min_member_count, len(names) - len(without_nbest)
    required = f"needs {_format_minimum(minimum)} taggers"
    if method.uses_probabilities and (nbest_count < minimum or (spec.members and without_nbest)):
        return f"{required} with n-best tags, and there are none from {', '.join(without_nbest) or 'others'}"
    if method.uses_alternatives and not nbest_count:
        return f"needs a tagger with n-best tags, and there are none from {', '.join(without_nbest) or 'any'}"
    if len(names) < minimum:
        available = f"only {', '.join(sorted(names))}" if names else "none"
        return f"{required}, and there {'are' if len(names) > 1 else 'is'} {available}"
    return None


def _format_minimum(count: int) -> str:
    return f"{ {1: 'one', 2: 'two'}.get(count, count) } or more"


def _split_value(value: object) -> list[str]:
    """Split at commas. A comma in a source path separates only if a method name follows it."""
    if not isinstance(value, str):
        raise BenchkitError(f"An ensemble is a string such as 'vote' or 'vote:hmm+svm', not {value!r:.40}.")
    method_pattern = "|".join(map(re.escape, (*get_registry(ENSEMBLE_METHOD_HOOK).items, NO_ENSEMBLE)))
    texts = []
    for segment in re.split(rf",(?=\s*(?:{method_pattern})\s*(?:[,:=]|$))", value.strip(", "), flags=re.IGNORECASE):
        head, equals, source = segment.partition("=")
        *leading_texts, last_text = head.split(",")
        texts += [*leading_texts, last_text + equals + source]
    return [text.strip() for text in texts if text.strip()]


def _parse_and_validate_spec(text: str) -> EnsembleSpec:
    spec = EnsembleSpec.from_text(text)
    method, members = spec.method, spec.members
    if spec.source is not None and not (spec.source and isinstance(method, TrainableMethod)):
        raise BenchkitError(f"In '{text}': only trusted accepts '=', followed by a TOML file or a run directory.")
    if members and (not all(members) or len(set(members)) < max(len(members), method.min_member_count)):
        raise BenchkitError(
            f"In '{text}': name {_format_minimum(method.min_member_count)} different members, "
            f"as in {method.name}:hmm+svm."
        )
    return spec
