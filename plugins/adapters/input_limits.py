"""Sanitising and chunking of input for third-party libraries, preserving one prediction per word."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import benchkit

Segments = list[list[list[str]]]
"""For each text, its sentences as lists of tokens."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_TEXT_LENGTH = 100_000


def replace_surrogates(text: str) -> str:
    """Replace each lone surrogate, which compiled libraries reject, with U+FFFD. Offsets are preserved."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def sanitise_words(words: Sequence[str]) -> Sequence[str]:
    """Replace lone surrogates with U+FFFD and empty words with ``_``. Valid sentences take a fast path."""
    try:
        "".join(words).encode()
        if all(words):
            return words
    except UnicodeEncodeError:
        pass
    return [replace_surrogates(word) or "_" for word in words]


def truncate_word(word: str, max_length: int) -> str:
    """Limit ``word`` to ``max_length`` by removing its middle, since taggers use affixes. ``""`` becomes ``_``."""
    return (word or "_") if len(word) <= max_length else word[: max_length // 2] + word[-(max_length // 2) :]


def predict_in_chunks[T](
    predict: Callable[..., Iterable[Iterable[T]]], max_length: int, *columns: benchkit.Sentences
) -> list[list[T]]:
    """Return ``predict(*columns)``, computed on chunks of at most ``max_length`` words and joined per sentence.

    ``predict`` never receives an empty sentence or an empty batch.
    """
    chunks = [
        [sentence[start : start + max_length] for sentence in column for start in range(0, len(sentence), max_length)]
        for column in columns
    ]
    predictions = [list(prediction) for prediction in predict(*chunks)] if chunks[0] else []
    if list(map(len, predictions)) != list(map(len, chunks[0])):
        raise benchkit.BenchkitError(
            "The tool added or dropped words, so its predictions cannot be aligned with the input."
        )
    flat_predictions = chain.from_iterable(predictions)
    return [list(islice(flat_predictions, len(sentence))) for sentence in columns[0]]


def parse_in_chunks(
    predict: Callable[..., Iterable[Iterable[tuple[int, str]]]], max_length: int, *columns: benchkit.Sentences
) -> list[list[tuple[int, str]]]:
    """Like ``predict_in_chunks``, but convert heads to sentence positions. Each chunk keeps its own root."""
    return [
        arcs
        if len(arcs) <= max_length
        else [(head and head + index - index % max_length, label) for index, (head, label) in enumerate(arcs)]
        for arcs in predict_in_chunks(predict, max_length, *columns)
    ]


def segment_in_chunks(segment: Callable[[list[str]], Iterable[Iterable[Any]]], texts: Sequence[str]) -> Segments:
    """Return ``segment(texts)``, computed on non-blank chunks that are short enough for a neural model's memory."""
    chunks_by_text = [[chunk for chunk in _split_text(text) if chunk.strip()] for text in texts]
    results = iter(segment(list(chain(*chunks_by_text))) if any(chunks_by_text) else ())
    return [list(chain.from_iterable(islice(results, len(chunks)))) for chunks in chunks_by_text]


def _split_text(text: str) -> Iterator[str]:
    """Yield chunks of at most ``_MAX_TEXT_LENGTH`` characters, split at the most probable sentence boundary."""
    start = 0
    while len(text) - start > _MAX_TEXT_LENGTH:
        limit = start + _MAX_TEXT_LENGTH
        offsets = (
            text.rfind(delimiter, limit - _MAX_TEXT_LENGTH // 2, limit) for delimiter in ("\n\n", ". ", "\n", " ")
        )
        end = next((offset + 1 for offset in offsets if offset >= 0), limit)
        yield text[start:end]
        start = end
    yield text[start:]
