"""The state that all scorers share for one gold corpus: its levels, its tree and its tag comparators."""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock

from benchkit.inference.predictions import AlignedPrediction, Prediction
from benchkit.labels.conversion import are_comparable, find_conversion_path, find_shared_tagset
from benchkit.labels.recognition import LabelledCorpus, recognise_tagset
from benchkit.labels.rules import Rules
from benchkit.schema.levels import TAG_LEVELS
from benchkit.scoring.compatibility import TagsetCheck
from benchkit.scoring.levels import find_annotated_levels
from benchkit.scoring.tags import TagComparator
from benchkit.scoring.trees import Tree, project_tree_to_gold, read_tree


class ScoringContext:
    """A gold corpus with the rules of a run, and the data derived from both.

    Args:
        gold: The gold corpus with its main tag column.
        predictions: The predictions of all systems, which together determine the tagset of the ``shared`` variant.
        rules: The label rules.

    Attributes:
        finest_gold: Gold with its XPOS column if it has one. The rules for features, lemmas and arguments test it.
        levels: The built-in levels at which gold has labels.
        tags: A comparator for each tag level at which some prediction can be scored, the main level first.
        span_levels: The levels in ``tags`` whose gold labels encode spans.
    """

    def __init__(self, gold: LabelledCorpus, predictions: Sequence[Prediction], rules: Rules) -> None:
        self.gold, self.rules = gold, rules
        self.finest_gold = _select_level(gold, "xpos", rules) if gold.corpus.has("xpos") else gold
        self.levels = find_annotated_levels(gold.corpus, self.finest_gold.tagset, rules)
        self.tags: dict[str, TagComparator] = {}
        self._tree_lock = Lock()
        self._latest_trees: tuple[AlignedPrediction, tuple[Tree, Tree, Tree]] | None = None
        self._checks: dict[str, TagsetCheck] = {}
        for level in sorted(self.levels & set(TAG_LEVELS), key=lambda level: level != gold.level):
            reference = self.finest_gold if level == self.finest_gold.level else _select_level(gold, level, rules)
            self._checks[level] = TagsetCheck(reference, rules)
            if tagsets := [
                self._checks[level].mapper.resolve_tagset(
                    prediction.corpus.encoded(column), prediction.tagsets.get(column)
                )
                for prediction in predictions
                if (column := self.select_tag_column(level, prediction))
            ]:
                self.tags[level] = TagComparator(
                    reference, rules, _select_shared_tagset(reference.tagset, tagsets, rules)
                )
        self.span_levels = [level for level in self.tags if self._checks[level].has_spans]

    @cached_property
    def gold_tree(self) -> Tree:
        """Gold's dependency tree. It is read on first use, so an invalid head is an error only if a parse is scored."""
        return read_tree(self.gold.corpus)

    def read_trees(self, aligned: AlignedPrediction) -> tuple[Tree, Tree, Tree]:
        """Read the dependency trees for one prediction. The latest result is cached, since two scorers need it.

        Args:
            aligned: A prediction that has heads.

        Returns:
            Gold's tree, the predicted tree over its own words, and the predicted tree over gold's words.

        Raises:
            BenchkitError: If a head is outside its sentence.
        """
        with self._tree_lock:
            if self._latest_trees is None or self._latest_trees[0] is not aligned:
                predicted_tree = read_tree(aligned.prediction.corpus)
                self._latest_trees = (
                    aligned,
                    (self.gold_tree, predicted_tree, project_tree_to_gold(predicted_tree, aligned)),
                )
            return self._latest_trees[1]

    def select_tag_column(self, level: str, prediction: Prediction) -> str | None:
        """Return the column of ``prediction`` that is scored at a tag level.

        At gold's main level it is the column whose tagset is nearest to gold's, so that all systems share one ranking.
        Gold's tagset is often only assumed for a system, so that assumption is checked against the labels.

        Args:
            level: A tag level at which gold has labels.
            prediction: The prediction of one step.

        Returns:
            ``xpos`` or ``upos``; None if no column has gold's labels or a tagset that the rules map to gold's.
        """
        check = self._checks[level]
        gold_tagset = check.gold.tagset
        columns = sorted(prediction.levels & set(TAG_LEVELS), key=lambda column: column != level)
        if level != self.gold.level:
            columns = [column for column in columns if column == level]

        def is_usable(column: str) -> bool:
            tagset = prediction.tagsets.get(column)
            is_mappable = tagset != gold_tagset and are_comparable(tagset, gold_tagset, self.rules)
            return is_mappable or check.is_compatible(prediction.corpus, column, tagset)

        def get_distance(column: str) -> tuple[bool, bool]:
            tagset = prediction.tagsets.get(column)
            is_same = tagset == gold_tagset and bool(tagset or column == level)
            return not is_same, not (gold_tagset and are_comparable(tagset, gold_tagset, self.rules))

        return next(filter(is_usable, sorted(columns, key=get_distance)), None)


def _select_level(gold: LabelledCorpus, level: str, rules: Rules) -> LabelledCorpus:
    if level == gold.level:
        return gold
    return LabelledCorpus(gold.corpus, level, recognise_tagset(gold.corpus.encoded(level), rules, forms=gold.forms))


def _select_shared_tagset(gold_tagset: str | None, system_tagsets: list[str | None], rules: Rules) -> str | None:
    """Return the finest tagset common to gold and as many systems as possible, those with no mapping to gold first."""
    included = [gold_tagset]
    for tagset in sorted(
        dict.fromkeys(system_tagsets), key=lambda name: find_conversion_path(name, gold_tagset, rules) is not None
    ):
        if find_shared_tagset([*included, tagset], rules):
            included.append(tagset)
    return find_shared_tagset(included, rules)
