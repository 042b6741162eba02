"""The vote weights of the ``trusted`` method, from rules or from precisions on held-out data."""

from collections.abc import Collection
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pydantic
from numpy.typing import NDArray

from benchkit.corpus.columns import Mask
from benchkit.ensembles.vote_matrix import VoteMatrix
from benchkit.errors import BenchkitError, format_choices
from benchkit.labels.conversion import match_forms
from benchkit.labels.rules import Rules
from benchkit.schema.contraction import Pattern
from benchkit.settings import OneOrMore, TomlTable, read_toml

_PRIOR_WORD_COUNT = 2
"""The weight, in words, of a member's overall precision as the prior for its precision on one tag."""
_WEIGHT_SCALE = 10_000
"""Weights are scaled to integers, so that their sum does not depend on the order of addition."""


class TrustRule(TomlTable):
    """Selects ``tagger`` where it predicts one of ``tags`` for a word that matches ``form``. Both are optional."""

    tagger: str
    tags: OneOrMore[str] = ()
    form: Pattern | None = None


class RuleTrustModel(TomlTable):
    """Ordered rules. The first matching rule selects the tag; if none matches, the majority vote applies."""

    trust: tuple[TrustRule, ...] = pydantic.Field(min_length=1)

    @classmethod
    def from_file(cls, path: str) -> Self:
        return read_toml(Path(path).expanduser(), cls)

    def validate_rules(self, members: Collection[str], tagset: str | None, rules: Rules, source: str) -> None:
        """Raise if a rule in ``source`` names an unknown member or tag, because that rule would never match."""
        for rule in self.trust:
            if rule.tagger not in members:
                raise BenchkitError(
                    f"{source}: '{rule.tagger}' is not a member. {format_choices(rule.tagger, members)}"
                )
            for tag in (tag for tag in rule.tags if tagset and not rules.has_label(tagset, tag)):
                raise BenchkitError(
                    f"{source}: the members' tags are compared in {rules.get_title(tagset)}, which has no tag '{tag}'. "
                    f"{format_choices(tag, rules.get_tags(tagset))}"
                )

    def compute_vote_weights(self, votes: VoteMatrix, forms: pa.Array) -> NDArray[np.int64]:
        """Return the priority of the first matching rule for each member and word, or 0."""
        weights = np.zeros_like(votes.codes)
        for priority, rule in enumerate(reversed(self.trust), 1):
            member_index = votes.members.index(rule.tagger)
            tag_matches = np.array([*(not rule.tags or tag in rule.tags for tag in votes.tags), False])
            weights[member_index, match_forms(forms, rule.form, tag_matches[votes.codes[member_index]])] = priority
        return weights


class PrecisionTrustModel(TomlTable):
    """Each member's precision on the held-out words on which the members disagree: ``overall`` and ``by_tag``.

    A tag's weight is the sum of the precisions of the members that predict it.
    """

    overall: dict[str, float]
    by_tag: dict[str, dict[str, float]]

    @classmethod
    def from_votes(
        cls, votes: VoteMatrix, correct_mask: Mask, training_mask: Mask, known_tags: Collection[str]
    ) -> Self:
        """Estimate the precisions on the words in ``training_mask``.

        ``correct_mask`` has the shape of ``votes.codes``. Only ``known_tags`` get an entry in ``by_tag``.
        """
        disagreement_mask = training_mask & (votes.codes != votes.codes[0]).any(axis=0)
        overall, by_tag = {}, {}
        for member, codes, is_correct in zip(votes.members, votes.codes, correct_mask, strict=True):
            counted_mask = disagreement_mask & (codes >= 0)
            predicted_counts, correct_counts = (
                np.bincount(codes[mask], minlength=len(votes.tags))
                for mask in (counted_mask, counted_mask & is_correct)
            )
            overall[member] = prior = round(float(correct_counts.sum() + 1) / float(predicted_counts.sum() + 2), 4)
            precisions = (
                ((correct_counts + _PRIOR_WORD_COUNT * prior) / (predicted_counts + _PRIOR_WORD_COUNT))
                .round(4)
                .tolist()
            )
            tag_statistics = zip(votes.tags, precisions, predicted_counts, strict=True)
            by_tag[member] = {tag: precision for tag, precision, count in tag_statistics if count and tag in known_tags}
        return cls(overall=overall, by_tag=by_tag)

    def compute_vote_weights(self, votes: VoteMatrix, _forms: pa.Array) -> NDArray[np.int64]:
        """Return for each member and word the summed, scaled precision of all members that predict the same tag."""
        weights = np.zeros_like(votes.codes)
        for member, codes in zip(votes.members, votes.codes, strict=True):
            tag_weights = [
                round(_WEIGHT_SCALE * self.by_tag[member].get(tag, self.overall[member])) for tag in votes.tags
            ]
            weights += (votes.codes == codes) * np.array([*tag_weights, 0])[codes]
        return weights


TrustModel = RuleTrustModel | PrecisionTrustModel
