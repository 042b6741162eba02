"""Splitting a text at sentence boundaries into chunks that can be parsed separately."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from benchkit.corpus.readers.lines import MAX_SENTENCE_WORDS, create_sentence_length_error
from benchkit.errors import BenchkitError

LINE_END = re.compile(r"\n")


@dataclass(frozen=True)
class TextChunk:
    """Complete sentences that follow the first ``lines_before`` lines of a file.

    ``prefix`` and ``suffix`` make ``text`` a valid file: they hold the file's header and the enclosing XML tags.
    """

    text: str
    lines_before: int
    prefix: str = ""
    suffix: str = ""

    @property
    def standalone_text(self) -> str:
        return self.prefix + self.text + self.suffix

    @property
    def line_offset(self) -> int:
        """The value to add to a line number in ``standalone_text`` to get the line number in the file."""
        return self.lines_before - self.prefix.count("\n")


def split_into_chunks(
    pieces: Iterable[str], file: str, boundary: re.Pattern[str], min_size: int
) -> Iterator[TextChunk]:
    """Yield chunks of at least ``min_size`` characters. On an error, first yield the complete sentences before it."""
    buffer: list[str] = []
    character_count = line_count = lines_before = 0
    try:
        for piece in pieces:
            if character_count >= min_size and (match := boundary.search(piece)):
                yield TextChunk("".join([*buffer, piece[: match.end()]]), lines_before)
                lines_before += line_count + piece.count("\n", 0, match.end())
                buffer, character_count, line_count, piece = [], 0, 0, piece[match.end() :]
            buffer.append(piece)
            character_count, line_count = character_count + len(piece), line_count + piece.count("\n")
            if line_count > MAX_SENTENCE_WORDS + min_size:
                raise create_sentence_length_error(
                    file, lines_before + truncate_at_last_boundary("".join(buffer), boundary).count("\n") + 1
                )
    except BenchkitError:
        yield TextChunk(truncate_at_last_boundary("".join(buffer), boundary), lines_before)
        raise
    yield TextChunk("".join(buffer), lines_before)


def truncate_at_last_boundary(text: str, boundary: re.Pattern[str]) -> str:
    """Return ``text`` up to the end of the last match of ``boundary``."""
    return text[: max((match.end() for match in boundary.finditer(text)), default=0)]
