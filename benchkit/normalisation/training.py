"""Training the built-in normaliser on corpora without gold's text, and caching the result.

A sorted word list that was derived from gold cannot be detected as overlap. A saved normaliser in format 1 has hashes
of the verbatim historical text only.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from benchkit import __version__
from benchkit.corpus.catalogue import ALL
from benchkit.corpus.columns import Corpus
from benchkit.corpus.pieces import compute_piece_offsets
from benchkit.corpus.sources import resolve_corpus_name
from benchkit.corpus.stream import TextReader
from benchkit.datasets.dataset import Dataset
from benchkit.datasets.fingerprints import compute_fingerprints
from benchkit.datasets.gold import compute_gold_digest
from benchkit.datasets.inputs import CorpusInput
from benchkit.datasets.overlap import find_overlap
from benchkit.datasets.unlabelled import compute_text_cache_key, list_contraction_variants, load_unlabelled, read_blocks
from benchkit.errors import BenchkitError
from benchkit.labels.rules import Rules
from benchkit.normalisation.learned import LearnedNormaliser
from benchkit.normalisation.pairs import Pairs, count_modern_words, read_modern_words, read_pair_corpus
from benchkit.normalisation.storage import FORMAT_VERSION
from benchkit.progress import Progress
from benchkit.schema.read_options import ReadOptions
from benchkit.settings import get_cache_directory


@dataclass(frozen=True)
class TrainingSources:
    """The training data of a normaliser.

    Attributes:
        pairs: Corpora or lists of old and modern spellings.
        words: Modern corpora or word lists.
        text: Modern untokenised text.
        reader: The language, and the encoding of ``words`` and ``text``.
        pairs_options: The encoding, format and columns of ``pairs``.
        reverse: Whether to train from modern to old spelling.
    """

    pairs: Sequence[CorpusInput]
    words: Sequence[CorpusInput]
    text: Sequence[CorpusInput]
    reader: TextReader
    pairs_options: ReadOptions
    reverse: bool = False

    def load_or_train_normaliser(self, gold: Dataset | None, rules: Rules, progress: Progress) -> LearnedNormaliser:
        """Return the result of ``train_normaliser`` from the cache, or train and cache it."""
        pairs_reader = replace(self.reader, encoding=self.pairs_options.encoding)
        inputs = (self.pairs, "train", pairs_reader), (self.words, ALL, self.reader), (self.text, "train", self.reader)
        keys = [
            [
                not isinstance(source, Corpus)
                and compute_text_cache_key(resolve_corpus_name(source, part), reader, progress)
                for source in sources
            ]
            for sources, part, reader in inputs
        ]
        if not all(chain(*keys)):
            return self.train_normaliser(gold, rules, progress)
        gold_key = gold and [
            compute_gold_digest(gold),
            gold.text.tagset,
            gold.source and gold.source.corpus,
            rules.digest,
        ]
        key = hashlib.sha256(json.dumps([FORMAT_VERSION, __version__, keys, gold_key, self.reverse]).encode())
        file = get_cache_directory() / "normalisers" / f"{key.hexdigest()[:32]}.json.gz"
        with suppress(BenchkitError):  # the cache file is missing or damaged
            return LearnedNormaliser.load(file)
        normaliser = self.train_normaliser(gold, rules, progress)
        with suppress(BenchkitError):
            normaliser.save(file, overwrite=True)
        return normaliser

    def train_normaliser(self, gold: Dataset | None, rules: Rules, progress: Progress) -> LearnedNormaliser:
        """Train a normaliser.

        Args:
            gold: The dataset whose text is removed from all sources, if any.
            rules: The label rules, which give the alternative tokenisations of that text.
            progress: The callback for downloads and training.

        Returns:
            The trained normaliser.

        Raises:
            BenchkitError: If a source cannot be read, or all pairs overlap ``gold``.
        """
        gold_name, encoding = gold.source.corpus if gold and gold.source else None, self.reader.encoding
        gold_variants = list_contraction_variants(gold, rules) if gold else []
        progress("Normaliser", "learning", 0, 1)
        pair_corpora = [
            _remove_gold_overlap(read_pair_corpus(source, gold_name, self.pairs_options, progress), gold_variants)
            for source in self.pairs
        ]
        if gold and not any(corpus.n_words for corpus in pair_corpora):
            raise BenchkitError(
                f"No spelling pairs remain after removing the overlap with {gold.name}.\n"
                "Use pairs from a different text."
            )
        pairs, words = sum(map(Pairs.from_corpus, pair_corpora), Pairs([], [])), Counter[str]()
        if self.reverse:  # a modern word list would bias the output towards modern spelling
            return LearnedNormaliser.train(pairs.reversed(), every_sentence=True)
        modern_corpora: list[Corpus] = []
        for part in (
            part for source in self.words for part in read_modern_words(source, gold_name, encoding, progress)
        ):
            if isinstance(part, Corpus):
                corpus = _remove_gold_overlap(part, gold_variants)
                modern_corpora.append(corpus)
            words += count_modern_words(corpus) if isinstance(part, Corpus) else part
        text_blocks: Iterable[Corpus] = ()
        if self.text:
            unlabelled = load_unlabelled(self.text, self.reader, gold, rules, progress)[0]
            words.update(chain.from_iterable(unlabelled))
            text_blocks = read_blocks(unlabelled)
        return LearnedNormaliser.train(
            pairs, words, seen=compute_fingerprints(chain(pair_corpora, modern_corpora, text_blocks))
        )


def _remove_gold_overlap(corpus: Corpus, golds: Sequence[Corpus]) -> Corpus:
    """Return ``corpus`` without the text of ``golds``. Long sentences are split first: a list may mark no breaks."""
    if not (golds and corpus.n_words):
        return corpus
    pieces = Corpus.from_columns({"form": corpus.column("form")}, {}, compute_piece_offsets(corpus))
    is_overlap = np.any([find_overlap(pieces, gold) for gold in golds], axis=0)
    return corpus.filter_words(np.repeat(~is_overlap, pieces.lengths))
