"""The ``--json`` option: one JSON document on standard output, and all other output on standard error."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

from typer import Exit, Option, echo

from benchkit.errors import BenchkitError

_STDOUT_DESCRIPTOR, _STDERR_DESCRIPTOR = 1, 2
_JSON_PARAMETER = inspect.Parameter(
    "json",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, Option("--json", help="Print the results as JSON, and all text to standard error.")],
)


@dataclass(frozen=True)
class CommandResult:
    """The return value of a command that has ``--json``.

    Attributes:
        document: A mapping, dataclass, ``Run`` or ``Experiment``. It is serialised only if ``--json`` is present.
        has_failed: Whether the exit status is 1.
    """

    document: object
    has_failed: bool = False


def add_json_option(function: Callable[..., CommandResult]) -> Callable[..., None]:
    """Give a Typer command the option ``--json``. The command prints its text as usual, and returns its result."""

    @wraps(function)
    def invoke_command(*, json: bool = False, **arguments: Any) -> None:
        try:
            if json and arguments.get("csv"):
                raise BenchkitError("--json and --csv are mutually exclusive. Omit one of them.")
            with _redirect_stdout_to_stderr() if json else nullcontext():
                result = function(**arguments)
        except BenchkitError as error:
            if json:
                _print_json({"error": str(error)})
            raise
        if json:
            _print_json(result.document)
        if result.has_failed:
            raise Exit(1)

    signature = inspect.signature(function)
    parameters = sorted([*signature.parameters.values(), _JSON_PARAMETER], key=lambda parameter: parameter.kind)
    vars(invoke_command)["__signature__"] = signature.replace(parameters=parameters)
    return invoke_command


def _print_json(document: object) -> None:
    from benchkit.cli.json_documents import format_json

    echo(format_json(document))


@contextmanager
def _redirect_stdout_to_stderr() -> Iterator[None]:
    """Redirect ``sys.stdout`` and its file descriptor, to which a plugin's native code or child process may write."""
    sys.stdout.flush()
    saved_descriptor = os.dup(_STDOUT_DESCRIPTOR)
    os.dup2(_STDERR_DESCRIPTOR, _STDOUT_DESCRIPTOR)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved_descriptor, _STDOUT_DESCRIPTOR)
        os.close(saved_descriptor)
