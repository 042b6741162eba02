"""The state that all stages of one run share."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from benchkit.execution.checkpoints import CheckpointStore
from benchkit.execution.executor import Executor
from benchkit.execution.subprocess_executor import SubprocessExecutor
from benchkit.labels.rules import Rules
from benchkit.progress import Progress, ignore_progress
from benchkit.schema.config import RunConfig


@dataclass(frozen=True)
class RunContext:
    """The configuration and the services of one run.

    Attributes:
        config: The validated options.
        rules: The label rules.
        progress: The progress callback.
        executor: Runs the training and tagging jobs.
        checkpoints: The finished trials of an interrupted run of the same command.
        output_directory: The run directory, or None if nothing is written.
        start_time: When the run started.
    """

    config: RunConfig
    rules: Rules
    progress: Progress = ignore_progress
    executor: Executor = field(default_factory=SubprocessExecutor)
    checkpoints: CheckpointStore = field(default_factory=CheckpointStore)
    output_directory: Path | None = None
    start_time: datetime = field(default_factory=lambda: datetime.now(UTC))
