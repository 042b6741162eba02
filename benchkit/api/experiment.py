"""``experiment``: from a TOML file to a run directory with the experiment's tables and report."""

import json
import os
from collections.abc import Mapping
from typing import Any

from benchkit.evaluation.pipeline import start_run
from benchkit.execution.checkpoints import open_checkpoint_store
from benchkit.execution.scheduler import open_job_scheduler
from benchkit.experiments.design_reader import build_experiment_config, list_training_paths, read_design
from benchkit.experiments.pipeline import run_experiment
from benchkit.experiments.results import Experiment
from benchkit.progress import Progress, ignore_progress


def experiment(
    design: str | os.PathLike[str] | Mapping[str, Any],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    text: bool = True,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Experiment:
    """Run an experiment, as ``benchkit experiment`` does.

    Args:
        design: A TOML file, or its content as a mapping, which may also hold corpora and anything that ``run``
            accepts as plugins.
        jobs: The maximum number of concurrent jobs. The default without ``scheduler`` is the number of cores.
        scheduler: The address of a Dask scheduler, or None to run the jobs on this machine.
        text: Whether the results may contain corpus text.
        out: The run directory, or None to write nothing.
        overwrite: Whether ``out`` may contain files.
        progress: The progress callback.

    Returns:
        The run and the experiment's tables. Failed jobs are listed in ``Experiment.failures``.

    Raises:
        BenchkitError: If any input is invalid. All input is validated before training starts.
    """
    parsed_design = read_design(design)
    config = build_experiment_config(parsed_design, design, text=text)
    training_paths = list_training_paths(parsed_design)
    with (
        start_run(config, out, overwrite=overwrite, progress=progress, other_inputs=training_paths) as context,
        open_checkpoint_store(json.dumps(config.model_dump(), default=str)) as checkpoints,
        open_job_scheduler(jobs, scheduler, checkpoints) as job_scheduler,
    ):
        return run_experiment(parsed_design, context, job_scheduler, uses_cluster=scheduler is not None)
