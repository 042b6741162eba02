"""``convert_corpus``: read a corpus in any format and write it in another."""

import os
from pathlib import Path

from benchkit.corpus.catalogue import ALL
from benchkit.corpus.columns import Corpus
from benchkit.corpus.directories import list_corpus_files
from benchkit.corpus.files import write_corpus
from benchkit.corpus.sources import CorpusName, read_corpus, resolve_corpus_name
from benchkit.errors import BenchkitError
from benchkit.inference.input_protection import validate_not_input
from benchkit.progress import Progress, ignore_progress
from benchkit.schema.read_options import ColumnSpec


def convert_corpus(
    source: CorpusName,
    out: str | os.PathLike[str],
    *,
    output_format: str | None = None,
    format: str | None = None,
    columns: ColumnSpec | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Corpus:
    """Write a corpus to one UTF-8 file in another format, as ``benchkit data convert`` does.

    Args:
        source: A catalogue name, a file or a directory.
        out: The output file. It must not be a file of ``source``.
        output_format: ``conllu``, ``vertical``, ``jsonl`` or a plugin's format. The default is the one that has the
            suffix of ``out``.
        format: The format of ``source``. By default, that of each file is detected.
        columns: The columns of ``source``, as for ``read_corpus``.
        encoding: The encoding of ``source``.
        overwrite: Whether an existing ``out`` may be replaced.
        progress: The callback for downloads.

    Returns:
        The corpus that was read.

    Raises:
        BenchkitError: If ``source`` cannot be read, or ``out`` is an input, exists without ``overwrite`` or cannot be
            written.
    """
    if isinstance(origin := resolve_corpus_name(source, ALL), Path):
        validate_not_input(out, [origin, *list_corpus_files(origin)])
    if os.path.lexists(Path(out).expanduser()) and not overwrite:
        raise BenchkitError(f"{out} exists. Pass --overwrite to replace it, or another path to --out.")
    corpus = read_corpus(source, encoding=encoding, format=format, columns=columns, progress=progress)
    write_corpus(corpus, out, format=output_format)
    return corpus
