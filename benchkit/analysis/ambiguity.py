"""Feldweg's ambiguity analysis: the tags of each word in the training data, and the errors by their number."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.analysis.error_causes import TagErrors, TagReference
from benchkit.analysis.slices import Row
from benchkit.corpus.columns import Corpus, Indices, encode_values

_EXAMPLE_COUNT = 3


class AmbiguityAnalysis:
    """Groups the words that have a gold tag by ambiguity class: the set of tags of their form in the lexicon.

    Args:
        gold: The gold corpus.
        reference: Gold's tags in the ranking variant.
        lexicon: The training data, with the columns ``fold``, ``form`` and ``tag``. An unknown word's class is
            empty.
        folds: The fold of each gold sentence.
    """

    def __init__(self, gold: Corpus, reference: TagReference, lexicon: pa.Table, folds: Indices) -> None:
        self._reference, forms = reference, gold.encoded("form")
        self._forms, form_count = forms.dictionary, len(forms.dictionary)
        entries = lexicon.append_column("code", pc.index_in(lexicon["form"], self._forms)).drop_null()
        tags_by_entry = defaultdict[int, set[str]](set)
        for fold, code, tag in zip(*(entries[name].to_pylist() for name in ("fold", "code", "tag")), strict=True):
            tags_by_entry[fold * form_count + code].add(tag)
        id_by_class = {frozenset[str](): 0}
        self._class_id_by_entry = np.zeros((folds.max() + 1) * form_count, np.int64)
        self._class_id_by_entry[list(tags_by_entry)] = [
            id_by_class.setdefault(frozenset(entry_tags), len(id_by_class)) for entry_tags in tags_by_entry.values()
        ]
        self._classes = list(id_by_class)

        word_entries = np.repeat(folds * form_count, gold.lengths) + forms.indices.to_numpy()
        self._frequencies = np.bincount(word_entries[reference.is_counted], minlength=len(self._class_id_by_entry))
        class_ids, (gold_tags, tags) = self._class_id_by_entry[word_entries], encode_values(reference.gold)
        code_by_tag = {tag: code for code, tag in enumerate(tags)}
        class_tag_keys = [
            class_id * len(tags) + code_by_tag[tag]
            for class_id, class_tags in enumerate(self._classes)
            for tag in class_tags
            if tag in code_by_tag
        ]
        sizes = np.array(list(map(len, self._classes)))[class_ids]
        self._group_ids = 2 * sizes + np.isin(class_ids * len(tags) + gold_tags, class_tag_keys)
        self._word_count_by_group = np.bincount(self._group_ids[reference.is_counted])
        known_word_sizes = sizes[reference.is_counted & (sizes > 0)]
        self.rate = float(known_word_sizes.mean()) if len(known_word_sizes) else None
        """The mean number of tags of a known word."""

    def build_class_rows(self, *, include_examples: bool) -> Iterator[Row]:
        """Yield the rows of ``ambiguity.csv`` by descending frequency, with example words if ``include_examples``."""
        counts_by_class = defaultdict[int, Counter[str]](Counter)
        entries = np.flatnonzero(self._frequencies)
        forms = self._forms.take(entries % len(self._forms)).to_pylist()
        for class_id, form, count in zip(
            self._class_id_by_entry[entries].tolist(), forms, self._frequencies[entries].tolist(), strict=True
        ):
            counts_by_class[class_id][form] += count
        total = int(self._frequencies.sum())
        for class_id in sorted(
            counts_by_class, key=lambda class_id: (-counts_by_class[class_id].total(), sorted(self._classes[class_id]))
        ):
            tags, form_counts = self._classes[class_id], counts_by_class[class_id]
            major_classes = {self._reference.major_classes.get(tag) for tag in tags}
            yield {
                "tags": " ".join(sorted(tags)) or None,
                "class_size": len(tags),
                "words": form_counts.total(),
                "share": form_counts.total() / total,
                "across_major": len(major_classes) > 1 if major_classes and None not in major_classes else None,
                "examples": " ".join(form for form, _ in form_counts.most_common(_EXAMPLE_COUNT))
                if include_examples
                else None,
            }

    def build_error_rows(self, errors: TagErrors) -> Iterator[Row]:
        """Yield the rows of ``ambiguity_errors.csv`` for the ``errors`` of one system."""
        group_ids = self._group_ids[errors.indices]
        for group_id in np.flatnonzero(self._word_count_by_group).tolist():
            is_in_group = group_ids == group_id
            row = {
                "class_size": group_id // 2,
                "has_gold_tag": bool(group_id % 2),
                "words": int(self._word_count_by_group[group_id]),
            }
            row["errors"] = int(is_in_group.sum())
            if self._reference.major_classes:
                row["within_major"] = int(errors.within_major[is_in_group].sum())
                row["across_major"] = int(errors.across_major[is_in_group].sum())
            yield row
