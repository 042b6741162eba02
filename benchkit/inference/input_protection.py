"""Preventing ``train``, ``train-normaliser`` and ``tag`` from replacing or deleting the files that they read."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from benchkit.errors import BenchkitError
from benchkit.filesystem import find_replaced_input, resolve_path
from benchkit.plugin.name_resolution import is_saved_model


def validate_not_input(output: str | os.PathLike[str], arguments: Iterable[object]) -> None:
    """Raise ``BenchkitError`` if ``output`` is an input, contains one, or is a file of an input model or run.

    ``arguments`` are a command's arguments. Values that name no existing path are ignored.
    """
    if name := find_replaced_input(_list_names(arguments), [resolve_path(output)], _is_model_or_run):
        raise BenchkitError(
            f"Writing to {output} would replace or delete the input {name}.\nPass another path to --out."
        )


def _is_model_or_run(path: Path) -> bool:
    return is_saved_model(path) or os.path.lexists(path / "run.json")


def _list_names(value: object) -> Iterator[str]:
    """Yield each string in ``value`` that may be a path, including the items of ``a,NAME=b``."""
    if isinstance(value, os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, str):
        items = (item.split("=", 1)[-1].strip() for item in (value, *value.split(",")))
        yield from (name for name in (value, *items) if name and "\0" not in name)
    elif isinstance(value, Mapping | list | tuple | set):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _list_names(item)
