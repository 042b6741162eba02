"""Read word vectors from word2vec text, word2vec binary and fastText files, optionally compressed."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path

import numpy as np

import benchkit

from ..arrays import Floats32
from .binary_stream import read_exactly, read_until
from .fasttext_file import MAGIC, read_fasttext

_OPENERS: dict[str, Callable[..., BufferedIOBase]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_MAX_HEADER_BYTES = 100


def read_vector_file(path: Path, max_word_count: int) -> tuple[list[str], Floats32]:
    """Return the first ``max_word_count`` words and a row for each. Raise BenchkitError for an invalid file."""
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            is_fasttext = file.read(len(MAGIC)) == MAGIC
            file.seek(0)
            if is_fasttext:
                words, vectors = read_fasttext(file, max_word_count)
            else:
                is_binary = ".bin" in map(str.lower, path.suffixes[-2:])
                words, vectors = _read_word2vec(file, max_word_count, is_binary=is_binary)
        if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
            raise ValueError(f"the vector of {words[is_finite.argmin()]!r} contains NaN or infinity")
    except OSError as error:
        raise benchkit.BenchkitError(f"{path} cannot be read: {error.strerror or error}.") from error
    except (ValueError, EOFError, MemoryError, OverflowError, zlib.error, lzma.LZMAError) as error:
        raise benchkit.BenchkitError(
            f"{path} cannot be read as word vectors: {str(error)[:160] or 'a size in the header is too large'}.\n"
            "Text must be UTF-8 and start with a line that has the numbers of words and of dimensions. "
            "The name of a binary file must end in .bin."
        ) from error
    return words, vectors


def _read_word2vec(file: BufferedIOBase, max_word_count: int, *, is_binary: bool) -> tuple[list[str], Floats32]:
    first_line = file.readline(_MAX_HEADER_BYTES).removeprefix(codecs.BOM_UTF8)
    header = first_line.split()
    if len(header) != 2 or not all(field.isdigit() and int(field) for field in header):
        raise ValueError(f"line 1: expected two positive integers and then LF or CRLF, found {first_line[:30]!r}")
    word_count, dimension_count = map(int, header)
    read_entry = _read_binary_entry if is_binary else _read_text_entry
    words: list[str] = []
    vectors = np.empty((min(word_count, max_word_count), dimension_count), np.float32)
    for index in range(len(vectors)):
        try:
            word, vectors[index] = read_entry(file, dimension_count)
            words.append(word.decode())
        except EOFError as error:
            raise ValueError(f"the header declares {word_count} words, but the file ends after {index}") from error
        except ValueError as error:
            location = f"entry {index + 1}" if is_binary else f"line {index + 2}"
            raise ValueError(f"{location}: {error}") from error
    if word_count <= max_word_count and any(line.strip() for line in file):
        raise ValueError(f"the header declares {word_count} words, but more data follows them")
    return words, vectors


def _read_text_entry(file: BufferedIOBase, dimension_count: int) -> tuple[bytes, Floats32]:
    """Split at ASCII whitespace only: published files have words that contain a no-break space."""
    if not (line := file.readline()):
        raise EOFError
    word, _, remainder = line.partition(b" ")
    if len(values := remainder.split()) != dimension_count:
        raise ValueError(f"expected a word and {dimension_count} space-separated values, found {len(values)} values")
    return word, np.array(list(map(float, values)), np.float32)


def _read_binary_entry(file: BufferedIOBase, dimension_count: int) -> tuple[bytes, Floats32]:
    """The original word2vec ends each entry with a newline, and gensim does not."""
    word = read_until(file, b" ").lstrip(b"\n")
    return word, np.frombuffer(read_exactly(file, 4 * dimension_count), "<f4")
