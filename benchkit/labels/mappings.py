"""Applying a ``[[mapping]]`` from a system's labels to gold's. A drafted mapping is cross-validated on its gold.

A mapping skips a system if some of its keys are not gold's tags and the system uses none of those. A draft applies if
it lists 90% of the system's output. Its ``sentence_checksums`` sample gold's sentences, and so also detect a corrected
gold or a part of it. In an ensemble, a mapping that applies to all members converts the result of the vote, and one
from another tagset that applies to only some converts their labels before the vote.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, Indices, build_dictionary_array, convert_to_mask, encode_values
from benchkit.labels.conversion import RuleCounts
from benchkit.labels.recognition import LabelledCorpus, count_pairs, count_values
from benchkit.labels.rules import Rules
from benchkit.labels.tag_rules import MappingRows, TagMapping

CROSS_VALIDATED_KIND = "cross-validated mapping"
"""The rule type under which the applications of a cross-validated mapping are counted."""
_MIN_DRAFT_COVERAGE = 0.9
"""A draft lists every label of its system, so a lower coverage indicates another tagset."""


def compute_sentence_checksums(corpus: Corpus) -> Indices:
    """Return the CRC-32 of each sentence's forms. It determines the fold, whatever the sentence's file or index."""
    return np.array([zlib.crc32(" ".join(forms).encode()) for forms in corpus.by_sentence()], np.int64)


def assign_word_folds(corpus: Corpus, checksums: Indices, fold_count: int) -> Indices:
    """Return the fold index of each word of ``corpus``, given the ``checksums`` of its sentences."""
    return np.repeat(checksums % fold_count, np.diff(corpus.offsets))


@dataclass(frozen=True)
class TagMapper:
    """Selects and applies the mappings of ``rules`` for one tag column of ``gold``."""

    gold: LabelledCorpus
    rules: Rules

    @cached_property
    def _gold_tags(self) -> frozenset[str]:
        return self.rules.get_tags(self.gold.tagset).union(count_values(self.gold.labels))

    @cached_property
    def _checksums(self) -> Indices:
        return compute_sentence_checksums(self.gold.corpus)

    def find_foreign_keys(self, mapping: TagMapping) -> set[str]:
        """Return the labels that ``mapping`` lists and that are not gold's tags."""
        return mapping.tags.keys() - self._gold_tags

    def select_mapping(self, labels: pa.Array, *, is_inventory: bool = False) -> TagMapping | None:
        """Return the first mapping that converts ``labels``, a system's whole column, to gold's tags, or None.

        With ``is_inventory``, ``labels`` are the tags of a tagset, of which a draft need not list the rare ones.
        """
        for mapping in self.rules.mapping:
            counts = count_values(labels)
            listed_counts = {label: count for label, count in counts.items() if label in mapping.tags}
            listed_count = sum(listed_counts.values())
            foreign_keys = self.find_foreign_keys(mapping)
            if foreign_keys and foreign_keys.isdisjoint(counts):
                continue  # the keys that this system uses are gold's own tags
            if mapping.folds and not is_inventory and listed_count < _MIN_DRAFT_COVERAGE * counts.total():
                continue
            mapped_count = sum(count for tag, count in listed_counts.items() if mapping.tags[tag] in self._gold_tags)
            if 2 * mapped_count > listed_count:
                return mapping
        return None

    def resolve_tagset(self, labels: pa.Array, source: str | None) -> str | None:
        """Return the tagset of ``labels`` after mapping: gold's if a mapping lists most of them, or else ``source``."""
        if mapping := self.select_mapping(labels):
            counts = count_values(labels)
            if 2 * sum(counts[label] for label in mapping.tags) > counts.total():
                return self.gold.tagset
        return source

    def map_labels(
        self, labels: pa.Array, mapping: TagMapping | None, rule_counts: RuleCounts, gold_indices: Indices | None = None
    ) -> pa.Array:
        """Apply a mapping. If gold has a sentence that it was drafted on, each word gets the mapping of its fold.

        Args:
            labels: The predicted labels.
            mapping: The result of ``select_mapping``; None returns ``labels``.
            rule_counts: The counter to which each rule application is added.
            gold_indices: For each label, the index of a gold word in its sentence; None if ``labels`` has one label
                for each gold word.
        """
        if mapping is None:
            return labels
        is_cross_validated = bool(mapping.folds) and np.isin(mapping.sentence_checksums, self._checksums).any()
        overrides = mapping.folds if is_cross_validated else (MappingRows(),)
        folds = np.zeros(self.gold.corpus.n_words, np.int64)
        if is_cross_validated:
            folds = assign_word_folds(self.gold.corpus, self._checksums, len(overrides))
        form_codes, forms = encode_values(pc.utf8_lower(self.gold.forms))
        if gold_indices is not None:
            folds, form_codes = folds[gold_indices], form_codes[gold_indices]
        label_codes, names = encode_values(labels)

        def map_label(key: int) -> str | None:
            label_code, form_code, fold = map(int, np.unravel_index(key, shape))
            if not label_code:
                return None
            label, form, override = names[label_code - 1], forms[form_code], overrides[fold]
            tag = override.get_form_tag(label, form) or mapping.get_form_tag(label, form) or override.tags.get(label)
            return tag or mapping.tags.get(label, label)

        shape = len(names) + 1, len(forms), len(overrides)
        keys, codes = np.unique(np.ravel_multi_index((label_codes + 1, form_codes, folds), shape), return_inverse=True)
        mapped = build_dictionary_array(codes, list(map(map_label, keys.tolist())))
        kind = CROSS_VALIDATED_KIND if is_cross_validated else "mapping"
        for (label, result), count in count_pairs(labels, mapped, convert_to_mask(labels.is_valid())).items():
            if label != result:
                rule_counts[kind, str(label), str(result)] += count
        return mapped
