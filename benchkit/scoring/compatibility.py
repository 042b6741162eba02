"""Checking from the data whether predicted labels are in gold's tagset, if no rules convert between the two."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from benchkit.corpus.columns import Corpus, compare_columns
from benchkit.labels.conversion import RuleCounts, convert_labels, map_distinct_values
from benchkit.labels.mappings import TagMapper
from benchkit.labels.recognition import LabelledCorpus, count_values
from benchkit.labels.rules import Rules
from benchkit.labels.tag_rules import is_in_scope
from benchkit.scoring.spans import count_span_types, has_span_labels

_MAX_UNSHARED_SHARE = 0.2
"""Two tagsets that share their most frequent tags, such as NN and VV, can agree on most words and still differ."""
_MIN_SAMPLE_SIZE = 200
"""In fewer gold labels than this, the absence of a tag is no evidence that the tagset lacks it."""


@dataclass(frozen=True)
class TagsetCheck:
    """Compares label inventories with that of ``gold``. For span labels it compares the span types."""

    gold: LabelledCorpus
    rules: Rules

    @cached_property
    def has_spans(self) -> bool:
        return has_span_labels(self.gold.labels)

    @cached_property
    def _gold_counts(self) -> Counter[str]:
        return self._count_labels(self.gold.labels)

    @cached_property
    def mapper(self) -> TagMapper:
        return TagMapper(self.gold, self.rules)

    def is_compatible(self, corpus: Corpus, column: str, tagset: str | None) -> bool:
        """Return whether the labels in ``column`` are in gold's tagset, before or after the rewrite rules.

        If the rules convert most labels to gold's tags, the others are errors that the report lists as not covered.
        """
        labels = original_labels = corpus.encoded(column)
        if mapping := self.mapper.select_mapping(labels):
            tagset = self.mapper.resolve_tagset(labels, tagset)
            labels = map_distinct_values(labels, lambda label: mapping.tags.get(label, label))
        if self._matches_gold(labels):
            return True
        forms = corpus.column("form")
        converted = convert_labels(labels, forms, tagset, self.gold.tagset, self.rules, "output", RuleCounts())
        converted_counts = self._count_labels(converted.filter(~compare_columns(original_labels, converted)))
        converted_count = sum(converted_counts[tag] for tag in self._gold_counts)
        return self._matches_gold(converted) or 2 * converted_count > self._count_labels(original_labels).total()

    def _count_labels(self, labels: pa.Array) -> Counter[str]:
        return count_span_types(labels) if self.has_spans else count_values(labels)

    def _matches_gold(self, labels: pa.Array) -> bool:
        """Return False if most ``labels`` are outside gold's tagset, or each side has many that the other lacks."""
        counts, gold_counts, rules = self._count_labels(labels), self._gold_counts, self.rules
        accepted_tags = {tag for rule in rules.accept if is_in_scope(self.gold.tagset, rule.to) for tag in rule.also}
        known_tags = gold_counts.keys() | accepted_tags
        foreign_count = sum(
            count
            for tag, count in counts.items()
            if tag not in known_tags and not rules.has_label(self.gold.tagset, tag)
        )
        if foreign_count <= _MAX_UNSHARED_SHARE * counts.total():
            return True
        unused_count = sum(count for tag, count in gold_counts.items() if tag not in counts)
        has_unused_tags = _MIN_SAMPLE_SIZE <= gold_counts.total() < unused_count / _MAX_UNSHARED_SHARE
        return 2 * foreign_count <= counts.total() and not has_unused_tags
