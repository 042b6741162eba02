"""``score``: evaluate predictions that already exist."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from benchkit.api.keywords import add_config_keywords, build_config_from_keywords
from benchkit.corpus.columns import Corpus
from benchkit.corpus.objects import CorpusObject, attach_tags, is_corpus_object
from benchkit.corpus.readers.column_titles import get_column_name
from benchkit.datasets.gold import load_gold
from benchkit.datasets.inputs import CorpusInput, format_corpus_inputs, is_tag_list, parse_corpus_inputs
from benchkit.errors import BenchkitError
from benchkit.evaluation.pipeline import evaluate_files, publish_run, start_run
from benchkit.evaluation.prediction_files import PredictionInputs, parse_prediction_inputs
from benchkit.evaluation.run_assembly import build_run
from benchkit.labels.rules import load_rules
from benchkit.progress import Progress, ignore_progress
from benchkit.schema.levels import SEGMENTATION_LEVELS, TAG_LEVELS
from benchkit.schema.records import GoldRecord
from benchkit.storage.run import Run


@add_config_keywords("score", train=CorpusInput | Sequence[CorpusInput], rules=str | os.PathLike[str])
def score(
    gold: CorpusInput | CorpusObject,
    systems: PredictionInputs | CorpusObject,
    *,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
    **keywords: Any,
) -> Run:
    """Score predictions against gold at every level that both have, as ``benchkit score`` does.

    Args:
        gold: A catalogue name, a path, a ``Corpus``, or any object that ``read_corpus`` accepts.
        systems: The predictions as paths, corpora, such objects, or lists of tags for gold's words (flat, or one list
            for each sentence). A system is named after its path, or by its key in a mapping.
        **keywords: The options of the command.
        out: The run directory, or None to write nothing.
        overwrite: Write to ``out`` even if it is not empty.
        progress: Called with the task, the step, the work done and the total work.

    Returns:
        The run.

    Raises:
        BenchkitError: If a file cannot be read, contains another text or, unless ``incomplete``, is truncated; or if
            no system's tags can be compared with gold's.
    """
    gold_inputs = parse_corpus_inputs(gold, keywords["encoding"])
    if len(gold_inputs) != 1:
        raise BenchkitError(f"Expected one gold and at least one system; got {len(gold_inputs)} gold corpora.")

    @cache
    def load_gold_corpus() -> Corpus:
        gold_config = build_config_from_keywords(keywords, gold=format_corpus_inputs(gold_inputs), train=[])
        return load_gold(gold_inputs, gold_config, load_rules(gold_config.rules), progress)[0].text.corpus

    def parse_systems(value: object) -> list[CorpusInput]:
        if isinstance(value, Iterable) and not (isinstance(value, str) or is_corpus_object(value)):
            value = list(value)
            if is_tag_list(value):
                return [attach_tags(load_gold_corpus(), value)]
            if not is_corpus_object(value):
                return [corpus for item in value for corpus in parse_systems(item)]
        return parse_corpus_inputs(value, keywords["system_encoding"] or "utf-8")

    if isinstance(systems, Mapping):
        corpora_by_name = {name: parse_systems(value) for name, value in systems.items()}
        _validate_named_systems(corpora_by_name, systems)
        predictions = [corpora[0] for corpora in corpora_by_name.values()]
        sources = parse_prediction_inputs(dict(zip(systems, predictions, strict=True)))
    else:
        predictions = parse_systems(systems)
        sources = parse_prediction_inputs(predictions)
    if not predictions:
        raise BenchkitError("Expected one gold and at least one system; got 1 and 0.")
    training_inputs = parse_corpus_inputs(keywords["train"], keywords["train_encoding"])
    config = build_config_from_keywords(
        keywords,
        gold=format_corpus_inputs(gold_inputs),
        systems=format_corpus_inputs(predictions),
        train=format_corpus_inputs(training_inputs),
    )
    with start_run(config, out, overwrite=overwrite, progress=progress) as context:
        evaluation = evaluate_files(context, gold_inputs[0], sources, training_inputs)
        _validate_tag_scores(evaluation.record, config.level)
        result = build_run(context, [evaluation])
        publish_run(context, result, [evaluation])
    return result


def _validate_named_systems(corpora_by_name: Mapping[str, list[CorpusInput]], systems: Mapping[str, Any]) -> None:
    """Raise unless each value of ``systems`` is one corpus, and no key is the title of a column of words."""
    for name, corpora in corpora_by_name.items():
        if get_column_name(str(name)) == "form" and is_tag_list(systems[name]):
            raise BenchkitError(
                f"The key '{name}' of 'systems' could name a system or a column of words.\n"
                "Rename the system, or pass the columns as benchkit.read_corpus(columns)."
            )
        if len(corpora) != 1:
            raise BenchkitError(f"systems['{name}'] must be one corpus or one list of tags; got {len(corpora)} items.")


def _validate_tag_scores(record: GoldRecord, requested_level: str | None) -> None:
    """Raise if ``requested_level`` has no score, or if both sides have tags and only segmentation was scored."""
    has_tags = any(level in system.levels for system in record.systems for level in TAG_LEVELS)
    if requested_level:
        is_missing = requested_level not in record.ranked_by
    else:
        is_missing = has_tags and record.level in record.levels and set(record.ranked_by) <= set(SEGMENTATION_LEVELS)
    if not is_missing:
        return
    if record.level not in record.levels:
        reason = "gold has no tags. Omit --level."
    elif has_tags:
        reason = (
            f"no rules lead from the systems' tagsets to gold's ({record.tagset_title}), and too few labels are "
            "common to both.\nName the tagsets with --tagset and --system-tagset, or map the labels with --rules."
            "\n`benchkit rules suggest` drafts a rule file."
        )
        if record.level != "upos" and "upos" in record.levels:
            reason += " Gold has UPOS, so try --level upos."
    else:
        reason = "the systems' files have no tags. Omit --level."
    raise BenchkitError(f"No system can be scored on the {record.level.upper()} of {record.name}: {reason}")
