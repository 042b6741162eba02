"""``plugins list`` and ``data list``: the installed plugins and the catalogue."""

from __future__ import annotations  # inspect.signature must not evaluate names that are imported only for typing

import os
from typing import TYPE_CHECKING, Any

from benchkit.hooks.discovery import list_entry_points
from benchkit.hooks.registry import BUILT_IN, Hook, build_registry, get_registry
from benchkit.plugin.registry import TOOL_HOOK, describe_missing_requirement, describe_required_option
from benchkit.plugin.tool_spec import ToolSpec
from benchkit.plugin.tools import NormaliserTool, Tool

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]


def list_plugin_rows(gold: str | os.PathLike[str] | None = None) -> list[Row]:
    """Return the rows of ``list_plugins``, and each tool's class under ``tool``. The command line avoids pandas."""
    registry = build_registry(TOOL_HOOK)
    missing = {name: describe_missing_requirement(tool) for name, tool in registry.items.items()}
    reasons = {name: missing[name] or describe_required_option(tool) for name, tool in registry.items.items()}
    if gold is not None:
        usable_tools = [tool for name, tool in registry.items.items() if not reasons[name]]
        skip_reasons = _find_skip_reasons(usable_tools, gold)
        reasons = {name: reason or skip_reasons.get(name) for name, reason in reasons.items()}
    rows = [
        describe_tool(tool)
        | {"installed": not missing[name], "reason": reasons[name], "kind": "tool", "plugin": registry.providers[name]}
        | {"tool": tool}
        for name, tool in registry.items.items()
    ]
    errors = dict.fromkeys(registry.errors.items())
    for hook in _list_extension_hooks():
        extensions = get_registry(hook)
        errors |= dict.fromkeys(extensions.errors.items())
        rows += [
            {"name": name, "installed": True, "reason": None, "kind": hook.noun, "plugin": extensions.providers[name]}
            for name in extensions.items
            if extensions.providers[name] != BUILT_IN
        ]
    rows += [{"name": name, "reason": error, "kind": "fault"} for name, error in errors]
    return sorted(rows, key=lambda row: row["name"])


def _find_skip_reasons(tools: list[type[Tool]], gold: str | os.PathLike[str]) -> dict[str, str]:
    from benchkit.evaluation.context import RunContext
    from benchkit.evaluation.planning import build_plan
    from benchkit.labels.rules import load_rules
    from benchkit.schema.config import RunConfig

    opt_in_tools = [tool for tool in tools if tool.only_when_named and ToolSpec.from_class(tool).steps]
    [plan] = build_plan(RunContext(RunConfig(plugins=["all"]), load_rules()), ["all", *opt_in_tools], [gold])
    return {name: reason.message for name, reason in plan.skip_reasons.items()}


def _list_extension_hooks() -> list[Hook[Any]]:
    """Return the hooks other than ``register_tools``, or none if no plugin can use them: their imports are slow."""
    if not list_entry_points("register_resources"):
        return []
    from benchkit.corpus.catalogue import CATALOGUE_HOOK
    from benchkit.corpus.formats.registry import CORPUS_FORMAT_HOOK
    from benchkit.ensembles.registry import ENSEMBLE_METHOD_HOOK
    from benchkit.labels.rules import RULE_SET_HOOK, TAGSET_HOOK
    from benchkit.scoring.registry import SCORER_HOOK

    return [CORPUS_FORMAT_HOOK, TAGSET_HOOK, RULE_SET_HOOK, CATALOGUE_HOOK, SCORER_HOOK, ENSEMBLE_METHOD_HOOK]


def describe_tool(tool: type[Tool]) -> Row:
    """Return the declarations of ``tool`` as columns of ``list_plugins``."""
    spec, fields = ToolSpec.from_class(tool), tool.Options.model_fields
    return {
        "name": spec.name,
        "description": spec.description,
        "language": ", ".join(spec.languages) or None,
        "tagset": spec.tagset,
        "steps": ["normalise"] * issubclass(tool, NormaliserTool) + list(spec.steps),
        "levels": [level for step in spec.steps for level in spec.get_levels(step)],
        "trains": spec.is_trainable,
        "options": {option: None if field.is_required() else field.default for option, field in fields.items()},
        "only_when_named": tool.only_when_named,
        "caveat": spec.caveat,
    }


def list_plugins(gold: str | os.PathLike[str] | None = None) -> pd.DataFrame:
    """List the installed tools, everything else that plugins add, and the errors of invalid plugins.

    Args:
        gold: A corpus. With it, ``reason`` also says why a tool cannot run on that corpus.

    Returns:
        A table indexed by name. ``kind`` is ``tool``, ``format``, ``tagset``, ``rule set``, ``corpus``, ``scorer``,
        ``ensemble`` or ``fault``, and ``plugin`` is the module that registers the item. ``reason`` says why it is
        unusable. The other columns are a tool's declarations: ``only_when_named`` says why ``all`` omits it, and
        ``caveat`` states its known limitations.
    """
    import pandas as pd

    return pd.DataFrame(list_plugin_rows(gold)).drop(columns="tool").set_index("name")


def list_corpora() -> pd.DataFrame:
    """List the corpora in the catalogue.

    Returns:
        A table indexed by name. ``words`` has the word count of each part, and ``present`` is whether the files are
        available locally.
    """
    import pandas as pd

    from benchkit.corpus.catalogue import get_catalogue
    from benchkit.corpus.download import is_corpus_local

    column_names = {
        "description",
        "language",
        "tagset",
        "labels",
        "licence",
        "citation",
        "words",
        "train",
        "train_without",
    }
    rows = [
        {
            "name": name,
            **entry.model_dump(include=column_names),
            "registers": list(entry.registers),
            "present": is_corpus_local(name),
        }
        for name, entry in get_catalogue().items()
    ]
    return pd.DataFrame(rows).set_index("name")
