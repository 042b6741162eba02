"""The project file ``benchkit.toml``, which defines named set-ups and programs.

The file is untrusted, since it may come with downloaded data. Reading it executes nothing, and only the entries that
the user selects are used.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, get_args

import pydantic

from benchkit.errors import BenchkitError
from benchkit.hooks.registry import NAME_RULE, is_valid_name
from benchkit.plugin.tools import Tool
from benchkit.settings import TomlTable, read_toml

PROJECT_FILE = "benchkit.toml"


class _ProjectSchema(TomlTable):
    setups: dict[str, dict[str, Any]] = {}
    programs: dict[str, dict[str, Any]] = {}

    @pydantic.model_validator(mode="after")
    def _validate_entries(self) -> Self:
        for name in [*self.setups, *self.programs]:
            if not is_valid_name(name):
                raise ValueError(f"{name!r} needs {NAME_RULE}")
            if name in self.setups and name in self.programs:
                raise ValueError(f"'{name}' is both a set-up and a program. Rename one of them")
            if name in self.setups and not isinstance(self.setups[name].get("plugin"), str):
                raise ValueError(f'[setups.{name}] needs a line such as plugin = "hmm"')
        return self


@dataclass(frozen=True)
class Project:
    """The path of a project file, and its ``[setups]`` and ``[programs]`` tables by name."""

    path: Path
    setups: dict[str, dict[str, Any]]
    programs: dict[str, dict[str, Any]]

    @property
    def names(self) -> list[str]:
        return [*self.setups, *self.programs]

    def build_program(self, name: str) -> type[Tool]:
        from benchkit.plugin.external.loader import build_program_tool

        return build_program_tool(
            name, self.programs[name], self.path.parent.absolute(), f"{self.path}, [programs.{name}]"
        )

    def resolve_path(self, path: str) -> str:
        """Convert ``path`` from relative to the project file to relative to the working directory."""
        directory = self.path.parent
        return path if directory == Path() or path.startswith("~") else os.path.join(directory, path)  # noqa: PTH118

    def resolve_option_paths(self, options: Mapping[str, Any], tool: type[Tool] | None) -> dict[str, Any]:
        """Return ``options`` with relative paths resolved against the project file's directory.

        A ``Path`` option may also contain an identifier, such as a hub model's name, which is left unchanged.
        """

        def resolve_value(value: Any, is_path_option: bool) -> Any:
            if isinstance(value, list):
                return [resolve_value(item, is_path_option) for item in value]
            if not isinstance(value, str):
                return value
            is_path = is_path_option and any(map(os.path.exists, (value, self.resolve_path(value))))
            return self.resolve_path(value) if is_path or value.startswith(("./", "../")) else value

        fields = tool.Options.model_fields if tool else {}
        return {
            name: resolve_value(value, name in fields and _has_path_type(fields[name].annotation))
            for name, value in options.items()
        }


def _has_path_type(annotation: object) -> bool:
    return annotation is Path or any(map(_has_path_type, get_args(annotation)))


def read_project(path: Path) -> Project:
    content = read_toml(path, _ProjectSchema)
    return Project(path, content.setups, content.programs)


def read_local_project() -> Project:
    """Read the project file in the working directory. Return an empty project if there is none."""
    path = Path(PROJECT_FILE)
    return read_project(path) if path.is_file() else Project(path, {}, {})


def list_local_names() -> tuple[list[str], dict[str, str]]:
    """Return the local project's entry names and its error by file name. An invalid file must not abort a listing."""
    try:
        return read_local_project().names, {}
    except BenchkitError as error:
        return [], {PROJECT_FILE: str(error)}
