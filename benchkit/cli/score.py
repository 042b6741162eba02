"""The ``benchkit score`` command: score existing prediction files against gold."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import benchkit
from benchkit.cli import options as shared
from benchkit.cli.json_output import CommandResult, add_json_option


@add_json_option
@shared.add_config_options("score")
def score_files(
    gold: Annotated[str, Argument(metavar="GOLD", help="A catalogue name, file or directory.")],
    systems: Annotated[list[Path], Argument(metavar="SYSTEM", help="Each system's output: a file or a directory.")],
    *,
    out: shared.Out = None,
    overwrite: shared.Overwrite = False,
    **keywords: Any,
) -> CommandResult:
    """Score files that exist already, at every level that they and gold have."""
    from benchkit.cli.allocator import HUGE_PAGE_ARRAY_BYTES, configure_shared_heap
    from benchkit.cli.pandas_import import prevent_implicit_pandas_import
    from benchkit.cli.prefetch import prefetch_large_files

    configure_shared_heap(HUGE_PAGE_ARRAY_BYTES)
    prevent_implicit_pandas_import()
    has_read_options = any(name.endswith(("encoding", "format", "columns")) for name in keywords)
    with prefetch_large_files([] if has_read_options else [Path(gold), *systems]):
        from benchkit.cli.summary import show_report_paths, show_scores
        from benchkit.cli.terminal import show_progress

        with show_progress(on_result=show_scores) as progress:
            out = out or shared.generate_output_path()
            result = benchkit.score(gold, systems, **keywords, out=out, overwrite=overwrite, progress=progress)
    show_report_paths(result)
    return CommandResult(result)
