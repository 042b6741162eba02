"""The evaluation pipeline, in the order of its stages.

    build_plan -> generate_predictions -> align_predictions     evaluate_tools
    prediction files -> align_predictions                       evaluate_files
    combine_predictions -> compute_scores                       evaluate_results
    write_run -> render_report                                  publish_run

Each command calls ``start_run`` and then enters at the stage for which it has input.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from threadpoolctl import threadpool_limits

from benchkit.corpus.columns import Corpus
from benchkit.datasets.dataset import Dataset, Vocabulary
from benchkit.datasets.inputs import CorpusInput
from benchkit.evaluation.context import RunContext
from benchkit.evaluation.prediction_files import load_file_systems
from benchkit.evaluation.scores import Evaluation, compute_scores
from benchkit.execution.checkpoints import CheckpointStore
from benchkit.inference.results import SystemResult
from benchkit.labels.rules import Rules, load_rules
from benchkit.labels.wildcards import validate_literal_keys
from benchkit.progress import Progress, ignore_progress
from benchkit.report.document import Block
from benchkit.report.render import render_report
from benchkit.schema.config import RunConfig
from benchkit.schema.records import SkipReason
from benchkit.scoring.registry import load_scorers
from benchkit.storage.run import Run
from benchkit.storage.run_directory import lock_run_directory, stage_run_directory
from benchkit.storage.run_inputs import ScoringInputs
from benchkit.storage.run_writer import write_run

if TYPE_CHECKING:
    import pandas as pd

    from benchkit.datasets.auxiliary import AuxiliaryInputs
    from benchkit.datasets.suite_file import Suite
    from benchkit.evaluation.planning import Plan
    from benchkit.execution.scheduler import JobScheduler
    from benchkit.normalisation.interface import Normaliser
    from benchkit.plugin.setups import Setup


@runtime_checkable
class ResultListener(Protocol):
    """A progress callback that also receives the run before it is written."""

    def receive_run(self, run: Run) -> None: ...


@contextmanager
def start_run(
    config: RunConfig,
    out: str | os.PathLike[str] | None,
    *,
    overwrite: bool,
    progress: Progress = ignore_progress,
    rules: Rules | None = None,
    checkpoints: CheckpointStore | None = None,
    other_inputs: Sequence[str] = (),
) -> Iterator[RunContext]:
    """Lock the run directory and load the rules, before any expensive stage starts.

    Args:
        config: The validated options.
        out: The run directory, or None to write nothing.
        overwrite: Whether ``out`` may contain files.
        progress: The progress callback.
        rules: The label rules, or None to load ``config.rules``.
        checkpoints: The store for finished trials, or None to keep none.
        other_inputs: The paths of inputs that ``config`` does not name. Like all inputs, they are never overwritten.

    Yields:
        The context for the stages.

    Raises:
        BenchkitError: If ``out`` cannot be used or the rules are invalid.
    """
    directory = None if out is None else Path(out).expanduser()
    with (
        nullcontext()
        if directory is None
        else lock_run_directory(directory, config, overwrite=overwrite, other_inputs=other_inputs),
        threadpool_limits(1, "blas"),  # the matrices are small, so BLAS threads mostly wait for each other
    ):
        load_scorers()  # conflicting scorer plugins raise now, not after the tools have run
        yield RunContext(
            config,
            rules or load_rules(config.rules),
            progress,
            checkpoints=checkpoints or CheckpointStore(),
            output_directory=directory,
        )


def evaluate_tools(
    context: RunContext,
    setups: Sequence[Setup | str],
    gold_inputs: Sequence[CorpusInput],
    training_inputs: Sequence[CorpusInput],
    auxiliary: AuxiliaryInputs,
    normalisers: Mapping[str, str | Normaliser],
    suite: Suite | None = None,
    scheduler: JobScheduler | None = None,
) -> list[Evaluation]:
    """Plan the run, generate and align the predictions of each system, and evaluate them.

    Args:
        context: The context of the run.
        setups: The tools, and keywords such as ``all``.
        gold_inputs: The gold corpora.
        training_inputs: The training corpora; empty for the default of each gold corpus.
        auxiliary: The unlabelled and development data.
        normalisers: The spelling normalisers by name.
        suite: The test sets, which replace ``gold_inputs``, ``training_inputs`` and ``auxiliary``.
        scheduler: Runs the systems concurrently. With None, they run one at a time, and their times are comparable.

    Returns:
        One evaluation for each gold corpus.

    Raises:
        BenchkitError: If an input is invalid. All input is validated before any tool starts.
    """
    # Imported here, so that score and report do not load the modules that run tools.
    from benchkit.evaluation.concurrent_run import run_plans_concurrently
    from benchkit.evaluation.planning import build_plan, validate_plans
    from benchkit.evaluation.system_runner import run_systems

    plans = build_plan(context, setups, gold_inputs, training_inputs, auxiliary, normalisers, suite)
    validate_plans(context, plans, setups)
    validate_literal_keys(context.rules, (plan.dataset.corpus for plan in plans))

    def evaluate_plan(plan: Plan, results: list[SystemResult]) -> Evaluation:
        return evaluate_results(context, plan.dataset, [*results, *plan.recorded_results], plan.skip_reasons)

    if scheduler:
        return run_plans_concurrently(plans, context, scheduler, evaluate_plan)
    evaluations = []
    for plan in plans:
        # Two test sets of a suite may have the same text, whose trials must not count as resumed.
        checkpoints = context.checkpoints.create_namespace(plan.dataset.name) if suite else context.checkpoints
        results = run_systems(plan, replace(context, checkpoints=checkpoints))  # generate_ and align_predictions
        evaluations.append(evaluate_plan(plan, results))
    return evaluations


def evaluate_files(
    context: RunContext, gold: CorpusInput, sources: Mapping[str, Path | Corpus], training_inputs: Sequence[CorpusInput]
) -> Evaluation:
    """Read and align existing predictions, and evaluate them.

    Args:
        context: The context of the run.
        gold: The gold corpus.
        sources: The predictions by system name.
        training_inputs: The systems' training corpora, which define the known words; may be empty.

    Returns:
        The evaluation.

    Raises:
        BenchkitError: If a file cannot be read or aligned.
    """
    config, rules, progress = context.config, context.rules, context.progress
    dataset, results = load_file_systems(gold, sources, config, rules, progress)  # align_predictions
    predicted_corpora = (aligned.prediction.corpus for result in results for aligned in result.predictions)
    validate_literal_keys(rules, [dataset.corpus, *predicted_corpora])
    if training_inputs:
        from benchkit.datasets.training import add_training

        dataset = add_training(dataset, training_inputs, config, rules, progress, keep_overlap=True)
    return evaluate_results(context, dataset, results)


def evaluate_results(
    context: RunContext,
    dataset: Dataset,
    results: Sequence[SystemResult],
    skip_reasons: dict[str, SkipReason] | None = None,
    vocabulary: Vocabulary | None = None,
) -> Evaluation:
    """Add the configured ensembles to aligned predictions, and score all systems.

    Args:
        context: The context of the run.
        dataset: The dataset to which the predictions are aligned.
        results: One result for each system.
        skip_reasons: The reason for each system that did not run.
        vocabulary: The known words of a stored run, or None for those of ``dataset.training``.

    Returns:
        The evaluation.
    """
    if context.config.ensemble or any(result.record.ensemble for result in results):
        from benchkit.evaluation.combining import combine_predictions

        results = combine_predictions(dataset, results, context.config.ensemble, context.rules)
    return compute_scores(dataset, results, context.config, context.rules, skip_reasons, vocabulary=vocabulary)


def publish_run(
    context: RunContext,
    run: Run,
    evaluations: Sequence[Evaluation],
    leading: Sequence[Block] = (),
    extra_tables: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    """Write a run and its report to ``context.output_directory``, unless that is None.

    Args:
        context: The context of the run. If its progress callback is a ``ResultListener``, it receives ``run`` first.
        run: The result of ``build_run``.
        evaluations: The evaluations from which ``run`` was built.
        leading: Blocks that precede the report.
        extra_tables: Additional CSV files by relative path, without the suffix.

    Raises:
        BenchkitError: If the directory cannot be written.
    """
    if context.output_directory is None:
        return
    scoring_inputs = {
        evaluation.record.name: evaluation.scoring_inputs for evaluation in evaluations if evaluation.scoring_inputs
    }
    try:
        if isinstance(context.progress, ResultListener):
            context.progress.receive_run(run)
    finally:  # the run is written even if the listener fails, for example on a closed pipe
        _write_run_directory(run, context.output_directory, scoring_inputs, context.rules, leading, extra_tables)


def republish_run(run: Run, output_directory: Path, *, overwrite: bool) -> Run:
    """Write a stored run and a new report to a directory, without scoring it again.

    Args:
        run: A run that was read from its directory.
        output_directory: The new run directory.
        overwrite: Whether ``output_directory`` may contain files.

    Returns:
        The run in ``output_directory``.

    Raises:
        BenchkitError: If the directory cannot be written.
    """
    with lock_run_directory(output_directory, None, overwrite=overwrite):
        _write_run_directory(run, output_directory, {}, None)
    return replace(run, folder=output_directory)


def _write_run_directory(
    run: Run,
    directory: Path,
    scoring_inputs: Mapping[str, ScoringInputs],
    rules: Rules | None,
    leading: Sequence[Block] = (),
    extra_tables: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    """Run the last two stages concurrently in a staging directory, which then replaces any earlier run."""
    with stage_run_directory(run, directory) as staging, ThreadPoolExecutor(1) as pool:
        pending_write = pool.submit(write_run, run, staging.path, scoring_inputs, rules, extra_tables)
        render_report(run, staging.path, leading, has_experiment_report=staging.has_experiment_files)
        pending_write.result()
