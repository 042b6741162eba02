"""Partitioning gold sentences by register, period or any metadata key in their comments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, Indices, convert_to_mask, encode_values
from benchkit.errors import BenchkitError, format_choices
from benchkit.labels.conventions import load_conventions
from benchkit.labels.conversion import map_distinct_values

MAX_SLICE_COUNT = 200
"""The maximum number of slices for one key of ``--slice``."""
RESERVED_SLICE_KEYS = ("vocabulary", "tags", "sentences", "standard-sentences")
"""The keys of the slices that benchkit derives from words and tags."""

_COLUMN_KEYS, _PERIOD_KEYS = ("register", "document", "file"), ("century", "decade")
_MAX_AUTOMATIC_SLICE_COUNT, _COMMENT_SAMPLE_SIZE, _MAX_SLICE_NAME_WORDS = 20, 300, 3
_KEY_PATTERN = re.compile(r"^#[ \t]*([^=\n]*?)[ \t]*=", re.MULTILINE)
_KEY_PREFIX_PATTERN = re.compile(r"^\w+?(_|::)")
_YEAR_PATTERN = re.compile(r"(?<![0-9])(1[0-9]|20)[0-9]{2}(?![0-9])")


@dataclass(frozen=True)
class Partition:
    """The sentences grouped by ``key``. ``codes`` has each sentence's index into ``values``, or -1 for no value."""

    key: str
    codes: Indices
    values: list[str]

    def is_equivalent(self, other: Partition) -> bool:
        """Return whether ``other`` groups the sentences in the same way."""
        pairs = np.unique((self.codes + 1) * (len(other.values) + 1) + other.codes + 1)
        return len(pairs) == len(np.unique(self.codes)) == len(np.unique(other.codes))


class Metadata:
    """The metadata values of the sentences of a corpus, by key."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus

    @cached_property
    def documents(self) -> Indices:
        return self._corpus.document_of_sentence

    @cached_property
    def _document_starts(self) -> Indices:
        return np.flatnonzero(np.diff(self.documents, prepend=-1))

    @cached_property
    def keys(self) -> list[str]:
        """The keys in a sample of the comments. Parsing all comments would take as long as scoring a level."""
        index_arrays = (np.arange(self._corpus.n_sentences), self._document_starts)
        sample = np.concatenate([indices[:: len(indices) // _COMMENT_SAMPLE_SIZE + 1] for indices in index_arrays])
        comments = self._corpus.sentences["comments"].take(sample).drop_null().to_pylist()
        return sorted(set(_KEY_PATTERN.findall("\n".join(comments))))

    def _find_keys(self, names: Sequence[str]) -> list[str]:
        """Return the comment keys that match one of ``names``, ignoring case and a prefix such as ``meta::``."""
        return [
            key
            for name in names
            for key in self.keys
            if name in (key.lower(), _KEY_PREFIX_PATTERN.sub("", key).lower())
        ]

    def iter_partitions(self, requested_keys: Sequence[str]) -> Iterator[Partition]:
        """Yield the partitions by register, by each of ``requested_keys``, and by the conventional keys.

        A conventional key is skipped if it has one value or too many, or if it repeats an earlier partition.
        """
        partitions = [self.build_partition(key) for key in dict.fromkeys(["register", *requested_keys])]
        yield from (partition for partition in partitions if partition.values)
        for key in ("century", *self._find_keys(load_conventions().slice_keys)):
            partition = self.build_partition(key)
            if 1 < len(partition.values) <= _MAX_AUTOMATIC_SLICE_COUNT and not any(
                map(partition.is_equivalent, partitions)
            ):
                partitions.append(partition)
                yield partition

    def build_partition(self, key: str, /) -> Partition:
        """Return the partition by ``key``, which is a sentence column, a period or a comment key."""
        if key in _COLUMN_KEYS:
            values = self._corpus.sentences[key]
        elif key in _PERIOD_KEYS and key not in self.keys:
            values = self._derive_periods(key)
        else:
            values = self._read_comment_values(key)
        return Partition(key, *encode_values(values))

    def _read_comment_values(self, key: str) -> pa.Array:
        """Return each sentence's value of ``key``. A key set only at document starts applies to the document."""
        values = self._corpus.metadata(key)
        document_values = values.take(self._document_starts)
        if len(values) - values.null_count > len(document_values) - document_values.null_count:
            return values
        return document_values.take(np.cumsum(np.diff(self.documents, prepend=-1) != 0) - 1)

    def _derive_periods(self, key: str) -> pa.Array:
        def parse_period(date: str) -> str | None:
            year = _YEAR_PATTERN.search(date)
            return year and (str(int(year[0]) // 100 + 1) if key == "century" else f"{year[0][:3]}0s")

        dates = [
            map_distinct_values(self._read_comment_values(name), parse_period)
            for name in self._find_keys(load_conventions().year_keys)
        ]
        nulls = pa.nulls(self._corpus.n_sentences, pa.string())
        return pc.coalesce(*(values.cast(pa.string()) for values in dates), nulls)


def validate_slice_keys(keys: Sequence[str], corpora: Sequence[Corpus], *, text: bool) -> None:
    """Validate the keys of ``--slice``.

    Args:
        keys: The slice keys.
        corpora: The gold corpora, of which at least one must have each key.
        text: Whether the run directory may contain corpus text.

    Raises:
        BenchkitError: If a key is reserved, is absent, has more than ``MAX_SLICE_COUNT`` values, or has running text
            as its values while ``text`` is False.
    """
    corpus_metadata = list(map(Metadata, corpora))
    for key in keys:
        if key in RESERVED_SLICE_KEYS:
            raise BenchkitError(f"The slices by '{key}' are benchkit's own, and are made without --slice.")
        values = max((metadata.build_partition(key).values for metadata in corpus_metadata), key=len)
        if not values:
            available_keys = {*_COLUMN_KEYS, *(name for metadata in corpus_metadata for name in metadata.keys)}
            comment = "year = 1750" if key in _PERIOD_KEYS else f"{key} = VALUE"
            raise BenchkitError(
                f"--slice {key}: no sentence of gold has '# {comment}'. {format_choices(key, available_keys)}"
            )
        if len(values) > MAX_SLICE_COUNT:
            raise BenchkitError(
                f"--slice {key} would give {len(values):,} slices, and the limit is {MAX_SLICE_COUNT}. "
                "Name a coarser key."
            )
        is_long = convert_to_mask(pc.greater_equal(pc.count_substring(pa.array(values), " "), _MAX_SLICE_NAME_WORDS))
        if not text and key not in _COLUMN_KEYS and (is_long.any() or re.search(r"(\b|_)text$|^text_\w{2,4}$", key)):
            raise BenchkitError(f"--slice {key} would put running text into the run directory, against --no-text.")
