"""Normalising API arguments that take one value or several."""

from collections.abc import Iterable
from typing import Any


def ensure_list(value: object) -> list[Any]:
    """Return ``value`` as a list: empty for None, and with one element for a string or a non-iterable."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
