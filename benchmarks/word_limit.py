"""Measure how often the 95% interval of a ``--limit`` sample contains the score on all of gold, for docs/methods.md."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import benchkit
from benchkit.analysis.resampling import compute_intervals
from benchkit.analysis.slices import Slices
from benchkit.corpus.columns import convert_to_mask
from benchkit.datasets.word_limit import draw_sentences

GOLD_NAMES = ("ewt:test", "ud:Maltese-MUDT@2.17:test", "ud:Wolof-WTB@2.17:test")
LIMITS = (500, 2000)
SAMPLE_COUNT = 500


def measure_coverage(gold_name: str) -> None:
    predictions = benchkit.run("hmm", gold_name, level="upos", trials=1).answers()
    is_correct = convert_to_mask(
        pc.equal(predictions.tags["hmm"].cast(pa.string()), predictions.gold.cast(pa.string()))
    )
    corpus, accuracy = benchkit.read_corpus(gold_name), is_correct.mean()
    for limit in LIMITS:
        errors, covered_count = [], 0
        for seed in range(SAMPLE_COUNT):
            indices = draw_sentences(corpus, limit, seed)
            correct = is_correct[np.isin(corpus.sentence_of_word, indices)]
            ratio = Slices(corpus.select(indices), None).compute_ratio(correct, np.ones_like(correct))
            [(low, high)] = compute_intervals([ratio], seed)
            covered_count += bool(low is not None and high is not None and low <= accuracy <= high)
            errors.append(100 * (ratio.value - accuracy))
        print(
            f"{gold_name}, --limit {limit}: coverage {covered_count / SAMPLE_COUNT:.1%}, "
            f"bias {np.mean(errors):+.2f} points, standard deviation {np.std(errors):.2f} points"
        )


if __name__ == "__main__":
    for name in GOLD_NAMES:
        measure_coverage(name)
