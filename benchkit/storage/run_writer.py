"""The ``write_run`` stage: the tables of a run, and the inputs that rescoring needs."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from benchkit.labels.rules import Rules
from benchkit.schema.levels import TAG_LEVELS
from benchkit.schema.tables import COLUMNS, Row
from benchkit.storage import run_inputs
from benchkit.storage.costs import BREAK_EVEN_COLUMNS, BREAK_EVEN_TABLE, COST_COLUMNS, COSTS_TABLE
from benchkit.storage.csv_files import write_csv, write_csv_rows
from benchkit.storage.leaderboard import LEADERBOARD_TABLE
from benchkit.storage.run import Run
from benchkit.storage.run_directory import list_run_files
from benchkit.storage.table_field import select_rows

if TYPE_CHECKING:
    import pandas as pd

_COST_TABLE_COLUMNS = {COSTS_TABLE: COST_COLUMNS, BREAK_EVEN_TABLE: BREAK_EVEN_COLUMNS}


def write_run(
    run: Run,
    directory: Path,
    inputs_by_gold: Mapping[str, run_inputs.ScoringInputs],
    rules: Rules | None,
    extra_tables: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    """Write the data files of a run. ``stage_run_directory`` adds ``run.json``.

    Args:
        run: The results. If it was read from disk, its prediction files are copied.
        directory: The staging directory from ``stage_run_directory``.
        inputs_by_gold: Gold and predictions by gold name. Empty for a run without text.
        rules: The label rules, which are stored together with ``inputs_by_gold``.
        extra_tables: Further tables, each written as ``NAME.csv``.
    """
    for gold_name, inputs in inputs_by_gold.items():
        levels = (level for level in TAG_LEVELS if level in run.gold(gold_name).ranked_by)
        word_predictions = {level: run.answers(gold_name, level) for level in levels}
        run_inputs.write_scoring_inputs(directory, gold_name, inputs, word_predictions)
    if inputs_by_gold and rules:
        run_inputs.write_rules(directory, rules)
    if run.is_read_from_disk and run.folder:
        for name in list_run_files(run.folder):
            if name.startswith(("predictions/", "sample/")):
                run_inputs.copy_file(run.folder / name, directory / name)
    for name, rows in build_cost_tables(run).items():
        write_csv_rows(rows, ["gold", *_COST_TABLE_COLUMNS[name]], directory / f"{name}.csv")
    if run.has_suite:
        write_csv(run.leaderboard().reset_index(), directory / f"{LEADERBOARD_TABLE}.csv")
    for name, columns in COLUMNS.items():
        write_csv_rows(select_rows(run, name), columns, directory / f"{name}.csv")
    for name, table in (extra_tables or {}).items():
        write_csv(table, directory / f"{name}.csv")


def build_cost_tables(run: Run) -> dict[str, list[Row]]:
    """Return the rows of ``run.costs`` and ``run.break_even`` for all gold corpora, by table name."""
    return {
        name: [{"gold": gold.name} | row for gold in run.record.gold for row in compute_rows(gold.name)]
        for name, compute_rows in ((COSTS_TABLE, run._compute_costs), (BREAK_EVEN_TABLE, run._compute_break_even))
    }
