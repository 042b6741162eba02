"""A test of whether a tagger learned from the labels of a sample, which needs only its output.

The tagger's rate of dissent from the majority is estimated from the labelled words, and from the other words of their
sentences. The two have the same expectation unless it learned from the sample. It is reported if the first is 3
standard errors higher.
"""

import numpy as np

from benchkit.analysis.survey.labels import compute_row_weights
from benchkit.corpus.columns import Mask
from benchkit.sampling.annotations import Annotations

MAX_Z_SCORE = 3
"""The z-score above which a tagger is reported as having learned the labels."""


def compute_leakage_z_score(annotations: Annotations, is_dissenting: Mask) -> float:
    """Return by how many standard errors a tagger dissents more on the labelled words than on their context.

    For a tagger that is independent of the sample, the weighted mean over the labelled words and that over the other
    words of their sentences both estimate its dissent on the whole text, however accurate it is. A tagger that learned
    from the training file follows the labels in the first and the majority in the second.

    Args:
        annotations: The labels.
        is_dissenting: For each word of the manifest's corpus, whether the tagger differs from the majority tag.
    """
    manifest, is_labelled = annotations.manifest, annotations.is_labelled
    corpus, design = manifest.corpus, manifest.design
    indices, strata = manifest.corpus_indices[is_labelled], design.strata[is_labelled]
    sentences, dissents = corpus.sentence_of_word[indices], is_dissenting[indices].astype(np.float64)
    context_sizes = corpus.lengths[sentences] - 1
    context_dissents = np.bincount(corpus.sentence_of_word, is_dissenting)[sentences] - dissents
    contrasts = np.where(context_sizes > 0, dissents - context_dissents / context_sizes.clip(1), 0)
    terms = compute_row_weights(design, is_labelled)[is_labelled] * contrasts

    # The stratified variance with replacement. A stratum with one label contributes its square.
    counts = np.bincount(strata)[strata]
    residuals = terms - np.where(counts > 1, np.bincount(strata, terms)[strata] / counts, 0)
    variance = (residuals**2 * counts / (counts - 1).clip(1)).sum()
    return float(terms.sum() / np.sqrt(variance)) if variance else 0.0
