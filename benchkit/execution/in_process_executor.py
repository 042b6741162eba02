"""Running tools in the caller's process, where they stay loaded between calls."""

import math
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from benchkit.errors import BenchkitError
from benchkit.execution.executor import Executor, Job, SystemFailedError
from benchkit.execution.limits import Limits
from benchkit.execution.output_validation import call_tool
from benchkit.execution.system_spec import SystemSpec, open_tool
from benchkit.settings import create_scratch_directory

_NO_LIMITS = Limits(math.inf)


class InProcessExecutor(Executor):
    """Runs jobs in the calling thread, so it enforces no limits and survives no crash. Close it after use."""

    def __init__(self) -> None:
        self._resources = ExitStack()
        self._loaded_tools: list[tuple[SystemSpec, Any]] = []

    def run_job[Result](
        self, job: Job[Result], limits: Limits, seed: int, stop: threading.Event | None = None
    ) -> tuple[Result, float]:
        """Run ``job`` as ``Executor.run_job`` specifies, except that a ``BenchkitError`` of the job propagates."""
        try:
            return job(time.time()), 0.0
        except BenchkitError:
            raise
        except Exception as error:
            raise SystemFailedError.from_exception(type(error).__name__, str(error)) from error

    def load_tool(self, system: SystemSpec) -> Any:
        """Return the tool of a system, which the first call loads.

        Args:
            system: A pretrained tool or a saved model.

        Returns:
            The loaded tool. It stays loaded until ``close``.

        Raises:
            SystemFailedError: If constructing or loading the tool raises.
        """
        for loaded_system, tool in self._loaded_tools:  # options need not be hashable
            if loaded_system == system:
                return tool
        with ExitStack() as resources:
            directory = system.tool.model_directory or Path(resources.enter_context(create_scratch_directory()))
            context = open_tool(system, directory, preimport=False)
            tool, _ = self.run_job(lambda _: resources.enter_context(context), _NO_LIMITS, system.seed)
            self._resources.push(resources.pop_all())
        self._loaded_tools.append((system, tool))
        return tool

    def call_tool(self, system: SystemSpec, step: str, *arguments: Any) -> list[list[Any]]:
        """Run one step of a system's tool, loading the tool if necessary.

        Args:
            system: A pretrained tool or a saved model.
            step: The name of the step's method.
            *arguments: The method's arguments.

        Returns:
            The validated output.

        Raises:
            SystemFailedError: If the tool raises or its output is malformed.
        """
        tool = self.load_tool(system)
        return self.run_job(lambda _: call_tool(tool, step, *arguments), _NO_LIMITS, system.seed)[0]

    def close(self) -> None:
        """Close all loaded tools and delete their scratch directories."""
        self._loaded_tools.clear()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
