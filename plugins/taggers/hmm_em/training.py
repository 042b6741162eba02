"""Training of hmm-em: ambiguity classes, initialisation and Baum-Welch."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

import numpy as np

import benchkit

from ..arrays import Floats, Ids
from ..sentences import TaggedSentence, count_tagged_sentences
from . import HmmEmOptions
from .biases import read_biases
from .classes import AmbiguityClasses
from .guesser import train_guesser
from .kernels import BOUNDARY, HmmParameters, run_forward_backward
from .lexicon import build_lexicon, read_lexicon
from .model import Model

MAX_RARE_FREQUENCY = 10
"""The guesser is trained on words with at most this frequency, because unknown words resemble them."""
EMISSION_PRIOR = 1.0
TRANSITION_PRIOR = 5.0
"""Pseudo-counts, distributed over the tags of each class and over the successors of each tag."""
_SCHEDULES = {"counts": (1, 0.3), "biases": (1, 0.9), "none": (20, 0.9)}
"""The default iterations and step for each ``start``.

More iterations increase the likelihood, but reduce the accuracy of a good initial model.
"""
_MIN_PROBABILITY = 1e-30
"""The probability floor, so that every sentence has a path and short products do not underflow."""


def train_model(
    sentences: benchkit.Sentences, tags: benchkit.Sentences, unlabelled: Iterable[Sequence[str]], options: HmmEmOptions
) -> Model:
    """Train a model.

    Args:
        sentences: The training sentences.
        tags: One tag for each word of ``sentences``.
        unlabelled: The text for Baum-Welch. If it is empty, ``sentences`` is used.
        options: The tagger's options.

    Returns:
        The trained model.

    Raises:
        BenchkitError: If the training data, the lexicon file or the bias file is invalid.
    """
    sentence_counts = count_tagged_sentences(sentences, tags)
    # Duplicate sentences count once, so that a corpus repeated for weighting keeps its rare words.
    frequency = Counter(chain.from_iterable(words for words, _ in sentence_counts))
    lexicon = build_lexicon(sentence_counts) if options.augment else {}
    file_lexicon = {}
    if options.lexicon:
        file_lexicon = read_lexicon(options.lexicon, {*chain.from_iterable(tags), *options.extra_tags.split()})
        lexicon |= {word: lexicon.get(word, set()) | labels for word, labels in file_lexicon.items()}
    rare_lexicon = {word: labels for word, labels in lexicon.items() if frequency[word] <= MAX_RARE_FREQUENCY}
    classes = AmbiguityClasses.from_lexicons(lexicon, train_guesser(rare_lexicon or lexicon))

    weights = np.ones(len(classes.states)), np.ones((classes.n_states, classes.n_states))
    if options.biases:
        weights = read_biases(options.biases, classes)
    texts = classes.encode_stream(unlabelled) or classes.encode_stream(sentences)
    if options.start == "counts":
        hapax_words = {word for word, count in frequency.items() if count == 1 and word not in file_lexicon}
        hmm = _initialise_from_counts(classes, sentence_counts, hapax_words)
    else:
        hmm = _initialise_from_weights(classes, texts, *weights)
    iterations, step = _SCHEDULES[options.start]
    iterations = iterations if options.iterations is None else options.iterations
    return Model(classes, *run_baum_welch(hmm, texts, iterations, options.step or step))


def _initialise_from_weights(
    classes: AmbiguityClasses, texts: list[Ids], entries: Floats, transitions: Floats
) -> HmmParameters:
    """Initialise the model by dividing each class's frequency in ``texts`` among its tags by their weights."""
    frequency = 1 + np.sum([np.bincount(text, minlength=len(classes)) for text in texts], axis=0)
    return _estimate_parameters(
        classes, frequency[classes.entry_classes] * _normalise_within_classes(classes, entries), transitions
    )


def _initialise_from_counts(
    classes: AmbiguityClasses, sentence_counts: Counter[TaggedSentence], hapax_words: set[str]
) -> HmmParameters:
    """Initialise the model from relative frequencies in tagged text.

    ``hapax_words`` are also counted in their guessed class, as a proxy for unknown words.
    """
    state_by_tag = {tag: state for state, tag in enumerate(classes.tags, 1)}
    pair_counts: Counter[tuple[str, str]] = Counter()
    transition_counts = np.zeros((classes.n_states, classes.n_states))
    for (words, tags), copy_count in sentence_counts.items():
        for pair in zip(words, tags, strict=True):
            pair_counts[pair] += copy_count
        for source, target in pairwise([BOUNDARY, *map(state_by_tag.get, tags), BOUNDARY]):
            if source is not None and target is not None:  # the lexicon may lack a tag
                transition_counts[source, target] += copy_count

    entry_counts: Counter[tuple[int, int | None]] = Counter()
    for (word, tag), count in pair_counts.items():
        entry_counts[classes.look_up_class(word), state_by_tag.get(tag)] += count
        if word in hapax_words and word in classes.known:
            entry_counts[classes.guess_class(word), state_by_tag.get(tag)] += count
    emission_counts = np.array(
        [entry_counts[entry] for entry in zip(classes.entry_classes.tolist(), classes.states.tolist(), strict=True)]
    )

    frequency = transition_counts.sum(axis=0) + 1
    return _estimate_parameters(
        classes,
        emission_counts + EMISSION_PRIOR * _normalise_within_classes(classes, np.ones(len(classes.states))),
        transition_counts + TRANSITION_PRIOR * frequency / frequency.sum(),
    )


def _normalise_within_classes(classes: AmbiguityClasses, entries: Floats) -> Floats:
    return entries / np.bincount(classes.entry_classes, entries)[classes.entry_classes]


def _estimate_parameters(
    classes: AmbiguityClasses, emission_counts: Floats, transition_counts: Floats
) -> HmmParameters:
    return _normalise_counts(HmmParameters(classes.starts, classes.states, emission_counts, transition_counts))


def _normalise_counts(counts: HmmParameters) -> HmmParameters:
    """Convert positive ``counts`` to probabilities."""
    emissions = counts.emissions / np.bincount(counts.states, counts.emissions)[counts.states]
    transitions = counts.transitions / counts.transitions.sum(axis=1, keepdims=True)
    return counts._replace(emissions=emissions.clip(_MIN_PROBABILITY), transitions=transitions.clip(_MIN_PROBABILITY))


def run_baum_welch(
    hmm: HmmParameters, texts: list[Ids], iterations: int, step: float
) -> tuple[HmmParameters, list[float]]:
    """Return the re-estimated model, and the log-likelihood of ``texts`` initially and after each iteration.

    Each iteration interpolates the model with its re-estimate, which has the weight ``step``. The expected
    log-likelihood is concave in the probabilities, so a partial step cannot lower the likelihood either (generalised
    EM, Dempster et al. 1977).
    """
    counts, likelihood = _compute_expected_counts(hmm, texts)
    likelihoods = [likelihood]
    for _ in range(iterations):
        target = _normalise_counts(counts)
        hmm = hmm._replace(
            emissions=np.minimum((1 - step) * hmm.emissions + step * target.emissions, 1),
            transitions=np.minimum((1 - step) * hmm.transitions + step * target.transitions, 1),
        )
        counts, likelihood = _compute_expected_counts(hmm, texts)
        likelihoods.append(likelihood)
    return hmm, likelihoods


def _compute_expected_counts(hmm: HmmParameters, texts: list[Ids]) -> tuple[HmmParameters, float]:
    """Return the expected counts and the log-likelihood.

    The counts are initialised to a tiny multiple of ``hmm``, so an unused state keeps its distributions.
    """
    emission_counts, transition_counts = _MIN_PROBABILITY * hmm.emissions, _MIN_PROBABILITY * hmm.transitions
    likelihood = sum(
        run_forward_backward(hmm, text, emission_counts, transition_counts, np.empty((0, 0))) for text in texts
    )
    return hmm._replace(emissions=emission_counts, transitions=transition_counts), likelihood
