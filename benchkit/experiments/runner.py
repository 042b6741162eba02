"""Running a planned experiment: the sweeps, every tagger on every training set, and the self-training rounds."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, product
from typing import TypeVar

from benchkit.analysis.slices import Row
from benchkit.corpus.columns import Corpus
from benchkit.datasets.dataset import Training
from benchkit.datasets.training_folds import find_known_words
from benchkit.evaluation.context import RunContext
from benchkit.evaluation.planning import Plan
from benchkit.evaluation.system_runner import NormalisedTexts, build_failure, run_normalisers, run_systems
from benchkit.execution.executor import SystemFailedError
from benchkit.execution.model_cache import TrainingData, load_or_train_model
from benchkit.execution.scheduler import JobScheduler
from benchkit.execution.system_spec import SystemSpec
from benchkit.experiments.planning import DatasetPlan, SelfTrainingPlan, TrainingSetPlan
from benchkit.experiments.pseudo_labelling import PseudoLabeller, PseudoLabels, iterate_blocks
from benchkit.experiments.score_table import Cell, CellResult
from benchkit.experiments.sweeps import SweepCandidate, iter_candidates, select_best_candidates
from benchkit.experiments.system_index import SystemIndex
from benchkit.inference.results import SystemResult
from benchkit.progress import ignore_progress
from benchkit.schema.records import Failure, SystemRecord, TrainingRecord

Result = TypeVar("Result")


@dataclass
class DatasetResults:
    """The results on one gold dataset, which ``ExperimentRunner`` fills in."""

    plan: DatasetPlan
    system_index: SystemIndex
    cell_results: list[CellResult] = field(default_factory=list)
    sweep_rows: list[Row] = field(default_factory=list)
    sweep_failures: list[CellResult] = field(default_factory=list)
    pseudo_label_counts: dict[str, list[tuple[int, int, int, int]]] = field(default_factory=dict)
    """By round name, for each seed and fold: the labelled, accepted and sampled sentences, and the sampled words."""
    training_records: dict[str, TrainingRecord] = field(default_factory=dict)
    """The record of each training set with the first seed."""
    selected_systems: dict[Cell, SystemSpec | Failure] = field(default_factory=dict)
    normalised_texts: NormalisedTexts = field(default_factory=dict)


class ExperimentRunner:
    """Runs the jobs of an experiment concurrently. No result depends on the order in which the jobs finish."""

    def __init__(self, seeds: Sequence[int], context: RunContext, scheduler: JobScheduler) -> None:
        self._seeds, self._context, self._scheduler = seeds, context, scheduler

    def run_stages(self, dataset_results: Sequence[DatasetResults]) -> None:
        """Run all stages, and store the results in the items of ``dataset_results``."""
        for results in dataset_results:  # on this machine, before any concurrent job can distort their timings
            results.normalised_texts = run_normalisers(results.plan.run_plan, self._context)
        self._run_sweeps(dataset_results)
        for results in dataset_results:
            results.training_records = {
                training_set.name: training_set.trainings[self._seeds[0]].record
                for training_set in results.plan.training_sets
            }
        test_arguments = [
            (results, training_set, tagger, seed)
            for results in dataset_results
            for training_set, seed in product(results.plan.training_sets, self._seeds)
            for tagger, system in results.plan.taggers.items()
            if system.is_trainable or (training_set is results.plan.training_sets[0] and seed == self._seeds[0])
        ]
        jobs = [
            partial(
                self._run_on_gold, results, training_set, training_set.name, training_set.trainings[seed], name, seed
            )
            for results, training_set, name, seed in test_arguments
        ]
        for (results, *_), cell_results in zip(
            test_arguments, self._run_jobs("Training and tagging", jobs), strict=True
        ):
            results.cell_results += cell_results
        self_training_arguments = [
            (results, self_training, seed)
            for results in dataset_results
            for self_training, seed in product(results.plan.self_training_plans, self._seeds)
        ]
        self_training_results = self._run_jobs(
            "Self-training", [partial(self._run_self_training, *arguments) for arguments in self_training_arguments]
        )
        for (results, *_), seed_results in zip(self_training_arguments, self_training_results, strict=True):
            results.cell_results += seed_results.cell_results
            results.training_records = seed_results.training_records | results.training_records
            for name, counts in seed_results.pseudo_label_counts.items():
                results.pseudo_label_counts.setdefault(name, []).extend(counts)

    def _run_jobs(self, task: str, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
        lock, done_count = threading.Lock(), 0

        def run_with_progress(job: Callable[[], Result]) -> Result:
            nonlocal done_count
            result = job()
            with lock:
                done_count += 1
                self._context.progress(task, f"{done_count} of {len(jobs)} done", done_count, len(jobs))
            return result

        if jobs:
            self._context.progress(task, f"0 of {len(jobs)} done", 0, len(jobs))
        return self._scheduler.map_items(run_with_progress, jobs)

    def _run_tagger(
        self, plan: Plan, training: Training, system: SystemSpec, normalised_texts: NormalisedTexts | None
    ) -> list[SystemResult]:
        """Run one tagger with ``run_systems``. If ``normalised_texts`` is None, run no variants and only one trial."""
        scheduler, config = self._scheduler, self._context.config
        training = replace(training, data=[replace(fold) for fold in training.data])  # frees cached pickles afterwards
        if normalised_texts is None:
            plan = replace(plan, normalisers={}, patterns=None)
            config = config.model_copy(update={"trials": 1, "ensemble": []})
        if system.is_trainable and len(training.data) > 1:
            scheduler.map_items(partial(self._train_model, system), training.data)
        plan = replace(plan, dataset=replace(plan.dataset, training=training), systems={system.name: {"tag": system}})
        checkpoints = scheduler.get_checkpoint_store(training.record.name)
        context = replace(
            self._context, config=config, progress=ignore_progress, executor=scheduler, checkpoints=checkpoints
        )
        return run_systems(plan, context, normalised_texts or {})

    def _train_model(self, system: SystemSpec, data: TrainingData) -> None:
        """Train one fold's model into the cache, so that folds train concurrently.

        A failure is suppressed here and raised again when the model is used.
        """
        scheduler, data = self._scheduler, data.restrict_to_system(system)
        limits = scheduler.build_trial_settings(self._context.config).compute_training_limits(data)
        with suppress(SystemFailedError):
            load_or_train_model(system, data, limits, scheduler.scratch_directory, retrain=False, executor=scheduler)

    def _run_sweeps(self, dataset_results: Sequence[DatasetResults]) -> None:
        """Select each tagger's options, and reduce each training set to one boost variant."""
        jobs = [
            partial(self._run_candidate, results.plan.run_plan, training_set, candidate, seed)
            for results in dataset_results
            for training_set in results.plan.training_sets
            for candidate, seed in product(iter_candidates(results.plan, training_set), self._seeds)
        ]
        cell_results = iter(self._run_jobs("Sweeps", jobs))
        for results in dataset_results:
            plan, training_sets = results.plan, []
            for training_set in plan.training_sets:
                results_by_candidate = {
                    candidate: [next(cell_results) for _ in self._seeds]
                    for candidate in iter_candidates(plan, training_set)
                }
                selection = select_best_candidates(training_set, results_by_candidate, self._context.rules)
                training_sets.append(selection.training_set)
                results.selected_systems |= {
                    results.system_index.get_cell(name, training_set.name): system
                    for name, system in selection.systems.items()
                }
                results.sweep_rows += [row | {"gold": plan.dataset.name} for row in selection.rows]
                results.sweep_failures += [
                    cell_result
                    for cell_result in chain(*results_by_candidate.values())
                    if cell_result.system_result.record.failure
                ]
            results.plan = plan.replace_training_sets(training_sets)

    def _run_candidate(
        self, plan: Plan, training_set: TrainingSetPlan, candidate: SweepCandidate, seed: int
    ) -> CellResult:
        split, system = (
            training_set.variants[candidate.variant_index].validation_splits[seed],
            replace(candidate.system, seed=seed),
        )
        [system_result] = self._run_tagger(replace(plan, dataset=split.dataset), split.training, system, None)
        return CellResult(candidate.cell, seed, system_result)

    def _get_selected_system(
        self, results: DatasetResults, training_set: TrainingSetPlan, tagger: str, seed: int
    ) -> SystemSpec | Failure:
        """Return ``tagger`` with the options that the sweep selected for ``training_set``, or the sweep's failure."""
        system = results.selected_systems.get(
            results.system_index.get_cell(tagger, training_set.name), results.plan.taggers[tagger]
        )
        if isinstance(system, Failure):
            return system
        return replace(system, seed=seed if system.is_trainable else self._seeds[0])

    def _run_on_gold(
        self,
        results: DatasetResults,
        training_set: TrainingSetPlan,
        name: str,
        training: Training | Failure,
        tagger: str,
        seed: int,
    ) -> list[CellResult]:
        """Run ``tagger`` on gold after training on the set ``name``, which is or extends ``training_set``."""
        system, cell = (
            self._get_selected_system(results, training_set, tagger, seed),
            results.system_index.get_cell(tagger, name),
        )
        if isinstance(system, Failure) or isinstance(training, Failure):
            failure = next(value for value in (system, training) if isinstance(value, Failure))
            variants = results.plan.run_plan.list_variants(results.plan.taggers[tagger])
            system_results = [_build_failed_result(variant, failure) for variant in variants]
        else:
            system_results = self._run_tagger(
                results.plan.run_plan, training, system, results.normalised_texts if training_set.is_listed else None
            )
        return [
            CellResult(Cell(cell.training, system_result.record.name), seed, system_result)
            for system_result in system_results
        ]

    def _run_self_training(self, results: DatasetResults, self_training: SelfTrainingPlan, seed: int) -> DatasetResults:
        """Run all rounds of ``self_training`` with ``seed``, and return only their results.

        Each round labels different sentences, and its sample is added to the training data of the previous round.
        """
        seed_results, plan = DatasetResults(results.plan, results.system_index), results.plan
        students = [tagger for tagger, system in plan.taggers.items() if system.is_trainable]
        training: Training | Failure = self_training.base.trainings[seed]
        for round_index, name in enumerate(self_training.round_names):
            if isinstance(training, Training):
                try:
                    fold_labels = [
                        self._generate_pseudo_labels(results, self_training, training, fold, round_index, seed)
                        for fold in training.data
                    ]
                except SystemFailedError as error:
                    training = build_failure(error, self._context.config)
                else:
                    training = _add_pseudo_labels(
                        training, [labels.sample for labels in fold_labels], name, self_training, plan
                    )
                    seed_results.training_records[name] = training.record
                    seed_results.pseudo_label_counts[name] = [
                        (labels.labelled_count, labels.accepted_count, labels.sample.n_sentences, labels.sample.n_words)
                        for labels in fold_labels
                    ]
            for cell_results in self._scheduler.map_items(
                partial(self._run_on_gold, results, self_training.base, name, training, seed=seed), students
            ):
                seed_results.cell_results += cell_results
        return seed_results

    def _generate_pseudo_labels(
        self,
        results: DatasetResults,
        self_training: SelfTrainingPlan,
        training: Training,
        data: TrainingData,
        round_index: int,
        seed: int,
    ) -> PseudoLabels:
        systems = []
        for tagger in self_training.teachers:
            if isinstance(system := self._get_selected_system(results, self_training.base, tagger, seed), Failure):
                raise SystemFailedError(f"{tagger} could not label the unlabelled text: {system.cause}")
            systems.append(system)
        labeller = PseudoLabeller(
            systems, data, training.tagset, results.plan.dataset, self._context.config, self._context.rules
        )
        return labeller.label_blocks(
            iterate_blocks(self_training.text, self_training.method, round_index, seed),
            self_training.method,
            self._scheduler,
        )


def _build_failed_result(variant: SystemSpec, failure: Failure) -> SystemResult:
    """Return the result of a variant that could not start, because its sweep or its self-training round failed."""
    record = SystemRecord(
        name=variant.variant_name,
        description=variant.tool.description,
        steps=["tag"],
        spelling=variant.normaliser,
        patterns=variant.patterns,
        failure=failure,
    )
    return SystemResult(record)


def _add_pseudo_labels(
    training: Training, samples: Sequence[Corpus], name: str, self_training: SelfTrainingPlan, plan: DatasetPlan
) -> Training:
    """Return ``training`` under ``name``, with the pseudo-labelled corpus in ``samples`` appended to each fold."""
    data = [
        replace(
            fold,
            corpus=Corpus.concat([fold.corpus, sample]),
            coarse=fold.coarse and fold.coarse + (False,) * sample.n_sentences,
        )
        for fold, sample in zip(training.data, samples, strict=True)
    ]
    record, added_word_count = training.record, round(sum(sample.n_words for sample in samples) / len(samples))
    update = {
        "name": name,
        "parts": [
            *record.parts,
            f"{added_word_count:,} model-labelled words of {' + '.join(self_training.record.parts)}",
        ],
        "citations": list(dict.fromkeys([*record.citations, *self_training.record.citations])),
        "words": record.words + added_word_count,
        "sha256": [fold.digest for fold in data],
        "model_labelled": True,
    }
    known = find_known_words(plan.dataset, data, training.folds)
    return replace(training, data=data, known=known, record=record.model_copy(update=update))
