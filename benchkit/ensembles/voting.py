"""The majority vote.

A tie goes to the tag of the member that agrees most with the others in that sentence, and then to the first tag in
alphabetical order. So the result does not depend on the members' order, names or accuracy, or on other sentences.
"""

import numpy as np
import pyarrow as pa

from benchkit.corpus.columns import Indices
from benchkit.ensembles.vote_matrix import VoteMatrix


def count_votes(codes: Indices) -> Indices:
    """Return for each member and word the number of members with the same code, or 0 where the code is -1."""
    counts = np.zeros_like(codes)
    for row in codes:
        counts += codes == row
    return np.where(codes >= 0, counts, 0)


def select_majority_tags(matrix: VoteMatrix, offsets: Indices, *priority_weights: np.ndarray) -> pa.Array:
    """Return for each word the tag with the most votes, or null if no member predicts one.

    ``offsets`` are the sentence offsets. ``priority_weights``, such as probabilities, take precedence, and the vote
    only breaks their ties.
    """
    return matrix.select_tags(*priority_weights, *compute_majority_weights(matrix, offsets))


def compute_majority_weights(matrix: VoteMatrix, offsets: Indices) -> list[np.ndarray]:
    """Return the weights of the majority vote, in order of precedence.

    Votes in the shared tagset count first, and then the votes of the fine-grained members. A tie is resolved for the
    member that agrees most with the others in the same sentence, so sentences are independent.
    """
    votes = count_votes(matrix.coarse_codes)
    cumulative_votes = np.pad(votes.cumsum(axis=1), ((0, 0), (1, 0)))
    agreement = np.repeat(np.diff(cumulative_votes[:, offsets]), np.diff(offsets), axis=1)
    if matrix.coarse_codes is matrix.codes:
        return [votes, agreement]
    fine_votes = count_votes(np.where(matrix.is_fine_grained[:, None], matrix.codes, -1))
    return [votes, fine_votes, agreement]
