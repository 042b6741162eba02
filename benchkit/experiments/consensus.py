"""The agreement filter of self-training, which selects sentences and labels them by majority vote."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, Mask, convert_to_mask, encode_values
from benchkit.ensembles.vote_matrix import VoteMatrix
from benchkit.ensembles.voting import select_majority_tags
from benchkit.labels.conversion import RuleCounts, convert_labels, find_conversion_path
from benchkit.labels.rules import Rules

_ROUNDING_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Consensus:
    """The ``text`` with the majority tags as XPOS, and a mask of the sentences that pass the filter."""

    text: Corpus
    is_accepted: Mask


def compute_consensus(
    text: Corpus, votes: VoteMatrix, max_disagreement: float, max_punctuation: float, rules: Rules
) -> Consensus:
    """Label ``text`` by majority vote, and apply the sentence filter of Rehbein et al. (2018).

    With ``max_disagreement=0`` and ``max_punctuation=1``, this is the filter of Horbach et al. (2014).

    Args:
        text: The unlabelled sentences.
        votes: Each tagger's tag for each word.
        max_disagreement: The maximum share of a sentence's words on which the taggers disagree. A distinction that a
            coarser tagset lacks is not a disagreement.
        max_punctuation: The maximum share of a sentence's words that any tagger labels as punctuation.
        rules: The label rules.

    Returns:
        The labelled text and the accepted sentences. A sentence with an untagged word is rejected.
    """
    codes = votes.codes
    has_disagreement = (codes < 0).any(axis=0) | (votes.coarse_codes != votes.coarse_codes[0]).any(axis=0)
    has_disagreement |= (codes[votes.is_fine_grained] != codes[votes.is_fine_grained][:1]).any(axis=0)
    tags = select_majority_tags(votes, text.offsets)

    def compute_sentence_shares(words: Mask) -> np.ndarray:
        return np.bincount(text.sentence_of_word, words, text.n_sentences) / text.lengths - _ROUNDING_TOLERANCE

    is_within_limits = (compute_sentence_shares(has_disagreement) <= max_disagreement) & (
        compute_sentence_shares(_find_punctuation(text, votes, rules)) <= max_punctuation
    )
    return Consensus(
        text.with_words(xpos=tags), is_within_limits & (compute_sentence_shares(convert_to_mask(tags.is_null())) <= 0)
    )


def _find_punctuation(text: Corpus, votes: VoteMatrix, rules: Rules) -> Mask:
    """Return a mask of the punctuation words: by tag, or by Unicode category if the tagset has no mapping to UPOS."""
    if find_conversion_path(votes.tagset, "upos", rules) is None:
        codes, forms = encode_values(text.column("form"))
        is_punctuation: Mask = np.array(
            [all(unicodedata.category(character)[0] == "P" for character in form) for form in forms]
        )[codes]
        return is_punctuation
    tags = pa.array(votes.tags, pa.string())
    upos_tags = convert_labels(tags, pa.repeat("", len(tags)), votes.tagset, "upos", rules, "output", RuleCounts())
    is_punctuation_tag = np.append(convert_to_mask(pc.equal(upos_tags.cast(pa.string()), "PUNCT")), False)
    return np.asarray(is_punctuation_tag[votes.codes].any(axis=0))
