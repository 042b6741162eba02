"""Numba kernels for forward-backward and Viterbi over a text of ambiguity classes.

A text is one array of class IDs, with ``BOUNDARY`` at its start and after each sentence.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ..arrays import Floats, Ids, Ints

BOUNDARY = 0
"""The state between sentences, and the class that it alone emits."""


class HmmParameters(NamedTuple):
    """Class c has the entries from ``starts[c]`` up to ``starts[c + 1]``, one for each state that can emit it.

    The field names are keys in the model file.
    """

    starts: Ints
    states: Ints
    """The state of each entry."""
    emissions: Floats
    """P(class | state) for each entry."""
    transitions: Floats
    """P(column | row)."""


@njit(forceinline=True)
def _scan_sentence(hmm: HmmParameters, text: Ids, first: int) -> tuple[int, int]:
    """Return the index of the first boundary after ``first``, and the size of the largest class before it."""
    last, width = first + 1, 1
    while text[last] != BOUNDARY:
        width = max(width, hmm.starts[text[last] + 1] - hmm.starts[text[last]])
        last += 1
    return last, width


@njit(forceinline=True)
def _get_entry_range(hmm: HmmParameters, symbol: int) -> tuple[int, int]:
    """Return the index of the first entry of the class ``symbol``, and its number of entries."""
    return hmm.starts[symbol], hmm.starts[symbol + 1] - hmm.starts[symbol]


@njit(cache=True)
def run_forward_backward(
    hmm: HmmParameters, text: Ids, emission_counts: Floats, transition_counts: Floats, posteriors: Floats
) -> float:
    """Return the log-likelihood of ``text``, by the scaled recursions of Rabiner (1989, section V.A).

    The expected counts are added to ``emission_counts`` and ``transition_counts``. Unless ``posteriors`` is empty,
    row i receives P(state | sentence) for index i of ``text``.
    """
    log_likelihood, first = 0.0, 0
    while first < len(text) - 1:
        last, width = _scan_sentence(hmm, text, first)
        forward, scales = np.empty((last - first + 1, width)), np.empty(last - first + 1)
        forward[0, 0] = 1.0
        for step in range(1, last - first + 1):
            previous_start, previous_count = _get_entry_range(hmm, text[first + step - 1])
            current_start, current_count = _get_entry_range(hmm, text[first + step])
            scale = 0.0
            for j in range(current_count):
                total = 0.0
                for i in range(previous_count):
                    total += (
                        forward[step - 1, i]
                        * hmm.transitions[hmm.states[previous_start + i], hmm.states[current_start + j]]
                    )
                forward[step, j] = total * hmm.emissions[current_start + j]
                scale += forward[step, j]
            for j in range(current_count):
                forward[step, j] /= scale
            scales[step] = scale
            log_likelihood += np.log(scale)

        backward, previous_backward = np.empty(width), np.empty(width)
        backward[0] = 1.0
        for step in range(last - first, 0, -1):
            previous_start, previous_count = _get_entry_range(hmm, text[first + step - 1])
            current_start, current_count = _get_entry_range(hmm, text[first + step])
            for j in range(current_count):
                posterior = forward[step, j] * backward[j]
                emission_counts[current_start + j] += posterior
                if len(posteriors):
                    posteriors[first + step, hmm.states[current_start + j]] = posterior
                backward[j] *= hmm.emissions[current_start + j] / scales[step]
            for i in range(previous_count):
                previous_backward[i] = 0.0
                for j in range(current_count):
                    source, target = hmm.states[previous_start + i], hmm.states[current_start + j]
                    backward_score = hmm.transitions[source, target] * backward[j]
                    transition_counts[source, target] += forward[step - 1, i] * backward_score
                    previous_backward[i] += backward_score
            backward, previous_backward = previous_backward, backward
        first = last
    return log_likelihood


@njit(cache=True)
def run_viterbi(log_hmm: HmmParameters, text: Ids, path: Ints) -> None:
    """Write the most probable state sequence to ``path[1:]``. ``log_hmm`` holds log probabilities."""
    first = 0
    while first < len(text) - 1:
        last, width = _scan_sentence(log_hmm, text, first)
        scores, backpointers = np.empty((last - first + 1, width)), np.empty((last - first + 1, width), np.int64)
        scores[0, 0] = 0.0
        for step in range(1, last - first + 1):
            previous_start, previous_count = _get_entry_range(log_hmm, text[first + step - 1])
            current_start, current_count = _get_entry_range(log_hmm, text[first + step])
            for j in range(current_count):
                best_score, source = -np.inf, 0
                for i in range(previous_count):
                    score = (
                        scores[step - 1, i]
                        + log_hmm.transitions[log_hmm.states[previous_start + i], log_hmm.states[current_start + j]]
                    )
                    if score > best_score:
                        best_score, source = score, i
                scores[step, j], backpointers[step, j] = best_score + log_hmm.emissions[current_start + j], source
        best_entry = 0
        for step in range(last - first, 0, -1):
            path[first + step] = log_hmm.states[log_hmm.starts[text[first + step]] + best_entry]
            best_entry = backpointers[step, best_entry]
        first = last
