"""The base class of scorers, and what they produce. Plugins import this module, so it imports no heavy library."""

from __future__ import annotations  # inspect.signature must not evaluate names that are imported only for typing

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from benchkit.schema.levels import Level

if TYPE_CHECKING:
    from benchkit.corpus.columns import Corpus
    from benchkit.inference.predictions import AlignedPrediction, WordCounts
    from benchkit.labels.conversion import RuleCounts
    from benchkit.scoring.context import ScoringContext
    from benchkit.scoring.tags import TagComparison


@dataclass(frozen=True)
class WordScores:
    """One metric as counts for each gold word. Slices, confidence intervals, tests and ranks derive from them.

    The metric is ``sum(correct) / sum(total)``. With ``predicted`` it is an F1 score, whose denominator is the mean
    of both sums; the metric ``f1`` then comes with precision and recall. An item that spans several words is counted
    at the gold word where it ends.

    Attributes:
        level: The name of a level, or ``LEVEL:PART`` for a breakdown that is not ranked, such as ``morph:case``.
        variant: ``mapped``, which is ranked; ``raw`` for the score with no rule applied; or any other name.
        metric: The name of the metric.
        correct: A NumPy array with a value from 0 to ``total`` for each gold word.
        total: The number of gold items at each gold word; 0 excludes the word.
        predicted: The number of predicted items at each gold word.
    """

    level: str
    variant: str
    metric: str
    correct: WordCounts
    total: WordCounts
    predicted: WordCounts | None = None


@dataclass
class Diagnostics:
    """What scorers record about one system besides its scores.

    Attributes:
        rule_counts: How often each rule was applied, by kind of rule, label and result.
        uncovered: The counts of predicted tags that no rule maps to gold's tagset.
        confusions: By level and variant, the counts of pairs of gold tag and predicted tag (None if missing).
        tags: By level and variant, without the merged variants, the tags as they were compared.
        unanswered: The number of scored words that have no predicted tag.
        first_unanswered: The file and line of the first such word.
        has_other_labels: Whether most dependency labels are not gold's, so that UAS and LAS compare two schemes.
    """

    rule_counts: RuleCounts = field(default_factory=Counter)
    uncovered: Counter[str] = field(default_factory=Counter)
    confusions: dict[tuple[str, str], Counter[tuple[str | None, str | None]]] = field(default_factory=dict)
    tags: dict[str, dict[str, TagComparison]] = field(default_factory=dict)
    unanswered: int = 0
    first_unanswered: str | None = None
    has_other_labels: bool = False


class Scorer(ABC):
    """Computes per-word counts at one or more levels. Register a subclass with the hook ``register_scorers``.

    One instance is created for each gold, and scores all its systems, possibly in two threads at once.

    Attributes:
        name: The unique name of the scorer.
        levels: The levels that ``score`` yields.
        required_levels: The built-in levels that both gold and a prediction must have for ``score`` to be called.
        gold: The gold corpus.
        context: The rules, the tagsets and the derived gold data that the built-in scorers share.
    """

    name: ClassVar[str]
    levels: ClassVar[Sequence[Level]]
    required_levels: ClassVar[Collection[str]] = ()

    def __init__(self, context: ScoringContext) -> None:
        self.context = context
        self.gold: Corpus = context.gold.corpus

    @abstractmethod
    def score(self, aligned: AlignedPrediction, diagnostics: Diagnostics) -> Iterable[WordScores]:
        """Yield the counts of one prediction. A system has one prediction for each of its steps.

        Args:
            aligned: The prediction. ``aligned.column(name)`` has the predicted value for each gold word, or null.
            diagnostics: The diagnostics of the system, which this method may add to.

        Returns:
            At most one item for each level, variant and metric. Nothing, if the prediction cannot be scored.
        """

    def select_ranking_variant(self, level: str, variants_by_system: Sequence[Sequence[str]]) -> str:
        """Return the variant by which ``level`` is ranked: ``mapped`` if it was scored, or else the first variant.

        Args:
            level: The name of one of ``levels``.
            variants_by_system: For each system that was scored at ``level``, its variants.

        Returns:
            The name of a variant.
        """
        return "mapped" if any("mapped" in variants for variants in variants_by_system) else variants_by_system[0][0]

    def count_unlabelled(self, level: str) -> int:
        """Return the number of gold words that are excluded because they lack a label.

        Args:
            level: The name of one of ``levels``.

        Returns:
            The number that the report shows as a caution; 0 by default.
        """
        return 0
