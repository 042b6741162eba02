"""The locations of benchkit's data, cache and temporary files, and the reader for its TOML files."""

import os
import re
import tempfile
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, TypeVar

import platformdirs
import pydantic

from benchkit.errors import BenchkitError

DATA_DIRECTORY = Path(str(files("benchkit_gold")))
MODEL_MANIFEST = "benchkit-model.json"
"""The file that marks a directory as a saved model."""


class TomlTable(pydantic.BaseModel):
    """The base model for a TOML table. It is immutable and rejects unknown keys."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, defer_build=True)


def _wrap_in_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


T = TypeVar("T")
TableT = TypeVar("TableT", bound=pydantic.BaseModel)
OneOrMore = Annotated[tuple[T, ...], pydantic.BeforeValidator(_wrap_in_list)]
"""A tuple field that also accepts a single value."""


def get_cache_directory() -> Path:
    """Return the directory for downloads and trained models: ``BENCHKIT_CACHE``, or the user's cache directory."""
    return Path(os.environ.get("BENCHKIT_CACHE") or platformdirs.user_cache_dir("benchkit")).expanduser().absolute()


def create_scratch_directory() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="benchkit-", ignore_cleanup_errors=True)


def validate_regex(pattern: str, flags: int = 0) -> str:
    """Return ``pattern`` unchanged, as a pydantic validator. Raises ``ValueError`` if it does not compile."""
    try:
        re.compile(pattern, flags)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a valid regular expression: {error}") from error
    return pattern


def read_toml[TableT: pydantic.BaseModel](path: Path, model: type[TableT]) -> TableT:
    """Read and validate a TOML file.

    Args:
        path: The UTF-8 file.
        model: The pydantic model of its top-level table.

    Returns:
        The content as an instance of ``model``.

    Raises:
        BenchkitError: The file cannot be read, is not valid TOML, or does not match ``model``.
    """
    try:
        return model.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise BenchkitError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BenchkitError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise BenchkitError(
            f'{path} is not valid TOML: {error}.\nValues need straight quotes, and so does a key such as "$(".'
        ) from error
    except pydantic.ValidationError as error:
        raise BenchkitError(f"{path}: {format_validation_error(error)}") from error


def format_validation_error(error: pydantic.ValidationError) -> str:
    """Return one line for each validation error in ``error``, with one-based list indices."""

    def format_detail(detail: Any) -> str:
        location = " ".join(f"no. {part + 1}," if isinstance(part, int) else part for part in detail["loc"])
        message = "there is no such key" if detail["type"] == "extra_forbidden" else detail["msg"]
        return f"{location.rstrip(',')}: {message.removeprefix('Value error, ')}.".removeprefix(": ")

    return "\n".join(map(format_detail, error.errors()))
