"""The base class of the editors that put tags into a file, and leave the rest of it unchanged."""

import codecs
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

from benchkit.corpus.columns import Corpus
from benchkit.corpus.formats.corpus_file import CorpusFile
from benchkit.corpus.formats.interface import CorpusFormat
from benchkit.errors import BenchkitError

Tags = dict[str, list[str | None]]
"""The tag of each word, for ``xpos``, ``upos`` or both."""
PredictTags = Callable[[Corpus], Tags]

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class TagEditor(ABC):
    """Edits one file. The constructor runs before the tagger loads, so it validates as much as it can.

    Attributes:
        file: The input for the reader, which normalises line ends and Unicode.
        corpus_format: The format of ``file``.
        original_chunks: A second iterator over the bytes of ``file``.
    """

    def __init__(self, file: CorpusFile, corpus_format: CorpusFormat, original_chunks: Iterator[bytes]) -> None:
        self.file, self.corpus_format, self.original_chunks = file, corpus_format, original_chunks

    @abstractmethod
    def iter_output(self, predict_tags: PredictTags) -> Iterator[bytes]:
        """Yield the content of the file with the tags from ``predict_tags``."""

    def iter_original_lines(self) -> Iterator[str]:
        """Yield the lines with their line ends, without normalisation. They are numbered as by the readers."""
        last_line = ""
        for text in codecs.iterdecode(self.original_chunks, self.file.encoding, "surrogateescape"):
            *lines, last_line = _LINE.findall(last_line + text)
            yield from lines
        if last_line:
            yield last_line

    def encode_blocks(self, blocks: Iterable[str]) -> Iterator[bytes]:
        """Yield ``blocks`` in the encoding of the input."""
        try:
            yield from codecs.iterencode(blocks, self.file.encoding)
        except UnicodeEncodeError as error:
            raise BenchkitError(
                f"{error.object[error.start : error.end]!r} cannot be written in {self.file.encoding}, the encoding "
                f"of {self.file.name}.\nConvert the file to UTF-8."
            ) from error


def split_line_end(line: str) -> tuple[str, str]:
    """Return the content of ``line`` and its line end."""
    content = line.rstrip("\r\n")
    return content, line[len(content) :]
