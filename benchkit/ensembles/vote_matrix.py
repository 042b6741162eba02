"""The tags of several taggers for the same words, in one tagset. This module receives no gold labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from benchkit.corpus.columns import Indices, Mask, build_dictionary_array, encode_values
from benchkit.errors import BenchkitError
from benchkit.labels.conversion import RuleCounts, convert_labels, find_conversion_path, find_shared_tagset
from benchkit.labels.rules import Rules

TagColumn = tuple[pa.Array, str | None]
"""A tag or null for each word, and the name of the tagset, or None if it is unknown."""


@dataclass(frozen=True)
class VoteMatrix:
    """The members' tags as integer codes.

    Attributes:
        members: The member names, sorted.
        tagset: The tagset of ``tags``, or None if it is unknown.
        tags: The distinct tags, sorted.
        codes: Indices into ``tags``, of shape (members, words); -1 where a member predicts no tag.
        coarse_codes: Codes of the same shape, which are equal where the tags are equal in the tagset that all
            members share.
        is_fine_grained: For each member, whether its tagset makes every distinction of ``tagset``.
    """

    members: list[str]
    tagset: str | None
    tags: list[str]
    codes: Indices
    coarse_codes: Indices
    is_fine_grained: Mask

    def decode_tags(self, member: str) -> pa.Array:
        return build_dictionary_array(self.codes[self.members.index(member)], self.tags)

    def select_tags(self, *weights: np.ndarray) -> pa.Array:
        """Return for each word the tag with the highest weight, or null if no member predicts one.

        Each of ``weights`` broadcasts to ``codes`` and breaks the ties of the previous one. The alphabetical order
        of the tags breaks the remaining ties, so the result is independent of the members' order and names.
        """
        is_candidate = self.codes >= 0
        for weight in (*weights, -self.codes):
            candidate_weights = np.where(is_candidate, weight, -np.inf)
            is_candidate &= candidate_weights == candidate_weights.max(axis=0)
        return build_dictionary_array(np.where(is_candidate, self.codes, -1).max(axis=0), self.tags)


def find_common_tagset(tagsets: Iterable[str | None], rules: Rules) -> str | None:
    """Return the finest of ``tagsets`` to which all others convert, or else their finest shared tagset.

    A tool-specific dialect has the lowest priority. Unknown tagsets (None) are ignored, and their tags are not
    converted.

    Raises:
        BenchkitError: If ``rules`` cannot convert ``tagsets`` to one tagset.
    """
    known_tagsets = sorted({tagset for tagset in tagsets if tagset})
    targets = [
        target
        for target in known_tagsets
        if all(find_conversion_path(source, target, rules) is not None for source in known_tagsets)
    ]
    if targets or not known_tagsets:
        return max(
            targets,
            key=lambda target: (not rules.tagsets[target].dialect, _count_coarser_tagsets(target, rules)),
            default=None,
        )
    if shared := find_shared_tagset(known_tagsets, rules):
        return shared
    raise BenchkitError(f"No rules convert {' and '.join(map(rules.get_title, known_tagsets))} to one tagset.")


def build_vote_matrix(
    members: Mapping[str, TagColumn], forms: pa.Array, rules: Rules, tagset: str | None = None
) -> VoteMatrix:
    """Convert the tags of ``members`` for ``forms`` to ``tagset``, by default their common tagset, and encode them."""
    names = sorted(members)
    columns = [members[name] for name in names]
    tagset = tagset or find_common_tagset((source for _, source in columns), rules)
    shared = find_shared_tagset(
        [source for source in (tagset, *(source for _, source in columns)) if source] or [None], rules
    )

    def encode_in_tagset(target: str | None) -> tuple[Indices, list[str]]:
        return encode_tag_columns(
            [convert_labels(labels, forms, source, target, rules, "output", RuleCounts()) for labels, source in columns]
        )

    codes, tags = encode_in_tagset(tagset)
    coarse_codes = codes if shared in (None, tagset) else encode_in_tagset(shared)[0]
    is_fine_grained = [
        source is None or find_conversion_path(source, tagset, rules, coarsening=True) is not None
        for _, source in columns
    ]
    return VoteMatrix(names, tagset, tags, codes, coarse_codes, np.array(is_fine_grained))


def encode_tag_columns(columns: Sequence[pa.Array]) -> tuple[Indices, list[str]]:
    """Return one row of codes for each of ``columns``, and the sorted tags that the codes index."""
    encoded = list(map(encode_values, columns))
    tags = sorted({tag for _, column_tags in encoded for tag in column_tags})
    code_by_tag = {tag: code for code, tag in enumerate(tags)}
    return np.stack(
        [np.array([*map(code_by_tag.get, column_tags), -1], np.int64)[codes] for codes, column_tags in encoded]
    ), tags


def _count_coarser_tagsets(tagset: str, rules: Rules) -> int:
    return sum(find_conversion_path(tagset, other, rules, coarsening=True) is not None for other in rules.tagsets)
