"""Terminal output for a finished run and an error concordance."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text as Styled

from benchkit.analysis.word_predictions import SYSTEM_COLUMN_PREFIX
from benchkit.cli.terminal import create_console, show_table
from benchkit.report import cautions, error_tables, score_tables, summary, total_times
from benchkit.report.cells import (
    SMALL_SAMPLE_MARK,
    TextTable,
)
from benchkit.report.document import Block, Paragraph, Section, Table
from benchkit.report.sections.definitions import TIED_RANK_DEFINITION
from benchkit.report.sections.leaderboard import build_leaderboard_section
from benchkit.report.sections.sample import build_sample_headline
from benchkit.report.text import Text, render_plain_text
from benchkit.report.view import View
from benchkit.storage.run import Run
from benchkit.storage.table_field import select_rows

if TYPE_CHECKING:
    import pandas as pd

_quote_name = "'{}'".format


def show_run(run: Run) -> None:
    """Print the scores of ``run`` and the paths of its reports."""
    show_scores(run)
    show_report_paths(run)


def show_report_paths(run: Run) -> None:
    page, report = (Path(run.folder or "", name) for name in ("report.html", "report.md"))
    create_console().print(f"\nFor a browser: {page}\nReport: {report}", soft_wrap=True)


def show_scores(run: Run) -> None:
    """Print the score tables, recommendations and notices for each gold of ``run``."""
    if label_sample := run.record.label_sample:
        _show_blocks(build_sample_headline(View(run, run.gold()), label_sample))
        return
    is_scoring = bool(run.record.settings.systems)
    for gold in run.record.gold:
        view = View(run, gold)
        create_console().print(f"\n{gold.name}: {cautions.describe_gold(gold)}", style="bold")
        if is_scoring:
            _show_system_counts(view)
        is_ranked = view.has_tags and bool(
            not is_scoring or len(gold.systems) > 1 or gold.training or view.variant == "shared"
        )
        if is_ranked:
            _show_rankings(view)
        if not is_scoring:
            _show_titled_table("Other levels, in %:", score_tables.tabulate_other_levels(view))
            _show_titled_table("Pipelines from raw text, accuracy in %:", score_tables.tabulate_pipelines(view))
        _show_titled_table("Metrics of plugins, in %:", score_tables.tabulate_plugin_metrics(view))
        for key in run.record.settings.slices if view.has_tags else ():
            small_sample_note = f" ({SMALL_SAMPLE_MARK} too small to judge)" * bool(
                view.small_slices & {*view.group_slices(gold.level).get(key, [])}
            )
            _show_titled_table(
                f"By {key}, in %, with the number of words{small_sample_note}:",
                score_tables.tabulate_slices(view, gold.level, key),
            )
        for paragraph in summary.build_recommendations(view) if is_ranked else ():
            create_console().print(f"\n{render_plain_text(paragraph)}", style="bold", soft_wrap=True)
        _show_notices(view)
        if view.has_tags:
            create_console().print(f"Signature: {run.signature(gold.name)}", style="dim", soft_wrap=True)
    if cached_names := _list_cached_models(run):
        create_console().print(f"Cached models (--retrain trains again): {', '.join(cached_names)}", style="dim")
    if run.record.settings.rules != "default":
        create_console().print(f"Rules: {run.record.settings.rules}", style="dim")
    _show_leaderboard(run)


def _show_leaderboard(run: Run) -> None:
    """Print the leaderboard of a suite. It is printed last, where it stays on the screen."""
    section = build_leaderboard_section(run)
    _show_blocks(section.blocks if section else (), "Leaderboard. ")


def _show_blocks(blocks: Iterable[Block | None], caption_prefix: str = "") -> None:
    """Print the tables and paragraphs among ``blocks`` and in their sections."""
    for block in blocks:
        if isinstance(block, Section):
            _show_blocks(block.blocks, caption_prefix)
        elif isinstance(block, Table):
            _show_titled_table(caption_prefix + render_plain_text(block.caption), block.content)
        elif isinstance(block, Paragraph):
            style = {"text": "bold", "caution": "yellow", "note": "dim"}[block.role]
            create_console().print(f"\n{render_plain_text(block.text)}", style=style, soft_wrap=True)


def _list_cached_models(run: Run) -> list[str]:
    """Return the taggers whose models came from the cache, without the pipelines and ensembles that reuse them."""
    tagger_names = {
        system.name for gold in run.record.gold for system in gold.systems if system.is_plain and not system.origin
    }
    cached_systems = dict.fromkeys(row["system"] for row in select_rows(run, "timing", is_cached=True))
    return [name for name in cached_systems if name in tagger_names]


def show_concordance(lines: pd.DataFrame) -> None:
    """Print ``lines`` with their keywords aligned, each followed by the systems grouped by predicted tag."""
    console, width = create_console(), max(map(len, lines["left"]), default=0)
    systems = [column for column in lines.columns if column.startswith(SYSTEM_COLUMN_PREFIX)]
    for row in lines.to_dict("records"):
        systems_by_tag: dict[str, list[str]] = {}
        for column in systems:
            systems_by_tag.setdefault(row[column] or "no tag", []).append(column.removeprefix(SYSTEM_COLUMN_PREFIX))
        predictions = "; ".join(f"{tag}: {', '.join(names)}" for tag, names in systems_by_tag.items())
        line = f":{row['line']}" if row["line"] else ""
        location = f"{row['file']}{line} ({row['register']})"
        context = (f"{row['left']:>{width}} ", (f"[{row['word']}]", "bold"), f" {row['right']}".rstrip())
        console.print(
            Styled.assemble(
                (f"{location}\n", "dim"), *context, f"\n  gold {row['gold_tag'] or 'has no tag'}; {predictions}\n"
            ),
            soft_wrap=True,
        )


def _show_rankings(view: View) -> None:
    """Print the rankings. The training and memory columns are omitted, so that each table fits a terminal."""
    gold = view.gold
    create_console().print(f"\n{render_plain_text(cautions.describe_ranking_variant(gold))}")
    for group, members in view.group_ranking(gold.level).items():
        _show_titled_table(
            cautions.explain_separate_ranking(group, gold), score_tables.tabulate_ranking(view, gold.level, members)
        )
    if any(row["tied"] for row in view.get_ranking(gold.level)):
        create_console().print(f"\nTied rank (=): {TIED_RANK_DEFINITION}", style="dim", soft_wrap=True)
    if totals := total_times.summarise_total_times(view):
        create_console().print(f"\n{render_plain_text(totals)}", soft_wrap=True)
    _show_titled_table(cautions.UPPER_BOUNDS_CAPTION, score_tables.tabulate_upper_bounds(view))


def _show_system_counts(view: View) -> None:
    for system in view.gold.systems:
        _show_titled_table(f"{system.name}, in %:", score_tables.tabulate_system_levels(view, system))
        for adjustment in cautions.describe_adjustments(system, view.gold) if system.group != "bound" else ():
            create_console().print(render_plain_text(adjustment, _quote_name), style="dim")
    if view.has_tags:
        _show_titled_table(
            "Most frequent confusions:",
            error_tables.tabulate_confusions(view, error_tables.collect_confusion_counts(view)),
        )


def _show_notices(view: View) -> None:
    gold = view.gold
    notices: list[tuple[Text, str]] = [
        (f"{system.name} failed: {system.failure.full_message}", "red") for system in gold.systems if system.failure
    ]
    notices += [
        (cautions.describe_auxiliary_text(kind, gold), "dim")
        for kind in cautions.AUXILIARY_TEXT_TITLES
        if getattr(gold.training, kind, None)
    ]
    notices += [(render_plain_text(line), "dim") for line in cautions.describe_skipped_systems(gold)]
    notices += [
        (caution, "yellow")
        for caution in (*cautions.list_primary_cautions(gold), *cautions.list_secondary_cautions(gold))
    ]
    if timing_caution := cautions.describe_incomparable_times(view.get_rows("timing")):
        notices.append((timing_caution, "yellow"))
    for index, (notice, style) in enumerate(notices):
        create_console().print("\n" * (not index) + render_plain_text(notice, _quote_name), style=style, soft_wrap=True)


def _show_titled_table(title: str, table: TextTable | None) -> None:
    if table:
        create_console().print(f"\n{title}\n" if title else "")
        header, *rows = (list(map(render_plain_text, row)) for row in (table.header, *table.rows))
        show_table(header, rows, table.text_columns)
