"""Redacting the corpus text that a faulty tagger returns as tags, for a run directory without text."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from benchkit.corpus.columns import Corpus
from benchkit.datasets.dataset import Vocabulary
from benchkit.inference.predictions import AlignedPrediction
from benchkit.inference.results import SystemResult
from benchkit.labels.conversion import find_case_variants, map_distinct_values
from benchkit.labels.features import FeatureReader
from benchkit.labels.rules import Rules
from benchkit.schema.levels import TAG_LEVELS
from benchkit.schema.records import WITHHELD, Failure, SystemRecord


def redact_tags(
    results: Sequence[SystemResult], gold: Corpus, vocabulary: Vocabulary | None, rules: Rules
) -> list[SystemResult]:
    """Return ``results`` with every tag redacted that occurs in no tagset or rule, nor in ``gold`` or ``vocabulary``.

    Such a tag is incorrect in every variant, and an unknown feature after a tag is ignored, so no score changes. A
    failure keeps only its cause, because a tool's messages may quote the text.
    """
    known_tags = {tag for level in TAG_LEVELS for tag in gold.words[level].unique().to_pylist()}
    known_tags.update(vocabulary.entries["tag"].unique().to_pylist() if vocabulary else ())
    known_tags |= rules.listed_tags | rules.compared_tags
    known_tags |= rules.rewritten_labels
    known_tags.update(
        tag for rule in rules.contraction for tag in (rule.tag, "+".join(rule.parts), "_".join(rule.parts))
    )

    feature_reader = FeatureReader(rules)

    def redact_tag(tagsets: Collection[str | None], case_variants: Collection[str], tag: str) -> str:
        if tag in known_tags or tag in case_variants:
            return tag
        for base_tag, features in (rules.tagsets[name].split_label(tag) for name in tagsets if name in rules.tagsets):
            if features:
                return base_tag + re.sub(
                    "[^.:|=]+",
                    lambda match: "?" if feature_reader.find_unknown_values(match[0]) else match[0],
                    tag[len(base_tag) :],
                )
        return WITHHELD

    def redact_prediction(aligned: AlignedPrediction) -> AlignedPrediction:
        corpus, tagsets = aligned.prediction.corpus, aligned.prediction.tagsets
        case_variants = {
            tag for level, tagset in tagsets.items() for tag in find_case_variants(corpus.encoded(level), tagset, rules)
        }
        redact = partial(redact_tag, tagsets.values(), case_variants)
        corpus = corpus.with_words(**{level: map_distinct_values(corpus.column(level), redact) for level in TAG_LEVELS})
        return replace(aligned, prediction=replace(aligned.prediction, corpus=corpus))

    return [
        replace(
            result, record=_redact_failure(result.record), predictions=list(map(redact_prediction, result.predictions))
        )
        for result in results
    ]


def _redact_failure(record: SystemRecord) -> SystemRecord:
    return record.model_copy(update={"failure": record.failure and Failure(cause=record.failure.cause)})
