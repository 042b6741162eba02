"""Train skip-gram vectors on a stream of sentences."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import batched, chain
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

import benchkit

from ..arrays import Floats, Floats32, Ints
from .skip_gram_kernel import DIMENSION_COUNT, NEGATIVE_COUNT, SENTENCE_END, train_pairs

_EPOCH_COUNT, _MIN_COUNT = 10, 2
_INITIAL_RATE, _FINAL_RATE = 0.05, 0.0001
"""The initial rate is twice that of word2vec, which gave a higher tagging accuracy on development data."""
_SUBSAMPLING_THRESHOLD, _NOISE_EXPONENT = 1e-3, 0.75
_NOISE_ENTRIES_PER_WORD = 16
_CHUNK_SENTENCE_COUNT = 1000


def train_skip_gram(
    read_sentences: Callable[[], Iterable[Sequence[str]]], max_word_count: int, seed: int
) -> tuple[list[str], Floats32]:
    """Return the most frequent lower-cased words and their vectors. The same ``seed`` gives the same result.

    ``read_sentences`` is called twice. The epochs read token indices from a temporary file, so memory grows with the
    vocabulary and not with the text. The window of one token groups words by syntax rather than topic.
    """
    counter = Counter(map(str.lower, chain.from_iterable(read_sentences())))
    words = [word for word, count in counter.most_common(max_word_count) if count >= _MIN_COUNT]
    if not words:
        raise benchkit.BenchkitError("The text is too small to learn word vectors from: no word occurs twice.")
    counts = np.array([counter[word] for word in words], np.int64)
    del counter
    keep_probabilities, noise_table = _compute_keep_probabilities(counts), _build_noise_table(counts)
    rng = np.random.default_rng(seed)
    input_vectors = rng.random((len(words), DIMENSION_COUNT), np.float32)
    input_vectors[:] = (2 * input_vectors - 1) / DIMENSION_COUNT
    output_vectors = np.zeros_like(input_vectors)
    with TemporaryFile() as file:
        chunk_sizes = _write_token_indices(read_sentences(), words, file)
        progress = np.cumsum([0, *chunk_sizes * _EPOCH_COUNT]) / (sum(chunk_sizes) * _EPOCH_COUNT)
        rates = (_INITIAL_RATE + (_FINAL_RATE - _INITIAL_RATE) * progress).tolist()
        for epoch in range(_EPOCH_COUNT):
            file.seek(0)
            for step, byte_count in enumerate(chunk_sizes, epoch * len(chunk_sizes)):
                tokens = np.frombuffer(file.read(byte_count), np.int32)
                tokens = tokens[rng.random(len(tokens)) < keep_probabilities[tokens]]
                negatives = noise_table.take(rng.integers(len(noise_table), size=(len(tokens), 2, NEGATIVE_COUNT)))
                train_pairs(tokens, negatives, (rates[step], rates[step + 1]), input_vectors, output_vectors)
    return words, input_vectors


def _write_token_indices(sentences: Iterable[Sequence[str]], words: list[str], file: IO[bytes]) -> list[int]:
    """Write each token's index in ``words``, omitting other tokens. Return the size of each chunk in bytes."""
    indices = {word: index for index, word in enumerate(words)}
    chunk_sizes = []
    for chunk in batched(sentences, _CHUNK_SENTENCE_COUNT, strict=False):
        tokens: list[int] = []
        for sentence in chunk:
            tokens += [index for index in map(indices.get, map(str.lower, sentence)) if index is not None]
            tokens.append(SENTENCE_END)
        chunk_sizes.append(file.write(np.array(tokens, np.int32).tobytes()))
    return chunk_sizes


def _compute_keep_probabilities(counts: Ints) -> Floats:
    """Apply word2vec's subsampling formula. The extra last entry keeps every ``SENTENCE_END``."""
    ratios = _SUBSAMPLING_THRESHOLD * counts.sum() / counts
    return np.append(np.sqrt(ratios) + ratios, 1.0)


def _build_noise_table(counts: Ints) -> NDArray[np.int32]:
    """Return word indices, each repeated in proportion to its count raised to ``_NOISE_EXPONENT``."""
    cumulative = np.cumsum(counts**_NOISE_EXPONENT)
    size = _NOISE_ENTRIES_PER_WORD * len(counts)
    return np.asarray(np.searchsorted(cumulative, (np.arange(size) + 0.5) * cumulative[-1] / size), np.int32)
