"""The base class of the corpus formats that ``register_corpus_formats`` registers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

from benchkit.corpus.chunking import TextChunk
from benchkit.corpus.columns import Corpus
from benchkit.corpus.formats.corpus_file import CorpusFile


class UnknownFormatError(Exception):
    """A detector found a format that no reader supports. ``detect_format`` adds the list of supported formats."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line, self.cause = line, cause


@dataclass(frozen=True)
class Block:
    """Consecutive sentences of a file.

    Attributes:
        corpus: The sentences. For CoNLL-U, the labels and comments are only in ``chunk``.
        file: The name of the file.
        format: The name of its format.
        chunk: The text that was parsed, if the format splits the file before parsing.
    """

    corpus: Corpus
    file: str
    format: str
    chunk: TextChunk | None = None


class CorpusFormat(ABC):
    """A file format with its detector, its reader and optionally its writer.

    Attributes:
        name: The value for ``--format``.
        title: The name in messages and reports.
        suffixes: The suffixes of the files that are read from a directory, in lower case, such as ``(".jsonl",)``.
        has_labels: False if the format holds only words. Such a file is rejected in a directory of tagged files.
        is_raw_text: True if the reader tokenises. Such a format is detected only where raw text is accepted.
        distinguishes_upos: True if the format states which tags are UPOS. Otherwise, universal tags in ``xpos`` are
            moved to an empty ``upos``.
        supports_columns: True if the reader applies ``CorpusFile.columns``. Otherwise, ``--columns`` is an error.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]] = ()
    has_labels: ClassVar[bool] = True
    is_raw_text: ClassVar[bool] = False
    distinguishes_upos: ClassVar[bool] = False
    supports_columns: ClassVar[bool] = False

    @abstractmethod
    def detect(self, file: CorpusFile) -> bool:
        """Return whether a file is in this format.

        Args:
            file: The input. Use only its ``head``, ``head_bytes`` and ``name``.

        Raises:
            BenchkitError: ``file`` resembles this format but is invalid, so that no other format may read it.
        """

    @abstractmethod
    def read(self, file: CorpusFile) -> Corpus:
        """Return all sentences of a file.

        Args:
            file: The input. Its content can be read once.

        Raises:
            BenchkitError: The content is invalid.
        """

    def read_blocks(self, file: CorpusFile) -> Iterator[Block]:
        """Yield the sentences of a file for streaming. The default is one block with the result of ``read``.

        Args:
            file: The input. Its content can be read once.
        """
        yield Block(self.read(file), file.name, self.name)

    def write(self, corpus: Corpus) -> Iterable[bytes]:
        """Return the content of a file in this format. A read-only format does not override this method.

        Args:
            corpus: The sentences to write.
        """
        raise NotImplementedError

    @property
    def can_write(self) -> bool:
        """Whether the format overrides ``write``."""
        return type(self).write is not CorpusFormat.write
