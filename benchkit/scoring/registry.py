"""The hook ``register_scorers``: validating and listing the scorers of benchkit and its plugins."""

from collections.abc import Sequence
from inspect import isabstract

from benchkit.errors import BenchkitError
from benchkit.hooks.registry import NAME_RULE, Hook, get_registry, is_valid_name
from benchkit.schema.levels import LEVELS, Level
from benchkit.scoring import builtin
from benchkit.scoring.interface import Scorer


def _validate_scorer(scorer: object) -> dict[str, type[Scorer]]:
    """Return ``scorer`` by its name. Raises unless it is a concrete subclass of ``Scorer`` with valid attributes."""
    if not (isinstance(scorer, type) and issubclass(scorer, Scorer)):
        raise TypeError(f"expected a subclass of benchkit.Scorer, got {scorer!r}")
    class_name, levels = scorer.__name__, getattr(scorer, "levels", None)
    if isabstract(scorer):
        raise TypeError(f"{class_name} must implement the method 'score'")
    if not (isinstance(levels, Sequence) and levels and all(isinstance(level, Level) for level in levels)):
        raise TypeError(f"{class_name}.levels must be a non-empty sequence of benchkit.Level; got {levels!r}")
    level_names = [level.name for level in levels]
    for name in (getattr(scorer, "name", None), *level_names):
        if not is_valid_name(name):
            raise ValueError(f"{class_name} and each of its levels need {NAME_RULE}; got {name!r}")
    if len(set(level_names)) < len(level_names):
        raise ValueError(f"{class_name}.levels must have distinct names; got {level_names}")
    if scorer not in builtin.SCORERS and (reserved := [name for name in level_names if name in LEVELS]):
        raise ValueError(f"{class_name}.levels has the built-in level '{reserved[0]}'; use another name")
    if isinstance(scorer.required_levels, str) or not set(scorer.required_levels) <= set(LEVELS):
        raise ValueError(
            f"{class_name}.required_levels must be a tuple of names from {LEVELS}; got {scorer.required_levels!r}"
        )
    return {scorer.name: scorer}


SCORER_HOOK = Hook("register_scorers", "scorer", _validate_scorer, builtin=builtin)


def load_scorers() -> list[type[Scorer]]:
    """Return the built-in scorers, followed by those of the valid plugins in order of name.

    Raises:
        BenchkitError: If two plugin scorers declare the same level.
    """
    registry = get_registry(SCORER_HOOK)
    builtin_scorers = [scorer for scorer in registry.items.values() if scorer in builtin.SCORERS]
    plugin_scorers = [scorer for _, scorer in sorted(registry.items.items()) if scorer not in builtin.SCORERS]
    scorer_names: dict[str, str] = {}
    for scorer in plugin_scorers:
        for level in scorer.levels:
            if (other_name := scorer_names.setdefault(level.name, scorer.name)) != scorer.name:
                raise BenchkitError(
                    f"The scorers '{other_name}' ({registry.providers[other_name]}) and '{scorer.name}' "
                    f"({registry.providers[scorer.name]}) both declare the level '{level.name}'. Uninstall one."
                )
    return [*builtin_scorers, *plugin_scorers]


def validate_levels_installed(level_names: Sequence[str]) -> None:
    """Check that each level of a stored run can be scored again.

    Args:
        level_names: The levels that the run was scored at.

    Raises:
        BenchkitError: If no installed scorer declares one of them.
    """
    installed = [level.name for scorer in load_scorers() for level in scorer.levels]
    for name in level_names:
        if name not in installed:
            raise BenchkitError(
                f"The run was scored at the level '{name}', which no installed scorer declares.\n"
                "Install its plugin, or score the run again without it: benchkit report RUN --rules default --out DIR"
                f"{get_registry(SCORER_HOOK).format_errors()}"
            )
