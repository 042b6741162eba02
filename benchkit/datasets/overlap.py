"""Detecting gold text in training data, and assigning gold sentences to cross-validation folds.

Matching ignores case, Unicode composition, invisible characters, bracket escapes, and quote and dash styles. Sentence
matching also ignores tokenisation.
"""

from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.alignment.folding import fold_forms, join_ranges
from benchkit.corpus.catalogue import ALL, Source
from benchkit.corpus.columns import Corpus, Indices, Mask, convert_to_mask, encode_values

MIN_DUPLICATE_SENTENCE_WORDS = 6
"""The minimum length at which equal sentences are duplicates. Shorter ones, such as "Thank you !", recur by chance."""
NGRAM_LENGTH = 12
"""The minimum length at which equal word sequences are duplicates, regardless of sentence boundaries."""
DEFAULT_FOLD_COUNT = 5

_FOLDED_CORPORA: WeakKeyDictionary[Corpus, Corpus] = WeakKeyDictionary()
"""A cache, because one corpus is compared with many: gold with each block of unlabelled text, for example."""


def fold_typography(corpus: Corpus) -> Corpus:
    """Return the forms and sentences of ``corpus`` in the plain spelling that alignment compares."""
    if corpus not in _FOLDED_CORPORA:
        _FOLDED_CORPORA[corpus] = corpus.with_words(form=fold_forms(corpus.column("form")))
    return _FOLDED_CORPORA[corpus]


def get_sentence_keys(corpus: Corpus) -> pa.Array:
    """Return a string for each sentence that depends on neither its typography nor its tokenisation."""
    return pc.replace_substring(join_ranges(fold_typography(corpus).column("form"), corpus.offsets), " ", "")


def find_long_duplicates(training: Corpus, gold: Corpus) -> Mask:
    """Return a mask of the sentences of ``training`` that occur in ``gold`` and are long enough to be duplicates."""
    return convert_to_mask(pc.is_in(get_sentence_keys(training), get_sentence_keys(gold))) & (
        training.lengths >= MIN_DUPLICATE_SENTENCE_WORDS
    )


def find_overlap(training: Corpus, gold: Corpus) -> Mask:
    """Return a mask of the sentences of ``training`` that overlap ``gold``, ignoring typography.

    A sentence overlaps if it is a long duplicate, if it belongs to a gold document of which ``training`` contains
    most words, or if most of its words are in n-grams of ``gold``. The last case detects different sentence
    boundaries.
    """
    training_keys, gold_keys = get_sentence_keys(training), get_sentence_keys(gold)
    documents = gold.document_of_sentence
    shared_word_counts = np.bincount(documents, gold.lengths * convert_to_mask(pc.is_in(gold_keys, training_keys)))
    is_duplicate_document = 2 * shared_word_counts > np.bincount(documents, gold.lengths)
    is_duplicate = convert_to_mask(
        pc.is_in(
            training_keys,
            gold_keys.filter(is_duplicate_document[documents] | (gold.lengths >= MIN_DUPLICATE_SENTENCE_WORDS)),
        )
    )
    is_in_ngram = _find_shared_ngram_words(fold_typography(training), fold_typography(gold))
    covered_word_counts = np.bincount(training.sentence_of_word, is_in_ngram, training.n_sentences)
    return is_duplicate | (2 * covered_word_counts > training.lengths)


def is_other_part(source: Source | None, gold_source: Source | None) -> bool:
    """Return whether ``source`` and ``gold_source`` are two parts of one corpus's published split."""
    if not (source and gold_source):
        return False
    return source.corpus == gold_source.corpus and len({source.part, gold_source.part} - {ALL}) == 2


def _find_shared_ngram_words(training: Corpus, gold: Corpus) -> Mask:
    """Return a mask of the words of ``training`` in an n-gram that ``gold`` also has, across sentence boundaries."""
    if min(training.n_words, gold.n_words) < NGRAM_LENGTH:
        return np.zeros(training.n_words, np.bool_)
    codes = pc.dictionary_encode(pa.concat_arrays([training.column("form"), gold.column("form")])).indices.to_numpy()
    weights = np.random.default_rng(0).integers(2**64, size=NGRAM_LENGTH, dtype=np.uint64)
    training_hashes, gold_hashes = (
        np.correlate(side.astype(np.uint64), weights) for side in np.split(codes, [training.n_words])
    )
    is_ngram_start = convert_to_mask(pc.is_in(pa.array(training_hashes), pa.array(gold_hashes)))
    return np.convolve(is_ngram_start, np.ones(NGRAM_LENGTH, np.int8)) > 0


def assign_folds(gold: Corpus, fold_count: int = DEFAULT_FOLD_COUNT) -> Indices:
    """Return the fold index of each sentence of ``gold``, for at most ``fold_count`` folds.

    Documents are not split, except that a corpus of one document is split into contiguous ranges.
    """
    documents = gold.document_of_sentence
    if not documents.any():
        return np.arange(gold.n_sentences) * min(fold_count, gold.n_sentences) // gold.n_sentences
    document_sizes = np.bincount(documents, gold.lengths)
    registers = encode_values(gold.sentences["register"])[0][np.unique(documents, return_index=True)[1]]
    fold_sizes = np.zeros(min(fold_count, len(document_sizes)))
    fold_of_document = np.empty(len(document_sizes), np.int64)
    for document in np.lexsort((-document_sizes, registers)):  # sorted by register, to stratify the folds
        fold_of_document[document] = fold_sizes.argmin()
        fold_sizes[fold_of_document[document]] += document_sizes[document]
    return fold_of_document[documents]
