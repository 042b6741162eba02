"""Progress bars and tables for the terminal."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from typer import echo

from benchkit.progress import Progress

if TYPE_CHECKING:
    from benchkit.storage.run import Run

_NON_TERMINAL_WIDTH = 160


def create_console(*, stderr: bool = False) -> Console:
    """Return a console that prints text literally, without interpreting markup or emoji codes."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _NON_TERMINAL_WIDTH
    if console.options.ascii_only and isinstance(console.file, TextIOWrapper):  # as in a pipe under Windows
        console.file.reconfigure(errors="backslashreplace")
    return console


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int | None = None) -> None:
    """Print a table. The first ``text_columns`` columns (by default all) are left-aligned, the rest right-aligned."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, title in enumerate(header):
        is_text = text_columns is None or column < text_columns
        table.add_column(title, justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    create_console().print(table)


def print_skipped_paths(names: Sequence[str]) -> None:
    """Print to standard error the entries that are not read from each directory among ``names``."""
    from benchkit.corpus.directories import list_skipped_paths

    for name in names:
        if skipped_paths := list_skipped_paths(Path(name).expanduser()):
            echo(f"Skipped in {name}: {', '.join(skipped_paths)}", err=True)


class _ProgressDisplay:
    """A ``Progress`` callback that draws progress bars, and a ``ResultListener`` that calls ``on_result``."""

    def __init__(self, progress_bars: bars.Progress, on_result: Callable[[Run], None] | None) -> None:
        self._progress_bars, self._on_result = progress_bars, on_result
        self._task_ids: dict[str, bars.TaskID] = {}
        self._printed_descriptions: set[str] = set()
        self._lock = threading.Lock()

    def __call__(self, task: str, step: str, done: float, total: float) -> None:
        description = f"{task}: {step}" if step else task
        with self._lock:
            if task not in self._task_ids:
                self._task_ids[task] = self._progress_bars.add_task(description)
            self._progress_bars.update(self._task_ids[task], description=description, completed=done, total=total)
            if not self._progress_bars.console.is_terminal and description not in self._printed_descriptions:
                self._progress_bars.console.print(description)
            self._printed_descriptions.update((description, task))

    def receive_run(self, run: Run) -> None:
        if self._on_result:
            self._progress_bars.live.stop()
            self._on_result(run)


@contextmanager
def show_progress(on_result: Callable[[Run], None] | None = None) -> Iterator[Progress]:
    """Yield a callback that draws a bar per task on standard error, or prints a line per step if that is not a TTY.

    Args:
        on_result: Called with the finished run before the run directory is written.
    """
    stderr_console = create_console(stderr=True)
    columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TaskProgressColumn())
    # A low refresh rate keeps rendering from competing for CPU with the tagger that is being timed.
    with bars.Progress(
        *columns, console=stderr_console, transient=True, refresh_per_second=2, disable=not stderr_console.is_terminal
    ) as progress_bars:
        try:
            yield _ProgressDisplay(progress_bars, on_result)
        except KeyboardInterrupt:
            stderr_console.print("Interrupted. Finished downloads and models stay in the cache.")
            raise
