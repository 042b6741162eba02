"""Passing contractions to a tagger as in its training data, ``im`` or ``in dem``, and mapping its tags back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from math import prod
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from benchkit.inference.batches import MultiwordToken, RankedTags, TextBatch, WordPrediction
from benchkit.plugin.tools import Sentences, Word

if TYPE_CHECKING:
    from benchkit.schema.contraction import Contraction


@dataclass(frozen=True)
class ContractionEdit:
    """Replaces ``length`` words, from index ``start`` of the sentence with index ``sentence``, with ``forms``."""

    sentence: int
    start: int
    length: int
    forms: tuple[str, ...]
    rule: Contraction

    def restore_tags(self, predictions: Sequence[WordPrediction]) -> list[WordPrediction]:
        """Map ``predictions`` for ``forms`` to the original words. A non-contraction tag goes to the first word."""
        if self.length == 1:
            return [self.rule.tag if tuple(predictions) == self.rule.parts else predictions[0]]
        (prediction,), parts = predictions, self.rule.parts
        if isinstance(prediction, Word):
            first_tag, *other_tags = (
                tag if isinstance(tag, str) else None for tag in self.restore_tags([prediction.xpos])
            )
            return [prediction._replace(xpos=first_tag), *(Word(xpos=tag) for tag in other_tags)]
        return [
            parts[0] if prediction == self.rule.tag else prediction,
            *(part if prediction else None for part in parts[1:]),
        ]

    def restore_ranked_tags(self, predictions: Sequence[RankedTags]) -> list[RankedTags]:
        """Map the n-best ``predictions`` for ``forms`` to the original words, treating the parts as independent."""
        totals: list[dict[str, float]] = [defaultdict(float) for _ in range(self.length)]
        for pairs in product(*predictions):
            for total, tag in zip(totals, self.restore_tags([tag for tag, _ in pairs]), strict=True):
                total[str(tag)] += prod(probability for _, probability in pairs)
        return [sorted(total.items(), key=lambda pair: -pair[1])[: max(map(len, predictions))] for total in totals]


def adapt_contractions(
    batch: TextBatch, joined: Sequence[Contraction], split: Sequence[Contraction]
) -> tuple[TextBatch, list[ContractionEdit]]:
    """Rewrite the contractions of a batch as a tool expects them.

    Args:
        batch: The input.
        joined: The rules whose multiword tokens become one word.
        split: The rules whose forms become their parts.

    Returns:
        The batch for the tool, and the edits for ``restore_contractions`` in text order.
    """
    candidates = [*_find_joins(batch.multiword_tokens, joined), *_find_splits(batch.tool_input, split)]
    if not candidates:
        return batch, []
    edits, sentences = list[ContractionEdit](), list(batch.tool_input)
    for index, group in groupby(sorted(candidates, key=attrgetter("sentence", "start")), attrgetter("sentence")):
        sentence_edits = _remove_overlaps(group)
        sentences[index] = forms = list(sentences[index])
        for edit in reversed(sentence_edits):
            forms[edit.start : edit.start + edit.length] = edit.forms
        edits += sentence_edits
    return TextBatch(sentences), edits


def restore_contractions(
    predictions: list[list[Any]], edits: Sequence[ContractionEdit], *, is_ranked: bool
) -> list[list[Any]]:
    """Map a tool's predictions back to the original words, in place.

    Args:
        predictions: The predictions for the batch that ``adapt_contractions`` returned.
        edits: The edits that it returned.
        is_ranked: Whether the predictions are n-best tags.

    Returns:
        ``predictions``, with one entry for each original word.
    """
    restore = ContractionEdit.restore_ranked_tags if is_ranked else ContractionEdit.restore_tags
    for edit in edits:
        span = slice(edit.start, edit.start + len(edit.forms))
        predictions[edit.sentence][span] = restore(edit, predictions[edit.sentence][span])
    return predictions


def _find_splits(sentences: Sentences, rules: Sequence[Contraction]) -> Iterator[ContractionEdit]:
    splits = {
        variant: (parts, rule)
        for rule in rules
        for form in rule.forms
        for variant in (form, form.capitalize(), form.upper())
        if (parts := rule.split_form(variant))
    }
    for index, forms in enumerate(sentences if splits else ()):
        if not splits.keys().isdisjoint(forms):
            yield from (
                ContractionEdit(index, start, 1, *splits[form]) for start, form in enumerate(forms) if form in splits
            )


def _find_joins(tokens: Sequence[MultiwordToken], rules: Sequence[Contraction]) -> Iterator[ContractionEdit]:
    joins = {(form, len(rule.parts)): rule for rule in rules for form in rule.forms}
    for sentence, start, length, form in tokens if joins else ():
        if rule := joins.get((form.lower(), length)):
            yield ContractionEdit(sentence, start, length, (form,), rule)


def _remove_overlaps(edits: Iterator[ContractionEdit]) -> list[ContractionEdit]:
    disjoint_edits: list[ContractionEdit] = []
    for edit in edits:
        if not disjoint_edits or edit.start >= disjoint_edits[-1].start + disjoint_edits[-1].length:
            disjoint_edits.append(edit)
    return disjoint_edits
