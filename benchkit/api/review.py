"""The API of manual review: ``export_review``, ``import_review`` and ``review_figures``."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchkit.arguments import ensure_list
from benchkit.corpus.writer import write_conllu
from benchkit.datasets.inputs import CorpusInput
from benchkit.errors import BenchkitError, format_choices
from benchkit.filesystem import write_atomically
from benchkit.labels.rules import load_rules
from benchkit.review.layout import SheetMetadata, hash_text
from benchkit.review.metrics import compute_review_metrics
from benchkit.review.output_path import resolve_output_path
from benchkit.review.reviewed_corpus import UNREVIEWED_MODES, ReviewResult, apply_choices
from benchkit.review.sheet_reader import read_sheet
from benchkit.review.sheet_writer import build_workbook
from benchkit.review.sources import (
    ReviewSources,
    build_run_review_inputs,
    find_source_run,
    list_source_paths,
    load_review_inputs,
)
from benchkit.review.tag_harmonisation import DEFAULT_NBEST_THRESHOLD, build_suggestions
from benchkit.review.tag_resolver import TagResolver
from benchkit.schema.read_options import ColumnSpec, ReadOptions
from benchkit.storage.stored_results import RunSource, load_stored_results, resolve_run


def export_review(
    sources: ReviewSources,
    out: str | os.PathLike[str],
    *,
    gold: CorpusInput | None = None,
    systems: str | Sequence[str] = (),
    nbest: int | None = None,
    threshold: float = DEFAULT_NBEST_THRESHOLD,
    level: str | None = None,
    tagset: str | None = None,
    rules: str | os.PathLike[str] | None = None,
    context: int = 10,
    encoding: str = "utf-8",
    format: str | None = None,
    columns: ColumnSpec | None = None,
    gold_encoding: str = "utf-8",
    gold_format: str | None = None,
    gold_columns: ColumnSpec | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Write an xlsx sheet of the words on which taggers disagree, as ``benchkit review export`` does.

    Args:
        sources: A run or its directory, or each tagger's predictions for one text.
        out: The path of the sheet. It has no rows if the taggers agree on every word.
        gold: The gold corpus, used only for the figures; for a run, the name of one of its golds.
        systems: The systems of a run to include; by default all single taggers.
        nbest: The maximum number of each tagger's n-best tags to offer.
        threshold: The minimum probability of such a tag.
        level: The tag column, ``xpos`` or ``upos``.
        tagset: The tagset of the review; by default the finest of the taggers'.
        rules: The name or file of the label rules; by default the run's, or the default rules.
        context: The number of words shown on each side.
        encoding: The encoding of the prediction files.
        format: The format of the prediction files; by default it is detected.
        columns: Their columns by number or header title, such as ``"form=1,xpos=3"``.
        gold_encoding: The encoding of ``gold``.
        gold_format: The format of ``gold``.
        gold_columns: The columns of ``gold``.
        overwrite: Whether ``out`` may be replaced.

    Returns:
        A table with the columns of ``review_figures``. Without gold, the accuracy is missing.

    Raises:
        BenchkitError: If the predictions are for different texts, or no rules convert their tags to one tagset.
    """
    path = resolve_output_path(out, list_source_paths(sources) + list_source_paths(gold), overwrite=overwrite)
    if path.suffix.lower() != ".xlsx":
        raise BenchkitError(f"The sheet is an Excel workbook, so its name must end in .xlsx; got {path}.")
    if context < 1:
        raise BenchkitError(f"'context' must be at least one word; got {context}.")
    run, system_names = find_source_run(sources), ensure_list(systems)
    review_input = load_review_inputs(
        run or sources,
        gold=gold,
        systems=system_names,
        level=level,
        rules=rules,
        read_options=ReadOptions.from_arguments(encoding, format, columns),
        gold_read_options=ReadOptions.from_arguments(gold_encoding, gold_format, gold_columns),
    )
    suggestions = build_suggestions(review_input, tagset, nbest, threshold)
    table = compute_review_metrics(suggestions, review_input.reference, seed=review_input.seed)
    settings = SheetMetadata(
        text=hash_text(review_input.corpus),
        taggers=", ".join(review_input.predictions),
        skipped=", ".join(review_input.skipped_paths) or None,
        gold=review_input.reference.name if run and review_input.reference else None,
        systems=", ".join(system_names) or None,
        level=review_input.level,
        tagset=suggestions.tagset,
        rules=os.path.basename(rules) if rules else None,  # noqa: PTH119  (it may be a shipped set's name)
        nbest=nbest,
        threshold=threshold if nbest else None,
    )
    write_atomically(path, [build_workbook(suggestions, settings, context)])
    return table


def import_review(
    sheet: str | os.PathLike[str],
    sources: ReviewSources,
    out: str | os.PathLike[str] | None = None,
    *,
    unreviewed: str = "vote",
    gold: CorpusInput | None = None,
    rules: str | os.PathLike[str] | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    columns: ColumnSpec | None = None,
    gold_encoding: str = "utf-8",
    gold_format: str | None = None,
    gold_columns: ColumnSpec | None = None,
    overwrite: bool = False,
) -> ReviewResult:
    """Combine a filled sheet with the sources that it was made from, as ``benchkit review import`` does.

    Args:
        sheet: The path of the sheet.
        sources: The ``sources`` of ``export_review``.
        out: The CoNLL-U file to write, or None to write nothing.
        unreviewed: For a disputed word without a decision: ``vote`` assigns the majority tag, ``blank`` no tag, and
            ``drop`` removes its sentence.
        gold: The gold corpus, used only for the figures; for a run, the name of one of its golds.
        rules: The ``rules`` of ``export_review``.
        encoding: The encoding of the prediction files.
        format: The format of the prediction files; by default it is detected.
        columns: Their columns by number or header title, such as ``"form=1,xpos=3"``.
        gold_encoding: The encoding of ``gold``.
        gold_format: The format of ``gold``.
        gold_columns: The columns of ``gold``.
        overwrite: Whether ``out`` may be replaced.

    Returns:
        The tagged corpus, the word count for each source of tags, and the figures.

    Raises:
        BenchkitError: If the sheet is for another text, or has invalid entries, whose rows the message lists.
    """
    if unreviewed not in UNREVIEWED_MODES:
        raise BenchkitError(f"--unreviewed cannot be '{unreviewed}'. {format_choices(unreviewed, UNREVIEWED_MODES)}")
    path = (
        None
        if out is None
        else resolve_output_path(
            out, [*list_source_paths([sheet, gold]), *list_source_paths(sources)], overwrite=overwrite
        )
    )
    filled_sheet, run = read_sheet(Path(sheet).expanduser()), find_source_run(sources)
    settings = filled_sheet.metadata
    if settings.rules not in (None, "default") and not rules:
        raise BenchkitError(f"{sheet} was made with the rules {settings.rules}. Pass the same rules with --rules.")
    systems = settings.systems.split(", ") if run and settings.systems else []
    gold = gold or (settings.gold if run and len(run.record.gold) > 1 else None)
    review_input = load_review_inputs(
        run or sources,
        gold=gold,
        systems=systems,
        level=settings.level,
        rules=rules,
        read_options=ReadOptions.from_arguments(encoding, format, columns),
        gold_read_options=ReadOptions.from_arguments(gold_encoding, gold_format, gold_columns),
    )
    filled_sheet.validate_text(review_input.corpus)
    suggestions = build_suggestions(
        review_input,
        settings.tagset,
        settings.nbest,
        DEFAULT_NBEST_THRESHOLD if settings.threshold is None else settings.threshold,
    )
    reviewer_choices = filled_sheet.parse_choices(
        review_input.corpus, TagResolver(suggestions.tag_names, suggestions.tagset, review_input.rules)
    )
    reviewed = ReviewResult(
        *apply_choices(suggestions, reviewer_choices, unreviewed),
        compute_review_metrics(suggestions, review_input.reference, reviewer_choices, review_input.seed),
    )
    if path:
        write_conllu(reviewed.corpus, path)
    return reviewed


def review_figures(
    run: RunSource,
    *,
    systems: str | Sequence[str] = (),
    nbest: int | None = None,
    threshold: float = DEFAULT_NBEST_THRESHOLD,
    level: str | None = None,
    rules: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """Compute the effort and the attainable accuracy of a review of each gold of a run. Nothing is tagged or written.

    Args:
        run: A run or its directory.
        systems: The systems to include; by default all single taggers.
        nbest: The maximum number of each tagger's n-best tags that are candidates.
        threshold: The minimum probability of such a tag.
        level: The tag column, ``xpos`` or ``upos``.
        rules: The name or file of the label rules; by default the run's.

    Returns:
        One row for each ``gold``, ``slice`` and ``reviewer``, in the ranking ``variant`` of ``level``. The reviewer
        ``none`` is the majority vote, and ``sheet``, from ``import_review``, is the filled sheet with the vote for the
        rest. ``bound`` marks two upper bounds: ``picks-right`` always picks the correct candidate if there is one, and
        ``types-right`` tags every exported word correctly. ``to_review`` and ``share_to_review`` are the part of
        ``words`` that is on the sheet, and ``reviewed`` the words that this reviewer decided. ``candidates_per_word``
        is the mean over all words, and ``candidates_per_row`` over those on the sheet. ``accuracy``, ``ci_low``,
        ``ci_high``, ``correct`` and ``total`` are as in ``score``.

    Raises:
        BenchkitError: If the run has no text, fewer than two taggers or, for ``nbest``, no n-best tags.
    """
    run, tables = resolve_run(run), []
    for stored in load_stored_results(run, load_rules(rules) if rules else None):
        review_input = build_run_review_inputs(run, stored, ensure_list(systems), level)
        tables.append(
            compute_review_metrics(
                build_suggestions(review_input, None, nbest, threshold), review_input.reference, seed=review_input.seed
            )
        )
    return pd.concat(tables, ignore_index=True)
