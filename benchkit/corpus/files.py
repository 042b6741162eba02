"""Reading a corpus from a file or directory, and writing one to a file, in any registered format."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from benchkit.corpus.columns import Corpus
from benchkit.corpus.directories import list_corpus_files
from benchkit.corpus.formats.corpus_file import CorpusFile
from benchkit.corpus.formats.interface import CorpusFormat
from benchkit.corpus.formats.registry import (
    convert_plugin_errors,
    describe_supported_formats,
    detect_format,
    get_format,
    list_formats,
)
from benchkit.corpus.readers.column_titles import is_upos_column
from benchkit.corpus.readers.lines import MAX_SENTENCE_WORDS, create_sentence_length_error, read_chunks
from benchkit.corpus.whitespace import remove_whitespace_words
from benchkit.errors import BenchkitError
from benchkit.filesystem import write_atomically
from benchkit.schema.read_options import DEFAULT_READ_OPTIONS, ReadOptions

if TYPE_CHECKING:
    from concurrent.futures import Future

_PENDING_READS: dict[Path, Future[tuple[Corpus, dict[Path, CorpusFormat]]]] = {}


@contextmanager
def prefetch_files(paths: Iterable[Path]) -> Iterator[None]:
    """Read regular files with the default options in two threads. ``read_path`` gets each result or error once."""
    from concurrent.futures import ThreadPoolExecutor  # deferred to reduce the start-up time of other commands

    list_formats()  # importing plugins redirects standard output, which only the main thread may do
    executor = ThreadPoolExecutor(2)
    try:
        for path in dict.fromkeys(paths):
            _PENDING_READS[path] = executor.submit(read_path_with_formats, path, DEFAULT_READ_OPTIONS)
        yield
    finally:
        _PENDING_READS.clear()
        executor.shutdown(cancel_futures=True)


def read_path(path: Path, options: ReadOptions = DEFAULT_READ_OPTIONS) -> Corpus:
    """Return the corpus that ``read_path_with_formats`` reads, or that ``prefetch_files`` has started to read."""
    if options == DEFAULT_READ_OPTIONS and (pending_read := _PENDING_READS.pop(path, None)):
        return pending_read.result()[0]
    return read_path_with_formats(path, options)[0]


def read_path_with_formats(path: Path, options: ReadOptions) -> tuple[Corpus, dict[Path, CorpusFormat]]:
    """Return the corpus in a file, or in all corpus files under a directory, and the format of each file.

    Args:
        path: The file or directory.
        options: The encoding, format and columns of all files.

    Raises:
        BenchkitError: A file is invalid or empty, or a directory mixes tagged files with unlabelled text.
    """
    results = {
        file: read_file(
            CorpusFile(
                str(file), read_chunks(file), options.encoding, format_name=options.format, columns=options.columns
            )
        )
        for file in list_corpus_files(path)
    }
    corpus = Corpus.concat([corpus for corpus, _ in results.values()])
    unlabelled_files = [file for file, (_, corpus_format) in results.items() if not corpus_format.has_labels]
    if unlabelled_files and (corpus.has("xpos") or corpus.has("upos")):
        raise BenchkitError(
            f"{unlabelled_files[0]} is text without labels, but other files in {path} have tags.\n"
            "Move that file out of the directory, or specify the files individually."
        )
    formats = {file: corpus_format for file, (_, corpus_format) in results.items()}
    distinguishes_upos = "xpos" in options.columns or any(item.distinguishes_upos for item in formats.values())
    if not (distinguishes_upos or corpus.has("upos")) and is_upos_column(corpus.column("xpos")):
        corpus = corpus.with_words(upos=corpus.words["xpos"], xpos=corpus.words["upos"])
    return corpus, formats


def validate_column_support(file: CorpusFile, corpus_format: CorpusFormat) -> None:
    """Raise ``BenchkitError`` if ``file.columns`` is set although ``corpus_format`` would ignore it."""
    if file.columns and not corpus_format.supports_columns:
        names = ", ".join(candidate.name for candidate in list_formats() if candidate.supports_columns)
        raise BenchkitError(
            f"{file.name} is read as '{corpus_format.name}', a format whose columns cannot be selected.\n"
            f"Omit the columns option, or specify one of these formats: {names}."
        )


def read_file(file: CorpusFile) -> tuple[Corpus, CorpusFormat]:
    """Return the corpus in ``file`` and its format. Raises ``BenchkitError`` if it is invalid or has no words."""
    corpus_format = detect_format(file)
    validate_column_support(file, corpus_format)
    with convert_plugin_errors(corpus_format, file.name):
        corpus = corpus_format.read(file)
        if not isinstance(corpus, Corpus):
            raise TypeError(f"read must return a benchkit.Corpus, not {type(corpus).__name__}")
    corpus = remove_whitespace_words(corpus)
    if not corpus.n_words:
        raise BenchkitError(f"{file.name} holds no words. {describe_supported_formats()}")
    if (is_too_long := corpus.lengths > MAX_SENTENCE_WORDS).any():
        raise create_sentence_length_error(
            file.name, corpus.words["line"][corpus.offsets[is_too_long.argmax()]].as_py()
        )
    return corpus, corpus_format


def write_corpus(corpus: Corpus, path: str | os.PathLike[str], *, format: str | None = None) -> None:
    """Write a corpus atomically in a registered format.

    Args:
        corpus: The sentences to write.
        path: The output file. Missing directories are created.
        format: The name of the format. The default is the first writable one that has the suffix of ``path``.

    Raises:
        BenchkitError: The format does not exist or is read-only, or the file cannot be written.
    """
    target = Path(path).expanduser()
    writable = [candidate for candidate in list_formats() if candidate.can_write]
    matching = (candidate for candidate in writable if target.name.lower().endswith(candidate.suffixes))
    corpus_format = get_format(format) if format else next(matching, None)
    if corpus_format is None or not corpus_format.can_write:
        cause = f"The format '{format}' is read-only" if format else f"No writable format has the suffix of {target}"
        raise BenchkitError(
            f"{cause}. Specify an output format: {', '.join(candidate.name for candidate in writable)}."
        )
    with convert_plugin_errors(corpus_format, str(target)):
        write_atomically(target, corpus_format.write(corpus))
