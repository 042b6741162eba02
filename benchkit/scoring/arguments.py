"""The scorer of the arguments of verbs, across annotation schemes, after Ortmann, Roussel and Dipper (2019)."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from benchkit.corpus.columns import Mask, take_by_code
from benchkit.inference.predictions import AlignedPrediction, WordCounts
from benchkit.labels.conversion import match_forms
from benchkit.labels.level_rules import Attachment
from benchkit.schema.levels import BUILTIN_LEVELS
from benchkit.scoring.interface import Diagnostics, Scorer, WordScores
from benchkit.scoring.trees import NO_HEAD, ROOT, Integers, Tree, compare_labels

_NO_RELATION = -1


class ArgumentScorer(Scorer):
    """Correct arguments of verbs, divided by gold's arguments plus the false positives."""

    name = "arguments"
    levels = (BUILTIN_LEVELS["args"],)
    required_levels = ("args",)

    @property
    def gold_tree(self) -> Tree:
        return self.context.gold_tree

    @cached_property
    def _labels_by_relation(self) -> dict[str, set[str]]:
        """The dependency labels that denote each relation."""
        labels: dict[str, set[str]] = {}
        for rule in self.context.rules.argument:
            labels.setdefault(rule.relation, {rule.relation}).update(rule.labels)
        return labels

    @cached_property
    def _relations(self) -> list[str]:
        return list(self._labels_by_relation)

    @cached_property
    def _is_scored(self) -> Mask:
        """Whether each relation index is scored. The extra last entry, for ``_NO_RELATION``, is false."""
        unscored = {rule.relation for rule in self.context.rules.argument if not rule.scored}
        return np.array([*(name not in unscored for name in self._relations), False])

    def _encode_relations(self, tree: Tree) -> Integers:
        def find_relation_index(label: str) -> int:
            return next(
                (index for index, labels in enumerate(self._labels_by_relation.values()) if label.lower() in labels),
                _NO_RELATION,
            )

        relations = tree.map_labels(find_relation_index, _NO_RELATION)
        return relations.astype(np.min_scalar_type(-1 - len(self._relations)), copy=False)  # rules may assign any index

    @cached_property
    def _promoted_arcs(self) -> tuple[Integers, Integers]:
        """Gold's heads and relation indices after the ``promote`` rules."""
        heads, relations = self.gold_tree.heads.copy(), self._encode_relations(self.gold_tree)
        for rule in self.context.rules.promote:
            word_indices = np.flatnonzero(self.gold_tree.map_labels(rule.label.__eq__) & (heads >= 0))
            demoted, first_indices = np.unique(heads[word_indices], return_index=True)
            promoted = word_indices[first_indices]
            heads[promoted], relations[promoted] = heads[demoted], relations[demoted]
            new_heads = np.arange(len(heads), dtype=heads.dtype)
            new_heads[demoted] = promoted
            is_reattached = np.isin(relations, [self._relations.index(name) for name in rule.moving]) & (heads >= 0)
            heads[is_reattached] = new_heads[heads[is_reattached]]
            heads[demoted], relations[demoted] = promoted, self._relations.index(rule.relation)
        return heads, relations

    @cached_property
    def _is_annotated(self) -> Mask:
        """Whether each gold word is in an annotated sentence.

        A sentence without arcs is unannotated if gold has complete trees, and annotated if gold marks only
        arguments.
        """
        corpus, heads = self.gold, self.gold_tree.heads
        has_arcs = np.logical_or.reduceat(heads != NO_HEAD, corpus.offsets[:-1])
        return np.repeat(has_arcs | ~(heads == ROOT).any(), corpus.lengths)

    def score(self, aligned: AlignedPrediction, diagnostics: Diagnostics) -> Iterator[WordScores]:
        if not self.context.rules.argument:
            return
        _, predicted_tree, system_tree = self.context.read_trees(aligned)
        predicted_relations = self._encode_relations(predicted_tree)
        raw_correct = (self.gold_tree.heads == system_tree.heads) & compare_labels(self.gold_tree, system_tree)
        is_gold_label = predicted_tree.map_labels(set(self.gold_tree.labels).__contains__)
        yield from self._score_variant(
            "raw",
            self._encode_relations(self.gold_tree),
            raw_correct,
            np.where(is_gold_label, predicted_relations, _NO_RELATION),
            aligned,
        )

        heads, relations = self._promoted_arcs
        correct = raw_correct & (heads == self.gold_tree.heads) & (relations == self._encode_relations(self.gold_tree))
        error_indices = np.flatnonzero(take_by_code(self._is_scored, relations) & ~correct)
        for rule in self.context.rules.attachment:
            is_match = self._match_rule(rule, error_indices, system_tree)
            word_indices, error_indices = error_indices[is_match], error_indices[~is_match]
            correct[word_indices] = True
            if len(word_indices):
                diagnostics.rule_counts["attachment", rule.name, ""] += len(word_indices)
        yield from self._score_variant("mapped", relations, correct, predicted_relations, aligned)

    def _score_variant(
        self,
        variant: str,
        relations: Integers,
        correct: Mask,
        predicted_relations: Integers,
        aligned: AlignedPrediction,
    ) -> Iterator[WordScores]:
        is_argument = take_by_code(self._is_scored, relations)
        if not is_argument.any():
            return
        is_false_positive = take_by_code(self._is_scored, predicted_relations)
        is_false_positive[aligned.alignment.system_indices[aligned.is_paired & (relations != _NO_RELATION)]] = False
        system_indices = np.flatnonzero(is_false_positive)
        system_indices = system_indices[self._is_annotated[aligned.alignment.gold_indices[system_indices]]]
        false_positive_indices = aligned.alignment.gold_indices[system_indices]
        predicted_relations = predicted_relations[system_indices]
        total = _add_occurrences(is_argument, false_positive_indices)
        yield WordScores("args", variant, "accuracy", correct & is_argument, total)
        for relation_index in np.flatnonzero(self._is_scored):
            has_relation = relations == relation_index
            total = _add_occurrences(has_relation, false_positive_indices[predicted_relations == relation_index])
            yield WordScores(
                f"args:{self._relations[relation_index]}", variant, "accuracy", correct & has_relation, total
            )

    def _match_rule(self, rule: Attachment, word_indices: Integers, system_tree: Tree) -> Mask:
        """Return whether all conditions of ``rule`` hold, for each gold argument in ``word_indices``."""
        heads, relations = self._promoted_arcs
        nodes: dict[str, Integers] = {
            "word": word_indices,
            "gold head": heads[word_indices],
            "system head": system_tree.heads[word_indices],
        }
        is_match = np.ones(len(word_indices), np.bool_)
        if rule.relation:
            is_match &= relations[word_indices] == self._relations.index(rule.relation)
        if rule.label:
            is_match &= _has_label(system_tree, word_indices, rule.label)
        if rule.fits:
            is_compatible = self._build_compatibility_matrix(system_tree, rule.also_fits)
            is_match &= (nodes[rule.fits] >= 0) & is_compatible[
                system_tree.codes[nodes[rule.fits].clip(0)], relations[word_indices]
            ]
        if rule.same_head:
            is_match &= nodes["gold head"] == nodes["system head"]
        if rule.in_gold:
            dependent, name, head = nodes[rule.in_gold[0]], rule.in_gold[1], nodes[rule.in_gold[2]]
            is_match &= _is_arc(heads, dependent, head) & (relations[dependent.clip(0)] == self._relations.index(name))
        if rule.in_system:
            dependent, label, head = nodes[rule.in_system[0]], rule.in_system[1], nodes[rule.in_system[2]]
            is_match &= _is_arc(system_tree.heads, dependent, head) & _has_label(system_tree, dependent.clip(0), label)
        if rule.system_head_tag:
            tags = self.context.finest_gold.labels.take(nodes["system head"].clip(0)).fill_null("")
            is_match = match_forms(tags, rule.system_head_tag, is_match & (nodes["system head"] >= 0))
        if rule.exchange:
            is_match &= self._find_swapped_pairs(system_tree, *map(self._relations.index, rule.exchange))[word_indices]
        return is_match

    def _build_compatibility_matrix(self, system_tree: Tree, also_fits: dict[str, tuple[str, ...]]) -> Mask:
        """Return whether each label of ``system_tree`` (row) denotes each relation (column).

        The extra last row is for a missing label. ``also_fits`` adds the labels of other relations to a relation.
        """
        label_sets = [
            set[str]().union(*(self._labels_by_relation[relation] for relation in (name, *also_fits.get(name, ()))))
            for name in self._relations
        ]
        return np.array([[label.lower() in labels for labels in label_sets] for label in [*system_tree.labels, ""]])

    def _find_swapped_pairs(self, system_tree: Tree, first: int, second: int) -> Mask:
        """Return the mask of word pairs whose relations ``first`` and ``second`` are swapped in ``system_tree``.

        Both words of a pair must have the same head in gold, and the same head in ``system_tree``.
        """
        heads, relations = self._promoted_arcs
        is_compatible = self._build_compatibility_matrix(system_tree, {})
        first_indices, second_indices = (
            indices[is_compatible[system_tree.codes[indices], predicted_relation] & (system_tree.heads[indices] >= 0)]
            for gold_relation, predicted_relation in ((first, second), (second, first))
            for indices in [np.flatnonzero(relations == gold_relation)]
        )
        is_swapped = np.zeros(len(heads), np.bool_)
        for word_indices, partner_indices in ((first_indices, second_indices), (second_indices, first_indices)):
            head_keys, partner_head_keys = (
                heads[indices].astype(np.int64) * len(heads) + system_tree.heads[indices]
                for indices in (word_indices, partner_indices)
            )
            is_swapped[word_indices] = np.isin(head_keys, partner_head_keys)
        return is_swapped


def _add_occurrences(mask: Mask, indices: Integers) -> WordCounts:
    """Return ``mask`` plus the number of occurrences of each index in ``indices``, in the smallest sufficient dtype."""
    distinct_indices, occurrences = np.unique(indices, return_counts=True)
    counts = mask.astype(np.min_scalar_type(occurrences.max(initial=0) + 1))
    counts[distinct_indices] += occurrences.astype(counts.dtype)
    return counts


def _has_label(tree: Tree, word_indices: Integers, label: str) -> Mask:
    return np.array([*(name.lower() == label for name in tree.labels), False])[tree.codes[word_indices]]


def _is_arc(heads: Integers, dependent: Integers, head: Integers) -> Mask:
    is_arc: Mask = (dependent >= 0) & (head >= 0) & (heads[dependent.clip(0)] == head)
    return is_arc
