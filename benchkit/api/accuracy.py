"""``compute_accuracy``: the ``mapped`` accuracy of a list of tags, without building a run."""

import os
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from benchkit.corpus.columns import Corpus
from benchkit.corpus.objects import flatten_tags, validate_sentence_lengths
from benchkit.errors import BenchkitError
from benchkit.inference.predictions import Prediction
from benchkit.labels.conversion import RuleCounts, find_conversion_path
from benchkit.labels.dialects import resolve_dialect
from benchkit.labels.merged_tags import validate_gold_rewrites
from benchkit.labels.recognition import LabelledCorpus, count_values, recognise_tagset
from benchkit.labels.rules import Rules, load_rules
from benchkit.labels.tag_rules import is_in_scope
from benchkit.scoring.alignment import align_predictions
from benchkit.scoring.tags import TagComparator


@lru_cache(16)
def _load_cached_rules(name: str) -> Rules:
    """Return the rule set ``name`` without its merge rules, which define only other variants than ``mapped``."""
    return load_rules(name).model_copy(update={"merge": ()})


def compute_accuracy(
    gold: Iterable[Any],
    predicted: Iterable[Any],
    *,
    words: Iterable[Any] | None = None,
    tagset: str | None = None,
    system_tagset: str | None = None,
    rules: str | os.PathLike[str] = "default",
) -> float:
    """Return the accuracy of ``predicted`` under the label rules, which ``score`` reports as ``mapped``.

    Args:
        gold: The gold tags, as a flat list or as one list for each sentence. A word whose tag is None is not counted.
        predicted: One tag for each item of ``gold``. None is an error of the tagger.
        words: The word forms. They are required if a rule that applies tests the form, and to recognise a dialect.
        tagset: The tagset of ``gold``. By default, it is recognised.
        system_tagset: The tagset of ``predicted``. By default, it is recognised, or else assumed to be gold's.
        rules: The name or path of a rule set. It is loaded once per process.

    Returns:
        The fraction of correct tags, from 0 to 1.

    Raises:
        BenchkitError: The lists differ in shape, gold has no tags, no rules convert the predicted tagset to gold's,
            or ``words`` is required.
    """
    rule_set = _load_cached_rules(os.fspath(rules))
    gold_tags, lengths = flatten_tags(gold, "gold")
    if gold_tags.null_count == len(gold_tags):
        raise BenchkitError("'gold' has no tags.")
    predicted_tags = _flatten_like_gold(predicted, "predicted", len(gold_tags), lengths)
    forms = None if words is None else _flatten_like_gold(words, "words", len(gold_tags), lengths).fill_null("")
    gold_corpus = Corpus.from_columns(
        {"form": pa.repeat("", len(gold_tags)) if forms is None else forms, "xpos": gold_tags},
        {},
        np.array([0, len(gold_tags)]),
    )
    system_corpus = gold_corpus.with_words(xpos=predicted_tags)
    target = _resolve_tagset(gold_corpus.encoded("xpos"), forms, tagset, None, rule_set)
    source = _resolve_tagset(system_corpus.encoded("xpos"), forms, system_tagset, target, rule_set)
    if target and find_conversion_path(source, target, rule_set) is None:
        raise BenchkitError(
            f"No rules convert {rule_set.get_title(source)} to {rule_set.get_title(target)}.\n"
            "Set 'tagset' and 'system_tagset', or map the labels with 'rules'."
        )
    if forms is None:
        labels = {*count_values(gold_corpus.encoded("xpos")), *count_values(system_corpus.encoded("xpos"))}
        _reject_form_rules(labels, source, target, rule_set)
    text = LabelledCorpus(gold_corpus, "xpos", target)
    validate_gold_rewrites("gold", text, rule_set)
    comparator = TagComparator(text, rule_set)
    [aligned] = align_predictions(gold_corpus, [Prediction(system_corpus, frozenset({"xpos"}), {"xpos": source})])
    is_correct = comparator.score_column(aligned, "xpos", RuleCounts()).variants["mapped"].correct
    return float(is_correct[comparator.is_counted].mean())


def _flatten_like_gold(values: Iterable[Any], parameter: str, word_count: int, lengths: list[int] | None) -> pa.Array:
    """Return ``values`` as one array. Raises unless they have gold's ``word_count`` and sentence ``lengths``."""
    array, actual_lengths = flatten_tags(values, parameter)
    if lengths and actual_lengths and lengths != actual_lengths:
        validate_sentence_lengths(lengths, actual_lengths, parameter)
    if len(array) != word_count:
        raise BenchkitError(f"'{parameter}' has {len(array):,} items, and 'gold' has {word_count:,}.")
    return array


def _resolve_tagset(
    labels: pa.Array, forms: pa.Array | None, declared: str | None, gold_tagset: str | None, rules: Rules
) -> str | None:
    rules.validate_tagset(declared)
    tagset = declared or recognise_tagset(labels, rules, gold_tagset, forms) or gold_tagset
    return tagset if forms is None else resolve_dialect(tagset, labels, forms, rules)


def _reject_form_rules(labels: set[str], source: str | None, target: str | None, rules: Rules) -> None:
    """Raise ``BenchkitError`` if a rule with a ``form`` pattern may apply, since the result would depend on words."""
    steps = list(pairwise(find_conversion_path(source, target, rules) or []))
    has_conversion = any(
        is_in_scope(start, rule.source) and is_in_scope(end, rule.to)
        for rule in rules.rewrite
        if rule.form and rule.to
        for start, end in steps
    )
    has_spelling = any(
        is_in_scope(tagset, rule.source) and not labels.isdisjoint(rule.tags)
        for rule in rules.rewrite
        if rule.form and not rule.to
        for tagset in (source, target)
    )
    has_acceptance = any(
        is_in_scope(source, rule.source) and is_in_scope(target, rule.to) and (steps or rule.gold in labels)
        for rule in rules.accept
        if rule.form
    )
    if has_conversion or has_spelling or has_acceptance:
        raise BenchkitError(
            f"The rules from {rules.get_title(source)} to {rules.get_title(target)} test word forms. Pass 'words'."
        )
