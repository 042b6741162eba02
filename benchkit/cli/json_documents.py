"""The serialisation of results for ``--json``. ``docs/results.md`` describes the keys."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from benchkit.experiments.results import COLUMN_TYPES_BY_TABLE, Experiment
from benchkit.report import cautions
from benchkit.report.text import render_plain_text
from benchkit.storage.run import Run
from benchkit.storage.run_writer import build_cost_tables

_RUN_TABLES = ("scores", "timing", "ranks", "pairs")


def format_json(document: object) -> str:
    """Return ``document`` as strict JSON. The text is ASCII, so it is valid in any encoding of standard output."""
    return json.dumps(_convert_value(document), indent=2, allow_nan=False)


def _convert_value(value: object) -> Any:
    """Convert ``value`` to JSON types. A table becomes a list of rows, and NaN, infinity and ``pd.NA`` become None."""
    match value:
        case float():
            return float(value) if math.isfinite(value) else None
        case None | str() | int():
            return value
        case np.generic() | np.ndarray():
            return _convert_value(value.tolist())
        case Mapping():
            return {str(key): _convert_value(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_convert_value, value))
        case pd.DataFrame():
            return _convert_value(value.reset_index(drop=value.index.name is None).to_dict("records"))
        case Run():
            return _convert_value(_build_run_document(value))
        case Experiment():
            tables = {name: getattr(value, name) for name in COLUMN_TYPES_BY_TABLE}
            return _convert_value({"directory": value.folder, "failed": value.failed, **tables, "run": value.run})
        case BaseModel():
            return _convert_value(value.model_dump())
    if is_dataclass(value):
        return {field.name: _convert_value(getattr(value, field.name)) for field in fields(value)}
    return None if value is pd.NA else to_jsonable_python(value, fallback=str)


def _build_run_document(run: Run) -> dict[str, object]:
    golds = run.record.gold
    return {
        "directory": run.folder,
        "failed": run.failed,
        "gold": [
            {
                **gold.model_dump(include={"name", "level", "tagset", "sha256", "words", "model_labelled", "left_out"}),
                "signature": run.signature(gold.name),
                "cautions": [
                    render_plain_text(caution)
                    for caution in (*cautions.list_primary_cautions(gold), *cautions.list_secondary_cautions(gold))
                ],
            }
            for gold in golds
        ],
        "failures": [
            {"system": system.name, "gold": gold.name, "cause": system.failure.full_message}
            for gold in golds
            for system in gold.systems
            if system.failure
        ],
        "ranking": [
            {"gold": gold.name, "level": level, "variant": gold.ranked_by[level], **row}
            for gold in golds
            for level in sorted(gold.ranked_by, key=lambda level: level != gold.level)
            for row in _convert_value(run.ranking(gold.name, level))
        ],
        "leaderboard": run.leaderboard() if run.has_suite else None,
        "label_sample": run.record.label_sample,
        **{name: getattr(run, name) for name in _RUN_TABLES},
        **build_cost_tables(run),
    }
