"""The result of an experiment: its run and its additional tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchkit.storage.run import Run


def _build_column_types(*groups: tuple[str, str]) -> dict[str, str]:
    return {name: dtype for dtype, names in groups for name in names.split()}


_SUMMARY_COLUMNS = ("int64", "seeds"), ("float64", "mean sd min max ci_low ci_high")
_TEST_COLUMNS = ("float64", "difference ci_low ci_high p p_holm mcnemar_p")
COLUMN_TYPES_BY_TABLE = {
    "mixes": _build_column_types(
        ("string", "gold training tagger system slice variant"),
        ("Int64", "words"),
        *_SUMMARY_COLUMNS,
        ("bool", "bound"),
    ),
    "seeds": _build_column_types(
        ("string", "gold training tagger slice variant"), ("int64", "seed"), ("float64", "value correct total")
    ),
    "sweeps": _build_column_types(
        ("string", "gold training tagger options boost development"),
        ("int64", "words seeds"),
        ("float64", "mean sd"),
        ("bool", "chosen"),
    ),
    "curves": _build_column_types(("string", "gold curve tagger slice variant"), ("int64", "words"), *_SUMMARY_COLUMNS),
    "rounds": _build_column_types(
        ("string", "gold method training previous"),
        ("int64", "round"),
        ("Int64", "labelled passed kept kept_words"),
        ("string", "tagger slice variant"),
        ("float64", "mean"),
        _TEST_COLUMNS,
        ("boolean", "significant"),
    ),
    "review": _build_column_types(
        ("string", "gold training spelling slice variant reviewer"),
        ("bool", "bound"),
        ("int64", "words to_review"),
        ("float64", "share_to_review candidates_per_word accuracy ci_low ci_high"),
    ),
    "findings": _build_column_types(
        ("int64", "finding"),
        ("string", "claim verdict gold slice variant system against"),
        ("float64", "value other_value"),
        _TEST_COLUMNS,
        ("string", "outcome"),
    ),
    "failures": _build_column_types(("string", "gold training tagger"), ("int64", "seed"), ("string", "cause")),
}


def build_typed_table(table_name: str, rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Return ``rows`` with the column order and dtypes of the table ``table_name``, even if ``rows`` is empty."""
    return pd.DataFrame(rows, columns=list(COLUMN_TYPES_BY_TABLE[table_name])).astype(COLUMN_TYPES_BY_TABLE[table_name])


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    """The result of ``benchkit.experiment``. Each non-empty table is written to ``experiment/NAME.csv``.

    Attributes:
        run: Each tagger on each listed training set, with the first seed.
        mixes: A row for each gold, training set, tagger and slice: the ``system`` in ``run``, the training ``words``,
            the number of ``seeds``, the ``mean``, ``sd``, ``min`` and ``max`` of their scores as fractions,
            ``ci_low``, ``ci_high``, and whether it is an upper ``bound``.
        seeds: The ``value``, ``correct`` and ``total`` of each seed and variant, also for each point of a curve.
        sweeps: For each candidate's ``options`` and ``boost``, the ``development`` data and its ``words``, the
            ``mean`` and ``sd`` of the score, and whether it was ``chosen``.
        curves: The figures of ``mixes`` for each number of ``words`` that a learning curve adds.
        rounds: For each self-training round, the sentences ``labelled``, ``passed`` and ``kept``, the ``mean`` score,
            and its ``difference`` from ``previous`` with the tests.
        review: The table of ``review_figures`` for each training set and spelling, with the first seed.
        findings: For each comparison, both values, the tests, its ``outcome`` and the ``verdict`` on its claim.
        failures: The failed jobs, each with its ``cause``.
        columns: For each gold, the slices that the report shows.
    """

    run: Run
    mixes: pd.DataFrame
    seeds: pd.DataFrame
    sweeps: pd.DataFrame
    curves: pd.DataFrame
    rounds: pd.DataFrame
    review: pd.DataFrame
    findings: pd.DataFrame
    failures: pd.DataFrame
    columns: dict[str, list[str]]

    def __repr__(self) -> str:
        return f"<Experiment on {', '.join(gold.name for gold in self.run.record.gold)}>"

    @property
    def folder(self) -> Path | None:
        """The run directory, or None if the experiment was not written to disk."""
        return self.run.folder

    @property
    def failed(self) -> list[str]:
        """The names of the taggers and ensembles with at least one failed job."""
        return sorted(set(self.failures["tagger"]))
