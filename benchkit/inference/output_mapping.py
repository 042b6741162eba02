"""Applying the ``[[mapping]]`` of a rule file to the output of ``benchkit tag``.

The file must have exactly one mapping, and its other rules are not used. The mapping converts XPOS, or else UPOS, after
any ensemble and patterns. The result goes to UPOS if the mapping's tags are universal, and otherwise to XPOS. A draft
is cross-validated in each block that has one of its recorded sentences. It cannot be combined with ``--nbest``.
"""

import os
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa

from benchkit.corpus.columns import Corpus, compute_offsets
from benchkit.corpus.readers.column_titles import is_upos_column
from benchkit.errors import BenchkitError
from benchkit.labels.conversion import RuleCounts
from benchkit.labels.mappings import TagMapper
from benchkit.labels.recognition import LabelledCorpus
from benchkit.labels.rules import Rules, load_rules
from benchkit.plugin.tools import Sentences

_MIN_LABEL_COUNT = 20
"""A shorter text may consist of labels that a draft's gold was too small to contain."""


@dataclass
class OutputMapper:
    """Converts a tagger's main tags with the only mapping of ``rules``, and writes them to the column ``level``."""

    rules: Rules
    level: str
    is_validated: bool = False

    @classmethod
    def from_file(cls, name: str | os.PathLike[str]) -> Self:
        """Load a rule file. Raises ``BenchkitError`` unless it has one mapping, since no gold can select one."""
        rules = load_rules(name)
        if len(rules.mapping) != 1:
            raise BenchkitError(
                f"--rules requires exactly one [[mapping]] for tagging; {rules.name} has {len(rules.mapping)}.\n"
                "Pass a two-column table, or a draft from `benchkit rules suggest`."
            )
        targets = pa.array(list(rules.mapping[0].tags.values()), pa.string())
        return cls(rules, "upos" if is_upos_column(targets) else "xpos")

    def map_columns(self, columns: dict[str, list[Any]], sentences: Sentences) -> dict[str, list[Any]]:
        """Return ``columns`` with the mapped tags. As in scoring, a draft is cross-validated on its own gold's text.

        Raises:
            BenchkitError: If the mapping was drafted for other labels.
        """
        source_level = "xpos" if "xpos" in columns else "upos"
        labels = columns[source_level]
        if not labels:
            return columns | {self.level: []}
        if not self.is_validated:
            self._validate_labels(list(filter(None, labels)))
        offsets = compute_offsets(np.array(list(map(len, sentences)), np.int64))
        corpus = Corpus.from_columns({"form": list(chain.from_iterable(sentences)), source_level: labels}, {}, offsets)
        text = LabelledCorpus(corpus, source_level, None)
        tags = TagMapper(text, self.rules).map_labels(text.labels, self.rules.mapping[0], RuleCounts())
        return columns | {self.level: tags.to_pylist()}

    def _validate_labels(self, labels: list[str]) -> None:
        [mapping], self.is_validated = self.rules.mapping, True
        unlisted_labels = [label for label in labels if label not in mapping.tags]
        if mapping.folds and len(labels) >= _MIN_LABEL_COUNT and 2 * len(unlisted_labels) > len(labels):
            raise BenchkitError(
                f"{self.rules.name} has no row for {len(unlisted_labels):,} of the tagger's first {len(labels):,} "
                f"tags, such as '{unlisted_labels[0]}'.\nDraft the rules on this tagger's output, or omit --rules."
            )
