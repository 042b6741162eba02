"""Training of the SVM on tagged and unlabelled text."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from ..arrays import Floats32, Ints
from ..features.examples import Examples, sample_indices
from ..features.hashing import ABSENT, NO_KEY, build_hash_table
from ..features.spelling import WORD, compute_spelling_keys
from ..features.tag_components import build_component_matrix
from ..features.tag_dictionary import JackknifedAttributes
from . import SvmOptions
from .contexts import ContextCounts
from .features import (
    OFFSETS,
    append_padding_row,
    compute_joint_keys,
    compute_unary_keys,
    pad_sentences,
    replace_keys_with_rows,
)
from .model import Model
from .posteriors import jackknife_posteriors
from .related_words import jackknife_related_words
from .scores import POSTERIOR_OFFSETS, WINDOW_SIZE
from .solver import AdaGradState, Labels, WordFeatures, train_epoch

_LEARNING_RATE, _DROPOUT, _MIN_FINE_SHARE = 0.04, 0.3, 0.25
_MAX_WEIGHT_COUNT = 50_000_000
"""The rarest features are dropped above this limit, which bounds memory use for any corpus and tagset."""
_MAX_CACHED_SCORES = 5_000_000
"""Bounds the number of scores that are precomputed at load time."""


def train_model(examples: Examples, unlabelled: Iterable[Sequence[str]], options: SvmOptions, seed: int) -> Model:
    """Train a model.

    Args:
        examples: The training data.
        unlabelled: Additional text for the context counts. It is iterated twice.
        options: The tagger's options.
        seed: The random seed.

    Returns:
        The model with averaged weights.
    """
    rng = np.random.default_rng(seed)
    words = JackknifedAttributes.from_examples(examples, options.folds)
    contexts = ContextCounts.from_texts([examples.sentences, unlabelled], options.indicators, options.dimensions)
    vectors = _build_training_vectors(words, contexts, rng)
    related_words, related_attributes = jackknife_related_words(words, examples.tag_ids)
    sentence_folds = words.type_folds[words.type_ids[np.cumsum(examples.lengths) - 1]]
    hmm_counts, posteriors = jackknife_posteriors(examples, sentence_folds)
    attributes, text = (
        append_padding_row(np.hstack([words.attributes, related_attributes])),
        pad_sentences(words.type_ids, examples.lengths, len(words.attributes)),
    )
    unary, joint = compute_unary_keys(attributes), compute_joint_keys(attributes, text)
    tag_count, components = len(examples.tags), build_component_matrix(examples.tags)
    tag_columns = sparse.eye_array(tag_count, format="csr") if components is None else sparse.csr_array(components)
    column_count, dense_count = (
        tag_columns.shape[1],
        WINDOW_SIZE * vectors.shape[1] + len(POSTERIOR_OFFSETS) * tag_count,
    )
    keys = _select_frequent_keys(unary, np.bincount(text.types), joint)[: _MAX_WEIGHT_COUNT // column_count]
    slots = build_hash_table(keys)
    unary, joint = replace_keys_with_rows(unary, slots, dense_count), replace_keys_with_rows(joint, slots, dense_count)

    shape = dense_count + len(keys), column_count
    state = AdaGradState(np.zeros(shape, np.float32), np.ones(shape, np.float32), np.zeros(shape, np.float32))
    weights, step_count = examples.compute_sampling_weights(_MIN_FINE_SHARE)[examples.sentence_indices], 0
    features = WordFeatures(text, OFFSETS, unary, joint, vectors, posteriors)
    labels = Labels(
        examples.tag_ids, examples.is_coarse_word, examples.is_fine_tag, tag_columns.indptr, tag_columns.indices
    )
    for _ in range(options.epochs):
        order = rng.permutation(sample_indices(weights, rng))
        train_epoch(state, features, labels, order, step_count, _LEARNING_RATE, _DROPOUT, int(rng.integers(2**62)))
        step_count += len(order)
    averaged = np.subtract(
        state.weights, np.divide(state.weighted_updates, step_count, out=state.weighted_updates), out=state.weights
    )
    is_used = averaged.any(axis=1) | (np.arange(len(averaged)) < dense_count)
    forms = [words.forms[index] for index in np.argsort(-np.bincount(words.form_ids[words.type_ids]), kind="stable")]
    frequent_forms = forms[: _MAX_CACHED_SCORES // (WINDOW_SIZE * column_count)]
    return Model(
        examples.tags,
        frequent_forms,
        words.tag_dictionary,
        related_words,
        hmm_counts,
        components,
        contexts,
        keys[is_used[dense_count:]],
        averaged[is_used],
    )


def _build_training_vectors(words: JackknifedAttributes, contexts: ContextCounts, rng: np.random.Generator) -> Floats32:
    """Return a context vector for each type, and a zero vector for the padding.

    A word that occurs in only one fold is unknown to the other folds. Its vector is zeroed with probability 0.5,
    because an unknown word has a vector in online tagging but none otherwise.
    """
    rows = contexts.find_rows(compute_spelling_keys(words.forms)[words.form_ids, WORD])
    is_unknown = contexts.counts.sum(axis=1)[rows] == 2 * np.bincount(rows[words.type_ids])[rows]
    is_unknown &= words.attributes[:, WORD] == NO_KEY
    rows[is_unknown & (rng.random(len(rows)) < 0.5)] = ABSENT
    return contexts.vectors.take(np.append(rows, ABSENT), axis=0)


def _select_frequent_keys(unary: Ints, type_counts: Ints, joint: Ints) -> Ints:
    """Return the keys of the features that occur more than once, in descending frequency."""
    unary_distinct, unary_ids = np.unique(unary.ravel(), return_inverse=True)
    joint_distinct, joint_counts = np.unique(joint, return_counts=True)
    keys = np.concatenate([unary_distinct, joint_distinct])
    counts = np.concatenate([np.bincount(unary_ids, np.repeat(type_counts, unary.shape[1])), joint_counts])
    order = np.argsort(-counts, kind="stable")
    frequent_keys: Ints = keys[order[((counts > 1) & (keys != NO_KEY))[order]]]
    return frequent_keys
