"""Preventing a run from replacing or deleting the files that it reads."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from benchkit.errors import BenchkitError
from benchkit.filesystem import find_replaced_input
from benchkit.schema.config import RunConfig


def validate_inputs_survive(
    settings: RunConfig, directory: Path, output_names: Collection[str], other_inputs: Iterable[str] = ()
) -> None:
    """Raise ``BenchkitError`` if writing a run to ``directory`` could replace or delete an input in ``settings``.

    ``output_names`` are the files and subdirectories of ``directory`` that belong to a run. ``other_inputs`` are the
    paths of the inputs that ``settings`` does not name.
    """
    root = Path(os.path.realpath(directory))
    output_paths = [root / name for name in output_names if os.path.lexists(root / name)]
    if not output_paths:
        return
    input_names = [*_list_input_names(settings), *other_inputs]
    input_names += _list_symbolic_links([*settings.gold, *settings.systems, *settings.train, *other_inputs])
    if name := find_replaced_input(input_names, output_paths, is_indivisible=lambda path: path == root):
        raise BenchkitError(
            f"The input {name} would be replaced or deleted by writing the run to {directory}.\n"
            "Name another directory with --out."
        )
    if is_rescored_in_place(settings, directory) and not settings.text:
        raise BenchkitError(
            f"--no-text would delete the predictions in {directory}, which are the input.\n"
            "Name another directory with --out."
        )


def is_rescored_in_place(settings: RunConfig, directory: Path) -> bool:
    """Return whether ``directory`` is one of the runs that ``settings`` scores again."""
    return any(os.path.realpath(run) == os.path.realpath(directory) for run in settings.runs)


def _list_symbolic_links(input_names: Iterable[str]) -> list[str]:
    """Return the symbolic links in the directories among ``input_names``, whose targets may be anywhere."""
    directories = map(Path, filter(os.path.isdir, input_names))
    return [str(path) for directory in directories for path in directory.rglob("*") if path.is_symlink()]


def _list_input_names(settings: RunConfig) -> Iterator[str]:
    """Yield each value that may name a file or directory. Rescoring reads none of the original run's inputs."""
    if settings.runs:
        sources = (name.partition("=")[2] for name in settings.ensemble)
        yield from filter(None, sources)
        return
    yield from (*settings.gold, *settings.systems, *settings.train, *settings.dev, *settings.unlabelled)
    yield from (settings.rules, *settings.normalise, *filter(None, [settings.patterns, settings.experiment]))
    yield from (name.split("=", 1)[-1] for name in (*settings.plugins, *settings.ensemble))
    for options in settings.options.values():
        yield from (os.fspath(value) for value in options.values() if value and isinstance(value, str | Path))
