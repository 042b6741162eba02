"""The systems of a run as ensemble members: their tags, aligned to the gold words.

The default members are all systems with scored tags, including recorded ones, but no pipelines, ensembles or systems
with normalisation or patterns. The last may be named, as in ``vote:hmm~builtin+svm~builtin``.

- Gold's tagset plays no part in the choice of the common tagset. A member with a coarser tagset supports every finer
  tag that its own covers: ``ADV`` and ``PTKIFG`` are two votes for ``PTKIFG``.
- A member that tokenises differently votes on the aligned words, and on contractions such as ``zum`` for ``zu dem``.
- A tagger that failed is excluded. If it was named, or too few are left, the ensemble fails too.
- A member that is cross-validated, or has the reference spelling, moves the ensemble into its ranking group.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchkit.corpus.columns import Mask
from benchkit.datasets.dataset import Dataset
from benchkit.ensembles.method import EnsembleInput, EnsembleMethod, GoldComparison
from benchkit.ensembles.nbest import extract_nbest_probabilities, extract_nbest_tags
from benchkit.ensembles.vote_matrix import VoteMatrix, build_vote_matrix
from benchkit.execution.nbest_arrays import STORED_NBEST_COUNT
from benchkit.inference.predictions import AlignedPrediction
from benchkit.inference.results import SystemResult
from benchkit.labels.conversion import RuleCounts
from benchkit.labels.mappings import TagMapper
from benchkit.labels.rules import Rules
from benchkit.scoring.context import ScoringContext
from benchkit.scoring.tags import TagComparison, align_contraction_tags


@dataclass(frozen=True)
class Member:
    """One tag column of a system's prediction."""

    aligned: AlignedPrediction
    column: str

    @property
    def tagset(self) -> str | None:
        return self.aligned.prediction.tagsets.get(self.column)

    @property
    def labels(self) -> pa.Array:
        return self.aligned.prediction.corpus.encoded(self.column)

    def select_rank(self, rank: int) -> Member | None:
        """Return a copy with the n-best tags of the 1-based ``rank``, or None if no word has one."""
        prediction = self.aligned.prediction
        tags = extract_nbest_tags(rank, prediction.corpus.column("misc"))
        if tags.null_count == len(tags):
            return None
        column = "xpos" if "xpos" in prediction.levels else "upos"
        prediction = replace(prediction, corpus=prediction.corpus.with_words(**{column: tags}))
        return Member(replace(self.aligned, prediction=prediction), column)

    def compute_probabilities(self) -> NDArray[np.float64]:
        """Return the probability of the first n-best tag per gold word. A contraction's parts count as independent."""
        predicted, alignment = (
            extract_nbest_probabilities(1, self.aligned.prediction.corpus.column("misc")),
            self.aligned.alignment,
        )
        probabilities = np.where(self.aligned.is_paired, predicted[alignment.system_indices], 0)
        for start, length, system_start, system_length in alignment.contractions.tolist():
            probabilities[start : start + length] = predicted[system_start : system_start + system_length].prod()
        return probabilities


class MemberPool:
    """The candidate members on one dataset.

    Attributes:
        results: The systems by name, including failed ones and excluding pipelines and ensembles.
        members: The systems whose tags can be scored at the dataset's level.
    """

    def __init__(self, dataset: Dataset, results: Sequence[SystemResult], rules: Rules) -> None:
        self.dataset, self.rules = dataset, rules
        systems = [result for result in results if not result.record.ensemble]
        predictions = [aligned.prediction for result in systems for aligned in result.predictions]
        self._scoring = ScoringContext(dataset.text, predictions, rules)
        self.has_tag_level = dataset.level in self._scoring.tags
        self.results = {result.record.name: result for result in systems if result.record.group != "pipeline"}
        self.members = {
            name: Member(aligned, column)
            for name, result in self.results.items()
            for aligned in result.predictions
            if self.has_tag_level and (column := self._scoring.select_tag_column(dataset.level, aligned.prediction))
        }

    @cached_property
    def nbest_members(self) -> dict[str, Member]:
        """The members that have n-best tags, each with its most probable tag."""
        return {name: best for name, member in self.members.items() if (best := member.select_rank(1))}

    @property
    def failed_tagger_names(self) -> list[str]:
        """The failed systems that had a tag step. A record without ``steps`` predates that field and may have one."""
        records = (result.record for result in self.results.values())
        return [record.name for record in records if record.failure and (not record.steps or "tag" in record.steps)]

    @property
    def scored_mask(self) -> Mask:
        """The gold words that have a label at the dataset's level."""
        return self._scoring.tags[self.dataset.level].is_counted

    def build_input(self, method: EnsembleMethod, names: Collection[str]) -> EnsembleInput:
        """Build the input of an ensemble method. Only an upper bound receives gold labels.

        Args:
            method: The method, whose attributes determine the content.
            names: Keys of ``members``, and of ``nbest_members`` if the method uses probabilities.

        Returns:
            The members' tags at the gold words.
        """
        forms, offsets = self.dataset.text.forms, self.dataset.corpus.offsets
        candidates = self.nbest_members if method.uses_probabilities else self.members
        members = {name: candidates[name] for name in sorted(names)}
        if method.uses_alternatives:
            members |= {
                f"{name}#{rank}": alternative
                for name, member in members.items()
                for rank in range(1, STORED_NBEST_COUNT + 1)
                if (alternative := member.select_rank(rank))
            }
        if method.is_upper_bound:
            votes, gold = self._compare_with_gold(members)
            return EnsembleInput(forms, offsets, votes, gold=gold)
        inputs = EnsembleInput(forms, offsets, self.build_votes(members))
        if method.uses_probabilities:
            return replace(
                inputs, probabilities=np.stack([member.compute_probabilities() for member in members.values()])
            )
        return inputs

    def build_votes(self, members: Mapping[str, Member], tagset: str | None = None) -> VoteMatrix:
        """Return the tags of ``members`` at the gold words, in ``tagset`` or by default in their common tagset.

        A ``[[mapping]]`` that applies to all members is left to scoring. One from another tagset that applies to only
        some is applied here, since their labels could otherwise not agree with those of the others.
        """
        mapper = TagMapper(self.dataset.text, self.rules)
        mappings = [mapper.select_mapping(member.labels) for member in members.values()]
        is_mixed = any(mapping is not mappings[0] for mapping in mappings)
        tags = {}
        for (name, member), mapping in zip(members.items(), mappings, strict=True):
            labels = align_contraction_tags(member.aligned, member.column, self.rules, RuleCounts())[0]
            tags[name] = labels, member.tagset
            if is_mixed and mapping and mapper.find_foreign_keys(mapping):
                source = mapper.resolve_tagset(member.labels, member.tagset)
                tags[name] = mapper.map_labels(labels, mapping, RuleCounts()), source
        return build_vote_matrix(tags, self.dataset.text.forms, self.rules, tagset)

    def compute_correct_mask(self, names: Sequence[str]) -> Mask:
        """Return where each of ``names`` matches gold in the finest variant, with shape (members, words)."""
        finest = next(iter(self._score_members([self.members[name] for name in names]).values()))
        return np.stack([comparison.correct for comparison in finest])

    def _compare_with_gold(self, members: Mapping[str, Member]) -> tuple[VoteMatrix, GoldComparison]:
        """Return the members' tags as they are scored in the finest variant, and their comparison with gold."""
        names = sorted(members)
        comparisons = self._score_members([members[name] for name in names])
        variant, finest = next(iter(comparisons.items()))
        gold_tags, tagset = self._scoring.tags[self.dataset.level].get_reference(variant)
        tags = {name: (comparison.predicted, None) for name, comparison in zip(names, finest, strict=True)}
        votes = replace(build_vote_matrix(tags, self.dataset.text.forms, self.rules), tagset=tagset)
        masks = [np.stack([comparison.correct for comparison in rows]) for rows in comparisons.values()]
        return votes, GoldComparison(gold_tags, tagset, masks)

    def _score_members(self, members: Sequence[Member]) -> dict[str, list[TagComparison]]:
        """Return the comparisons for each variant that all ``members`` have, except ``raw``; the finest first."""
        scorer = self._scoring.tags[self.dataset.level]
        scores = [scorer.score_column(member.aligned, member.column, RuleCounts()).variants for member in members]
        return {
            variant: [score[variant] for score in scores]
            for variant in dict.fromkeys(("mapped", "shared", *scores[0]))
            if variant != "raw" and all(variant in score for score in scores)
        }
