"""Coverage and false positives of the statistics over documents: python benchmarks/coverage_simulation.py

The population is the documents of a real corpus, with the counts of real taggers. Each simulated gold draws documents
with replacement, so the true score is that of the whole corpus. HunPos must be on PATH. Prints the table of
docs/methods.md.
"""

import tempfile
from dataclasses import replace
from itertools import combinations

import numpy as np
from tabulate import tabulate

import benchkit
from benchkit.analysis.resampling import (
    ALPHA,
    Ratio,
    apply_holm_correction,
    compute_difference_intervals,
    compute_intervals,
    compute_paired_p_values,
)
from benchkit.evaluation.system_scores import score_systems
from benchkit.storage.stored_results import load_stored_results

SYSTEMS = ("hmm", "hunpos", "baseline")
TRAINING_BY_GOLD = {"ewt": "ewt", "pcc": "gsd:dev", "dta-gold": "gsd:dev", "empirist": "gsd:dev"}
DOCUMENT_COUNTS = (5, 10, 20, 50, 500)
REPETITION_COUNT = 2_000


def compute_document_counts(gold: str, training: str) -> list[Ratio]:
    """Return each system's XPOS accuracy on ``gold`` as counts per document."""
    with tempfile.TemporaryDirectory() as output_directory:
        [stored] = load_stored_results(benchkit.run(SYSTEMS, gold, training, trials=1, out=output_directory))
        scores = score_systems(stored.gold, stored.system_results, stored.rules).scores
    key = ("all", "xpos", "mapped", "accuracy")
    return [
        next(score.ratio for score in scores[system] if (score.slice, score.level, score.variant, score.metric) == key)
        for system in SYSTEMS
    ]


def simulate_rates(population: list[Ratio], document_count: int, generator: np.random.Generator) -> list[float]:
    """Return, in %, the rates that ``main`` names in its header."""
    true_differences = [first.value - second.value for first, second in combinations(population, 2)]
    outcomes = []
    for _ in range(REPETITION_COUNT):
        indices = generator.integers(len(population[0].total), size=document_count)
        sample = [replace(ratio, correct=ratio.correct[indices], total=ratio.total[indices]) for ratio in population]
        scores = zip(population, np.array(compute_intervals(sample, seed=0), dtype=np.float64), strict=True)
        differences = zip(true_differences, compute_difference_intervals(sample, seed=0), strict=True)
        # Under the null hypothesis, the counts of the first two systems are exchanged in a random half of documents.
        counts = generator.permuted([ratio.correct for ratio in sample[:2]], axis=0)
        [null_p_value] = compute_paired_p_values([replace(sample[0], correct=correct) for correct in counts], seed=0)
        outcomes.append(
            [
                np.mean([low <= ratio.value <= high for ratio, (low, high) in scores]),
                np.mean([low <= difference <= high for difference, (low, high) in differences]),
                null_p_value < ALPHA,
                apply_holm_correction(compute_paired_p_values(sample, seed=0))[1] < ALPHA,
            ]
        )
    return [100 * float(rate) for rate in np.mean(outcomes, axis=0)]


def main() -> None:
    rows, generator = [], np.random.default_rng(0)
    for gold, training in TRAINING_BY_GOLD.items():
        population = compute_document_counts(gold, training)
        sizes = population[0].total
        print(f"{gold}: {len(sizes)} documents of {sizes.min():.0f} to {sizes.max():.0f} words")
        rows += [[gold, count, *simulate_rates(population, count, generator)] for count in DOCUMENT_COUNTS]
    header = ["Corpus", "Documents", "Coverage of a score", "Coverage of a difference", "False positives", "Power"]
    print(tabulate(rows, header, tablefmt="github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
