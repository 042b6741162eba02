"""Selecting the dialect of a tagset from labels and word forms. Gold labels are never used for a system's dialect.

``penn-original`` is selected if it is declared, if "to" occurs at least 15 times, or if the tag ``"`` occurs. It is
rejected if one of the six web tags occurs, or if under 95% of "to" are ``TO``. ``penn-treetagger`` is selected if it is
declared or its spellings outnumber the standard ones. It is rejected for the same reasons, or if most words with the
tag ``PP`` are not pronouns. A rejected dialect is scored as ``penn``.
"""

from collections.abc import Container
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Mask, convert_to_mask, count_codes, encode_values
from benchkit.labels.conversion import (
    RuleCounts,
    find_conversion_path,
    list_alternative_spellings,
    match_forms,
    restore_letter_case,
)
from benchkit.labels.rules import Rules
from benchkit.labels.tag_rules import Tagset, is_in_scope

_MIN_FORM_COUNT = 15
"""In UD English-EWT 64% of "to" are TO, so 15 of 15 occur by chance in about one text of a thousand."""
_MIN_FIXED_TAG_SHARE = 0.95


def resolve_dialect(
    tagset: str | None, labels: pa.Array, forms: pa.Array, rules: Rules, *, is_certain: bool = False
) -> str | None:
    """Return the tagset that ``labels`` follow, among ``tagset``, its ``dialect_of`` and the dialects of that.

    ``tagset`` is returned unless the labels contradict it or are evidence for a dialect. With ``is_certain``, only a
    dialect's own spellings are evidence: a weak tagger also gives every "to" the same tag.
    """
    if tagset not in rules.tagsets:
        return tagset
    labels = restore_letter_case(labels, forms, tagset, rules, RuleCounts())
    base = rules.tagsets[tagset].dialect_of or tagset
    dialects = [
        dialect
        for dialect in rules.tagsets.values()
        if dialect.dialect_of == base
        and find_conversion_path(dialect.name, base, rules)
        and _is_consistent(dialect, labels, forms, rules)
    ]
    candidates = chain(
        (dialect.name for dialect in dialects if _has_dialect_spellings(dialect, base, labels, rules)),
        (dialect.name for dialect in dialects if dialect.name == tagset),
        (
            dialect.name
            for dialect in dialects
            if not is_certain and _has_dialect_conventions(dialect, base, labels, forms, rules)
        ),
    )
    return next(candidates, base)


def has_expected_forms(tagset: Tagset, labels: pa.Array, forms: pa.Array) -> bool:
    """Return whether, for each entry of ``tag_forms``, at least half of the words with that tag match its pattern."""
    for tag, pattern in tagset.tag_forms.items():
        tag_count = _count_labels(labels, {tag})
        if tag_count and 2 * match_forms(forms, pattern, _match_labels(labels, {tag})).sum() < tag_count:
            return False
    return True


def _is_consistent(dialect: Tagset, labels: pa.Array, forms: pa.Array, rules: Rules) -> bool:
    """Return whether ``labels`` make no distinction of the base tagset that ``dialect`` lacks."""
    if _count_labels(labels, rules.get_tags(dialect.dialect_of) - dialect.tags):
        return False
    for form, tag in dialect.fixed_tags.items():
        form_labels = _select_labels(labels, forms, form)
        if _count_labels(form_labels, {tag}) < _MIN_FIXED_TAG_SHARE * len(form_labels):
            return False
    return has_expected_forms(dialect, labels, forms)


def _has_dialect_spellings(dialect: Tagset, base: str, labels: pa.Array, rules: Rules) -> bool:
    """Return whether the spellings specific to ``dialect`` outnumber the equivalent tags of ``base``."""
    dialect_spellings = list_alternative_spellings(dialect.name, rules) - list_alternative_spellings(base, rules)
    rewrites = (rule for rule in rules.rewrite if not rule.to and is_in_scope(dialect.name, rule.source))
    standard_tags = {rule.tags[label] for rule in rewrites for label in dialect_spellings & rule.tags.keys()}
    return _count_labels(labels, dialect_spellings) > _count_labels(labels, standard_tags)


def _has_dialect_conventions(dialect: Tagset, base: str, labels: pa.Array, forms: pa.Array, rules: Rules) -> bool:
    """Return whether a tag specific to ``dialect`` occurs, or a form of ``fixed_tags`` ``_MIN_FORM_COUNT`` times."""
    return bool(_count_labels(labels, dialect.tags - rules.get_tags(base))) or any(
        len(_select_labels(labels, forms, form)) >= _MIN_FORM_COUNT for form in dialect.fixed_tags
    )


def _count_labels(labels: pa.Array, tags: Container[str]) -> int:
    counts, distinct_labels = count_codes(labels)
    return sum(count for label, count in zip(distinct_labels, counts.tolist(), strict=True) if label in tags)


def _match_labels(labels: pa.Array, tags: Container[str]) -> Mask:
    codes, distinct_labels = encode_values(labels)
    return np.array([*(label in tags for label in distinct_labels), False])[codes]


def _select_labels(labels: pa.Array, forms: pa.Array, form: str) -> pa.Array:
    """Return the non-null labels of the words that equal ``form`` in lower case."""
    return labels.filter(convert_to_mask(pc.equal(pc.utf8_lower(forms), form))).drop_null()
