"""Atomic writes, checksums, and checks that an output replaces no existing file or input."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from benchkit.errors import BenchkitError


def validate_output_path(path: Path, *, overwrite: bool, hint: str = "Name a file") -> None:
    """Raise ``BenchkitError`` if ``path`` exists, unless it is a regular file and ``overwrite`` is true.

    ``hint`` is the remedy in the message for a path that is not a regular file.
    """
    if os.path.exists(path):  # noqa: PTH110  (Path.exists raises for a name that is too long)
        if not path.is_file():
            raise BenchkitError(f"{path} is a directory, a pipe or a device. {hint}.")
        if not overwrite:
            raise BenchkitError(f"{path} exists.\nName a new file, or add --overwrite to replace it.")


def write_atomically(path: Path, content: str | Iterable[Any], partial_output_path: Path | None = None) -> None:
    """Write a file through a temporary file, and create missing parent directories.

    Args:
        path: The output file.
        content: Text, which is encoded as UTF-8, or blocks of bytes.
        partial_output_path: The file for the blocks written so far, if iterating ``content`` raises
            ``BenchkitError``.

    Raises:
        BenchkitError: The file cannot be written.
    """
    temporary_path = path.parent / f".{path.name}.{os.getpid()}.part"
    blocks: Iterable[Any] = [content.encode(errors="backslashreplace")] if isinstance(content, str) else content
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary_path.open("wb") as file:
                file.writelines(blocks)
            temporary_path.replace(path)
        except BenchkitError:
            if partial_output_path and temporary_path.stat().st_size:
                temporary_path.replace(partial_output_path)
            raise
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise BenchkitError(f"{path} cannot be written: {error.strerror}.") from error


def compute_sha256(path: Path) -> str:
    """Hash a file.

    Args:
        path: The file.

    Returns:
        The hexadecimal SHA-256 of its content.

    Raises:
        OSError: If the file cannot be read.
    """
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_directory_checksums(directory: Path) -> dict[str, str]:
    """Hash every file below a directory.

    Args:
        directory: The root directory.

    Returns:
        The SHA-256 of each file, by its relative POSIX path.
    """
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): compute_sha256(path) for path in files}


def resolve_path(path: str | os.PathLike[str]) -> Path:
    """Return ``path`` as an absolute path with ``~`` and symbolic links resolved. Raises no ``OSError``."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def find_replaced_input(
    input_names: Iterable[str], output_paths: Iterable[Path], is_indivisible: Callable[[Path], bool]
) -> str | None:
    """Find an input that writing some outputs would replace, delete or corrupt.

    Args:
        input_names: The paths of the inputs. Names that do not exist are ignored.
        output_paths: The absolute paths of the files and directories to be replaced, with their parents resolved.
        is_indivisible: Returns for a resolved input path whether replacing a file inside that directory corrupts it.

    Returns:
        The first name that is an existing output, lies inside one, or is indivisible and contains one; or None.
    """
    existing_outputs = list(filter(os.path.lexists, output_paths))
    for name in input_names if existing_outputs else ():
        path = resolve_path(name)
        if os.path.lexists(path) and any(
            path.is_relative_to(output) or (output.is_relative_to(path) and is_indivisible(path))
            for output in existing_outputs
        ):
            return name
    return None


def sanitise_file_name(name: str) -> str:
    """Return the gold or system ``name`` with ``-`` for each character that some file system rejects."""
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.|^$', "-", name)
