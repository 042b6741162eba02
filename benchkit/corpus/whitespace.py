"""Removing the words that consist of whitespace only, which have no characters to align.

The dependents of such a word attach to its head, and its sentence loses any enhanced dependencies.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, Mask, convert_to_mask


def remove_whitespace_words(corpus: Corpus) -> Corpus:
    """Return ``corpus`` without its whitespace-only words, which are added to ``whitespace_word_count``.

    In the affected sentences, heads are renumbered and the enhanced graph is dropped. Multiword tokens are unchanged.
    """
    is_removed = convert_to_mask(pc.utf8_is_space(corpus.words["form"]))
    if not is_removed.any():
        return corpus
    lengths = corpus.column("token_length").fill_null(0).to_numpy()
    for start in np.flatnonzero(lengths).tolist():
        is_removed[start : start + lengths[start]] = False
    sentence_of_word = corpus.sentence_of_word
    affected_sentences = np.unique(sentence_of_word[is_removed])
    if corpus.has("head"):
        heads = corpus.column("head").to_pylist()
        for start, end in zip(corpus.offsets[affected_sentences], corpus.offsets[affected_sentences + 1], strict=True):
            heads[start:end] = _renumber_heads(heads[start:end], is_removed[start:end])
        corpus = corpus.with_words(head=heads)
    is_affected = pa.array(np.isin(sentence_of_word, affected_sentences))
    corpus = corpus.with_words(
        **{name: pc.if_else(is_affected, None, corpus.column(name)) for name in ("deps", "empty_nodes")}
    )
    removed_count = corpus.whitespace_word_count + int(is_removed.sum())
    return replace(corpus.filter_words(~is_removed), whitespace_word_count=removed_count)


def _renumber_heads(heads: list[str | None], is_removed: Mask) -> list[str | None]:
    """Return the ``heads`` of one sentence with the new IDs. A dependent of a removed word gets that word's head."""
    new_ids = {str(old_id): str(new_id) for old_id, new_id in enumerate(np.cumsum(~is_removed).tolist(), 1)}
    removed_heads = {str(index + 1): heads[index] for index in np.flatnonzero(is_removed).tolist()}

    def resolve_head(head: str | None) -> str | None:
        for _ in range(len(removed_heads) + 1):
            if head is None or head not in removed_heads:
                return head and new_ids.get(head, head)
            head = removed_heads[head]
        return None  # the removed words form a cycle

    return list(map(resolve_head, heads))
