"""Choosing the gold column that a ranking uses, so that all its systems have one reference."""

from collections.abc import Iterable
from dataclasses import replace

from benchkit.datasets.dataset import Dataset
from benchkit.datasets.gold import select_tag_column
from benchkit.labels.conversion import find_shared_tagset
from benchkit.labels.rules import Rules

_MIN_UPOS_COVERAGE = 0.9
"""Relative to XPOS. A sparser UPOS column would drop too many words from the ranking."""


def requires_gold_upos(gold: Dataset, tagset: str | None, rules: Rules) -> bool:
    """Return whether a system in ``tagset`` is comparable only with gold's UPOS column, and not with its XPOS."""
    text, corpus = gold.text, gold.text.corpus
    upos_count, xpos_count = (corpus.n_words - corpus.words[level].null_count for level in ("upos", "xpos"))
    if "upos" in (text.level, text.tagset) or upos_count < _MIN_UPOS_COVERAGE * xpos_count:
        return False
    return "upos" in (tagset, find_shared_tagset([text.tagset, tagset], rules))


def select_reference(gold: Dataset, system_tagsets: Iterable[str | None], rules: Rules) -> Dataset:
    """Return ``gold`` with UPOS as its main level if one of ``system_tagsets`` requires it, and else unchanged."""
    if not any(requires_gold_upos(gold, tagset, rules) for tagset in system_tagsets):
        return gold
    return replace(
        gold, text=select_tag_column(gold.name, gold.text.corpus, gold.source, "upos", rules), declared_tagset=None
    )
