"""Resolving the requested tools and pipelines to systems."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchkit.errors import BenchkitError, format_choices
from benchkit.execution.system_spec import SystemSpec
from benchkit.inference.saved_model import open_model
from benchkit.inference.saved_systems import build_model_spec
from benchkit.plugin.name_resolution import ToolReference, resolve_setups
from benchkit.plugin.project_file import PROJECT_FILE, list_local_names
from benchkit.plugin.registry import (
    describe_missing_requirement,
    describe_required_option,
    find_plugins,
    format_only_when_named,
)
from benchkit.plugin.setups import Setup, rename_tool
from benchkit.plugin.tool_options import MissingRequirementError, configure_tool
from benchkit.plugin.tool_spec import ToolSpec
from benchkit.plugin.tools import STEPS, Tool
from benchkit.schema.records import SkipReason


def select_systems(
    plugins: ToolReference, options: Mapping[str, Mapping[str, Any]], seed: int
) -> tuple[list[SystemSpec], dict[str, SkipReason]]:
    """Resolve the value of ``--plugins``.

    Args:
        plugins: Names, paths, classes or functions, and the keywords ``all`` and ``none``.
        options: The option values, by system name and then by option name.
        seed: The random seed of every system.

    Returns:
        The systems sorted by name, and the reason for each tool that ``all`` skips.

    Raises:
        BenchkitError: If a name is unknown, an explicitly named tool cannot run, or an option is invalid.
    """
    requested = resolve_setups(plugins)
    named_setups = _index_setups([setup for setup in requested if isinstance(setup, Setup)])
    installed, skip_reasons = _find_installed_tools() if "all" in requested else ([], {})
    setups = _index_setups([*installed, *named_setups.values()])
    for name in options.keys() - setups.keys():
        raise BenchkitError(f"There are options for '{name}', which is not in this run. {format_choices(name, setups)}")

    tools = [setup.source for setup in named_setups.values() if not isinstance(setup.source, Path)]
    systems = []
    for name, setup in sorted(setups.items()):
        values = {**setup.options, **options.get(name, {})}
        if isinstance(setup.source, Path):
            model, model_options = open_model(setup.reference, extra_tools=tools).apply_options(values)
            systems.append(SystemSpec(build_model_spec(model, name), model_options, seed))
        elif name in named_setups:
            systems.append(_build_system(setup.source, name, values, seed))
        elif isinstance(result := _build_optional_system(setup.source, values, seed), SystemSpec):
            systems.append(result)
        else:
            skip_reasons[name] = result
    return systems, {name: reason for name, reason in skip_reasons.items() if name not in named_setups}


def assign_pipeline_steps(pipeline: str, systems: Sequence[SystemSpec]) -> dict[str, SystemSpec]:
    """Assign each member of a pipeline its explicit step, or else the next step that it supports.

    Args:
        pipeline: A value of ``--pipeline``, such as ``somajo+hmm+parse=spacy``.
        systems: The selected systems, which include the members.

    Returns:
        The system for each step, in order of execution.

    Raises:
        BenchkitError: If the members are not a segmenter, a tagger, and optionally a lemmatiser and a parser.
    """
    systems_by_name = {system.name.lower(): system for system in systems}
    members, remaining_steps = pipeline.split("+"), list(STEPS)
    steps: dict[str, SystemSpec] = {}
    for member in members:
        explicit_step, _, name = (part.strip() for part in member.rpartition("="))
        supported_steps = systems_by_name[name].tool.steps if name in systems_by_name else ()
        if step := next(
            (
                candidate
                for candidate in remaining_steps
                if candidate in supported_steps and explicit_step in ("", candidate)
            ),
            None,
        ):
            steps[step] = systems_by_name[name]
            remaining_steps = remaining_steps[remaining_steps.index(step) + 1 :]
    if len(steps) < len(members) or list(steps)[:2] != ["segment", "tag"]:
        raise BenchkitError(
            f"'{pipeline}' is not a valid pipeline. Name a segmenter, a tagger, and then any lemmatiser and parser, "
            "as in somajo+hmm+hanta.\n`benchkit plugins list` shows each tool's steps; parse=NAME selects a step."
        )
    return steps


def _find_installed_tools() -> tuple[list[Setup], dict[str, SkipReason]]:
    """Return the tools of ``all``, and the skip reasons for invalid plugins and for entries of the project file."""
    registry, (entries, entry_errors) = find_plugins(), list_local_names()
    skip_reasons = {
        name: SkipReason("only-when-named", format_only_when_named(name, f"is from {PROJECT_FILE}"))
        for name in entries
        if name not in registry.tools
    }
    skip_reasons |= {name: SkipReason("other", message) for name, message in (registry.errors | entry_errors).items()}
    return [Setup(tool, name) for name, tool in registry.tools.items()], skip_reasons


def _index_setups(setups: list[Setup]) -> dict[str, Setup]:
    """Index ``setups`` by name. Names that differ only in case collide on case-insensitive file systems."""
    unique_setups: dict[str, Setup] = {}
    for setup in setups:
        first = unique_setups.setdefault(setup.name.lower(), setup)
        if (first.source, first.options) != (setup.source, setup.options):
            raise BenchkitError(
                f"Two tools are called '{setup.name}'. Rename one, as in --plugins other={setup.reference}, "
                "or in Python with a mapping from names to tools."
            )
    return {setup.name: setup for setup in unique_setups.values()}


def _build_system(tool: type[Tool], name: str, options: Mapping[str, Any], seed: int) -> SystemSpec:
    try:
        tool_class, validated_options = configure_tool(tool, options)
    except BenchkitError as error:
        raise error if name == tool.name else BenchkitError(f"In the set-up {name}: {error}") from None
    return SystemSpec(ToolSpec.from_class(rename_tool(tool_class, name)), validated_options, seed)


def _build_optional_system(tool: type[Tool], options: Mapping[str, Any], seed: int) -> SystemSpec | SkipReason:
    """Build a tool that only ``all`` selects, or return why it is skipped. A tool with ``options`` is not skipped."""
    if tool.only_when_named and options and not describe_required_option(tool):
        raise BenchkitError(
            f"There are options for {tool.name}, which {format_only_when_named(tool.name, tool.only_when_named)}"
        )
    if options:
        return _build_system(tool, tool.name, options, seed)
    if describe_missing_requirement(tool):
        return SkipReason("not-installed", "is not installed")
    if message := describe_required_option(tool):
        return SkipReason("missing-option", message)
    if tool.only_when_named:
        return SkipReason("only-when-named", format_only_when_named(tool.name, tool.only_when_named))
    try:
        return _build_system(tool, tool.name, {}, seed)
    except BenchkitError as error:
        message = error.requirement if isinstance(error, MissingRequirementError) else str(error)
        return SkipReason("other", message.partition("\n")[0])
