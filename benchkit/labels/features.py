"""Parsing bundles of morphological features in any supported notation."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

from benchkit.labels.rules import Rules
from benchkit.settings import DATA_DIRECTORY, TomlTable, read_toml

_SEPARATOR = re.compile(r"[.:|]")


class FeatureInventory(TomlTable):
    """The schema of ``levels.toml``: the features that are scored, and those that count for UD's UFeats."""

    features: tuple[str, ...]
    universal_features: frozenset[str]


@cache
def load_feature_inventory() -> FeatureInventory:
    return read_toml(DATA_DIRECTORY / "levels.toml", FeatureInventory)


def parse_literal_features(bundle: str) -> dict[str, str]:
    """Return the unmodified values of the ``name=value`` pairs in ``bundle``, by lower-case feature name."""
    return {name.lower(): value for name, _, value in (pair.partition("=") for pair in bundle.split("|")) if value}


@dataclass(frozen=True)
class FeatureReader:
    """A callable that parses a feature bundle and normalises its names and values by ``rules``."""

    rules: Rules

    @cached_property
    def _name_by_alias(self) -> dict[str, str]:
        return {alias: rule.name for rule in reversed(self.rules.feature) if rule.name for alias in rule.also}

    @cached_property
    def _value_by_spelling(self) -> dict[tuple[str | None, str], str]:
        """The canonical value by feature name and spelling. The name is None for a value of any feature."""
        return {
            (rule.name, spelling): value
            for rule in reversed(self.rules.feature)
            for value, aliases in rule.values.items()
            for spelling in (value, *aliases)
        }

    @cached_property
    def _feature_by_spelling(self) -> dict[str, str | None]:
        return {spelling: name for name, spelling in self._value_by_spelling}

    def __call__(self, bundle: str) -> dict[str, str]:
        """Return the normalised features of a ``bundle`` such as ``Case=Nom|Number=Sing``, ``nom|sg`` or ``Nom.Sg``."""
        if not self.rules.feature:
            return parse_literal_features(bundle)
        parsed_features = (
            parse_literal_features(bundle.lower()) if "=" in bundle else self._parse_unnamed_values(bundle.lower())
        )
        features = {self._name_by_alias.get(name, name): value for name, value in parsed_features.items()}
        return {
            name: self._value_by_spelling.get((name, value)) or self._value_by_spelling.get((None, value), value)
            for name, value in features.items()
        }

    def find_unknown_values(self, bundle: str) -> list[str]:
        """Return the unnamed values in ``bundle`` that no rule lists, and that the parser therefore ignores."""
        return (
            []
            if "=" in bundle
            else [value for value in _SEPARATOR.split(bundle) if value.lower() not in self._feature_by_spelling]
        )

    def _parse_unnamed_values(self, bundle: str) -> dict[str, str]:
        values = [value for value in _SEPARATOR.split(bundle) if value in self._feature_by_spelling]
        names = [self._feature_by_spelling[value] for value in values]
        for order in (order for rule in self.rules.feature_order for order in rule.orders if len(order) == len(names)):
            if all(name in (None, expected) for name, expected in zip(names, order, strict=True)):
                return dict(zip(order, values, strict=True))
        return {name: value for name, value in zip(names, values, strict=True) if name}
