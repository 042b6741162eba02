"""``corpus_stats``: descriptive statistics and out-of-vocabulary rates of corpora and their registers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from benchkit.analysis.corpus_statistics import DEFAULT_SAMPLE_SIZE, compute_corpus_statistics
from benchkit.arguments import ensure_list
from benchkit.corpus.catalogue import ALL, Source
from benchkit.corpus.columns import Corpus, build_dictionary_array
from benchkit.corpus.directories import list_corpus_files
from benchkit.corpus.readers.lines import get_file_stem
from benchkit.corpus.sources import resolve_corpus_name
from benchkit.corpus.stream import TextReader
from benchkit.datasets.gold import derive_unique_names, read_corpus_source, select_tag_column
from benchkit.datasets.inputs import CorpusInput, parse_corpus_inputs
from benchkit.datasets.metadata import Metadata
from benchkit.datasets.mixing import CorpusPart, CorpusSource, format_source_name, resolve_sources
from benchkit.datasets.path_inputs import contains_path
from benchkit.errors import BenchkitError, format_choices
from benchkit.labels import contractions
from benchkit.labels.conversion import map_distinct_values
from benchkit.labels.recognition import LabelledCorpus
from benchkit.labels.rules import Rules, load_rules
from benchkit.progress import Progress, ignore_progress
from benchkit.schema.levels import TAG_LEVELS
from benchkit.schema.read_options import ColumnSpec, ReadOptions, prefix_option_names

_UNTAGGED_FORMATS = ("raw", "lines", "tokenised")
_COLUMN_DTYPES = {"corpus": "string", "slice": "string", "tags": "Int64"}
_COLUMN_DTYPES |= dict.fromkeys(("ttr", "ambiguous_words", "ambiguous_types"), "float64")


def corpus_stats(
    corpora: CorpusInput | Sequence[CorpusInput],
    train: CorpusInput | Sequence[CorpusInput] = (),
    *,
    by: str | Sequence[str] | None = None,
    level: str | None = None,
    sample: int = DEFAULT_SAMPLE_SIZE,
    language: str | None = None,
    format: str | None = None,
    columns: ColumnSpec | None = None,
    train_format: str | None = None,
    train_columns: ColumnSpec | None = None,
    encoding: str = "utf-8",
    train_encoding: str = "utf-8",
    progress: Progress = ignore_progress,
) -> pd.DataFrame:
    """Compute statistics for each corpus and each of its slices, as ``benchkit data stats`` does.

    Args:
        corpora: The corpora. A catalogue name without a part selects the whole corpus, or with ``train`` its test
            part.
        train: The training corpora for out-of-vocabulary rates.
        by: The metadata keys that define the slices; by default the register.
        level: The tag column, ``xpos`` or ``upos``.
        sample: The sample size in words for the type-token ratio.
        language: The language of raw text.
        format: The format of ``corpora``, such as ``vertical``, or ``raw``, ``lines`` or ``tokenised`` for untagged
            text. By default, that of each file is detected.
        columns: The columns of ``corpora``, as for ``read_corpus``.
        train_format: The format of ``train``.
        train_columns: The columns of ``train``.
        encoding: The encoding of ``corpora``.
        train_encoding: The encoding of ``train``.
        progress: The callback for downloads.

    Returns:
        One row for each corpus and slice, with the columns ``corpus, slice, sentences, words, vocabulary, ttr, tags,
            ambiguous_words, ambiguous_types, mean_length, median_length, max_length``, and ``oov:NAME`` for each of
            ``train``. Rates are fractions, words include punctuation, and forms are case-sensitive. ``ttr`` is the
            exact mean type-token ratio over all samples of ``sample`` words without replacement, and is missing for
            a shorter text. ``tags`` counts the distinct unmapped tags. ``ambiguous_words`` and ``ambiguous_types``
            are the shares of tagged words and of their distinct forms whose form has several tags within the row.
            ``oov:NAME`` is the share of words that the training corpus lacks, after conversion to the same contraction
            convention and without removing overlap. Sentences without a value for a key are in ``KEY=(none)``.

    Raises:
        BenchkitError: If an argument is invalid, a corpus is unreadable or empty, or no sentence has a key in
            ``by``.
    """
    corpus_inputs, training_inputs, keys = (
        parse_corpus_inputs(corpora),
        parse_corpus_inputs(train),
        list(dict.fromkeys(ensure_list(by))),
    )
    if not corpus_inputs or sample < 1:
        raise BenchkitError(
            f"Expected at least one corpus and a 'sample' of at least one word; got {len(corpus_inputs)} corpora "
            f"and sample={sample}."
        )
    if level and level not in TAG_LEVELS:
        raise BenchkitError(f"There is no level '{level}'. {format_choices(level, TAG_LEVELS)}")
    options = ReadOptions.from_arguments(encoding, format, columns)
    train_options = ReadOptions.from_arguments(train_encoding, train_format, train_columns)
    rules = load_rules()

    def load_text(source: CorpusSource, read_options: ReadOptions, level: str | None = None) -> LabelledCorpus:
        corpus = _read_source(source, read_options, language, progress)
        if not corpus.n_words:
            raise BenchkitError(f"There are no words in {format_source_name(source)}.")
        if not any(map(corpus.has, TAG_LEVELS)):
            return LabelledCorpus(corpus, "xpos", None)
        return select_tag_column(
            format_source_name(source), corpus, source if isinstance(source, Source) else None, level, rules
        )

    sources = [
        corpus_input
        if isinstance(corpus_input, Corpus)
        else resolve_corpus_name(corpus_input, "test" if training_inputs else ALL)
        for corpus_input in corpus_inputs
    ]
    options.require_file_input(has_file_input=any(isinstance(source, Path) for source in sources))
    train_options.require_file_input("--train-", has_file_input=contains_path(training_inputs))
    texts = {
        name: load_text(source, options, level)
        for name, source in zip(_build_corpus_names(sources), sources, strict=True)
    }
    groups = _group_sentences({name: text.corpus for name, text in texts.items()}, keys)
    training_names = [
        f"corpus-{number}" if isinstance(training_input, Corpus) else format_source_name(training_input)
        for number, training_input in enumerate(training_inputs, 1)
    ]
    with prefix_option_names("--train-"):
        training_parts = {
            name: [
                CorpusPart(source, load_text(source, train_options), None) for source in resolve_sources(training_input)
            ]
            for name, training_input in zip(training_names, training_inputs, strict=True)
        }
    rows = []
    for name, text in texts.items():
        vocabularies = {key: _collect_training_forms(parts, text, rules) for key, parts in training_parts.items()}
        rows += [
            {"corpus": name, **row}
            for row in compute_corpus_statistics(text.corpus, text.level, groups[name], vocabularies, sample)
        ]
    return pd.DataFrame(rows).astype(_COLUMN_DTYPES)


def _build_corpus_names(sources: Sequence[CorpusSource]) -> list[str]:
    """Return a unique name for each source. The name of a catalogue source always includes its part."""
    names = derive_unique_names(sources)
    return [source.name if isinstance(source, Source) else name for source, name in zip(sources, names, strict=True)]


def _read_source(source: CorpusSource, options: ReadOptions, language: str | None, progress: Progress) -> Corpus:
    """Read ``source``. Raw text is tokenised and segmented, whereas the corpus readers would split it at spaces."""
    if not isinstance(source, Path) or options.columns or options.format not in (None, *_UNTAGGED_FORMATS):
        return read_corpus_source(source, options, progress)
    reader = TextReader(language, options.encoding, options.format)
    files = list_corpus_files(source)
    if not reader.format:
        corpus = read_corpus_source(source, options, progress)
        if any(map(corpus.has, TAG_LEVELS)):
            return corpus
        if not all(file.is_file() for file in files):
            raise BenchkitError(f"{source} is a pipe with untagged text, which can be read only once. Pass --format.")
        if not any(_is_raw_text(file, reader) for file in files):
            return corpus
    parts = [block.corpus for block in chain.from_iterable(map(reader.read_blocks, files))]
    if not parts:
        raise BenchkitError(f"There are no words in {source}.")
    corpus = Corpus.concat(parts)
    return corpus.with_sentences(register=map_distinct_values(corpus.sentences["file"], get_file_stem))


def _is_raw_text(file: Path, reader: TextReader) -> bool:
    return any(block.format in ("raw", "lines") for block in islice(reader.read_blocks(file), 1))


def _group_sentences(corpora: dict[str, Corpus], keys: list[str]) -> dict[str, dict[str, pa.Array]]:
    """Return each sentence's value by corpus and key. Without ``keys``, use the register if there are several."""
    metadata_by_corpus = {name: Metadata(corpus) for name, corpus in corpora.items()}
    groups = {
        name: {
            partition.key: build_dictionary_array(partition.codes, partition.values).cast(pa.string())
            for partition in map(metadata.build_partition, keys or ["register"])
            if len(partition.values) > (not keys)
        }
        for name, metadata in metadata_by_corpus.items()
    }
    for key in keys:
        if not any(key in values_by_key for values_by_key in groups.values()):
            valid_keys = {
                "register",
                "document",
                "file",
                *(name for metadata in metadata_by_corpus.values() for name in metadata.keys),
            }
            raise BenchkitError(f"No sentence has a value for '{key}'. {format_choices(key, valid_keys)}")
    return groups


def _collect_training_forms(parts: Sequence[CorpusPart], text: LabelledCorpus, rules: Rules) -> pa.Array:
    """Return the forms in ``parts``, in their training spelling and with the contraction convention of ``text``."""
    converted_parts = (replace(part, text=contractions.apply_gold_convention(part.text, text, rules)) for part in parts)
    return pa.concat_arrays([part.training_corpus.column("form").unique() for part in converted_parts])
