"""An experiment as a client of the evaluation pipeline, whose stages it repeats per training set and seed."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from benchkit.analysis.slices import Row
from benchkit.ensembles.specs import EnsembleSpec
from benchkit.errors import BenchkitError
from benchkit.evaluation.context import RunContext
from benchkit.evaluation.pipeline import publish_run
from benchkit.evaluation.run_assembly import build_run
from benchkit.execution.scheduler import JobScheduler
from benchkit.experiments import findings, sections
from benchkit.experiments.design import Design
from benchkit.experiments.findings import AvailableNames
from benchkit.experiments.planning import plan_experiment, prefix_errors
from benchkit.experiments.results import COLUMN_TYPES_BY_TABLE, Experiment, build_typed_table
from benchkit.experiments.runner import DatasetResults, ExperimentRunner
from benchkit.experiments.score_table import ScoreTable
from benchkit.experiments.system_index import SystemIndex
from benchkit.experiments.tabulation import ResultTabulator, collect_available_names, select_report_slices


def run_experiment(design: Design, context: RunContext, scheduler: JobScheduler, *, uses_cluster: bool) -> Experiment:
    """Plan and run an experiment, and write it to ``context.output_directory`` if that is set.

    Args:
        design: The content of the experiment file.
        context: The context of the run, whose configuration is derived from ``design``.
        scheduler: Runs the training and tagging jobs concurrently.
        uses_cluster: Whether ``scheduler`` submits to Dask, which the report states.

    Returns:
        The run and the experiment's tables.

    Raises:
        BenchkitError: If any input is invalid. All input is validated before the first job starts.
    """
    start_time = time.monotonic()
    specs = [EnsembleSpec.from_text(text) for text in context.config.ensemble]
    dataset_results = [DatasetResults(plan, SystemIndex(plan, specs)) for plan in plan_experiment(design, context)]
    names_by_gold = {
        results.plan.dataset.name: collect_available_names(results, design, context) for results in dataset_results
    }
    _validate_findings(design, names_by_gold)
    columns = dict(zip(names_by_gold, select_report_slices(design, list(names_by_gold.values())), strict=True))

    ExperimentRunner(design.seeds, context, scheduler).run_stages(dataset_results)
    context.progress("Scoring", "", 0, 1)
    tabulators = [ResultTabulator(results, design, context) for results in dataset_results]
    evaluations = [tabulator.build_evaluation() for tabulator in tabulators]
    context = replace(
        context, config=context.config.model_copy(update={"ensemble": _list_common_ensembles(dataset_results)})
    )
    run = build_run(context, evaluations)

    score_tables = {tabulator.score_table.gold.name: tabulator.score_table for tabulator in tabulators}
    row_groups = [tabulator.build_table_rows() for tabulator in tabulators]
    row_groups.append({"findings": _evaluate_findings(design, names_by_gold, score_tables)})
    tables = {
        name: build_typed_table(name, [row for group in row_groups for row in group.get(name, ())])
        for name in COLUMN_TYPES_BY_TABLE
    }
    experiment = Experiment(run, **tables, columns=columns)
    if context.output_directory is not None:
        training_records = {
            results.plan.dataset.name: [
                results.training_records[name]
                for name in results.plan.listed_set_names
                if name in results.training_records
            ]
            for results in dataset_results
        }
        cost = _format_cost(scheduler, time.monotonic() - start_time, uses_cluster=uses_cluster)
        extra_tables = {f"experiment/{name}": table for name, table in tables.items() if len(table)}
        publish_run(
            context, run, evaluations, sections.build_sections(design, experiment, training_records, cost), extra_tables
        )
    return experiment


def _validate_findings(design: Design, names_by_gold: Mapping[str, AvailableNames]) -> None:
    for number, finding in enumerate(design.findings, 1):
        with prefix_errors(f"Finding no. {number}"):
            if not list(findings.iter_comparisons(finding, names_by_gold)):
                raise BenchkitError("The finding compares no two systems. Name different ones in 'system' and 'beats'.")


def _list_common_ensembles(dataset_results: Sequence[DatasetResults]) -> list[str]:
    """Return the ensembles that exist on every dataset, which ``benchkit report`` can therefore rebuild."""
    first, *others = (results.system_index.ensemble_texts for results in dataset_results)
    return [text for text in first if all(text in texts for texts in others)]


def _evaluate_findings(
    design: Design, names_by_gold: Mapping[str, AvailableNames], score_tables: Mapping[str, ScoreTable]
) -> list[Row]:
    rows = []
    for number, finding in enumerate(design.findings, 1):
        test_rows = findings.evaluate_finding(finding, names_by_gold, score_tables)
        conclusion = findings.summarise_outcomes([row["outcome"] for row in test_rows])
        claim = " ".join(finding.claim.split())
        rows += [row | {"finding": number, "claim": claim, "verdict": conclusion} for row in test_rows]
    return rows


def _format_cost(scheduler: JobScheduler, seconds: float, *, uses_cluster: bool) -> str:
    location = "on a cluster" if uses_cluster else f"{scheduler.concurrency} at a time"
    cost = (
        f"The experiment took {seconds:,.0f} s on the clock. It trained {scheduler.training_job_count:,} models and "
        f"tagged in {scheduler.step_job_count:,} jobs, {location}; any others were in the cache."
    )
    return f"{cost} The times of single taggers are {scheduler.remark}." if scheduler.remark else cost
