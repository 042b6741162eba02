"""``open_run``: the results in a run directory."""

import os
from dataclasses import replace

from benchkit.report.html import render_html_summary
from benchkit.storage.run import Run
from benchkit.storage.run_reader import read_run


def open_run(folder: str | os.PathLike[str]) -> Run:
    """Open a finished run.

    Args:
        folder: The run directory, in the current format or an earlier one.

    Returns:
        The run, which displays its summary in a notebook.

    Raises:
        BenchkitError: If the run is unfinished, damaged, or in a later format.
    """
    return replace(read_run(folder), render_summary=render_html_summary)
