"""``--limit``: a seeded sample of gold's sentences, stratified by register.

Overlap with all of gold is removed from the training data, sampled or not. Cross-validation keeps its folds over all of
gold: each model trains on its other folds in full, and tags the sampled sentences of its own fold. An ensemble learns
its weights on the sample.
"""

from dataclasses import replace

import numpy as np

from benchkit.corpus.columns import Corpus, Indices, encode_values
from benchkit.datasets.dataset import Dataset, Training
from benchkit.datasets.gold import compute_gold_digest, is_model_labelled
from benchkit.datasets.metadata import Metadata
from benchkit.errors import BenchkitError
from benchkit.schema.records import WordLimitRecord


def exceeds_limit(dataset: Dataset, limit: int | None) -> bool:
    """Return whether ``dataset`` has more than ``limit`` words. A ``limit`` of None is never exceeded."""
    return limit is not None and dataset.corpus.n_words > limit


def sample_dataset(dataset: Dataset, limit: int | None, seed: int) -> Dataset:
    """Reduce gold to a sample of at most ``limit`` words.

    Args:
        dataset: The dataset with its training folds. They were built against all of gold, so the text outside the
            sample is excluded from training as in a run without a limit, and the models are the same.
        limit: The maximum number of words, or None.
        seed: The seed of the sample.

    Returns:
        The sample, or ``dataset`` if it does not exceed ``limit``.

    Raises:
        BenchkitError: If the first sentence that is drawn has more than ``limit`` words.
    """
    if limit is None or not exceeds_limit(dataset, limit):
        return dataset
    corpus = dataset.corpus
    indices = draw_sentences(corpus, limit, seed)
    if not len(indices):
        raise BenchkitError(
            f"--limit {limit} is too small for {dataset.name}: the sample consists of whole sentences, and the "
            f"longest has {corpus.lengths.max():,} words. Increase --limit."
        )
    record = WordLimitRecord(
        limit=limit,
        seed=seed,
        full_words=corpus.n_words,
        full_sentences=corpus.n_sentences,
        full_sha256=compute_gold_digest(dataset),
    )
    return replace(
        dataset,
        text=replace(dataset.text, corpus=_select_with_metadata(corpus, indices)),
        training=dataset.training and _restrict_training(dataset.training, corpus, indices),
        sample=record,
    )


def draw_sentences(corpus: Corpus, limit: int, seed: int) -> Indices:
    """Return the ascending indices of a sample of at most ``limit`` words, with proportional allocation by register.

    The sentences of each register are shuffled, and the registers are interleaved by the fraction of their words that
    precedes each sentence. The sample is a prefix of that order, so it contains every smaller sample of ``seed``.
    """
    generator, lengths = np.random.default_rng(seed), corpus.lengths
    registers, fractions = encode_values(corpus.sentences["register"])[0], np.empty(corpus.n_sentences)
    by_register = np.argsort(registers, kind="stable")
    for members in np.split(by_register, np.flatnonzero(np.diff(registers[by_register])) + 1):
        shuffled = generator.permutation(members)
        sizes = lengths[shuffled]
        # Without the random offset, every register would contribute a sentence, which overweights the small ones.
        fractions[shuffled] = (sizes.cumsum() - sizes + generator.random() * sizes.mean()) / sizes.sum()
    order = np.argsort(fractions, kind="stable")
    return np.sort(order[lengths[order].cumsum() <= limit])


def _select_with_metadata(corpus: Corpus, indices: Indices) -> Corpus:
    """Select the sentences at ``indices``, and move each document's metadata to its first selected sentence."""
    sample, metadata = corpus.select(indices), Metadata(corpus)
    comments = sample.sentences["comments"].to_pylist()
    starts = np.flatnonzero(np.diff(metadata.documents[indices], prepend=-1)).tolist()

    def append_comment(index: int, key: str, value: str) -> None:
        comments[index] = "\n".join(filter(None, [comments[index], f"# {key} = {value}"]))

    for key in metadata.keys:
        partition, own_values = metadata.build_partition(key), sample.metadata(key).to_pylist()
        for start in starts:
            if own_values[start] is None and (code := partition.codes[indices[start]]) >= 0:
                append_comment(start, key, partition.values[code])
    if is_model_labelled(corpus) and not is_model_labelled(sample.with_sentences(comments=comments)):
        append_comment(0, "labels", "model-labelled")
    return sample.with_sentences(comments=comments)


def _restrict_training(training: Training, corpus: Corpus, indices: Indices) -> Training:
    """Return ``training`` for the sentences of ``corpus`` at ``indices``, without the folds that tag none of them."""
    used_folds, folds = np.unique(training.folds[indices], return_inverse=True)
    known = training.known[np.isin(corpus.sentence_of_word, indices)]
    return replace(training, data=[training.data[fold] for fold in used_folds], folds=folds, known=known)
