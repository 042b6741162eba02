"""The columns and dtypes of the tables of a run. Each table is stored as ``NAME.csv``."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
_PYTHON_TYPES = {"string": str, "float64": float, "int64": int, "bool": bool, "boolean": bool}


def _declare_columns(**names_by_type: str) -> dict[str, str]:
    return {name: dtype for dtype, names in names_by_type.items() for name in names.split()}


_MEASUREMENT_COLUMNS = _declare_columns(
    int64="trial", Int64="tokens", float64="cpu_s wall_s cpu_s_per_1k peak_rss_mb"
) | _declare_columns(string="note load_step machine_note", bool="is_comparable is_cached is_waiting")
_MAJOR_CLASS_COLUMNS = _declare_columns(Int64="within_major across_major")
_TAG_KEY_COLUMNS = "system gold level variant"

COLUMNS = {
    "scores": _declare_columns(
        string="system gold slice level variant metric", float64="value correct total ci_low ci_high"
    ),
    "timing": _declare_columns(string="system gold step") | _MEASUREMENT_COLUMNS,
    "register_timing": _declare_columns(string="system gold register step") | _MEASUREMENT_COLUMNS,
    "confusions": _declare_columns(string=f"{_TAG_KEY_COLUMNS} gold_tag predicted_tag", int64="count"),
    "confusion_pairs": _declare_columns(string=f"{_TAG_KEY_COLUMNS} tag other_tag", int64="count all_systems"),
    "slices": _declare_columns(string="gold slice resampled", int64="words sentences units", bool="too_small"),
    "ranks": _declare_columns(
        string="system gold group slice level variant", float64="value", int64="rank", bool="tied"
    ),
    "pairs": _declare_columns(
        string="system other gold group slice level variant",
        float64="difference ci_low ci_high error_reduction p p_holm",
        bool="significant",
        Int64="only_system only_other",
    )
    | _declare_columns(float64="mcnemar_p mcnemar_p_holm"),
    "tags": _declare_columns(
        string=f"{_TAG_KEY_COLUMNS} tag",
        int64="gold_count predicted_count correct",
        float64="precision recall f1",
        bool="too_small",
    ),
    "causes": _declare_columns(string=f"{_TAG_KEY_COLUMNS} cause", int64="count", float64="share")
    | _MAJOR_CLASS_COLUMNS,
    "ambiguity": _declare_columns(
        string="gold level variant tags", int64="class_size words", float64="share", boolean="across_major"
    )
    | _declare_columns(string="examples"),
    "ambiguity_errors": _declare_columns(string=_TAG_KEY_COLUMNS, int64="class_size", bool="has_gold_tag")
    | _declare_columns(int64="words errors")
    | _MAJOR_CLASS_COLUMNS,
    "spelling": _declare_columns(
        string="system gold spelling slice level variant",
        float64="value ci_low ci_high gain recovered",
        int64="words respelled helped harmed",
    ),
    "spelling_words": _declare_columns(string="system gold spelling form respelled_as", int64="words helped harmed"),
}


def build_typed_rows(table_name: str, rows: Iterable[Row]) -> list[Row]:
    """Return ``rows`` with the columns of ``COLUMNS[table_name]``, as Python values with None for a missing one."""
    types = {name: _PYTHON_TYPES[dtype.lower()] for name, dtype in COLUMNS[table_name].items()}
    return [
        {
            name: None if (value := replace_nan(row.get(name))) is None else python_type(value)
            for name, python_type in types.items()
        }
        for row in rows
    ]


def replace_nan(value: Any) -> Any:
    """Return ``value``, or None if it is NaN."""
    return None if isinstance(value, float) and math.isnan(value) else value


def build_typed_table(table_name: str, rows: Iterable[Row]) -> pd.DataFrame:
    """Return ``rows``, which may be empty, with the column order and dtypes of ``COLUMNS[table_name]``."""
    return build_data_frame(build_typed_rows(table_name, rows), COLUMNS[table_name])


def build_data_frame(rows: Sequence[Row], dtypes: Mapping[str, str]) -> pd.DataFrame:
    """Return the columns ``dtypes`` of ``rows``, in which a missing value is None."""
    import numpy as np
    import pandas as pd

    def build_column(values: list[Any], dtype: str) -> Any:
        return np.array(values, dtype) if dtype in ("int64", "float64", "bool") else pd.array(values, dtype)  # type: ignore[call-overload]

    # Building each column in its dtype is three times as fast as inferring and converting it.
    return pd.DataFrame({name: build_column([row[name] for row in rows], dtype) for name, dtype in dtypes.items()})


def convert_to_columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """Return the columns of ``table`` as lists, with None for missing values."""
    return {name: table[name].to_numpy(object, na_value=None).tolist() for name in table.columns}  # type: ignore[call-overload]


def convert_to_rows(table: pd.DataFrame) -> list[Row]:
    """Return the rows of ``table`` as dictionaries, with None for missing values."""
    columns = convert_to_columns(table)
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def join_notes(*notes: str | None) -> str | None:
    """Return the value of a ``note`` column that holds the non-empty ``notes``, or None if there are none."""
    return "; ".join(filter(None, notes)) or None
