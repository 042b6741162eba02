"""The ``render_report`` stage: the report of a run in every format."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchkit.filesystem import write_atomically
from benchkit.report.content import build_run_document
from benchkit.report.document import Block, Figure, Paragraph, Section, Table
from benchkit.report.html_renderer import render_html
from benchkit.report.latex_renderer import render_latex
from benchkit.report.markdown_pages import render_markdown_pages
from benchkit.report.word_data import WordData, build_word_data
from benchkit.storage.run import Run

_EXPERIMENT_NOTE = (
    "This run was scored again in the directory of an experiment. The tables and the report under experiment/ are "
    "the experiment's own, with its original scores."
)


def render_report(
    run: Run, directory: Path, leading: Sequence[Block] = (), *, has_experiment_report: bool = False
) -> None:
    """Write ``report.md``, ``report.html``, ``details/``, ``tables/`` and ``figures/``.

    Args:
        run: The results.
        directory: The staging directory from ``stage_run_directory``.
        leading: Blocks that precede the run's own report, such as the results of an experiment.
        has_experiment_report: Whether ``directory`` retains the report of an earlier experiment.
    """
    notes = [Paragraph(_EXPERIMENT_NOTE)] if has_experiment_report else []
    with ThreadPoolExecutor(1) as pool:  # NumPy, Arrow and zlib release the GIL
        pending_word_data = pool.submit(build_word_data, run)
        document = build_run_document(run, [*notes, *leading])
    for name, content in render_files(document, pending_word_data.result()).items():
        write_atomically(directory / name, content)


def render_files(document: Section, word_data: Sequence[WordData] = ()) -> dict[str, str]:
    """Render a document in every format.

    Args:
        document: The report.
        word_data: The words and predictions to embed in ``report.html``.

    Returns:
        The content of each file, by its path relative to the run directory.
    """
    files = render_markdown_pages(document) | {"report.html": render_html(document, word_data)}
    for block in document.walk_blocks():
        if isinstance(block, Table):
            files[f"tables/{block.name}.tex"] = render_latex(block)
        elif isinstance(block, Figure):
            files[f"figures/{block.name}.svg"] = block.picture.svg + "\n"
    return files
