"""Resolving a catalogue name, treebank name or path, and reading the corpus that it refers to."""

from __future__ import annotations  # inspect.signature must not evaluate names that are imported only for typing

import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.catalogue import (
    ALL,
    ALL_FILES,
    CatalogueEntry,
    Source,
    format_catalogue_choices,
    get_catalogue,
    match_sentences,
)
from benchkit.corpus.columns import Corpus, Mask, compute_true_ratio, encode_values, replace_with_null
from benchkit.corpus.download import fetch_files
from benchkit.corpus.files import read_file, read_path
from benchkit.corpus.formats.corpus_file import CorpusFile
from benchkit.corpus.objects import CorpusObject, read_object
from benchkit.corpus.readers.lines import read_chunks
from benchkit.corpus.readers.tokenised import parse_plain_text
from benchkit.corpus.readers.vertical import parse_vertical
from benchkit.corpus.treebanks import PREFIX, Treebank
from benchkit.errors import BenchkitError, format_choices
from benchkit.progress import Progress, ignore_progress
from benchkit.schema.read_options import ColumnSpec, ReadOptions

CorpusName = str | os.PathLike[str]
"""A catalogue name such as ``ewt`` or ``ewt:dev``, a treebank such as ``ud:German-HDT``, a file or a directory."""


def read_corpus(
    source: CorpusName | CorpusObject,
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    columns: ColumnSpec | None = None,
    progress: Progress = ignore_progress,
) -> Corpus:
    """Read and return a corpus.

    Args:
        source: A catalogue corpus (all of it, unless a part is named), a file, a directory, an open file, a
            DataFrame, records, or sentences of ``(word, tag)`` pairs or from conllu.
        encoding: The text encoding of a file or directory.
        format: The name of the format of a file or directory. By default, that of each file is detected.
        columns: The header title or 1-based number of each column to read, such as ``{"form": 1, "xpos": "POS"}`` or
            ``"form=1,xpos=POS"``. By default, the columns are detected.
        progress: The callback for the progress of downloads.

    Raises:
        BenchkitError: The input cannot be read. The message gives the file, the line and the cause.
    """
    options = ReadOptions.from_arguments(encoding, format, columns)
    if not isinstance(source, str | os.PathLike):
        if options.columns:
            raise BenchkitError(f"'columns' requires a path as 'source'; got a {type(source).__name__}.")
        return read_object(source, encoding, format)
    resolved = resolve_corpus_name(source, ALL)
    options.require_file_input(has_file_input=isinstance(resolved, Path))
    return read_path(resolved, options) if isinstance(resolved, Path) else read_source(resolved, progress)


def fetch_corpus(name: str, *, progress: Progress = ignore_progress) -> list[Path]:
    """Download the missing files of a corpus, and verify all that have a checksum.

    Args:
        name: A catalogue corpus or UD treebank, optionally with a part, such as ``"ewt:dev"``.
        progress: The callback for the progress of downloads.

    Returns:
        The local paths of the files.

    Raises:
        BenchkitError: ``name`` is unknown, a file cannot be obtained, or its SHA-256 differs.
    """
    source = _find_catalogue_source(name, ALL)
    if source is None:
        raise BenchkitError(f"The catalogue has no corpus '{name}'. {format_catalogue_choices(name)}")
    is_entire_corpus = name in get_catalogue()  # includes the raw text and the recorded output
    return list(
        (fetch_files(name, ALL_FILES, progress) if is_entire_corpus else fetch_source(source, progress)).values()
    )


def resolve_corpus_name(corpus_name: CorpusName, default_part: str) -> Source | Path:
    """Return the catalogue source or the existing path that ``corpus_name`` refers to.

    Args:
        corpus_name: A catalogue name, a treebank name or a path.
        default_part: The part for a name without one. A catalogue corpus that lacks this part is used entirely.

    Raises:
        BenchkitError: ``corpus_name`` is unknown, or is both a catalogue name and an existing path.
    """
    path = Path(corpus_name).expanduser()
    if isinstance(corpus_name, str) and (source := _find_catalogue_source(corpus_name, default_part)):
        if os.path.exists(path):  # noqa: PTH110
            raise BenchkitError(
                f"'{corpus_name}' is both a corpus in the catalogue and an existing file or directory.\n"
                f"Write {source.corpus}:{source.part} for the corpus, or ./{corpus_name} for the path."
            )
        return source
    if not str(corpus_name) or not os.path.exists(path):  # noqa: PTH110  (Path.exists raises for a name that is too long)
        choices = format_catalogue_choices(str(corpus_name))
        raise BenchkitError(f"'{corpus_name}' is not a file, directory or catalogue corpus. {choices}")
    return path


def _find_catalogue_source(corpus_name: str, default_part: str) -> Source | None:
    if corpus_name.startswith(PREFIX):
        treebank, part = Treebank.parse_name(corpus_name)
        return treebank.create_source(part or default_part)
    name, _, part = corpus_name.partition(":")
    if name not in get_catalogue():
        return None
    parts = [*get_catalogue()[name].parts, ALL]
    if part and part not in parts:
        raise BenchkitError(f"The corpus '{name}' has no part '{part}'. {format_choices(part, parts)}")
    return Source(corpus=name, part=part or (default_part if default_part in parts else ALL))


def is_source_installed(source: Source) -> bool:
    """Return whether ``source`` is a UD treebank or in the catalogue. A stored run may name a removed plugin's."""
    return source.corpus.startswith(PREFIX) or source.corpus in get_catalogue()


def get_catalogue_entry(source: Source) -> CatalogueEntry:
    """Return the entry of a catalogue corpus or UD treebank. A treebank's ``tagset`` is None and must be detected."""
    return (
        Treebank.parse_name(source.corpus)[0].build_entry()
        if source.corpus.startswith(PREFIX)
        else get_catalogue()[source.corpus]
    )


def mask_shared_sentences(corpus: Corpus, source: Source, gold: str) -> Mask:
    """Return a mask of the sentences from the files of ``source`` that share text with the corpus named ``gold``."""
    is_shared = np.zeros(corpus.n_sentences, np.bool_)
    for pattern in get_catalogue_entry(source).shares_text.get(gold, ()):
        is_shared |= match_sentences(corpus, {"file": pattern})
    return is_shared


def fetch_source(source: Source, progress: Progress) -> dict[str, Path]:
    """Return the local files of ``source`` by their repository path, and download those that are missing."""
    if source.corpus.startswith(PREFIX):
        return Treebank.parse_name(source.corpus)[0].fetch_part(source.part, progress)
    return fetch_files(source.corpus, source.part, progress)


def read_source(source: Source, progress: Progress = ignore_progress) -> Corpus:
    """Return the sentences of ``source`` as published, with the registers that the catalogue assigns."""
    files = fetch_source(source, progress)
    if source.corpus.startswith(PREFIX):
        return _read_treebank(source, files.values())
    entry = get_catalogue()[source.corpus]
    corpus = Corpus.concat([_read_catalogue_file(entry, path, name) for name, path in files.items()])
    is_selected = match_sentences(corpus, entry.parts.get(source.part, {}))
    if entry.unique_by:
        first_indices = np.unique(encode_values(corpus.metadata(entry.unique_by))[0], return_index=True)[1]
        is_selected &= np.isin(np.arange(corpus.n_sentences), first_indices)
    corpus = corpus if is_selected.all() else corpus.select(is_selected)

    registers = np.array(corpus.sentences["register"])
    for register, selectors in entry.registers.items():
        for selector in selectors:
            registers[match_sentences(corpus, selector)] = register
    return corpus.with_sentences(register=registers)


def _read_treebank(source: Source, files: Iterable[Path]) -> Corpus:
    """Read the files of a treebank. Errors name the local path, since without checksums only parsing detects damage."""
    corpus = Corpus.concat([read_path(file) for file in files])
    if compute_true_ratio(pc.equal(corpus.column("form"), "_")) > 0.9:
        raise BenchkitError(
            f"{source.corpus} is published without its words, which are under another licence.\n"
            "Add the words as the treebank's README describes, and specify the resulting files by path."
        )
    return corpus.with_sentences(file=pc.replace_substring_regex(corpus.sentences["file"], r"^.*[/\\]", ""))


def _read_catalogue_file(entry: CatalogueEntry, path: Path, name: str) -> Corpus:
    file = CorpusFile(name, read_chunks(path), language=entry.language, format_name=entry.format)
    if entry.format == "plain":
        corpus = parse_plain_text(file.read_text(), name, entry.language)
    elif entry.format == "vertical":
        corpus = parse_vertical(file.iter_text(), name, entry.columns, entry.ignore_lines)
    else:
        corpus = read_file(file)[0]
    if entry.spelling_column:
        spelling = replace_with_null(corpus.column(entry.spelling_column), "*")
        corpus = corpus.with_words(norm=pc.replace_substring(spelling, "_", " "))
    if entry.year_in_file_name:
        year = pa.scalar(f"# year = {re.findall(r'_([0-9]{4})', name)[-1]}")
        comments = pc.binary_join_element_wise(corpus.sentences["comments"], year, "\n", null_handling="skip")
        corpus = corpus.with_sentences(comments=comments)
    return corpus
