"""Shared by the line-based readers: incremental decoding, size limits, and sentence metadata from comments."""

import codecs
import gzip
import io
import unicodedata
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import AnyStr, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Indices, compute_offsets, convert_to_mask, extract_comment_values
from benchkit.errors import BenchkitError, create_line_error

MAX_FILE_BYTES = 2**30
"""Half the 2 GiB capacity of an Arrow string column: about fifteen million words of CoNLL-U."""

MAX_LINE_CHARACTERS = 30_000_000
"""Enough for a million tagged words on one line."""

MAX_SENTENCE_WORDS = 2_000_000
"""A file without sentence breaks is one sentence."""

REGISTER_KEYS = ("register", "genre", "subcorpus")
"""The comments and XML attributes that name a register, in the order of precedence."""

NEW_DOCUMENT = r"(?m)^#[ \t]*newdoc(_id)?\b"

Text = str | Iterable[str]
"""A text with ``\\n`` line ends: whole, or in pieces that each end with a line."""

_CHUNK_BYTES = 2**17
"""Kept small, since one emoji makes Python store a whole string with four bytes per character."""
_GZIP_MAGIC = b"\x1f\x8b"
_ENCODING_HINT = (
    "Save the file as UTF-8 text, or name its encoding, such as cp1252 or utf-16. --encoding is for the command's main "
    "input; --help lists the encoding options of its other inputs."
)


def stream_chunks(source: Path | BinaryIO, file: object, chunk_bytes: int | None = None) -> Generator[bytes]:
    """Yield the content of ``source``, decompressed if it is gzip. It is read once, so it may be a pipe."""
    try:
        with source.open("rb") if isinstance(source, Path) else nullcontext(source) as raw:
            is_compressed = isinstance(raw, io.BufferedReader) and raw.peek(2).startswith(_GZIP_MAGIC)
            stream = gzip.GzipFile(fileobj=raw) if is_compressed else raw
            while chunk := stream.read(chunk_bytes or _CHUNK_BYTES):
                yield chunk
    except (OSError, EOFError, zlib.error) as error:
        raise BenchkitError(f"{file} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def read_chunks(path: Path, chunk_bytes: int | None = None) -> Iterator[bytes]:
    """Return the chunks of ``stream_chunks`` for ``path``, limited to ``MAX_FILE_BYTES`` in total."""
    return enforce_size_limit(stream_chunks(path, path, chunk_bytes), path)


def enforce_size_limit[AnyStr: (bytes, str)](parts: Iterable[AnyStr], file: object) -> Iterator[AnyStr]:
    """Yield ``parts``, and raise ``BenchkitError`` once their total length exceeds ``MAX_FILE_BYTES``."""
    size = 0
    for part in parts:
        size += len(part)
        validate_file_size(size, file)
        yield part


def read_bytes(path: Path) -> bytes:
    """Return the content of ``path``, decompressed if it is gzip."""
    return b"".join(read_chunks(path))


def validate_file_size(size: int, file: object) -> None:
    if size > MAX_FILE_BYTES:
        raise BenchkitError(
            f"{file} holds more than 1 GiB, the limit for one file. Split the file, and specify the directory."
        )


def create_sentence_length_error(file: object, line: int) -> BenchkitError:
    return create_line_error(
        file,
        line,
        f"the sentence that starts here is longer than the limit of {MAX_SENTENCE_WORDS:,} words.\n"
        "Mark the end of each sentence: with a blank line, where a line holds one word.",
    )


def create_entity_error(file: object, line: int) -> BenchkitError:
    return create_line_error(
        file, line, "an XML entity is declared here, and benchkit expands none.\nReplace each reference with its text."
    )


def decode_text(data: bytes, file: object, encoding: str = "utf-8") -> str:
    """Return ``data`` as text in NFC with ``\\n`` line ends and no byte-order mark, as CoNLL-U requires."""
    return "".join(decode_pieces([data], file, encoding))


def decode_pieces(chunks: Iterable[bytes], file: object, encoding: str = "utf-8", first_line: int = 1) -> Iterator[str]:
    """Yield the text that ``decode_text`` returns, in pieces of complete lines. ``chunks`` start at ``first_line``."""
    try:
        "".encode(encoding)  # also rejects non-text codecs such as 'hex'
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    except (LookupError, ValueError) as error:
        raise BenchkitError(f"'{encoding}' is not an encoding. Try utf-8, utf-16, cp1252 or latin-1.") from error

    line, partial_line = first_line, ""
    for chunk in chain(filter(None, chunks), [b""]):
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
            cause = f"byte {error.object[error.start]:02X} is not {encoding.upper()} text"
            raise create_line_error(file, line, f"{cause}.\n{_ENCODING_HINT}") from error
        except UnicodeError as error:
            raise create_line_error(file, line, f"{error}.\n{_ENCODING_HINT}") from error
        if b"\0" in chunk and "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise create_line_error(file, line, f"there is a zero byte, which text does not have.\n{_ENCODING_HINT}")
        if len(partial_line) + (text.index("\n") if "\n" in text else len(text)) > MAX_LINE_CHARACTERS:
            cause = f"the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
            raise create_line_error(file, line, f"{cause}.\nPut each sentence, or each word, on a line of its own.")

        end = text.rfind("\n") + 1
        if chunk and not end:
            partial_line += text
            continue
        piece, partial_line = (partial_line + text[:end], text[end:]) if chunk else (partial_line + text, "")
        yield unicodedata.normalize("NFC", piece.removeprefix("\ufeff") if line == 1 else piece)
        line += text.count("\n")


def get_pieces(text: Text) -> Iterable[str]:
    return [text] if isinstance(text, str) else text


def join_pieces(text: Text) -> str:
    return "".join(get_pieces(text))


def split_lines(text: str) -> pa.Array:
    """Split ``text`` at ``\\n`` only, since other Unicode line separators may occur inside a word."""
    return pc.split_pattern(pa.array([text], pa.string()), "\n").values


def join_by_group(lines: pa.Array, group: Indices, group_count: int) -> pa.Array:
    """Join ``lines`` by their sorted ``group`` indices into one string per group, or null for an empty group."""
    return join_by_offsets(lines, compute_offsets(np.bincount(group, minlength=group_count)))


def join_by_offsets(lines: pa.Array, offsets: Indices) -> pa.Array:
    """Join the ``lines`` between consecutive ``offsets`` into one string, or null if that is empty."""
    joined = pc.binary_join(pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), lines), "\n")
    is_empty = pc.equal(joined, "")
    return pc.if_else(is_empty, None, joined) if is_empty.true_count else joined


def get_file_stem(file: str) -> str:
    """Return the name of ``file`` without its format and compression suffixes."""
    return Path(file.removesuffix(".gz")).stem


def build_sentence_columns(comments: pa.Array, file: str) -> dict[str, pa.Array]:
    """Return the columns of ``Corpus.sentences`` from the ``comments`` of each sentence.

    A register applies until the next one or the end of its document. The default is the stem of ``file``.
    """
    if comments.null_count == len(comments):  # compiling the patterns takes longer than parsing a block of such a file
        values = {"file": file, "document": f"{get_file_stem(file)}-1", "register": get_file_stem(file)}
        return {name: pa.repeat(value, len(comments)) for name, value in values.items()} | {"comments": comments}
    sentence_indices = np.arange(len(comments))
    starts_document = convert_to_mask(pc.match_substring_regex(comments, NEW_DOCUMENT))
    document_starts = np.maximum.accumulate(np.where(starts_document, sentence_indices, 0))
    unique_starts, document_indices = np.unique(document_starts, return_inverse=True)
    default_ids = pc.binary_join_element_wise(get_file_stem(file), pa.array(unique_starts + 1).cast(pa.string()), "-")
    document_ids = extract_comment_values(comments.take(unique_starts), r"newdoc[ _]id")

    registers = pa.nulls(len(comments), pa.string())
    is_candidate = convert_to_mask(pc.match_substring_regex(comments, f"(?i){'|'.join(REGISTER_KEYS)}"))
    for key in REGISTER_KEYS:
        if is_candidate.any():  # the patterns are slow to compile and match
            values = extract_comment_values(comments.filter(is_candidate), rf"(?i:(?:\w+(?:_|::))?{key})")
            registers = pc.replace_with_mask(registers, pa.array(is_candidate), values)
            is_candidate &= convert_to_mask(registers.is_null())
    register_sources = np.maximum.accumulate(
        np.where(convert_to_mask(registers.is_valid()), sentence_indices, document_starts)
    )
    return {
        "file": pa.repeat(file, len(comments)),
        "document": pc.coalesce(document_ids, default_ids).take(document_indices),
        "register": registers.take(register_sources).fill_null(get_file_stem(file)),
        "comments": comments,
    }
