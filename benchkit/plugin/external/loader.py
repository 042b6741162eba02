"""Construction of tool classes from TOML program descriptions."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pydantic

from benchkit.errors import BenchkitError
from benchkit.plugin.external import tools
from benchkit.plugin.external.description import OptionSpec, ProgramDescription
from benchkit.plugin.registry import find_declaration_error
from benchkit.plugin.tool_options import find_tool
from benchkit.plugin.tools import Options, Tool
from benchkit.settings import format_validation_error, read_toml

_BASE_CLASS_BY_CALL: dict[str, type[tools.ProgramTool]] = {
    "train": tools.ProgramTrainableTagger,
    "nbest": tools.ProgramNBestTagger,
    "tag": tools.ProgramTagger,
    "segment": tools.ProgramSegmenter,
    "lemmatize": tools.ProgramLemmatizer,
    "parse": tools.ProgramParser,
}
_SHORTHAND_KEYS = {"input": "format", "output": "format", "options": "default"}
"""The key to which a scalar is assigned when it replaces an ``input`` table, an ``output`` table or an option table."""


class _AnyTable(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="allow", defer_build=True)


class _ProgramOptions(Options):
    @pydantic.model_validator(mode="before")
    @classmethod
    def _validate_required_options(cls, values: Any) -> Any:
        for name, field in cls.model_fields.items():
            if isinstance(field.json_schema_extra, dict) and name not in values:
                raise ValueError(f"{name} is not set: {field.json_schema_extra['remedy']}")
        return values


def read_program(path: str | os.PathLike[str]) -> type[Tool]:
    """Build the tool class that a TOML file describes.

    Args:
        path: The description file. Its stem is the tool's name, unless the file sets the key ``name``.

    Returns:
        The tool class.

    Raises:
        BenchkitError: If the file is unreadable or the description is invalid.
    """
    return _read_description_file(Path(path), ())


def build_program_tool(name: str, table: Mapping[str, Any], directory: Path, location: str) -> type[Tool]:
    """Build a tool class from a parsed description.

    Args:
        name: The tool's name.
        table: The keys of the description.
        directory: The base directory of relative paths.
        location: The prefix of error messages, such as the file name.

    Returns:
        The tool class.

    Raises:
        BenchkitError: If the description is invalid.
    """
    return _build_tool_class(name, dict(table), directory, location, ())


def _read_description_file(path: Path, visited_paths: tuple[Path, ...]) -> type[tools.ProgramTool]:
    if path.resolve() in visited_paths:
        raise BenchkitError(f"{path} extends itself.")
    table = dict(read_toml(path, _AnyTable).model_extra or {})
    name = table.pop("name", "-".join(path.stem.lower().replace(".", " ").split()))
    return _build_tool_class(name, table, path.parent, str(path), (*visited_paths, path.resolve()))


def _build_tool_class(
    name: str, table: dict[str, Any], directory: Path, location: str, visited_paths: tuple[Path, ...]
) -> type[tools.ProgramTool]:
    base = _resolve_base_tool(table.pop("extends"), directory, location, visited_paths) if "extends" in table else None
    table = _merge_tables(base.table, table) if base else table
    try:
        description = ProgramDescription.model_validate(table)
    except pydantic.ValidationError as error:
        raise BenchkitError(f"{location}: {format_validation_error(error)}") from error

    base_directory, calls = directory.absolute(), description.get_calls()
    digest = hashlib.sha256(json.dumps(table, sort_keys=True).encode()).hexdigest()[:12]
    fields: dict[str, Any] = {
        key: _build_option_field(option, base_directory, description.remedy)
        for key, option in description.options.items()
    }
    attributes = {
        "__module__": tools.__name__,
        "__doc__": description.description,
        "name": name,
        "version": f"{description.version}+{digest}" if description.version else digest,
        "language": description.language[0] if len(description.language) == 1 else description.language or None,
        "Options": pydantic.create_model("ProgramOptions", __base__=_ProgramOptions, **fields) if fields else Options,
        "program_description": description,
        "table": table,
        "here": base_directory,
        **description.model_dump(include={"tagset", "trained_on", "caveat", "only_when_named", "unsafe_model"}),
    }
    if required_options := [key for key, option in description.options.items() if option.default is None]:
        attributes["only_when_named"] = f"needs the option {required_options[0]}: {description.remedy}"
    if "tag" in calls:
        attributes["levels"] = description.get_tagging_levels()
    if description.train:
        attributes["tagging_options"] = tuple(
            key for key in fields if key not in description.find_used_options("train")
        )
    parents = [parent for call, parent in _BASE_CLASS_BY_CALL.items() if call in calls]
    if base and (custom_subclass := base.find_custom_subclass()):
        parents.insert(0, custom_subclass)
    tool: type[tools.ProgramTool] = type(str(name), tuple(parents), attributes)
    for key, value in tool.compute_declarations(tool.Options.model_construct()).items():
        setattr(tool, key, value)
    if message := find_declaration_error(tool):
        raise BenchkitError(f"{location}: {message}.")
    return tool


def _resolve_base_tool(
    name: object, directory: Path, location: str, visited_paths: tuple[Path, ...]
) -> type[tools.ProgramTool]:
    """Return the tool class of the preset or TOML file ``name``, the value of the key ``extends``."""
    if not isinstance(name, str):
        raise BenchkitError(f"{location}: extends must be the name of a preset or of a TOML file; got {name!r}.")
    if name.lower().endswith(".toml"):
        base: type[Tool] = _read_description_file(directory / name, visited_paths)
        if (directory / name).parent.resolve() != directory.resolve():
            raise BenchkitError(f"{location}: {name} must be in the same directory, because its paths are relative.")
    else:
        try:
            base = find_tool(name)
        except BenchkitError as error:
            raise BenchkitError(f"{location}: extends: {error}") from error
    if not issubclass(base, tools.ProgramTool):
        raise BenchkitError(f"{location}: extends: {name} is not a command-line program.")
    return base


def _merge_tables(base: Mapping[str, Any], table: Mapping[str, Any], parent_key: str = "") -> dict[str, Any]:
    """Merge ``table`` into a copy of ``base`` recursively. The value ``false`` removes a table."""
    merged = dict(base)
    for key, value in table.items():
        base_value = base.get(key)
        shorthand_key = _SHORTHAND_KEYS.get(parent_key if parent_key == "options" else key)
        if shorthand_key and key != "options" and base_value is not None:
            base_value, value = (
                entry if isinstance(entry, Mapping) else {shorthand_key: entry} for entry in (base_value, value)
            )
        if isinstance(base_value, Mapping) and value is False:
            del merged[key]
        else:
            merged[key] = (
                _merge_tables(base_value, value, key)
                if isinstance(base_value, Mapping) and isinstance(value, Mapping)
                else value
            )
    return merged


def _build_option_field(option: OptionSpec, base_directory: Path, remedy: str) -> tuple[Any, Any]:
    """Return the type annotation and the pydantic field for ``option``."""
    if option.default is None:
        return Path if option.path else str, pydantic.Field(
            description=option.description, json_schema_extra={"remedy": remedy}
        )
    default: Any = base_directory / os.path.expanduser(str(option.default)) if option.path else option.default  # noqa: PTH111
    annotation = Literal[option.choices] if option.choices else Path if option.path else type(default)
    return annotation, pydantic.Field(default, description=option.description)
