"""The probability that each gold tag is wrong.

A conditional logit model, fitted to the corpus itself, combines the taggers' out-of-fold probabilities with the
leave-one-out counts. Bayes' rule then weighs its other tags by how likely each is to be mislabelled as the gold tag.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from benchkit.corpus.columns import Corpus, Indices, Mask
from benchkit.gold_check.evidence import TagCounts, count_tags_by_context, encode_word_forms
from benchkit.gold_check.out_of_fold import Floats, NBestMatrix

_CANDIDATE_COUNT = 5
_ERROR_RATE = 0.01
"""The prior probability of a wrong tag. In fitting, it also bounds the influence of any one word."""
_CONFUSION_EXPONENT = 0.25
"""Flattens the model's confusion matrix, since annotators also make errors that no tagger would."""
_EM_ITERATION_COUNT = 20
_EPSILON = 1e-30
_MAX_FITTING_WORDS, _BATCH_WORD_COUNT = 40_000, 20_000


@dataclass(frozen=True)
class Ranking:
    """The result for each word.

    Attributes:
        scores: The probability that the gold tag is wrong, given ``_ERROR_RATE``.
        suggested_codes: The most probable other tag.
        candidates: The codes of the taggers' best tags, and in the last column the gold tag's. Padding is -1.
        probabilities: The probability of each candidate, regardless of the gold tag.
    """

    scores: Floats
    suggested_codes: Indices
    candidates: Indices
    probabilities: Floats


def rank_words(corpus: Corpus, tag_codes: Indices, matrices: Sequence[NBestMatrix], seed: int) -> Ranking:
    """Return the ranking of the words of ``corpus``, from their gold ``tag_codes`` and the taggers' ``matrices``."""
    word_indices, counts = np.arange(corpus.n_words), count_tags_by_context(corpus, tag_codes)
    batches = np.split(word_indices, range(_BATCH_WORD_COUNT, corpus.n_words, _BATCH_WORD_COUNT))
    candidates = np.concatenate([_select_candidates(matrices, batch) for batch in batches])
    is_gold = candidates == tag_codes[:, None]

    # Fitting uses only candidates that were selected without the gold tag, or being a candidate would reveal it.
    sample = np.random.default_rng(seed).permutation(np.flatnonzero(is_gold.any(1)))[:_MAX_FITTING_WORDS]
    features = _build_features(matrices, counts, sample, candidates[sample])
    weights = _fit_weights(features, candidates[sample] >= 0, is_gold[sample], len(matrices))

    candidates = np.column_stack([np.where(is_gold, -1, candidates), tag_codes])
    logits = np.concatenate(
        [_build_features(matrices, counts, batch, candidates[batch]) @ weights for batch in batches]
    )
    probabilities = softmax(np.where(candidates >= 0, logits, -np.inf), 1)
    error_masses = _estimate_error_masses(corpus, candidates, probabilities)
    scores = error_masses.sum(1) / (error_masses.sum(1) + probabilities[:, -1] + _EPSILON)
    return Ranking(scores, candidates[word_indices, error_masses.argmax(1)], candidates, probabilities)


def _select_candidates(matrices: Sequence[NBestMatrix], word_indices: Indices) -> Indices:
    """Return for each word the codes with the highest summed probability, padded with -1."""
    codes = np.sort(np.hstack([matrix.codes[word_indices] for matrix in matrices]), 1).astype(np.int64)
    codes[:, 1:][codes[:, 1:] == codes[:, :-1]] = -1
    totals = np.sum([matrix.get_probabilities(word_indices, codes) for matrix in matrices], 0)
    order = np.argsort(np.where(codes < 0, 1, -totals), 1, kind="stable")
    return np.take_along_axis(codes, order[:, :_CANDIDATE_COUNT], 1)


def _build_features(
    matrices: Sequence[NBestMatrix], counts: Sequence[TagCounts], word_indices: Indices, candidates: Indices
) -> Floats:
    """Return an array of words by candidates by features. The first features are the taggers' log probabilities."""
    probabilities = [matrix.get_probabilities(word_indices, candidates) for matrix in matrices]
    frequencies = [tag_counts.count_elsewhere(word_indices, candidates.clip(0)) for tag_counts in counts]
    columns = [np.log(values + offset) for offset in (1e-6, 1e-3) for values in probabilities] + probabilities
    columns += [np.log(values + offset) for offset in (0.1, 2) for values in frequencies]
    return np.stack(columns, 2, dtype=np.float64)


def _fit_weights(features: Floats, is_valid: Mask, is_gold: Mask, tagger_count: int) -> Floats:
    """Maximise the likelihood of the gold tags, each of which is wrong with a small probability, with an L2 penalty."""
    differences = (features - features[:, :1]) * is_valid[:, :, None]
    # With the candidates on the first axis, the sums over them are several times faster.
    rows, is_valid, is_gold = (
        differences.swapaxes(0, 1).reshape(-1, features.shape[2]),
        is_valid.T.copy(),
        is_gold.T.copy(),
    )
    scales = np.sqrt(np.square(rows).sum(0) / max(len(rows), 1)) + 1e-9
    rows /= scales
    label_likelihoods = np.where(is_gold, 1, _ERROR_RATE)
    initial_weights = np.where(np.arange(len(scales)) < tagger_count, 0.8 / tagger_count * scales, 0)

    def compute_loss(weights: Floats) -> tuple[float, Floats]:
        probabilities = softmax(np.where(is_valid, (rows @ weights).reshape(is_valid.shape), -np.inf), 0)
        joint = probabilities * label_likelihoods
        likelihoods = joint.sum(0)
        gradient = (probabilities - joint / likelihoods).ravel() @ rows + weights
        return weights @ weights / 2 - np.log(likelihoods).sum(), gradient

    weights: Floats = minimize(compute_loss, initial_weights, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return np.asarray(weights / scales, np.float64)


def _estimate_error_masses(corpus: Corpus, candidates: Indices, probabilities: Floats) -> Floats:
    """Return for each other candidate the probability that it is correct and was mislabelled as the gold tag.

    An error is a confusion between two tags, or another tag of the same word. EM estimates the share of each kind.
    """
    kinds = np.stack(
        [_compute_confusion_shares(candidates, probabilities), _compute_lexical_shares(corpus, candidates)]
    )
    kinds *= probabilities[:, :-1]
    totals, rates = kinds.sum(2), np.full(len(kinds), _ERROR_RATE / len(kinds))
    for _ in range(_EM_ITERATION_COUNT):
        error_counts = rates * (totals / (rates @ totals + probabilities[:, -1] + _EPSILON)).sum(1) + 1
        rates = _ERROR_RATE * error_counts / error_counts.sum()
    error_masses: Floats = np.tensordot(rates, kinds, 1)
    return error_masses


def _compute_confusion_shares(candidates: Indices, probabilities: Floats) -> Floats:
    """Return for each other candidate the gold tag's share of the tags that compete with it anywhere in the corpus."""
    tag_codes, other_codes = candidates[:, -1:], candidates[:, :-1]
    confusions = np.zeros((tag_codes.max() + 1,) * 2)
    for codes, values in zip(candidates.T, probabilities.T, strict=True):  # padding has probability 0
        np.add.at(confusions, (codes[:, None], candidates), values[:, None] * probabilities)
    np.fill_diagonal(confusions, 0)
    confusions **= _CONFUSION_EXPONENT
    shares: Floats = confusions[other_codes, tag_codes] / (confusions.sum(1)[other_codes] + _EPSILON)
    return shares


def _compute_lexical_shares(corpus: Corpus, candidates: Indices) -> Floats:
    """Return for each other candidate the gold tag's share of the remaining tags that the word has elsewhere."""
    words = encode_word_forms(corpus)
    counts = TagCounts.from_keys(words, candidates[:, -1]).count_elsewhere(np.arange(len(words)), candidates.clip(0))
    shares: Floats = counts[:, -1:] / (np.bincount(words)[words, None] - counts[:, :-1])
    return shares
