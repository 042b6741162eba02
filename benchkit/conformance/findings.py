"""The result types of the conformance check."""

from dataclasses import dataclass
from typing import Any, NamedTuple

_MAX_DISPLAYED_WORDS, _MAX_DISPLAYED_CHARACTERS = 40, 300


class Violation(NamedTuple):
    """A contract violation in the output of one call, with the ``kind`` and ``message`` of its ``Finding``."""

    kind: str
    message: str


@dataclass(frozen=True, repr=False)
class Finding:
    """A contract violation in one method of a tool, with the smallest input that was found to reproduce it.

    Attributes:
        tool: The name of the tool.
        step: The name of the method.
        kind: ``dropped``, ``merged``, ``split``, ``shifted``, ``unrepeatable``, ``tagset``, ``malformed`` or
            ``failed``.
        message: A description of the violation.
        input: The method's first argument, sentences or texts, or None if the violation does not depend on input.
    """

    tool: str
    step: str
    kind: str
    message: str
    input: list[Any] | None = None

    def __repr__(self) -> str:
        """Return a readable description, since pytest prints it for ``assert check_plugin(...) == []``."""
        input_text = "" if self.input is None else f"\n    input: [{', '.join(map(_format_input, self.input[:3]))}"
        suffix = "" if self.input is None else "]" if len(self.input) <= 3 else f", ... {len(self.input):,} in all]"
        return f"{self.tool}.{self.step}(), {self.kind}: {self.message}{input_text}{suffix}"


def _format_input(item: str | list[str]) -> str:
    if isinstance(item, str):
        return repr(item) if len(item) <= _MAX_DISPLAYED_CHARACTERS else f"{item[:30]!r}... ({len(item):,} characters)"
    words = (
        list(map(_format_input, item))
        if len(item) <= _MAX_DISPLAYED_WORDS
        else [*map(repr, item[:5]), f"... {len(item):,} words"]
    )
    return f"[{', '.join(words)}]"
