"""Set-ups: a tool or a saved model with an optional alias and preset options."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchkit.errors import BenchkitError
from benchkit.hooks.registry import NAME_RULE, is_valid_name
from benchkit.plugin.tools import Tool, derive_tool_class


@dataclass(frozen=True)
class Setup:
    """A resolved tool reference.

    Attributes:
        source: A tool class, or the directory of a saved model.
        reference: The command-line string that resolves to ``source``.
        alias: The system name, if it was set explicitly.
        options: The option values that belong to the alias.
    """

    source: type[Tool] | Path
    reference: str
    alias: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.alias or self.source.name

    @property
    def cli_argument(self) -> str:
        """The entry for ``--plugins``. Together with ``options``, it reproduces the set-up without a project file."""
        return self.reference if self.name == self.source.name else f"{self.name}={self.reference}"

    def apply_alias(self, name: str, options: Mapping[str, Any]) -> Setup:
        """Return a copy with the alias ``name``, in which ``options`` override the existing options."""
        if not is_valid_name(name):
            raise BenchkitError(f"A set-up cannot be called {name!r}. It needs {NAME_RULE}.")
        return replace(self, alias=name, options={**self.options, **options})


def rename_tool(tool: type[Tool], name: str) -> type[Tool]:
    """Return ``tool`` under the name ``name``. The result shares cached models with the original class."""
    return tool if name == tool.name else derive_tool_class(tool, name=name, original=tool)
