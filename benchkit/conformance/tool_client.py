"""Calling a tool in the worker process, with a call log that survives a crash of that process.

Each call is logged before it starts, and its outcome afterwards. If the process dies, the parent logs the crash as
the outcome and starts a new process, which replays the logged outcomes. So the probes need no crash handling.
"""

import faulthandler
import pickle
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchkit.conformance.findings import Violation
from benchkit.conformance.samples import Sentence, extract_forms, extract_tags
from benchkit.execution.output_validation import ContractError, call_tool
from benchkit.execution.system_spec import SystemSpec, open_tool
from benchkit.inference.batches import TextBatch
from benchkit.inference.generation import Predictor, generate_predictions

if TYPE_CHECKING:
    from benchkit.schema.contraction import Contraction

NBEST_COUNT = 3
NOT_IMPLEMENTED_VIOLATION = Violation("failed", "it raised NotImplementedError")
Call = tuple[str, tuple[Sentence, ...] | tuple[str, ...]]
"""A method, and its sentences or texts."""
Outcome = list[list[Any]] | Violation


@dataclass(frozen=True)
class CallLog:
    """An append-only file with the outcome of each completed call, and the start time of a pending one."""

    path: Path

    def append_entry(self, call: Call, entry: Outcome | float) -> None:
        with self.path.open("ab") as file:
            file.write(pickle.dumps((call, entry)))

    def read_entries(self) -> dict[Call, Any]:
        """Return the latest entry of each call."""
        entries = {}
        with suppress(FileNotFoundError, EOFError), self.path.open("rb") as file:
            while True:
                call, entries[call] = pickle.load(file)
        return entries


class _LengthViolationError(Exception):
    """Carries the ``violation`` of an output with wrong lengths out of ``generate_predictions``."""

    def __init__(self, violation: Violation) -> None:
        super().__init__(violation.message)
        self.violation = violation


class ToolClient:
    """Calls a tool, which is loaded on first use and again after each violation.

    Args:
        system: The tool.
        directory: Its model or scratch directory.
        split: The contractions that a saved model expects as their parts.
        call_log: The outcomes of earlier calls, to which new ones are appended.
        timeout: The limit for one call, in seconds.
    """

    def __init__(
        self, system: SystemSpec, directory: Path, split: Sequence[Contraction], call_log: CallLog, timeout: float
    ) -> None:
        self._system, self._directory, self._split = system, directory, split
        self._call_log, self._timeout, self._outcomes = call_log, timeout, call_log.read_entries()
        self._resources = ExitStack()
        self._tool: Any = None

    def call_step(self, step: str, items: list[Any]) -> Outcome:
        """Return the output of the method ``step`` for the sentences or texts ``items``, or a violation."""
        call: Call = (step, tuple(items))
        if call not in self._outcomes:
            if self._tool is None:
                with _enforce_timeout(10 * self._timeout):
                    self._tool = self._resources.enter_context(open_tool(self._system, self._directory))
            self._call_log.append_entry(call, time.time())
            with _enforce_timeout(self._timeout):
                self._outcomes[call] = self._compute_outcome(step, items)
            self._call_log.append_entry(call, self._outcomes[call])
        outcome: Outcome = self._outcomes[call]
        return outcome

    def discard_tool(self) -> None:
        """Close the tool after a violation, since a pipe may hold output that would corrupt the next call."""
        with suppress(Exception):
            self.close()

    def close(self) -> None:
        """Close the tool, if it is loaded."""
        self._tool = None
        with _enforce_timeout(self._timeout):
            self._resources.close()

    def _compute_outcome(self, step: str, items: list[Any]) -> Outcome:
        try:
            if step == "segment":
                return self._call_tool(step, list(items))
            if step in ("lemmatize", "parse"):
                return self._call_tool(step, extract_forms(items), extract_tags(items))
            tool = self._system.tool
            predictor = Predictor(self._call_tagger, tool.get_levels("tag"), tool.output_tagset, split=self._split)
            nbest = NBEST_COUNT if step == "tag_nbest" else None
            return generate_predictions(predictor, TextBatch(extract_forms(items)), nbest).predictions
        except _LengthViolationError as error:
            return error.violation
        except ContractError as error:
            return Violation("malformed", str(error))
        except NotImplementedError:
            return NOT_IMPLEMENTED_VIOLATION
        except Exception as error:
            return Violation("failed", f"it raised {type(error).__name__}: {str(error)[:300]}")

    def _call_tagger(self, batch: TextBatch, nbest: int | None) -> list[list[Any]]:
        sentences = batch.tool_input
        return self._call_tool("tag_nbest", sentences, nbest) if nbest else self._call_tool("tag", sentences)

    def _call_tool(self, step: str, *arguments: Any) -> list[list[Any]]:
        input_lengths = list(map(len, arguments[0]))  # before the call, in which a tool may modify its input
        try:
            return call_tool(self._tool, step, *arguments)
        except ContractError as error:
            if error.output_lengths is None:
                raise
            raise _LengthViolationError(
                _classify_length_violation(step, input_lengths, error.output_lengths)
            ) from error


def _classify_length_violation(step: str, input_lengths: list[int], output_lengths: list[int]) -> Violation:
    """Return whether the tool split, merged or dropped items, given that the lengths do not match."""
    if len(output_lengths) != len(input_lengths):
        has_all_words = step == "segment" or sum(output_lengths) == sum(input_lengths)
        is_merged = len(input_lengths) > 1 and all(input_lengths) and has_all_words
        kind = "split" if len(output_lengths) > len(input_lengths) else "merged" if is_merged else "dropped"
        return Violation(kind, f"returned {len(output_lengths)} lists for {len(input_lengths)} inputs")
    actual, expected = next(pair for pair in zip(output_lengths, input_lengths, strict=True) if pair[0] != pair[1])
    kind = "split" if actual > expected else "dropped"
    return Violation(kind, f"returned {actual:,} predictions for a sentence of length {expected:,}")


@contextmanager
def _enforce_timeout(timeout_s: float) -> Iterator[None]:
    """Terminate the process if the block takes longer than ``timeout_s``, even in compiled code."""
    faulthandler.dump_traceback_later(timeout_s, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
