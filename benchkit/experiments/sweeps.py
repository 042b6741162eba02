"""Enumerating the sweep candidates of one training set, and selecting the best on development data.

Every candidate runs with every seed, and a tie goes to the first. Boosts are selected by the mean over all taggers.
Self-training reuses the selection for its ``base``.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from benchkit.analysis.slices import Row
from benchkit.execution.system_spec import SystemSpec
from benchkit.experiments.planning import DatasetPlan, TrainingSetPlan
from benchkit.experiments.score_table import PRETRAINED, Cell, CellResult, ScoreTable
from benchkit.labels.rules import Rules
from benchkit.schema.records import Failure


@dataclass(frozen=True, eq=False)
class SweepCandidate:
    """A tagger with one combination of options, on the boost variant at ``variant_index`` of a training set."""

    tagger: str
    options_json: str
    variant_index: int
    system: SystemSpec
    cell: Cell


@dataclass(frozen=True)
class SweepSelection:
    """The result of a sweep: the training set with its selected variant, the selected systems, and the table rows."""

    training_set: TrainingSetPlan
    systems: dict[str, SystemSpec | Failure]
    rows: list[Row]


def iter_candidates(plan: DatasetPlan, training_set: TrainingSetPlan) -> Iterator[SweepCandidate]:
    """Yield the candidates for ``training_set``. A pretrained tagger is swept only with the first set of ``plan``."""
    for tagger, base_system in plan.taggers.items():
        variants = (
            training_set.variants
            if base_system.is_trainable
            else training_set.variants[: training_set is plan.training_sets[0]]
        )
        candidates = plan.candidates.get(tagger) or ([({}, base_system)] if len(variants) > 1 else [])
        for variant_index, variant in enumerate(variants):
            for options, system in candidates:
                options_json = json.dumps(options, default=str)
                title = (
                    tagger + f" {options_json}" * bool(options) + f" with boost {variant.boost}" * (len(variants) > 1)
                )
                yield SweepCandidate(
                    tagger,
                    options_json,
                    variant_index,
                    system,
                    Cell(training_set.name if base_system.is_trainable else PRETRAINED, title),
                )


def select_best_candidates(
    training_set: TrainingSetPlan, results_by_candidate: Mapping[SweepCandidate, Sequence[CellResult]], rules: Rules
) -> SweepSelection:
    """Select the boost variant of ``training_set`` and the options of each tagger. The first candidate wins a tie.

    The selected variant has the best mean over the taggers, each with its best options. All taggers share the
    variant, so that they can be compared, combined and self-trained together.

    Args:
        training_set: The training set with all its variants.
        results_by_candidate: Each candidate's results on the development data, one per seed.
        rules: The label rules.
    """
    rows = dict(_score_candidates(training_set, results_by_candidate, rules))
    best: dict[tuple[str, int], SweepCandidate] = {}
    for candidate in (
        candidate for candidate, row in rows.items() if row["seeds"] == len(results_by_candidate[candidate])
    ):
        if (
            rows[candidate]["mean"]
            > rows[best.setdefault((candidate.tagger, candidate.variant_index), candidate)]["mean"]
        ):
            best[candidate.tagger, candidate.variant_index] = candidate

    def score_variant(variant_index: int) -> tuple[int, float]:
        means = [
            rows[candidate]["mean"]
            for candidate in best.values()
            if candidate.variant_index == variant_index and candidate.system.is_trainable
        ]
        return len(means), sum(means)

    best_variant_index = max(range(len(training_set.variants)), key=score_variant)
    selected = {
        candidate.tagger: best.get((candidate.tagger, best_variant_index if candidate.system.is_trainable else 0))
        for candidate in results_by_candidate
    }
    return SweepSelection(
        replace(training_set, variants=[training_set.variants[best_variant_index]]),
        {
            tagger: candidate.system if candidate else Failure(cause="all of its sweep failed")
            for tagger, candidate in selected.items()
        },
        [row | {"chosen": selected[candidate.tagger] is candidate} for candidate, row in rows.items()],
    )


def _score_candidates(
    training_set: TrainingSetPlan, results_by_candidate: Mapping[SweepCandidate, Sequence[CellResult]], rules: Rules
) -> Iterator[tuple[SweepCandidate, Row]]:
    """Yield each candidate with its row. Taggers are scored separately, so that their tagsets do not interact."""
    for tagger in dict.fromkeys(candidate.tagger for candidate in results_by_candidate):
        candidates = [candidate for candidate in results_by_candidate if candidate.tagger == tagger]
        cell_results = [result for candidate in candidates for result in results_by_candidate[candidate]]
        development = training_set.variants[0].validation_splits[cell_results[0].seed].dataset
        key_columns = {"tagger": tagger, "development": development.name, "words": development.text.corpus.n_words}
        rows = ScoreTable(development, cell_results, rules).summarise_cells(
            [candidate.cell for candidate in candidates], "all"
        )
        for candidate, row in zip(candidates, rows, strict=True):
            boost = training_set.variants[candidate.variant_index].boost if candidate.system.is_trainable else None
            yield (
                candidate,
                row
                | key_columns
                | {"training": candidate.cell.training, "options": candidate.options_json, "boost": boost},
            )
