"""Converting run directories of earlier formats to the current one.

Formats 1 and 2 hold some facts only as English text. This module alone interprets that text. Its constants are copies
of the strings that those formats contain, so they must not follow changes to today's notes and messages.
"""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from benchkit.analysis.error_causes import sum_undirected_confusions
from benchkit.schema.records import FORMAT_VERSION, SkipKind
from benchkit.schema.tables import COLUMNS, build_typed_table, convert_to_rows

SUPPORTED_VERSIONS = range(1, FORMAT_VERSION + 1)

_FORMAT_1_TABLES = ("scores", "timing", "register_timing", "confusions")
_TIMING_TABLES = ("timing", "register_timing")
_FORMAT_3_TIMING_COLUMNS = ("load_step", "machine_note", "is_comparable", "is_cached", "is_waiting")

_NOTE_SEPARATOR = "; "
_NOT_COMPARABLE_NOTES = {"not comparable: timed beside other jobs", "not comparable: timed on a cluster"}
_CACHED_NOTES = {"cached model: timed when it was trained", "with cached models"}
_WAITING_NOTE = "mostly waiting: work done in another machine, a server or a GPU is not in the CPU time"
_MACHINE_NOTE_PREFIX = "timed on another machine ("
_LOAD_NOTE_PREFIX = "to "
_PRETRAINED_SUFFIX = " (pretrained)"
_SKIP_MESSAGE_PATTERNS: dict[SkipKind, str] = {
    "not-installed": "is not installed",
    "missing-option": "needs --option ",
    "only-when-named": "runs only when named",
    "other-language": "is for the language .*, and gold is in ",
    "missing-gold-layer": "needs raw text|gives (lemmas|dependencies), and gold has none",
    "step-not-selected": "takes none of the --steps",
}


def get_stored_columns(version: int) -> dict[str, dict[str, str]]:
    """Return the tables that a format stores.

    Args:
        version: One of ``SUPPORTED_VERSIONS``.

    Returns:
        For each table name, the type of each column.
    """
    tables = {name: dict(COLUMNS[name]) for name in (_FORMAT_1_TABLES if version == 1 else COLUMNS)}
    if version < 3:
        for name in _TIMING_TABLES:
            for column in _FORMAT_3_TIMING_COLUMNS:
                del tables[name][column]
    return tables


def migrate_tables(tables: Mapping[str, pd.DataFrame], version: int) -> dict[str, pd.DataFrame]:
    """Convert stored tables to the current format.

    Args:
        tables: The tables by name, with the columns of ``get_stored_columns(version)``.
        version: The format that they were read from.

    Returns:
        Every table of the current format. Those that cannot be derived from ``tables`` are empty.
    """
    migrated = dict(tables)
    if version < 2:
        migrated["confusion_pairs"] = build_typed_table(
            "confusion_pairs", sum_undirected_confusions(convert_to_rows(tables["confusions"]))
        )
        migrated |= {name: build_typed_table(name, []) for name in COLUMNS if name not in migrated}
    if version < 3:
        for name in _TIMING_TABLES:
            table = tables[name]
            fields = [
                _parse_timing_note(*values) for values in zip(table["step"], table["note"].fillna(""), strict=True)
            ]
            columns = {column: [row[column] for row in fields] for column in _FORMAT_3_TIMING_COLUMNS}
            migrated[name] = build_typed_table(name, convert_to_rows(table.assign(**columns)))
    return migrated


def migrate_manifest(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the content of a finished ``run.json`` to the current format.

    Args:
        manifest: The parsed file. It is not modified.

    Returns:
        Input for ``RunRecord``. ``format_version`` still names the format on disk.
    """
    if manifest["format_version"] >= 3:
        return dict(manifest)
    return {**manifest, "gold": list(map(_migrate_gold, manifest["gold"]))}


def _migrate_gold(gold: dict[str, Any]) -> dict[str, Any]:
    kinds = {name: _parse_skip_kind(message) for name, message in gold.get("left_out", {}).items()}
    return gold | {"left_out_kinds": kinds, "systems": list(map(_migrate_system, gold.get("systems", [])))}


def _migrate_system(system: dict[str, Any]) -> dict[str, Any]:
    trained_on = system.get("trained_on") or ""
    if not trained_on.endswith(_PRETRAINED_SUFFIX):
        return system
    return system | {"trained_on": trained_on.removesuffix(_PRETRAINED_SUFFIX), "is_pretrained": True}


def _parse_skip_kind(message: str) -> SkipKind:
    return next((kind for kind, pattern in _SKIP_MESSAGE_PATTERNS.items() if re.match(pattern, message)), "other")


def _parse_timing_note(step: str, note: str) -> dict[str, Any]:
    """Return the values of ``_FORMAT_3_TIMING_COLUMNS`` for one row."""
    parts = note.split(_NOTE_SEPARATOR)
    has_load_step = step == "load" and note.startswith(_LOAD_NOTE_PREFIX)
    return {
        "load_step": parts[0].removeprefix(_LOAD_NOTE_PREFIX) if has_load_step else None,
        "machine_note": _NOTE_SEPARATOR.join(part for part in parts if part.startswith(_MACHINE_NOTE_PREFIX)) or None,
        "is_comparable": _NOT_COMPARABLE_NOTES.isdisjoint(parts),
        "is_cached": step == "train" and not _CACHED_NOTES.isdisjoint(parts),
        "is_waiting": _WAITING_NOTE in parts,
    }
