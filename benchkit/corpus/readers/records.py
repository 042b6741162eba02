"""The readers for JSON Lines, Parquet and Arrow with one sentence in each record, as Hugging Face stores them."""

import json
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.buffers import contains_any_byte, get_string_buffers
from benchkit.corpus.columns import Corpus, Indices, Mask, convert_to_mask, replace_with_null
from benchkit.corpus.readers.assembly import assemble_corpus, remove_placeholder_lemmas
from benchkit.corpus.readers.column_titles import get_column_name, resolve_column_names
from benchkit.corpus.readers.label_names import find_label_names
from benchkit.corpus.readers.lines import REGISTER_KEYS
from benchkit.corpus.writers.provenance import LABEL_SOURCE_FIELD, format_mark_comment
from benchkit.errors import BenchkitError, create_line_error

_WORD_COLUMNS = ("form", "xpos", "upos", "lemma", "norm")
_TAG_COLUMNS = {"xpos", "upos"}
_SPAN_FIELDS = ("ner_tags", "chunk_tags", "labels")
"""The first of these is read as the tags if no field has part-of-speech tags."""


def parse_json_lines(text: str, file: str, columns: Mapping[str, str | int] | None = None) -> Corpus:
    """Return the sentences of ``text``, which has a JSON object on each line that is not blank."""
    import pyarrow.json

    data = text.encode()
    line_numbers = np.array([number for number, line in enumerate(data.split(b"\n"), 1) if line.strip()], np.int64)
    try:
        # One block, so that a field's type is inferred from all records.
        table = pyarrow.json.read_json(pa.BufferReader(data), pyarrow.json.ReadOptions(block_size=len(data) + 1))
    except pa.ArrowException as error:
        raise BenchkitError(f"{file} is not valid JSON Lines: {error}.") from error
    if len(table) != len(line_numbers):
        raise BenchkitError(
            f"{file} has {len(table):,} JSON objects on {len(line_numbers):,} lines; expected one each."
        )
    return convert_records(table, line_numbers, file, {}, columns)


def parse_parquet(data: bytes, file: str, columns: Mapping[str, str | int] | None = None) -> Corpus:
    """Return the sentences of a Parquet file. Integer labels get the names in its Hugging Face metadata."""
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(data)).read()
        features = parse_features(table)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise BenchkitError(f"{file} is not a valid Parquet file: {error}") from error
    return convert_records(table, np.arange(1, len(table) + 1), file, features, columns)


def parse_arrow(data: bytes, file: str, columns: Mapping[str, str | int] | None = None) -> Corpus:
    """Return the sentences of an Arrow stream, as ``Dataset.save_to_disk`` writes it."""
    try:
        table = pa.ipc.open_stream(data).read_all()
        table.validate(full=True)  # the stream's buffers are used without a copy or a check
        features = parse_features(table)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise BenchkitError(f"{file} is not a valid Arrow stream: {error}") from error
    return convert_records(table, np.arange(1, len(table) + 1), file, features, columns)


def parse_features(table: pa.Table) -> dict[str, Any]:
    """Return the Hugging Face features in the metadata of ``table``. Raises ``ValueError`` if that is not JSON."""
    metadata = json.loads((table.schema.metadata or {}).get(b"huggingface", b"{}"))
    return dict(metadata.get("info", {}).get("features") or {})


def convert_records(
    table: pa.Table,
    line_numbers: Indices,
    file: str,
    features: Mapping[str, Any],
    columns: Mapping[str, str | int] | None = None,
) -> Corpus:
    """Return the sentences of ``table``, one for each row. ``features`` has Hugging Face's label names.

    ``columns`` names the field of a column. If it has a tag column, no other field is read as tags.
    """
    lists = {
        field.name: table[field.name].combine_chunks()
        for field in table.schema
        if pa.types.is_list(field.type) or pa.types.is_large_list(field.type)
    }
    selected = {name: str(field) for name, field in (columns or {}).items()}
    if unknown_fields := sorted(set(selected.values()) - lists.keys()):
        raise BenchkitError(f"{file} has no list field '{unknown_fields[0]}'; its list fields are {', '.join(lists)}.")
    default_names = set(_WORD_COLUMNS) - selected.keys() - (_TAG_COLUMNS if selected.keys() & _TAG_COLUMNS else set())
    fields = [field for field in lists if get_column_name(field) in default_names and field not in selected.values()]
    if "form" not in (*selected, *map(get_column_name, fields)):
        raise BenchkitError(
            f"{file} has no list field such as 'tokens'; its fields are {', '.join(table.column_names)}."
        )
    values = {field: _flatten_labels(lists[field], field, features, file) for field in fields}
    names = dict(zip(resolve_column_names(fields, list(values.values()), file, 1), fields, strict=True))
    names.pop("", None)
    names |= selected
    values |= {field: _flatten_labels(lists[field], field, features, file) for field in selected.values()}
    if not names.keys() & _TAG_COLUMNS and (field := next(filter(lists.__contains__, _SPAN_FIELDS), None)):
        names["xpos"], values[field] = field, _flatten_labels(lists[field], field, features, file)

    lengths = {field: pc.list_value_length(lists[field]).fill_null(0).to_numpy() for field in names.values()}
    word_counts = lengths[names["form"]]
    for field, label_counts in lengths.items():
        if (differs := label_counts != word_counts).any():
            index = differs.argmax()
            cause = f"'{names['form']}' has {word_counts[index]} items, but '{field}' has {label_counts[index]}."
            raise create_line_error(file, line_numbers[index], cause)
    record_indices = np.repeat(np.arange(len(table)), word_counts)
    words = {}
    for name, field in names.items():
        words[name] = replace_with_null(values[field], "", *["_"] * (name not in ("form", "lemma")))
        if name in ("form", "lemma", "norm"):  # spaCy keeps line breaks as tokens
            words[name] = pc.if_else(pc.utf8_is_space(words[name]), " ", words[name])
        is_invalid = convert_to_mask(words[name].is_null()) & (name == "form")
        if contains_any_byte(words[name], b"\t\r\n"):
            is_invalid |= convert_to_mask(pc.match_substring_regex(words[name], r"[\t\r\n]"))
        if is_invalid.any():
            cause = f"an item of '{field}' is empty, or has a tab or a line break."
            raise create_line_error(file, line_numbers[record_indices[is_invalid.argmax()]], cause)
    words = remove_placeholder_lemmas(words) | {"line": line_numbers[record_indices]}
    corpus = assemble_corpus(words, record_indices, file, _build_comments(table))
    if "head" in lists and (is_non_word := _match_non_words(lists["head"], word_counts)).any():
        return corpus.filter_words(~is_non_word)
    return corpus


def _match_non_words(heads: pa.Array, word_counts: Indices) -> Mask:
    """Return a mask of the multiword tokens and empty nodes, which the Hub's UD treebanks list among the words.

    Their head is the string ``None``. In a record in which every head is, there is no tree to identify them by.
    """
    items = pc.list_flatten(heads)
    is_aligned = np.array_equal(pc.list_value_length(heads).fill_null(0).to_numpy(), word_counts)
    if not (is_aligned and (pa.types.is_string(items.type) or pa.types.is_large_string(items.type))):
        return np.zeros(0, np.bool_)
    lacks_head = convert_to_mask(pc.equal(items, "None"))
    record_indices = np.repeat(np.arange(len(word_counts)), word_counts)
    return lacks_head & np.isin(record_indices, record_indices[~lacks_head])


def _flatten_labels(lists: pa.Array, field: str, features: Mapping[str, Any], file: str) -> pa.Array:
    """Return the items of all ``lists`` as strings in NFC. A negative integer is no value."""
    items = pc.list_flatten(lists)
    if pa.types.is_integer(items.type):
        feature = features.get(field, {})
        label_names = (feature[0] if isinstance(feature, list) else feature.get("feature", {})).get("names")
        label_names = label_names or find_label_names(Path(file), field)
        if not label_names:
            raise BenchkitError(
                f"{file} has integers in '{field}', but not their names.\n"
                "Put the data set's dataset_info.json, or its README.md with 'dataset_info' metadata, beside the file. "
                "Or save the data set with to_parquet, which keeps the names, or replace the integers with their names."
            )
        if (max_label := pc.max(items).as_py() or 0) >= len(label_names):
            raise BenchkitError(
                f"{file} has the integer {max_label} in '{field}', but its metadata names only the labels from 0 to "
                f"{len(label_names) - 1}.\nUse the metadata of this data set, or replace the integers with their names."
            )
        items = pa.array(label_names, pa.string()).take(pc.if_else(pc.less(items, 0), None, items))
    elif pa.types.is_nested(items.type):
        raise BenchkitError(f"{file}: '{field}' must be a list of strings; its items are {items.type}.")
    labels = items.cast(pa.string())
    with suppress(UnicodeDecodeError):  # each part of a text in NFC is in NFC
        if len(labels) and unicodedata.is_normalized("NFC", str(get_string_buffers(labels)[1].data, "utf-8")):
            return labels
    encoded = labels.dictionary_encode()
    return pc.utf8_normalize(encoded.dictionary, "NFC").take(encoded.indices)


def _build_comments(table: pa.Table) -> pa.Array:
    """Return each record's register, after ``newdoc`` where its document changes."""
    comments = pa.repeat("", len(table))
    for field in (field.name for field in table.schema if not pa.types.is_nested(field.type)):
        is_document = get_column_name(field) == "document"
        if is_document or field in REGISTER_KEYS:
            values = pc.replace_substring_regex(table[field].combine_chunks().cast(pa.string()), r"\s", " ")
            if is_document:
                is_repeated = np.append(False, convert_to_mask(pc.equal(values[1:], values[:-1])))[: len(values)]
                values = pc.if_else(is_repeated, None, values)
            comment = pc.binary_join_element_wise(f"\n# {'newdoc id' if is_document else field} = ", values, "")
            comments = pc.binary_join_element_wise(comments, comment.fill_null(""), "")
    if LABEL_SOURCE_FIELD in table.column_names:
        marks = pa.array(map(format_mark_comment, table[LABEL_SOURCE_FIELD].to_pylist()), pa.string())
        comments = pc.binary_join_element_wise(comments, pc.binary_join_element_wise("\n", marks, "").fill_null(""), "")
    return replace_with_null(pc.utf8_ltrim(comments, "\n"), "")
