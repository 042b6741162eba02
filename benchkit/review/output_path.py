"""Validation of the output path of a review command."""

import os
from collections.abc import Iterable
from pathlib import Path

from benchkit.errors import BenchkitError
from benchkit.filesystem import validate_output_path
from benchkit.review.sources import is_run_directory


def resolve_output_path(out: str | os.PathLike[str], inputs: Iterable[Path], *, overwrite: bool) -> Path:
    """Return ``out`` as a path. Raise ``BenchkitError`` if it is in ``inputs``, or exists without ``overwrite``."""
    path = Path(out).expanduser()
    for input_path in inputs:
        if path.resolve().is_relative_to(input_path.resolve()) and not is_run_directory(input_path):
            raise BenchkitError(f"{path} is also input, or is inside an input directory. Choose another output path.")
    validate_output_path(path, overwrite=overwrite)
    return path
