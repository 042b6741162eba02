"""Loading unlabelled text, which is tokenised once into the cache and filtered for gold overlap in each run.

Overlap is also removed from a published split, and where only tokenisation or contractions differ. The short sentences
of a gold document are removed only if most of that document lies within one block.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from benchkit import __version__
from benchkit.corpus.catalogue import Source
from benchkit.corpus.columns import Corpus
from benchkit.corpus.directories import list_corpus_files
from benchkit.corpus.formats.registry import get_format
from benchkit.corpus.sources import fetch_source, get_catalogue_entry, read_source
from benchkit.corpus.stream import TextReader
from benchkit.datasets.dataset import Dataset
from benchkit.datasets.inputs import CorpusInput
from benchkit.datasets.mixing import CorpusSource, format_source_name, list_skipped_inputs, resolve_sources
from benchkit.datasets.overlap import find_overlap
from benchkit.datasets.spacing import encode_teacher_blocks
from benchkit.errors import BenchkitError
from benchkit.execution.unlabelled import StoredText, UnlabelledSentences
from benchkit.filesystem import compute_sha256, write_atomically
from benchkit.labels import contractions
from benchkit.labels.rules import Rules
from benchkit.plugin.requirements import Package
from benchkit.progress import Progress
from benchkit.schema.read_options import advise_conversion
from benchkit.schema.records import TextRecord
from benchkit.settings import get_cache_directory

FORMAT_VERSION = 2
_BLOCK_BYTES = 2**21


class _CacheEntry(BaseModel):
    """The metadata of a tokenised text in the cache. The file name is the checksum of the text."""

    sha256: str = ""
    words: int = 0
    formats: list[str] = []

    @property
    def path(self) -> Path:
        return _get_text_cache_directory() / f"{self.sha256}.txt"


@advise_conversion()
def load_unlabelled(
    inputs: Sequence[CorpusInput],
    reader: TextReader,
    gold: Dataset | None,
    rules: Rules,
    progress: Progress,
    *,
    with_spacing: bool = False,
) -> tuple[UnlabelledSentences, TextRecord]:
    """Tokenise ``inputs`` into the cache, and exclude the sentences that overlap ``gold``.

    Args:
        inputs: Catalogue names, paths or corpora in memory.
        reader: Supplies the language, encoding and format of the files.
        gold: The dataset whose sentences are excluded, or None to keep all sentences.
        rules: The label rules, which list the contractions.
        progress: The callback for downloads and tokenisation.
        with_spacing: Whether to store the words as ``encode_teacher_blocks`` returns them, for a segmenter.

    Returns:
        The sentences of all inputs in order, and their record.

    Raises:
        BenchkitError: If an input is in another language or has no words, or if all sentences overlap ``gold``.
    """
    sources = [source for corpus_input in inputs for source in resolve_sources(corpus_input)]
    catalogue_entries = [(source.name, get_catalogue_entry(source)) for source in sources if isinstance(source, Source)]
    for name, entry in catalogue_entries:
        if reader.language and entry.language and entry.language != reader.language:
            raise BenchkitError(f"The unlabelled text {name} is in '{entry.language}', not in '{reader.language}'.")
    cache_entries = [_load_cache_entry(source, reader, progress, with_spacing) for source in sources]
    gold_variants = list_contraction_variants(gold, rules) if gold else []
    texts, word_count = [], 0
    for cache_entry in cache_entries:
        excluded_lines, excluded_word_count = (
            _find_gold_lines(cache_entry.path, gold_variants) if gold_variants else ([], 0)
        )
        texts.append(StoredText(cache_entry.path, frozenset(excluded_lines)))
        word_count += cache_entry.words - excluded_word_count
    if gold and not word_count:
        raise BenchkitError(
            f"Nothing is left of the unlabelled text once the sentences of {gold.name} are removed.\n"
            "Name other text, or omit --unlabelled."
        )
    digest = _compute_json_digest([[text.path.name, sorted(text.excluded_lines)] for text in texts])
    record = TextRecord(
        parts=[format_source_name(source) for source in sources],
        formats=list(dict.fromkeys(title for cache_entry in cache_entries for title in cache_entry.formats)),
        passed_over=list_skipped_inputs(sources),
        citations=list(dict.fromkeys(entry.citation for _, entry in catalogue_entries)),
        words=word_count,
        sha256=digest,
        removed_sentences=sum(len(text.excluded_lines) for text in texts),
    )
    return UnlabelledSentences(tuple(texts), word_count, digest), record


def _get_text_cache_directory() -> Path:
    return get_cache_directory() / "unlabelled"


def _compute_json_digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _load_cache_entry(source: CorpusSource, reader: TextReader, progress: Progress, with_spacing: bool) -> _CacheEntry:
    """Return the cache entry of ``source``. Tokenise the text if the entry is missing or fails its checksum."""
    key = compute_text_cache_key(source, reader, progress)
    metadata_path = _get_text_cache_directory() / f"{key}{'-spaced' * with_spacing}.json"
    with suppress(OSError, ValueError):
        cache_entry = _CacheEntry.model_validate_json(metadata_path.read_bytes())
        if compute_sha256(cache_entry.path) == cache_entry.sha256:
            return cache_entry
    cache_entry, temporary_path = _CacheEntry(), _get_text_cache_directory() / f"{uuid4().hex}.new"
    try:
        blocks = _read_source_blocks(source, reader, cache_entry, progress)
        blocks = encode_teacher_blocks(blocks, reader.language) if with_spacing else blocks
        write_atomically(temporary_path, _encode_blocks(blocks, cache_entry))
        if not cache_entry.words:
            raise BenchkitError(f"The unlabelled text {format_source_name(source)} contains no words.")
        cache_entry.sha256 = compute_sha256(temporary_path)
        temporary_path.replace(cache_entry.path)
    finally:
        with suppress(OSError):
            temporary_path.unlink()
    if key:
        write_atomically(metadata_path, cache_entry.model_dump_json())
    return cache_entry


def compute_text_cache_key(source: CorpusSource, reader: TextReader, progress: Progress) -> str | None:
    """Return a digest of everything that determines the tokenised text of ``source``.

    Return None for a corpus in memory, for an unreadable file, and for a pipe, which can be read only once.
    """
    if isinstance(source, Corpus):
        return None
    if isinstance(source, Source):
        files, reader_settings = (
            list(fetch_source(source, progress).values()),
            [source.name, get_catalogue_entry(source).model_dump_json()],
        )
    else:
        files, reader_settings = list_corpus_files(source), [str(reader.language), reader.encoding, str(reader.format)]
    with suppress(OSError):  # the error is reported when the file is read
        if all(file.is_file() for file in files):
            return _compute_json_digest(
                [
                    FORMAT_VERSION,
                    __version__,
                    Package("somajo").get_version(),
                    reader_settings,
                    [*map(compute_sha256, files)],
                ]
            )
    return None


def _read_source_blocks(
    source: CorpusSource, reader: TextReader, cache_entry: _CacheEntry, progress: Progress
) -> Iterator[Corpus]:
    """Yield the text of ``source`` in blocks, and add the detected formats to ``cache_entry``."""
    task = f"Unlabelled text {format_source_name(source)}"
    if not isinstance(source, Path):
        progress(task, "reading", 0, 1)
        yield read_source(source, progress) if isinstance(source, Source) else source
        return
    files = list_corpus_files(source)
    for file_index, file in enumerate(files):
        for block in reader.read_blocks(file):
            title = get_format(block.format).title
            progress(task, f"reading {title}", file_index, len(files))
            cache_entry.formats += [title] * (title not in cache_entry.formats)
            yield block.corpus


def _encode_blocks(corpora: Iterable[Corpus], cache_entry: _CacheEntry) -> Iterator[bytes]:
    """Yield ``corpora`` as UTF-8 lines of tab-separated words, and add their word count to ``cache_entry``."""
    for corpus in corpora:
        forms = pc.replace_substring(pc.replace_substring(corpus.column("form"), "\t", " "), "\n", " ")
        cache_entry.words += corpus.n_words
        texts = corpus.with_words(form=forms).sentence_texts().filter(corpus.lengths > 0)
        yield "\n".join([*texts.to_pylist(), ""]).encode()


def list_contraction_variants(gold: Dataset, rules: Rules) -> list[Corpus]:
    """Return the distinct variants of ``gold``: as written, with contractions joined, and with contractions split."""
    known_contractions = rules.get_contractions(gold.text.tagset)
    texts = [
        contractions.join_contractions(gold.text, known_contractions),
        contractions.split_contractions(gold.text, known_contractions),
        gold.text,
    ]
    return list({text.corpus.n_words: text.corpus for text in texts}.values())


def _find_gold_lines(path: Path, golds: Sequence[Corpus]) -> tuple[list[int], int]:
    """Return the indices of the lines of ``path`` that overlap one of ``golds``, and the word count of those lines."""
    line_indices: list[int] = []
    line_offset = word_count = 0
    for corpus in _read_stored_blocks(path):
        words = corpus.with_words(form=pc.utf8_rtrim_whitespace(corpus.column("form")))  # without stored spacing
        is_overlap = np.any([find_overlap(words, gold) for gold in golds], axis=0)
        line_indices += (np.flatnonzero(is_overlap) + line_offset).tolist()
        line_offset, word_count = line_offset + corpus.n_sentences, word_count + int(corpus.lengths[is_overlap].sum())
    return line_indices, word_count


def read_blocks(unlabelled: UnlabelledSentences) -> Iterator[Corpus]:
    """Yield the sentences of ``unlabelled`` as corpora of bounded size."""
    for text in unlabelled.texts:
        start, removed_lines = 0, np.fromiter(text.excluded_lines, np.int64)
        for corpus in _read_stored_blocks(text.path):
            yield corpus.select(~np.isin(np.arange(corpus.n_sentences) + start, removed_lines))
            start += corpus.n_sentences


def _read_stored_blocks(path: Path) -> Iterator[Corpus]:
    with path.open("rb") as file:
        while text := file.read(_BLOCK_BYTES) + file.readline():
            sentences = pc.split_pattern(pa.array(text[:-1].split(b"\n"), pa.string()), "\t")
            yield Corpus.from_columns({"form": sentences.values}, {}, sentences.offsets.to_numpy().astype(np.int64))
