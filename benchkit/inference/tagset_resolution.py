"""Determining the actual tagset of a tagger's XPOS output."""

from collections.abc import Set
from dataclasses import dataclass
from itertools import chain
from typing import Self

import pyarrow as pa

from benchkit.inference.batches import TaggerOutput
from benchkit.labels.dialects import resolve_dialect
from benchkit.labels.recognition import LabelledCorpus, has_majority_in_tagset, recognise_tagset
from benchkit.labels.rules import Rules


@dataclass(frozen=True)
class TagsetResolver:
    """Resolves an undeclared tagset, and the dialect of any tagset, from the predicted tags.

    An undeclared tagset is taken to be the expected one, unless most tags are outside it and belong to another.

    Attributes:
        rules: The known tagsets.
        expected_tagset: The tagset of gold or of the other ensemble members, or None.
        expected_tags: Further tags that are expected, such as all that occur in gold.
        expected_level: The level that ``expected_tagset`` describes.
        is_certain: Whether the declared tagset is that of the tagger's training data.
    """

    rules: Rules
    expected_tagset: str | None = None
    expected_tags: Set[str] = frozenset()
    expected_level: str = "xpos"
    is_certain: bool = False

    @classmethod
    def from_gold(cls, gold: LabelledCorpus, rules: Rules, *, is_certain: bool = False) -> Self:
        """Return a resolver that expects the tagset and the tag inventory of ``gold``."""
        return cls(rules, gold.tagset, frozenset(gold.labels.dictionary.to_pylist()), gold.level, is_certain)

    def __call__(self, output: TaggerOutput) -> str | None:
        """Return the tagset of the main level of ``output``, or None if it is not a known one."""
        if output.main_level != "xpos":
            return output.tagset
        labels = pa.array(output.get_tags(), pa.string()).dictionary_encode()
        forms = pa.array(list(chain.from_iterable(output.batch.sentences)), pa.string())
        tagset = output.tagset or (self.expected_tagset if self.expected_level == "xpos" else None)
        if not output.tagset and not has_majority_in_tagset(
            labels, self.rules.get_tags(self.expected_tagset) | self.expected_tags
        ):
            tagset = recognise_tagset(labels, self.rules, preferred_target=self.expected_tagset, forms=forms) or tagset
        return resolve_dialect(tagset, labels, forms, self.rules, is_certain=self.is_certain)
