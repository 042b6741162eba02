"""Converting the results on one gold dataset to its evaluation and to its rows of the experiment's tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from benchkit.analysis.slices import Row
from benchkit.errors import BenchkitError
from benchkit.evaluation.combining import combine_predictions
from benchkit.evaluation.context import RunContext
from benchkit.evaluation.pipeline import evaluate_results
from benchkit.evaluation.redaction import redact_tags
from benchkit.evaluation.scores import Evaluation
from benchkit.experiments.design import Design
from benchkit.experiments.findings import AvailableNames, validate_choice
from benchkit.experiments.planning import prefix_errors
from benchkit.experiments.runner import DatasetResults
from benchkit.experiments.score_table import PRETRAINED, Cell, CellResult, ScoreTable, add_adjusted_p_values
from benchkit.inference.predictions import Prediction
from benchkit.inference.results import SystemResult
from benchkit.normalisation.sources import ORIGINAL
from benchkit.review.metrics import compute_review_metrics
from benchkit.review.sources import GoldReference, ReviewInputs
from benchkit.review.tag_harmonisation import DEFAULT_NBEST_THRESHOLD, build_suggestions
from benchkit.schema.records import SystemRecord
from benchkit.scoring.alignment import align_predictions

_MAX_DEFAULT_REGISTER_COLUMNS = 6


def collect_available_names(results: DatasetResults, design: Design, context: RunContext) -> AvailableNames:
    """Return the names that findings can use on this dataset. Scoring gold against itself gives slices and variants."""
    plan, system_index, text = results.plan, results.system_index, results.plan.dataset.text
    config, rules = context.config, context.rules
    output = Prediction(text.corpus, frozenset([text.level]), {text.level: text.tagset})
    gold_result = SystemResult(SystemRecord(name="gold", description=""), align_predictions(text.corpus, [output]))
    known = plan.training_sets[0].trainings[config.seed].known
    score_table = ScoreTable(
        plan.dataset, [CellResult(Cell(PRETRAINED, "gold"), 0, gold_result)], rules, known, config.slices
    )
    _, slices, variants = (list(dict.fromkeys(values)) for values in zip(*score_table.scores, strict=True))
    if design.variant:
        with prefix_errors("variant"):
            validate_choice(design.variant, variants, "variant")
    if design.review and len(plan.taggers) < 2:
        raise BenchkitError(f"A review needs two taggers that can disagree, and {plan.dataset.name} has one.")
    is_trainable_by_tagger = {name: system.is_trainable for name, system in plan.taggers.items()}
    tags = {*rules.get_tags(text.tagset), *text.labels.drop_null().unique().to_pylist()}
    return AvailableNames(
        {system_index.get_system_name(cell): cell for cell in system_index.iter_cells()},
        is_trainable_by_tagger,
        slices,
        variants,
        tags,
    )


def select_report_slices(design: Design, names_per_gold: Sequence[AvailableNames]) -> list[list[str]]:
    """Return the slices that the report shows for each gold.

    These are the slices that ``design.columns`` selects by name or key. The default is ``all``, and also the
    registers if there is only one gold.
    """
    with prefix_errors("columns"):
        for name in design.columns:
            validate_choice(
                name,
                {
                    selector
                    for available in names_per_gold
                    for slice_name in available.slices
                    for selector in _get_slice_selectors(slice_name)
                },
                "slice or key",
            )
    slices_by_gold = []
    for available in names_per_gold:
        registers = [slice_name for slice_name in available.slices if "register" in _get_slice_selectors(slice_name)]
        requested_slices = [
            slice_name
            for name in design.columns
            for slice_name in available.slices
            if name in _get_slice_selectors(slice_name)
        ]
        default_slices = [
            "all",
            *registers * (len(names_per_gold) == 1 < len(registers) <= _MAX_DEFAULT_REGISTER_COLUMNS),
        ]
        slices_by_gold.append(list(dict.fromkeys(requested_slices)) or default_slices)
    return slices_by_gold


def _get_slice_selectors(slice_name: str) -> tuple[str, str]:
    return slice_name, slice_name.partition("=")[0]


class ResultTabulator:
    """Builds the evaluation and the table rows of one gold dataset.

    The evaluation has the listed training sets with the first seed. ``score_table`` has all training sets and seeds.
    """

    def __init__(self, results: DatasetResults, design: Design, context: RunContext) -> None:
        config, rules = context.config, context.rules
        self._results, self._design = results, design
        self._plan, self._system_index = results.plan, results.system_index
        self._first_training = results.plan.training_sets[0].trainings[config.seed]
        self._context = replace(
            context, config=config.model_copy(update={"ensemble": self._system_index.ensemble_texts})
        )
        cell_results = [
            *results.cell_results,
            *(result for seed in design.seeds for result in self._iter_ensemble_results(seed)),
        ]
        if not config.text and any(finding.confuses for finding in design.findings):
            redacted_results = redact_tags(
                [result.system_result for result in cell_results],
                self._plan.dataset.text.corpus,
                self._first_training.vocabulary,
                rules,
            )
            cell_results = [
                replace(result, system_result=redacted)
                for result, redacted in zip(cell_results, redacted_results, strict=True)
            ]
        known, gold = self._first_training.known, self._plan.dataset
        self.score_table = ScoreTable(gold, cell_results, rules, known, config.slices, design.variant, config.seed)

    def build_evaluation(self) -> Evaluation:
        """Return the evaluation of the listed systems with the first seed."""
        dataset, results = (
            replace(self._plan.dataset, training=self._first_training),
            self._list_system_results(self._context.config.seed),
        )
        return evaluate_results(self._context, dataset, results, self._plan.run_plan.skip_reasons)

    def build_table_rows(self) -> dict[str, list[Row]]:
        """Return the rows of each table except ``findings``, by table name."""
        slice_names = list(dict.fromkeys(slice_name for _, slice_name, _ in self.score_table.scores)) or ["all"]
        return {
            "mixes": list(self._iter_mix_rows(slice_names)),
            "seeds": list(self._iter_seed_rows()),
            "sweeps": self._results.sweep_rows,
            "curves": list(self._iter_curve_rows(slice_names)),
            "rounds": list(self._iter_round_rows(slice_names)),
            "review": list(self._iter_review_rows()) if self._design.review else [],
            "failures": list(self._iter_failure_rows()),
        }

    def _build_key_columns(self, cell: Cell) -> Row:
        return {"gold": self._plan.dataset.name, **cell._asdict()}

    def _list_system_results(self, seed: int) -> list[SystemResult]:
        """Return the results of the listed systems for ``seed``, with the names and records that they have in a run."""
        system_results, listed_set_names = [], self._plan.listed_set_names
        for cell_result in self._results.cell_results:
            if cell_result.cell.training == PRETRAINED or (
                cell_result.seed == seed and cell_result.cell.training in listed_set_names
            ):
                system_result, training_record = (
                    self._system_index.qualify_result(cell_result),
                    self._results.training_records.get(cell_result.cell.training),
                )
                update = {
                    "own_training": training_record if training_record != self._first_training.record else None,
                    "timed_elsewhere": any(
                        not timing.is_comparable for timing in system_result.timings if timing.step == "tag"
                    ),
                }
                system_results.append(replace(system_result, record=system_result.record.model_copy(update=update)))
        return system_results

    def _iter_ensemble_results(self, seed: int) -> Iterator[CellResult]:
        config, rules = self._context.config, self._context.rules
        results = combine_predictions(self._plan.dataset, self._list_system_results(seed), config.ensemble, rules)
        results_by_name = {result.record.name: result for result in results}
        yield from (
            CellResult(cell, seed, results_by_name[spec.name]) for cell, spec in self._system_index.ensembles.items()
        )

    def _iter_mix_rows(self, slice_names: Sequence[str]) -> Iterator[Row]:
        cells = list(self._system_index.iter_cells())
        for slice_name in slice_names:
            for cell, row in zip(cells, self.score_table.summarise_cells(cells, slice_name), strict=True):
                training = self._results.training_records.get(cell.training)
                system_columns = {
                    "system": self._system_index.get_name_in_run(cell),
                    "words": training and training.words,
                }
                yield (
                    row
                    | self._build_key_columns(cell)
                    | system_columns
                    | {"bound": cell in self.score_table.upper_bound_cells}
                )

    def _iter_seed_rows(self) -> Iterator[Row]:
        for (cell, slice_name, variant), scores in self.score_table.scores.items():
            for seed, score in scores.items():
                counts = dict(zip(("correct", "total"), score.ratio.sums, strict=True)) | {"value": score.ratio.value}
                yield self._build_key_columns(cell) | {"slice": slice_name, "variant": variant, "seed": seed} | counts

    def _iter_curve_rows(self, slice_names: Sequence[str]) -> Iterator[Row]:
        trainable_names = [name for name, system in self._plan.taggers.items() if system.is_trainable]
        for curve, slice_name in product(self._design.curves, slice_names):
            training_sets = sorted(
                (training_set for training_set in self._plan.training_sets if training_set.curve == curve),
                key=lambda training_set: training_set.added_word_count,
            )
            points = list(product(trainable_names, training_sets))
            rows = self.score_table.summarise_cells(
                [Cell(training_set.name, tagger) for tagger, training_set in points], slice_name
            )
            for (tagger, training_set), row in zip(points, rows, strict=True):
                yield row | {"curve": curve, "tagger": tagger, "words": training_set.added_word_count}

    def _iter_round_rows(self, slice_names: Sequence[str]) -> Iterator[Row]:
        """Yield the rows of the self-training rounds. Each method on each slice is one family for Holm's correction."""
        trainable_names = [name for name, system in self._plan.taggers.items() if system.is_trainable]
        for self_training, slice_name in product(self._plan.self_training_plans, slice_names):
            rows = []
            for number, (previous, name) in enumerate(
                pairwise([self_training.base.name, *self_training.round_names]), 1
            ):
                round_columns: Row = {"method": self_training.name, "round": number, "previous": previous}
                if counts := self._results.pseudo_label_counts.get(name):
                    means = np.mean(counts, axis=0).round()
                    round_columns |= dict(zip(("labelled", "passed", "kept", "kept_words"), means, strict=True))
                for cell in (Cell(name, tagger) for tagger in trainable_names):
                    mean = self.score_table.compute_mean_score(cell, slice_name)
                    score_columns = {
                        "slice": slice_name,
                        "variant": self.score_table.variant,
                        "mean": mean and mean.ratio.value,
                    }
                    rows.append(
                        round_columns
                        | self._build_key_columns(cell)
                        | score_columns
                        | self.score_table.compare_cells(cell, Cell(previous, cell.tagger), slice_name)
                    )
            add_adjusted_p_values(rows)
            yield from rows

    def _iter_review_rows(self) -> Iterator[Row]:
        """Yield the review metrics for the taggers of each training set and each spelling, with the first seed."""
        gold, seed, system_index = self._plan.dataset, self._context.config.seed, self._system_index
        outputs = {
            result.cell: result.system_result.predictions
            for result in self._results.cell_results
            if result.seed == seed
        }
        predictions = [
            aligned.prediction for aligned_predictions in outputs.values() for aligned in aligned_predictions
        ]
        reference = GoldReference(gold.name, gold.text, self.score_table.slices, predictions)
        for training, normaliser in product(self._plan.listed_set_names, [None, *self._plan.run_plan.normalisers]):
            spelling = normaliser or ORIGINAL
            variants = (replace(tagger, normaliser=normaliser) for tagger in self._plan.taggers.values())
            cells = (system_index.get_cell(variant.variant_name, training) for variant in variants)
            members = {cell.tagger: outputs[cell][0] for cell in cells if outputs[cell]}
            if len(members) > 1:
                review_inputs = ReviewInputs(
                    gold.text.corpus.without_labels(), members, gold.text.level, self._context.rules, reference, seed
                )
                for row in compute_review_metrics(
                    build_suggestions(review_inputs, None, None, DEFAULT_NBEST_THRESHOLD), reference, seed=seed
                ).to_dict("records"):
                    yield {str(key): value for key, value in row.items()} | {"training": training, "spelling": spelling}

    def _iter_failure_rows(self) -> Iterator[Row]:
        for cell_result in (*self._results.sweep_failures, *self.score_table.cell_results):
            if failure := cell_result.system_result.record.failure:
                yield self._build_key_columns(cell_result.cell) | {
                    "seed": cell_result.seed,
                    "cause": failure.full_message,
                }
