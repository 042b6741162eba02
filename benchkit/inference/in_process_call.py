"""Calling a tagger through the in-process executor."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from benchkit.errors import ToolFailedError
from benchkit.execution.executor import SystemFailedError
from benchkit.execution.in_process_executor import InProcessExecutor
from benchkit.execution.system_spec import SystemSpec
from benchkit.inference.batches import TextBatch


@dataclass(frozen=True)
class InProcessCall:
    """A ``ToolCall`` for a tagger that ``executor`` keeps loaded. A failure raises ``ToolFailedError`` for ``name``."""

    name: str
    system: SystemSpec
    executor: InProcessExecutor

    def load_tool(self) -> None:
        """Construct, seed and load the tagger."""
        with self._translate_failure():
            self.executor.load_tool(self.system)

    def __call__(self, batch: TextBatch, nbest: int | None) -> list[list[Any]]:
        """Return the validated predictions. The tagger receives no empty sentence, as in a run."""
        sentences = [forms for forms in batch.tool_input if forms]
        step, arguments = ("tag_nbest", (sentences, nbest)) if nbest else ("tag", (sentences,))
        with self._translate_failure():
            predictions = iter(self.executor.call_tool(self.system, step, *arguments) if sentences else ())
        return [next(predictions) if forms else [] for forms in batch.tool_input]

    @contextmanager
    def _translate_failure(self) -> Iterator[None]:
        try:
            yield
        except SystemFailedError as error:
            raise ToolFailedError(f"{self.name} failed: {error.full_message}") from error.__cause__
