"""Reading a corpus from a Python object: pairs, records, a DataFrame, an open file or ``conllu`` sentences.

A list of strings is a list of paths if all of them exist or one is a file. Without repeated strings, it is also a list
of paths if it has one item, or an item with a directory or a suffix.
"""

import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, convert_to_mask, replace_with_null
from benchkit.corpus.files import read_file
from benchkit.corpus.formats.corpus_file import CorpusFile
from benchkit.corpus.readers.column_titles import get_column_name, is_upos_column
from benchkit.corpus.readers.conllu import parse_conllu
from benchkit.corpus.readers.lines import decode_text
from benchkit.corpus.readers.records import convert_records, parse_features
from benchkit.corpus.readers.table import parse_rows
from benchkit.corpus.whitespace import remove_whitespace_words
from benchkit.errors import BenchkitError

CorpusObject = Iterable[Any] | IO[str] | IO[bytes]
"""A corpus in one of the representations that ``read_object`` accepts."""

_NAME = "corpus"
_EXPECTED_TYPES = (
    "A corpus is a name, a path or a benchkit.Corpus, an open file, a DataFrame, a list of records, or a list of "
    "sentences of (word, tag) tuples"
)


def read_object(source: object, encoding: str = "utf-8", format_name: str | None = None) -> Corpus:
    """Return the corpus that ``source`` represents.

    Args:
        source: An open file, a DataFrame, an Arrow table, a Hugging Face data set, a mapping from column names to
            lists, or an iterable of records, of ``conllu`` sentences or of sentences of ``(word, tag)`` tuples.
        encoding: The text encoding of a binary file.
        format_name: The format of an open file. By default, it is detected.

    Raises:
        BenchkitError: ``source`` has another type, is invalid, or has no words.
    """
    if isinstance(source, Corpus):
        return remove_whitespace_words(source)
    if hasattr(source, "read"):
        corpus, distinguishes_upos = _read_open_file(source, encoding, format_name)
    elif format_name:
        raise BenchkitError(f"'format' applies only to files, not to a {type(source).__name__}.")
    elif _is_table(source):
        corpus, distinguishes_upos = _read_table(source)
    else:
        items: list[Any] = list(source) if isinstance(source, Iterable) else [source]
        if items and all(hasattr(item, "serialize") for item in items):
            text = decode_text("".join(sentence.serialize() for sentence in items).encode(), _NAME)
            corpus, distinguishes_upos = parse_conllu(text, _NAME), True
        elif items and all(isinstance(item, Mapping) for item in items):
            keys = dict.fromkeys(chain.from_iterable(items))
            corpus, distinguishes_upos = _read_table({key: [item.get(key) for item in items] for key in keys})
        else:
            corpus, distinguishes_upos = _read_pairs(items), False
    corpus = remove_whitespace_words(corpus)
    if not corpus.n_words:
        raise BenchkitError(f"The {type(source).__name__} that was passed as a corpus has no words.")
    return corpus if distinguishes_upos else _assign_tag_column(corpus)


def is_corpus_object(value: object) -> bool:
    """Return whether ``value`` is one corpus for ``read_object``, and not a path or a collection of corpora."""
    if hasattr(value, "read") or _is_table(value):
        return True
    if not isinstance(value, list | tuple):
        return False
    first = next((item for item in value if not isinstance(item, list) or item), None)
    if isinstance(first, Mapping):
        return not hasattr(value, "serialize")
    return hasattr(first, "serialize") or is_pair(first) or (isinstance(first, list | tuple) and _has_pairs(first))


def is_pair(value: object) -> bool:
    """Return whether ``value`` is a ``(word, tag)`` tuple. The tag may be None."""
    return (
        isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], str | None)
    )


def flatten_tags(tags: Iterable[Any], parameter: str) -> tuple[pa.Array, list[int] | None]:
    """Return ``tags`` as one string array, and the length of each sentence if ``tags`` is a list for each sentence.

    Raises:
        BenchkitError: An item is neither a string nor None. The message names ``parameter``.
    """
    if isinstance(tags, str | Mapping) or not isinstance(tags, Iterable):
        raise BenchkitError(f"'{parameter}' must be a list, not a {type(tags).__name__}.")
    items, lengths = tags if isinstance(tags, list) else list(tags), None
    if items and is_list_like(items[0]) and all(map(is_list_like, items)):
        items, lengths = list(chain.from_iterable(items)), list(map(len, items))
    try:
        return pa.array(items, pa.string(), from_pandas=True), lengths
    except (pa.ArrowException, UnicodeError) as error:
        raise BenchkitError(
            f"'{parameter}' must be a list of strings, or one such list for each sentence: {error}.\n"
            "Replace integer labels with their names."
        ) from error


def is_list_like(value: object) -> bool:
    """Return whether ``value`` is a list, a tuple or a NumPy array."""
    return isinstance(value, list | tuple | np.ndarray)


def attach_tags(gold: Corpus, tags: Iterable[Any]) -> Corpus:
    """Return the words of ``gold`` with the predicted ``tags``: a flat list, or one list for each sentence.

    Raises:
        BenchkitError: ``tags`` does not have one string or None for each word of ``gold``.
    """
    values, lengths = flatten_tags(tags, "systems")
    hint = f"\nOmit the tags of gold's {gold.whitespace_word_count:,} whitespace-only words."
    hint *= bool(gold.whitespace_word_count)
    if len(values) != gold.n_words:
        raise BenchkitError(
            f"'systems' is not a list of existing paths, and as a list of tags it has {len(values):,} items for "
            f"{gold.n_words:,} gold words.{hint}"
        )
    if lengths is not None and lengths != gold.lengths.tolist():
        validate_sentence_lengths(gold.lengths.tolist(), lengths, "systems")
    if (is_invalid := convert_to_mask(pc.match_substring_regex(values, r"[\t\r\n]"))).any():
        raise BenchkitError(f"Tag {is_invalid.argmax() + 1} of 'systems' has a tab or a line break.")
    return _assign_tag_column(gold.without_labels().with_words(xpos=replace_with_null(values, "", "_")))


def validate_sentence_lengths(expected: Sequence[int], actual: Sequence[int], parameter: str) -> None:
    """Raise ``BenchkitError`` at the first non-empty sentence of ``parameter`` whose length is not gold's."""
    pairs = zip(filter(None, expected), filter(None, actual), strict=False)
    for number, (expected_length, length) in enumerate(pairs, 1):
        if length != expected_length:
            raise BenchkitError(
                f"Sentence {number} has {length} items in '{parameter}', and {expected_length} in gold."
            )


def _has_pairs(sentence: Sequence[Any]) -> bool:
    return bool(sentence) and is_pair(sentence[0])


def _is_table(value: object) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "columns") or hasattr(value, "column_names")


def _assign_tag_column(corpus: Corpus) -> Corpus:
    """Return ``corpus`` with its only tag column as UPOS if it holds UPOS tags, as for a file."""
    if not corpus.has("upos") and is_upos_column(corpus.column("xpos")):
        return corpus.with_words(upos=corpus.words["xpos"], xpos=corpus.words["upos"])
    return corpus


def _read_open_file(stream: Any, encoding: str, format_name: str | None) -> tuple[Corpus, bool]:
    """Return the corpus from the current position of ``stream``, and whether its format distinguishes UPOS."""
    name = getattr(stream, "name", None)
    name = os.fspath(name) if name and isinstance(name, str | os.PathLike) else _NAME
    try:
        content = stream.read()
        if isinstance(content, str):
            content, encoding = content.encode(), "utf-8"
    except (OSError, ValueError) as error:
        raise BenchkitError(f"Cannot read the open file {name}: {error}") from error
    chunk_size = 1 << 17
    chunks = (content[start : start + chunk_size] for start in range(0, len(content), chunk_size))
    corpus, corpus_format = read_file(CorpusFile(name, chunks, encoding, format_name=format_name))
    return corpus, corpus_format.distinguishes_upos


def _read_table(source: Any) -> tuple[Corpus, bool]:
    """Return the corpus in a table with a sentence or a word in each row, and whether a column is titled XPOS."""
    features: dict[str, Any] = {}
    if isinstance(getattr(source, "column_names", None), Mapping):
        raise BenchkitError(f"The data set has the splits {', '.join(source)}. Pass one of them.")
    if hasattr(source, "with_format") and not hasattr(source, "__len__"):  # a streaming Hugging Face data set
        features = source.features.to_dict() if source.features else {}
        source = pa.Table.from_pylist(list(source.with_format(None)))
    elif hasattr(source, "with_format"):  # a Hugging Face data set, whose rows may be a selection of its Arrow table
        features, source = source.features.to_dict(), source.with_format("arrow")[:]
    elif hasattr(source, "reset_index"):  # pandas: a named index is a column, and NaN turns integers into floats
        is_named = any(name and name not in source.columns for name in source.index.names)
        source = source.reset_index(drop=not is_named).convert_dtypes()
    try:
        table = pa.table(source)
        features = features or parse_features(table)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise BenchkitError(f"Cannot read the {type(source).__name__} as a table of typed columns: {error}") from error
    form_fields = [field for field in table.schema if get_column_name(field.name) == "form"]
    if not form_fields:
        raise BenchkitError(
            f"The table has no column such as 'form' or 'tokens'; its columns are {', '.join(table.column_names)}."
        )
    has_xpos_title = "xpos" in map(str.lower, table.column_names)
    if any(pa.types.is_nested(field.type) for field in form_fields):
        return convert_records(table, np.arange(1, len(table) + 1), _NAME, features), has_xpos_title
    columns = [list(map(_format_cell, column.to_pylist())) for column in table.columns]
    rows = enumerate(chain([table.column_names], zip(*columns, strict=True)))
    return parse_rows(rows, _NAME), has_xpos_title


def _format_cell(value: object) -> str:
    return "" if value is None else unicodedata.normalize("NFC", str(value))


def _read_pairs(items: list[Any]) -> Corpus:
    """Return the corpus for sentences of ``(word, tag)`` tuples. A flat list of tuples is one sentence."""
    sentences = [items] if _has_pairs(items) else items
    for number, sentence in enumerate(sentences, 1):
        for item in sentence if isinstance(sentence, list | tuple) else [sentence]:
            if not is_pair(item):
                raise BenchkitError(
                    f"{_EXPECTED_TYPES}; sentence {number} has the {type(item).__name__} {item!r:.60}.\n"
                    "Tags without words are accepted only as the predictions in 'score'."
                )
    records = {
        "tokens": [[" " if word.isspace() else word for word, _ in sentence] for sentence in sentences],
        "xpos": [[tag for _, tag in sentence] for sentence in sentences],
    }
    schema = pa.schema(dict.fromkeys(records, pa.list_(pa.string())))
    return convert_records(pa.table(records, schema), np.arange(1, len(sentences) + 1), _NAME, {})
