"""A dataclass field that holds a table of a run as rows, and converts it to a data frame on first access.

Importing pandas takes a third of the time of a small ``benchkit score``, which needs only the rows.
"""

from typing import TYPE_CHECKING, Any

from benchkit.schema.tables import COLUMNS, Row, build_data_frame, convert_to_rows

if TYPE_CHECKING:
    import pandas as pd


class _TableField:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, table: pd.DataFrame | list[Row]) -> None:
        vars(instance)[self._name] = table

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            raise AttributeError(self._name)  # to ``dataclass``, this means that the field has no default
        if isinstance(table := vars(instance)[self._name], list):
            table = vars(instance)[self._name] = build_data_frame(table, COLUMNS[self._name])
        return table


def declare_table_field() -> Any:
    """Return a required field, named after a table of ``COLUMNS``, that accepts a data frame or typed rows."""
    return _TableField()


def select_rows(instance: object, table_name: str, **values: object) -> list[Row]:
    """Return the rows of a table field that have ``values`` in the named columns. They must not be modified."""
    table = vars(instance)[table_name]
    for column, value in values.items():
        if isinstance(table, list):
            table = [row for row in table if row[column] == value]
        elif len(table):
            table = table[table[column] == value]
    return table if isinstance(table, list) else convert_to_rows(table)
