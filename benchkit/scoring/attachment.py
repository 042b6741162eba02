"""The scorer of all dependency arcs: UAS and LAS."""

from collections.abc import Iterator

from benchkit.inference.predictions import AlignedPrediction
from benchkit.schema.levels import BUILTIN_LEVELS
from benchkit.scoring.interface import Diagnostics, Scorer, WordScores
from benchkit.scoring.label_scores import score_labels
from benchkit.scoring.trees import NO_HEAD, compare_labels


class AttachmentScorer(Scorer):
    """UAS and LAS as in the UD scorer: with punctuation, and without subtypes of labels."""

    name = "attachment"
    levels = (BUILTIN_LEVELS["uas"], BUILTIN_LEVELS["las"])

    def score(self, aligned: AlignedPrediction, diagnostics: Diagnostics) -> Iterator[WordScores]:
        levels = aligned.prediction.levels & self.context.levels & {"uas", "las"}
        if not levels:
            return
        gold_tree, predicted_tree, aligned_tree = self.context.read_trees(aligned)
        is_counted, has_same_head = gold_tree.heads != NO_HEAD, gold_tree.heads == aligned_tree.heads
        has_same_label = compare_labels(gold_tree, aligned_tree, lambda label: label.partition(":")[0])
        for variant in ("raw", "mapped"):  # no rule applies to these levels
            if "uas" in levels:
                yield from score_labels(aligned, "uas", variant, has_same_head, is_counted)
            if "las" in levels:
                correct = has_same_head & has_same_label
                yield from score_labels(aligned, "las", variant, correct, is_counted & (gold_tree.codes >= 0))
        if "las" in levels:
            has_gold_label = predicted_tree.map_labels(set(gold_tree.labels).__contains__)
            diagnostics.has_other_labels = bool(2 * has_gold_label.sum() < (predicted_tree.codes >= 0).sum())

    def count_unlabelled(self, level: str) -> int:
        return int((self.context.gold_tree.heads == NO_HEAD).sum())
