"""Label savings, coverage and bias of sampling, with gold as the annotator: python benchmarks/sampling.py CACHE [TABLE]

Prints the tables of benchmarks/sampling.md. CACHE is a directory for the taggers' predictions; filling it takes
minutes and requires HanTa and HunPos. The table ``peers`` requires samplics and ppi-python.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from sampling_corpora import TaggedCorpus, list_cases, load_corpus
from tabulate import tabulate

from benchkit.analysis.resampling import ALPHA, Floats
from benchkit.analysis.survey.design import SampleDesign
from benchkit.analysis.survey.drawing import draw_first_round, draw_sample, extend_sample
from benchkit.analysis.survey.estimation import SurveyResult, estimate_scores
from benchkit.analysis.survey.intervals import Z_QUANTILE
from benchkit.analysis.survey.labels import Labels
from benchkit.analysis.survey.planning import estimate_additional_labels
from benchkit.analysis.survey.population import Population
from benchkit.analysis.survey.strata import build_strata

Corpora = dict[str, TaggedCorpus]
Rows = Iterator[dict[str, Any]]


def label_rows(corpus: TaggedCorpus, design: SampleDesign, label_count: int | None = None) -> Labels:
    """Return the gold labels of the first ``label_count`` rows, by default of all."""
    row_count = len(design.word_indices)
    return Labels(corpus.correct[:, design.word_indices], np.arange(row_count) < (label_count or row_count))


def generate_designs(population: Population, budget: int, repetition_count: int) -> Iterator[SampleDesign]:
    stratification = build_strata(population, budget)
    return (draw_first_round(population, stratification, budget, seed) for seed in range(repetition_count))


def collect_estimates(result: SurveyResult) -> Floats:
    """Return the estimate and the two limits of each row of ``TaggedCorpus.outcomes``."""
    rows = [(estimate.value, estimate.ci_low, estimate.ci_high) for estimate in result.accuracies]
    differences: dict[tuple[int, ...], tuple[float, float, float]] = {}
    for pair in result.pairs:
        value, low, high = pair.difference.value, pair.difference.ci_low, pair.difference.ci_high
        differences |= {(pair.system, pair.other): (value, low, high), (pair.other, pair.system): (-value, -high, -low)}
    rows += [differences[pair] for pair in combinations(range(len(rows)), 2)]
    return np.array(rows, np.float64)


def simulate_estimates(
    corpus: TaggedCorpus, budget: int, repetition_count: int, label_count: int | None = None
) -> Floats:
    """Return ``collect_estimates`` for each repetition."""
    designs = generate_designs(corpus.population, budget, repetition_count)
    results = (estimate_scores(design, label_rows(corpus, design, label_count)) for design in designs)
    return np.array([collect_estimates(result) for result in results if result])


def compute_coverage(estimates: Floats, expected: Floats) -> Floats:
    coverage: Floats = 100 * ((estimates[..., 1] <= expected + 1e-12) & (expected - 1e-12 <= estimates[..., 2])).mean(0)
    return coverage


def summarise_estimates(corpus: TaggedCorpus, estimates: Floats, label_count: int) -> dict[str, Any]:
    """Return the savings (geometric mean), the coverage (mean and minimum) and the largest bias."""
    expected, system_count = corpus.outcomes.mean(axis=1), len(corpus.correct)
    half_widths = (estimates[..., 2] - estimates[..., 1]).mean(axis=0) / 2
    savings = corpus.count_equivalent_labels((half_widths / Z_QUANTILE) ** 2) / label_count
    coverage, errors = compute_coverage(estimates, expected), estimates[..., 0] - expected
    row: dict[str, Any] = {}
    for name, columns in (("accuracy", slice(system_count)), ("difference", slice(system_count, None))):
        row[f"{name}: saving"] = np.exp(np.log(savings[columns]).mean())
        row[f"{name}: coverage"] = f"{coverage[columns].mean():.1f} ({coverage[columns].min():.1f})"
    bias = np.abs(errors.mean(axis=0))
    return row | {"max bias": 100 * bias.max(), "max z": (bias / errors.std(axis=0)).max() * len(errors) ** 0.5}


def measure_targets(corpora: Corpora, repetition_count: int) -> Rows:
    """Yield the savings and coverage for complete sheets."""
    for budget in (200, 500):
        for name, corpus in corpora.items():
            estimates = simulate_estimates(corpus, budget, repetition_count)
            yield {"case": name, "labels": budget} | summarise_estimates(corpus, estimates, budget)


def select_systems(corpus: TaggedCorpus, systems: list[int]) -> TaggedCorpus:
    population = corpus.population
    confidences = population.confidences and [population.confidences[system] for system in systems]
    population = replace(population, tags=population.tags[systems], confidences=confidences)
    return replace(corpus, population=population, correct=corpus.correct[systems])


def repeat_population(population: Population, copy_count: int) -> Population:
    """Return ``copy_count`` copies of ``population``. Each has its own forms, so that the strata stay the same."""
    indices = np.tile(np.arange(population.word_count), copy_count)
    form_offsets = np.repeat(np.arange(copy_count) * (population.forms.max() + 1), population.word_count)
    return Population(
        population.tags[:, indices],
        population.forms[indices] + form_offsets,
        [None if row is None else row[indices] for row in population.confidences or ()],
        None if population.registers is None else population.registers[indices],
        None if population.unknown is None else population.unknown[indices],
    )


def measure_conditions(corpora: Corpora, repetition_count: int) -> Rows:
    """Yield the savings and coverage under other conditions than a complete sheet with confidences."""
    for name in ("ewt", "empirist"):
        corpus = corpora[name]
        population, system_count = corpus.population, len(corpus.correct)
        without_confidences = replace(corpus, population=replace(population, confidences=None, unknown=None))
        # The last system is scored on a sample that was drawn without it.
        without_last = replace(corpus, population=select_systems(corpus, list(range(system_count - 1))).population)
        for condition, variant, budget, label_count in (
            ("tags and forms only", without_confidences, 500, 500),
            ("200 of 500 rows", corpus, 500, 200),
            ("50 of 500 rows", corpus, 500, 50),
            ("one system added later", without_last, 500, 500),
        ):
            estimates = simulate_estimates(variant, budget, repetition_count, label_count)
            yield {"case": name, "condition": condition} | summarise_estimates(corpus, estimates, label_count)

        results = []
        for seed, design in enumerate(generate_designs(population, 250, repetition_count)):
            extended = extend_sample(population, design, label_rows(corpus, design), 250, seed)
            results.append(estimate_scores(extended, label_rows(corpus, extended)))
        estimates = np.array([collect_estimates(result) for result in results if result])
        yield {"case": name, "condition": "two rounds of 250"} | summarise_estimates(corpus, estimates, 500)


def measure_registers(corpora: Corpora, repetition_count: int) -> Rows:
    """Yield the coverage within each register, in the samples of 500 that give it an estimate."""
    for name in ("ewt", "empirist", "konvens2019"):
        if (corpus := corpora.get(name)) is None or (registers := corpus.population.registers) is None:
            continue
        designs, system_count = list(generate_designs(corpus.population, 500, repetition_count)), len(corpus.correct)
        for register in np.unique(registers):
            results = [estimate_scores(design, label_rows(corpus, design), register) for design in designs]
            if estimates := [collect_estimates(result) for result in results if result]:
                coverage = compute_coverage(np.array(estimates), corpus.outcomes[:, registers == register].mean(axis=1))
                yield {
                    "case": name,
                    "register": register,
                    "samples": len(estimates),
                    "accuracy": coverage[:system_count].mean(),
                    "difference": coverage[system_count:].mean(),
                }


def measure_looks(corpora: Corpora, repetition_count: int) -> Rows:
    """Yield the false positive rate for two exactly tied systems, with a look every 50 labels of three rounds.

    The text is followed by a copy in which the systems are exchanged. Later rounds take the forecast, up to 400.
    """
    corpus = select_systems(corpora["empirist"], [0, 2])
    tags, forms = corpus.population.tags, corpus.population.forms
    population = Population(np.hstack([tags, tags[::-1]]), np.tile(forms, 2))
    corpus = replace(corpus, population=population, correct=np.hstack([corpus.correct, corpus.correct[::-1]]))
    rejections = []
    for seed, design in enumerate(generate_designs(population, 200, repetition_count)):
        results: list[SurveyResult | None] = []
        for round_number in (1, 2, 3):
            if round_number > 1:
                labels = label_rows(corpus, design)
                forecast = estimate_additional_labels(design, labels)
                budget = int(np.clip((forecast and forecast.label_count) or 400, 20, 400))
                design = extend_sample(population, design, labels, budget, seed)
            label_counts = range(len(design.rounds), int((design.rounds < round_number).sum()), -50)
            results += [estimate_scores(design, label_rows(corpus, design, count)) for count in label_counts]
        p_values = np.array([(pair.p, pair.p_sequential) for result in results if result for pair in result.pairs])
        rejections.append(p_values.min(axis=0) < ALPHA)
    yield dict(zip(("p", "p_sequential"), 100 * np.mean(rejections, axis=0), strict=True))


def measure_forecasts(corpora: Corpora, repetition_count: int) -> Rows:
    """Yield how often a second round of the forecast size separates the leaders, for forecasts up to 1,000."""
    for name in ("ewt", "Turkish-IMST", "Thai-TUD"):
        corpus, outcomes = corpora[name], []
        for seed, design in enumerate(generate_designs(corpus.population, 200, repetition_count)):
            forecast = estimate_additional_labels(design, labels := label_rows(corpus, design))
            if forecast and forecast.label_count and forecast.label_count <= 1_000:
                extended = extend_sample(corpus.population, design, labels, max(20, forecast.label_count), seed)
                result = estimate_scores(extended, label_rows(corpus, extended))
                outcomes.append(bool(result and result.pairs[0].significant))
        yield {"case": name, "samples": len(outcomes), "separated": 100 * np.mean(outcomes)}


def measure_speed(corpora: Corpora, _repetition_count: int) -> Rows:
    """Yield the CPU time and the peak memory of drawing 500 words for four systems."""
    source = corpora["ewt+baseline"].population
    for copy_count in (40, 400):
        population = repeat_population(source, copy_count)
        tracemalloc.start()
        start_time = time.process_time()
        draw_sample(population, 500, seed=0)
        cpu_seconds, (_, peak_bytes) = time.process_time() - start_time, tracemalloc.get_traced_memory()
        tracemalloc.stop()
        yield {"words": population.word_count, "CPU seconds": cpu_seconds, "peak MB": peak_bytes / 1e6}


def measure_peers(corpora: Corpora, repetition_count: int) -> Rows:
    """Yield the savings and coverage of other methods with 200 labels."""
    from sampling_peers import simulate_active_testing, simulate_ppi, simulate_samplics

    for name in ("ewt", "French-Sequoia"):
        corpus = corpora[name]
        estimates = {
            "benchkit": simulate_estimates(corpus, 200, repetition_count),
            "samplics": simulate_samplics(corpus, generate_designs(corpus.population, 200, repetition_count)),
            "ppi-python": simulate_ppi(corpus, 200, repetition_count),
            "active testing": simulate_active_testing(corpus, 200, repetition_count),
        }
        largest_gap = np.abs(estimates["benchkit"] - estimates["samplics"])[..., 0].max()
        print(f"{name}: the estimates of benchkit and samplics differ by at most {largest_gap:.1e}")
        for method, values in estimates.items():
            yield {"case": name, "method": method} | summarise_estimates(corpus, values, 200)


TABLES: dict[str, Callable[[Corpora, int], Rows]] = {
    "targets": measure_targets,
    "conditions": measure_conditions,
    "registers": measure_registers,
    "looks": measure_looks,
    "forecasts": measure_forecasts,
    "speed": measure_speed,
    "peers": measure_peers,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("tables", nargs="*", choices=TABLES)
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    parser.add_argument("--repetitions", type=int, default=1_000)
    arguments = parser.parse_args()
    corpora = {
        name: load_corpus(name, arguments.part, arguments.cache_directory) for name in list_cases(arguments.part)
    }
    for table in arguments.tables or TABLES:
        rows = list(TABLES[table](corpora, arguments.repetitions))
        print(f"{table}\n\n{tabulate(rows, 'keys', 'pipe', floatfmt='.2f')}\n", flush=True)


if __name__ == "__main__":
    main()
