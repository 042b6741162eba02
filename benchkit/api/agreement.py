"""``agreement``: the chance-corrected agreement of two annotations of one text, and their disagreements."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.alignment.words import align_corpora
from benchkit.analysis.kappa import compute_cohens_kappa
from benchkit.corpus.columns import Corpus, Indices, encode_values
from benchkit.corpus.sources import resolve_corpus_name
from benchkit.datasets.gold import read_corpus_source
from benchkit.datasets.inputs import CorpusInput, parse_corpus_inputs
from benchkit.datasets.mixing import format_source_name
from benchkit.errors import BenchkitError
from benchkit.labels.conversion import RuleCounts, convert_labels, find_shared_tagset, map_distinct_values
from benchkit.labels.recognition import recognise_tagset
from benchkit.labels.rules import load_rules
from benchkit.progress import Progress, ignore_progress
from benchkit.schema.read_options import ColumnSpec, ReadOptions

_COLUMN_BY_LEVEL = {"xpos": "xpos", "upos": "upos", "morph": "feats", "lemma": "lemma", "deprel": "deprel"}
_DISAGREEMENT_DTYPES = {
    **dict.fromkeys(("level", "variant", "first", "second"), "string"),
    **dict.fromkeys(("words", "first_in_a"), "int64"),
    "example": "string",
}


@dataclass(frozen=True, eq=False)
class Agreement:
    """The result of ``agreement``.

    Attributes:
        scores: The columns ``level, variant, words, unlabelled, observed, expected, kappa, ci_low, ci_high``.
        disagreements: The columns ``level, variant, first, second, words, first_in_a, example``, by descending
            frequency at each level.
        unpaired: The numbers of words in A and in B that have no counterpart in the other and are not counted.
        is_resampled_by_document: Whether every confidence interval is over documents, and none over sentences.
    """

    scores: pd.DataFrame
    disagreements: pd.DataFrame
    unpaired: tuple[int, int]
    is_resampled_by_document: bool


def agreement(
    a: CorpusInput,
    b: CorpusInput,
    *,
    format: str | None = None,
    columns: ColumnSpec | None = None,
    encoding: str = "utf-8",
    incomplete: bool = False,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> Agreement:
    """Compute Cohen's kappa at each label level that two annotations share. The scores are symmetric.

    Args:
        a: The first annotation: a catalogue name, a path or a ``Corpus``.
        b: The second annotation of the same text.
        format: The format of the files. By default, that of each file is detected.
        columns: The columns of the files, as for ``read_corpus``.
        encoding: The encoding of the files.
        incomplete: Whether one annotation may be truncated. Only the common prefix is then compared.
        seed: The non-negative seed for resampling.
        progress: The callback for downloads.

    Returns:
        An object with ``scores``, ``disagreements`` and ``unpaired``, the word counts without a counterpart.
        ``scores`` has a row for each ``level`` (``xpos``, ``upos``, ``morph``, ``lemma`` or ``deprel``) and
        ``variant``: the compared ``words`` and the skipped ``unlabelled`` ones, the ``observed`` agreement, the
        agreement ``expected`` by chance, and ``kappa`` with ``ci_low`` and ``ci_high``. ``kappa`` is missing if only
        one label occurs. At ``morph``, all features must be equal, and an empty feature set is a label.
        ``disagreements`` has a row for each label pair ``first`` and ``second``, most frequent first: the number of
        ``words``, in how many of them ``a`` has ``first`` (``first_in_a``), and the most frequent word as ``example``.

    Raises:
        BenchkitError: If the annotations share no level, are of different texts or, unless ``incomplete``, one is
            truncated.
    """
    sources = [*parse_corpus_inputs(a), *parse_corpus_inputs(b)]
    if len(sources) != 2 or seed < 0:
        raise BenchkitError(
            f"Expected two annotations of one text and a non-negative 'seed'; got {len(sources)} and seed={seed}."
        )
    options = ReadOptions.from_arguments(encoding, format, columns)
    origins = [source if isinstance(source, Corpus) else resolve_corpus_name(source, "test") for source in sources]
    options.require_file_input(has_file_input=any(isinstance(origin, Path) for origin in origins))
    corpora = [read_corpus_source(origin, options, progress) for origin in origins]
    paired_indices = _pair_words(corpora, incomplete=incomplete)
    forms = corpora[0].column("form").take(paired_indices[0])
    sentence_indices = [
        corpus.sentence_of_word[word_indices] for corpus, word_indices in zip(corpora, paired_indices, strict=True)
    ]
    sentences = _select_finest_partition(sentence_indices)
    documents = _select_finest_partition(
        [corpus.document_of_sentence[indices] for corpus, indices in zip(corpora, sentence_indices, strict=True)]
    )
    scores, disagreements, is_resampled_by_document = [], [], True
    for level, variant, labels in _iter_label_columns(corpora):
        label_columns = [
            column.cast(pa.string()).take(word_indices)
            for column, word_indices in zip(labels, paired_indices, strict=True)
        ]
        codes, label_names = encode_values(pa.concat_arrays(label_columns))
        first, second = np.split(codes, 2)
        labelled_mask, key = (first >= 0) & (second >= 0), {"level": level, "variant": variant}
        if labelled_mask.any():
            kappa = asdict(
                compute_cohens_kappa(
                    first[labelled_mask],
                    second[labelled_mask],
                    sentences[labelled_mask],
                    seed,
                    documents[labelled_mask],
                )
            )
            if not kappa.pop("is_resampled_by_document") and kappa["ci_low"] is not None:
                is_resampled_by_document = False
            scores.append(key | {"words": int(labelled_mask.sum()), "unlabelled": int((~labelled_mask).sum())} | kappa)
            disagreement_indices = np.flatnonzero(labelled_mask & (first != second))
            rows = _build_disagreement_rows(
                first[disagreement_indices], second[disagreement_indices], label_names, forms.take(disagreement_indices)
            )
            disagreements += [key | row for row in rows]
    if not scores:
        level_lists = [
            ", ".join(level for level, column in _COLUMN_BY_LEVEL.items() if corpus.has(column)) or "none"
            for corpus in corpora
        ]
        raise BenchkitError(
            f"No word has a label of the same level in both annotations. "
            f"Labels in {format_source_name(sources[0])}: {level_lists[0]}; "
            f"in {format_source_name(sources[1])}: {level_lists[1]}."
        )
    return Agreement(
        pd.DataFrame(scores).astype(
            dict.fromkeys(("level", "variant"), "string") | dict.fromkeys(("kappa", "ci_low", "ci_high"), "float64")
        ),
        pd.DataFrame(disagreements, columns=list(_DISAGREEMENT_DTYPES)).astype(_DISAGREEMENT_DTYPES),
        (corpora[0].n_words - len(forms), corpora[1].n_words - len(forms)),
        is_resampled_by_document,
    )


def _select_finest_partition(partitions: list[Indices]) -> Indices:
    """Return the partition with the most boundaries, in any argument order. One annotation may lack boundaries."""
    return max(partitions, key=lambda indices: (np.count_nonzero(np.diff(indices)), indices.tobytes()))


def _pair_words(corpora: list[Corpus], *, incomplete: bool) -> list[Indices]:
    """Return each corpus's indices of the aligned words. The alignment direction ignores the argument order."""
    sizes = [(pc.sum(pc.utf8_length(corpus.column("form"))).as_py() or 0, corpus.digest("form")) for corpus in corpora]
    direction = 1 if sizes[0] >= sizes[1] else -1
    try:
        partner_indices = align_corpora(*corpora[::direction], incomplete=incomplete).system_indices
    except BenchkitError as error:
        mismatch_detail = "\n".join(str(error).splitlines()[:-1])  # drop the tagger-specific remedy
        gold, output = ("A", "B")[::direction]
        raise BenchkitError(
            f"The two annotations are not of the same text. Below, 'gold' is {gold} and 'output' is {output}.\n"
            + mismatch_detail
            + "\nIf one annotation is truncated, add --incomplete." * (not incomplete)
        ) from error
    return [np.flatnonzero(partner_indices >= 0), partner_indices[partner_indices >= 0]][::direction]


def _iter_label_columns(corpora: list[Corpus]) -> Iterator[tuple[str, str, list[pa.Array]]]:
    """Yield each shared level and variant, with the label column of each corpus."""
    for level, column in _COLUMN_BY_LEVEL.items():
        if not all(corpus.has(column) for corpus in corpora):
            continue
        labels = [corpus.encoded(column) for corpus in corpora]
        if level == "morph":  # an empty feature set counts as a label, and feature order is ignored
            labels = [map_distinct_values(values, _sort_features).cast(pa.string()).fill_null("_") for values in labels]
        yield level, "raw", labels
        if level == "xpos":
            yield from ((level, "shared", columns) for columns in _iter_shared_tagset_columns(corpora))


def _sort_features(features: str) -> str:
    return "|".join(sorted(features.split("|")))


def _iter_shared_tagset_columns(corpora: list[Corpus]) -> Iterator[list[pa.Array]]:
    """Yield the XPOS columns in the finest shared tagset, if the two tagsets differ and have a shared one."""
    rules = load_rules()
    tagsets = [recognise_tagset(corpus.encoded("xpos"), rules, forms=corpus.column("form")) for corpus in corpora]
    if tagsets[0] != tagsets[1] and (shared := find_shared_tagset(sorted(tagsets, key=str), rules)):
        yield [
            convert_labels(corpus.encoded("xpos"), corpus.column("form"), tagset, shared, rules, "gold", RuleCounts())
            for corpus, tagset in zip(corpora, tagsets, strict=True)
        ]


def _build_disagreement_rows(
    codes_a: Indices, codes_b: Indices, label_names: list[str], forms: pa.Array
) -> list[dict[str, Any]]:
    """Return one row for each unordered pair of labels, by descending frequency."""
    form_counts_by_pair = defaultdict[tuple[str, str], Counter[str]](Counter)
    ordered_pair_counts = Counter[tuple[str, str]]()
    for code_a, code_b, form in zip(codes_a.tolist(), codes_b.tolist(), forms.to_pylist(), strict=True):
        labels = label_names[code_a], label_names[code_b]
        form_counts_by_pair[min(labels), max(labels)][form] += 1
        ordered_pair_counts[labels] += 1
    return [
        {
            "first": pair[0],
            "second": pair[1],
            "words": form_counts.total(),
            "first_in_a": ordered_pair_counts[pair],
            "example": form_counts.most_common(1)[0][0],
        }
        for pair, form_counts in sorted(form_counts_by_pair.items(), key=lambda item: (-item[1].total(), item[0]))
    ]
