"""The exceptions that are shown to the user, and formatting functions for their messages."""

from collections.abc import Iterable


class BenchkitError(Exception):
    """Invalid input or usage. The message gives the cause, its location and the remedy."""

    line_and_cause: tuple[int, str] | None = None
    """For an error on one line of a file: the line number, and the message without the location."""


class ToolFailedError(BenchkitError):
    """The input is valid, but the only tool that was to process it failed."""


def create_line_error(file: object, line: int, message: str) -> BenchkitError:
    """Return an error whose text is ``message`` prefixed with ``file`` and ``line``."""
    error = BenchkitError(f"{file}, line {line}: {message}")
    error.line_and_cause = int(line), message
    return error


def format_count(count: int, noun: str) -> str:
    """Return ``count`` with the singular or plural of ``noun``, such as "1 word" or "1,200 words"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_choices(name: str, valid_names: Iterable[str]) -> str:
    """Return the end of the error for the unknown ``name``: its closest match, then all ``valid_names``."""
    from difflib import get_close_matches  # deferred to reduce start-up time

    names = sorted(valid_names)
    close_matches = get_close_matches(name.lower(), names, n=1)
    hint = f"Did you mean '{close_matches[0]}'? " if close_matches else ""
    return f"{hint}Choose from: {', '.join(names)}."
