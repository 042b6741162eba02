"""Assembling the evaluations of all datasets into one ``Run``."""

import platform
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchkit import __version__
from benchkit.analysis.error_causes import sum_undirected_confusions
from benchkit.evaluation.context import RunContext
from benchkit.evaluation.scores import Evaluation
from benchkit.report.html import render_html_summary
from benchkit.schema.records import Machine, RunRecord
from benchkit.schema.tables import COLUMNS, build_typed_rows
from benchkit.storage.run import Run


def build_run(context: RunContext, evaluations: Sequence[Evaluation], machine: Machine | None = None) -> Run:
    """Build the record and the tables of a run.

    Args:
        context: The context of the run.
        evaluations: One evaluation for each dataset.
        machine: The machine that measured the timings, if they come from stored runs.

    Returns:
        The run, which is not written yet.
    """
    record = RunRecord(
        has_inputs=context.config.text,
        started=context.start_time.isoformat(timespec="seconds"),
        versions={"benchkit": __version__, "python": platform.python_version(), "numpy": np.__version__},
        machine=machine or describe_machine(),
        settings=context.config,
        rules_sha256=context.rules.digest,
        gold=[evaluation.record for evaluation in evaluations],
    )
    tables: dict[str, Any] = {
        name: build_typed_rows(name, [row for evaluation in evaluations for row in evaluation.tables.get(name, ())])
        for name in COLUMNS
    }
    tables["confusion_pairs"] = sum_undirected_confusions(tables["confusions"])
    word_predictions = {
        (evaluation.record.name, level): level_predictions
        for evaluation in evaluations
        for level, level_predictions in evaluation.word_predictions.items()
    }
    return Run(
        record,
        **tables,
        folder=context.output_directory,
        _word_predictions=word_predictions,
        render_summary=render_html_summary,
    )


def describe_machine() -> Machine:
    """Return the properties that affect timings. None of them identifies the host or its user."""
    processor = platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "system": platform.system(),
        "processor": processor,
        "cores": psutil.cpu_count() or 1,
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
    }
