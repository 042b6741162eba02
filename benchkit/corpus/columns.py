"""The in-memory corpus: an Arrow table of words, one of sentences, and the word offset of each sentence."""

import hashlib
import re
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchkit.corpus.buffers import build_validity_bitmap, create_null_array, get_string_buffers
from benchkit.corpus.result_cache import ResultCache

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

CONLLU_FIELDS = ("form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
FORM_COLUMNS = ("form", "token_form", "token_length")
"""The columns that define the words and multiword tokens."""
_WORD_TYPES = {
    **dict.fromkeys((*CONLLU_FIELDS, "norm", "token_form", "token_misc", "empty_nodes"), pa.string()),
    "token_length": pa.int64(),
    "line": pa.int64(),
}
_SENTENCE_COLUMNS = ("file", "document", "register", "comments")
_DIGEST_BLOCK_WORDS = 2**16
"""A column is hashed in blocks, so that removing its null values does not copy all of it at once."""
_SMALL_PART_WORDS = 5000
"""Parts below this mean size are merged into one Arrow chunk, since each chunk slows every later operation."""
_INDEX_BLOCK_SIZE = 2**17
"""NumPy converts narrow indices to 64 bits. For a whole column, that copy takes longer than the operation itself."""
_COUNTS_BY_ARRAY_ID: dict[int, Indices] = {}


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Sentences of syntactic words. A missing value is null, never ``_``.

    ``words`` has the CoNLL-U columns in lower case, any further columns of the file under their own names, and:

    - ``norm``: the modern spelling, if the file has one
    - ``token_form``, ``token_length``, ``token_misc``: on the first word of a multiword token, that token
    - ``empty_nodes``: the CoNLL-U lines of the empty nodes next to this word, which are not words themselves
    - ``line``: the line number in the file

    ``sentences`` has ``file``, ``document``, ``register`` and ``comments`` (the comment lines as they were read).
    Sentence ``i`` consists of the words from ``offsets[i]`` up to ``offsets[i + 1]``.
    ``whitespace_word_count`` is the number of whitespace-only words that were skipped when the corpus was read.
    """

    words: pa.Table
    sentences: pa.Table
    offsets: Indices
    whitespace_word_count: int = 0

    @classmethod
    def from_columns(cls, words: Mapping[str, Any], sentences: Mapping[str, Any], offsets: Indices) -> Self:
        """Create a corpus from arrays or lists. Omitted standard columns are null.

        Args:
            words: The columns of ``words`` by name.
            sentences: The columns of ``sentences`` by name.
            offsets: The index of the first word of each sentence, followed by the word count.

        Returns:
            The corpus.
        """

        def build_table(columns: Mapping[str, Any], types: Mapping[str, Any], length: int) -> pa.Table:
            create_nulls = cache(partial(create_null_array, length))  # the empty columns of one type share their memory
            standard_columns = {
                name: _convert_to_arrow(columns[name], data_type) if name in columns else create_nulls(data_type)
                for name, data_type in types.items()
            }
            return pa.table({**standard_columns, **{name: columns[name] for name in columns if name not in types}})

        return cls(
            build_table(words, _WORD_TYPES, offsets[-1]),
            build_table(sentences, dict.fromkeys(_SENTENCE_COLUMNS, pa.string()), len(offsets) - 1),
            offsets,
        )

    @classmethod
    def concat(cls, parts: Sequence[Corpus]) -> Self:
        """Concatenate corpora.

        Args:
            parts: At least one corpus.

        Returns:
            The sentences of all ``parts``, in order.
        """
        words = pa.concat_tables([part.words for part in parts], promote_options="default")
        sentences = pa.concat_tables([part.sentences for part in parts])
        if len(words) < _SMALL_PART_WORDS * len(parts):
            words, sentences = words.combine_chunks(), sentences.combine_chunks()
        offsets = compute_offsets(np.concatenate([part.lengths for part in parts]))
        return cls(words, sentences, offsets, sum(part.whitespace_word_count for part in parts))

    def __repr__(self) -> str:
        return f"<Corpus of {self.n_sentences:,} sentences, {self.n_words:,} words>"

    @property
    def n_words(self) -> int:
        """The number of syntactic words."""
        return int(self.offsets[-1])

    @property
    def n_sentences(self) -> int:
        """The number of sentences."""
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Indices:
        """The number of words in each sentence."""
        return np.diff(self.offsets)

    @property
    def sentence_of_word(self) -> Indices:
        """The sentence index of each word."""
        return np.repeat(np.arange(self.n_sentences), self.lengths)

    @property
    def document_of_sentence(self) -> Indices:
        """The document index of each sentence, in order of first appearance. No document spans two files."""
        keys = pc.binary_join_element_wise(self.sentences["file"], self.sentences["document"], "\n")
        return encode_values(keys)[0]

    def column(self, name: str) -> pa.Array:
        """Return one column of ``words`` as a contiguous array.

        Args:
            name: The column name, such as ``"xpos"``.
        """
        return _combine_chunks(self.words[name])

    def has(self, name: str) -> bool:
        """Return whether a column of ``words`` has any non-null value.

        Args:
            name: The column name.
        """
        return bool(self.words[name].null_count < self.n_words)

    def encoded(self, name: str) -> pa.DictionaryArray:
        """Return one column of ``words`` in dictionary encoding, which is faster to process. The result is cached.

        Args:
            name: The column name.
        """
        return self._cache.get_or_compute(name, lambda: pc.dictionary_encode(self.column(name)))

    @cached_property
    def _cache(self) -> ResultCache:
        return ResultCache()

    def by_sentence(self, name: str = "form") -> list[list[Any]]:
        """Return one column of ``words`` as a list of values for each sentence.

        Args:
            name: The column name.
        """
        column = self.column(name)
        is_text = pa.types.is_string(column.type)  # strings convert several times faster through NumPy
        values = column.to_numpy(zero_copy_only=False).tolist() if is_text else column.to_pylist()
        return [values[start:end] for start, end in pairwise(self.offsets.tolist())]

    def sentence_texts(self, name: str = "form") -> pa.Array:
        """Return one column of ``words`` as a tab-separated string for each sentence.

        Args:
            name: The name of a string column. Null values become empty strings.
        """
        values = self.column(name).fill_null("")
        return pc.binary_join(pa.ListArray.from_arrays(pa.array(self.offsets, pa.int32()), values), "\t")

    def digest(self, *names: str) -> str:
        """Return the hexadecimal SHA-256 of the sentence boundaries and some columns, independent of the source file.

        Args:
            *names: The names of string columns of ``words``.
        """
        return self._cache.get_or_compute(names, lambda: self._compute_digest(names))

    def _compute_digest(self, names: Sequence[str]) -> str:
        digest = hashlib.sha256(self.offsets.astype("<i8").tobytes())
        for name in names:
            column = self.column(name)
            offsets, data = get_string_buffers(column)
            sizes = np.diff(offsets)
            if column.null_count:
                sizes *= convert_to_mask(column.is_valid())
            digest.update(sizes.astype("<i4", copy=False).data)
            if sizes.sum(dtype=np.int32) == len(data):  # no null value has bytes
                digest.update(data.data)
                continue
            for start in range(0, len(column), _DIGEST_BLOCK_WORDS):
                digest.update(get_string_buffers(column.slice(start, _DIGEST_BLOCK_WORDS).drop_null())[1].data)
        return digest.hexdigest()

    def metadata(self, key: str) -> pa.Array:
        """Return for each sentence the value of its comment ``# key = value``, or null.

        Args:
            key: The comment key, such as ``"sent_id"``.
        """
        return extract_comment_values(self.sentences["comments"].combine_chunks(), re.escape(key))

    def select(self, sentences: Indices | Mask) -> Self:
        """Return a corpus of the selected sentences.

        Args:
            sentences: The sentence indices in output order, or a boolean mask over the sentences.
        """
        sentence_indices = np.arange(self.n_sentences)[sentences]
        lengths = self.lengths[sentence_indices]
        offsets = compute_offsets(lengths)
        words = np.arange(offsets[-1]) + np.repeat(self.offsets[sentence_indices] - offsets[:-1], lengths)
        return type(self)(self.words.take(words), self.sentences.take(sentence_indices), offsets)

    def filter_words(self, keep: Mask) -> Self:
        """Return a corpus of the selected words, without the sentences that become empty.

        Args:
            keep: A boolean mask over the words.
        """
        lengths = np.diff(compute_offsets(keep.astype(np.int64))[self.offsets])
        offsets = compute_offsets(lengths[lengths > 0])
        return replace(
            self, words=self.words.filter(keep), sentences=self.sentences.filter(lengths > 0), offsets=offsets
        )

    def with_words(self, **columns: Any) -> Self:
        """Return a copy with some columns of ``words`` replaced.

        Args:
            **columns: An array or list with one value per word, for each existing column to replace.
        """
        return replace(self, words=_replace_columns(self.words, columns))

    def with_sentences(self, **columns: Any) -> Self:
        """Return a copy with some columns of ``sentences`` replaced.

        Args:
            **columns: An array or list with one value per sentence, for each existing column to replace.
        """
        return replace(self, sentences=_replace_columns(self.sentences, columns))

    def without_labels(self) -> Self:
        """Return a copy with only the forms and multiword tokens: no tags, lemmas or trees."""
        form_columns = {name: self.column(name) for name in FORM_COLUMNS}
        return replace(self, words=self.from_columns(form_columns, {}, self.offsets).words)


def _convert_to_arrow(values: Any, data_type: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return pa.array(values, data_type)
    if values.type == data_type:
        return values
    is_untyped = pa.types.is_null(values.type) and data_type in (pa.string(), pa.int64())
    return create_null_array(len(values), data_type) if is_untyped else values.cast(data_type)


def _combine_chunks(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return ``values`` as one array. Unlike Arrow's ``combine_chunks``, this does not copy a single chunk."""
    if not isinstance(values, pa.ChunkedArray):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def _replace_columns(table: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    for name, values in columns.items():
        field = table.field(name)
        table = table.set_column(table.schema.get_field_index(name), field, _convert_to_arrow(values, field.type))
    return table


def share_word_forms(corpus: Corpus, other: Corpus) -> Corpus:
    """Return a corpus equal to ``corpus`` that uses the memory of ``other`` for its forms, if they are the same."""
    if not all(corpus.words[name].equals(other.words[name]) for name in FORM_COLUMNS):
        return corpus
    result = corpus.with_words(**{name: other.words[name] for name in FORM_COLUMNS})
    vars(result)["_cache"] = corpus._cache
    return result


def compute_offsets(lengths: Indices) -> Indices:
    """Return the start offset of each of the consecutive segments of ``lengths``, followed by the total length."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return np.cumsum(offsets, out=offsets)


def encode_values(values: pa.Array | pa.ChunkedArray) -> tuple[Indices, list[Any]]:
    """Return the dictionary code of each value (-1 for null), and the distinct values that the codes index."""
    encoded = encode_dictionary(values)
    return get_codes(encoded).astype(np.int64), encoded.dictionary.to_pylist()


def encode_dictionary(values: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    """Return ``values`` in dictionary encoding; the same object if it already has it."""
    values = _combine_chunks(values)
    return values if isinstance(values, pa.DictionaryArray) else pc.dictionary_encode(values)


def count_codes(values: pa.Array | pa.ChunkedArray) -> tuple[Indices, list[Any]]:
    """Return the read-only frequency of each distinct value of ``encode_values``, and those values.

    The frequencies of a dictionary array are cached for its lifetime, since recognising a tagset needs them often.
    """
    encoded = encode_dictionary(values)
    if (counts := _COUNTS_BY_ARRAY_ID.get(id(encoded))) is None:
        codes, counts = encoded.indices.drop_null().to_numpy(), np.zeros(len(encoded.dictionary), np.int64)
        block_size = max(_INDEX_BLOCK_SIZE, len(counts))
        for start in range(0, len(codes), block_size):
            counts += np.bincount(codes[start : start + block_size], minlength=len(counts))
        counts.flags.writeable = False
        _COUNTS_BY_ARRAY_ID[id(encoded)] = counts
        weakref.finalize(encoded, _COUNTS_BY_ARRAY_ID.pop, id(encoded), None)
    return counts, encoded.dictionary.to_pylist()


def get_codes(encoded: pa.DictionaryArray) -> NDArray[np.int32]:
    """Return the read-only dictionary code of each value (-1 for null), without a copy if no value is null."""
    codes: NDArray[np.int32] = (encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices).to_numpy()
    return codes


def take_by_code[Value: np.generic](values: NDArray[Value], codes: NDArray[np.signedinteger]) -> NDArray[Value]:
    """Return ``values[codes]``, in which the code -1 selects the last value."""
    result = np.empty(len(codes), values.dtype)
    for start in range(0, len(codes), _INDEX_BLOCK_SIZE):
        result[start : start + _INDEX_BLOCK_SIZE] = values.take(codes[start : start + _INDEX_BLOCK_SIZE])
    return result


def build_dictionary_array(codes: NDArray[np.signedinteger], values: Sequence[str | None]) -> pa.DictionaryArray:
    """Return the inverse of ``encode_values`` as a dictionary array. ``values`` may contain duplicates and None."""
    distinct = {value: code for code, value in enumerate(dict.fromkeys(filter(None, values)))}
    new_codes = take_by_code(np.array([*(distinct.get(value or "", -1) for value in values), -1], np.int32), codes)
    return pa.DictionaryArray.from_arrays(wrap_indices(new_codes), pa.array(distinct, pa.string()), safe=False)


def wrap_indices(indices: NDArray[np.signedinteger]) -> pa.Array:
    """Return ``indices`` as an Arrow array that shares their memory, with null for a negative index."""
    buffers = [build_validity_bitmap(indices >= 0), pa.py_buffer(np.ascontiguousarray(indices))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(indices.dtype), len(indices), buffers)


def compare_columns(first: pa.Array, second: pa.Array) -> Mask:
    """Return a mask of where the low-cardinality columns ``first`` and ``second`` are equal and not null."""
    first, second = encode_dictionary(first), encode_dictionary(second)
    translation = pc.index_in(second.dictionary, first.dictionary).fill_null(-1)
    return convert_to_mask(pc.equal(first.indices, pc.take(translation, second.indices, boundscheck=False)))


def convert_to_mask(condition: pa.Array | pa.ChunkedArray) -> Mask:
    """Return the Arrow booleans ``condition`` as a NumPy mask, with null as false."""
    bits = _combine_chunks(condition.fill_null(False))
    unpacked = np.unpackbits(np.frombuffer(bits.buffers()[1] or b"", np.uint8), bitorder="little")
    return unpacked[bits.offset : bits.offset + len(bits)].view(np.bool_)


def replace_with_null(values: pa.Array, *null_markers: str) -> pa.Array:
    """Return ``values`` with each occurrence of one of ``null_markers`` replaced by null."""
    return pc.if_else(pc.is_in(values, pa.array(null_markers)), None, values)


def replace_entry(entries: pa.Array, old_pattern: str, new_entries: pa.Array, separator: str = "|") -> pa.Array:
    """Remove ``old_pattern`` from each MISC-style list in ``entries``, and append ``new_entries`` where not null."""
    remaining_entries = pc.utf8_trim(pc.replace_substring_regex(entries, old_pattern, "").fill_null(""), separator)
    return replace_with_null(
        pc.utf8_trim(pc.binary_join_element_wise(remaining_entries, new_entries.fill_null(""), separator), separator),
        "",
    )


def extract_comment_values(comments: pa.Array, key_pattern: str) -> pa.Array:
    """Return for each block of ``comments`` the value of the first ``# key = value`` that matches ``key_pattern``."""
    matches = pc.extract_regex(comments, rf"(?m)^#[ \t]*(?:{key_pattern})[ \t]*=[ \t]*(?P<value>.*)$")
    return replace_with_null(pc.utf8_trim_whitespace(pc.struct_field(matches, "value")), "")


def compute_true_ratio(condition: pa.Array) -> float:
    """Return the fraction of the non-null values of ``condition`` that are true, or 0 if all are null."""
    return float(pc.mean(condition).as_py() or 0)
