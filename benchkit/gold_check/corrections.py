"""Writing a copy of a gold file or directory with corrected tags.

Comments, other columns, quoting, line ends, the encoding and gzip compression are preserved. Each changed file is read
back, and nothing is written unless it has the same words with only these tags changed.
"""

import gzip
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from benchkit.corpus.columns import convert_to_mask
from benchkit.corpus.directories import list_corpus_files
from benchkit.corpus.formats.corpus_file import CorpusFile
from benchkit.corpus.readers.lines import read_chunks
from benchkit.errors import BenchkitError
from benchkit.filesystem import write_atomically
from benchkit.inference.write_back.tag_replacement import replace_tags
from benchkit.labels.recognition import LabelledCorpus
from benchkit.schema.read_options import ReadOptions

_WORKSHEET_SUFFIX = r", sheet '[^/\\]*'$"
"""What the xlsx reader appends to the name of a file with several sheets."""


def write_corrected_copy(
    source: Path, output_path: Path, text: LabelledCorpus, new_tags: Mapping[int, str], options: ReadOptions
) -> None:
    """Copy a corpus file, or the corpus files of a directory, with other tags for some words.

    Args:
        source: The file or directory.
        output_path: The output file, or a directory that does not exist. Nothing is written if an error is raised.
        text: The corpus that was read from ``source``, and its tag column.
        new_tags: The new tag by word index in ``text``.
        options: The options with which ``source`` was read.
    """
    tags_by_file: dict[str, dict[int, str]] = {}
    file_names = pc.replace_substring_regex(text.corpus.sentences["file"], _WORKSHEET_SUFFIX, "")
    first_word_indices: dict[str, int] = {}
    for word_index, tag in new_tags.items():
        name = file_names[np.searchsorted(text.corpus.offsets, word_index, "right") - 1].as_py()
        if name not in first_word_indices:
            first_word_indices[name] = int(text.corpus.offsets[convert_to_mask(pc.equal(file_names, name)).argmax()])
        tags_by_file.setdefault(name, {})[word_index - first_word_indices[name]] = tag

    def copy_file(path: Path, target: Path) -> None:
        content = path.read_bytes()
        if file_tags := tags_by_file.get(str(path)):
            file = CorpusFile(
                str(path), read_chunks(path), options.encoding, format_name=options.format, columns=options.columns
            )
            corrected = replace_tags(file, text.level, file_tags)
            content = gzip.compress(corrected, mtime=0) if content.startswith(b"\x1f\x8b") else corrected
        write_atomically(target, [content])

    if unknown_names := tags_by_file.keys() - set(map(str, list_corpus_files(source))):
        raise BenchkitError(f"The reader of {source} names the file {min(unknown_names)!r}, which is not in it.")
    try:
        if not source.is_dir():
            copy_file(source, output_path)
            return
        output_path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=output_path.parent) as temporary_directory:
            staging_directory = Path(temporary_directory, "copy")
            for path in list_corpus_files(source):
                copy_file(path, staging_directory / path.relative_to(source))
            shutil.move(staging_directory, output_path)
    except OSError as error:
        raise BenchkitError(f"{output_path} cannot be written: {error.strerror}.") from error
