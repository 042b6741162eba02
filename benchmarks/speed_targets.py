"""The speed targets of benchkit, each with its limit and its measurement, for ``entry_points.py``."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from process_meter import Measurement, measure_command
from synthetic_corpora import SHAPES, write_corpora

import benchkit

BENCHKIT = (sys.executable, "-m", "benchkit")
_REPETITION_COUNT = 5
_WORDS_PER_SECOND = 100_000
_FIRST_RUN_TIMEOUT_S = 3600


class Target(NamedTuple):
    """A speed target. ``measure`` takes an empty directory and a seed, and raises ``RuntimeError`` on failure."""

    title: str
    limit: float
    measure: Callable[[Path, int], float]


class BusyLoopTagger(benchkit.Tagger):
    """Consumes a fixed CPU time for each word."""

    name = "burner"

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        end = time.process_time() + sum(map(len, sentences)) / _WORDS_PER_SECOND
        tags = [["NN"] * len(words) for words in sentences]
        while time.process_time() < end:
            pass
        return tags


def _measure_benchkit(arguments: str, directory: Path, timeout_s: float = 60) -> Measurement:
    """Measure ``benchkit`` with ``arguments``. The marker is the signature, which is the last line of the scores."""
    measurement = measure_command(
        [*BENCHKIT, *arguments.split()], directory, cache_directory=None, timeout_s=timeout_s, marker="Signature:"
    )
    if measurement.error:
        raise RuntimeError(measurement.error)
    return measurement


def _create_wall_timer(arguments: str) -> Callable[[Path, int], float]:
    return lambda directory, _seed: statistics.median(
        _measure_benchkit(arguments, directory).wall_s for _ in range(_REPETITION_COUNT)
    )


def _measure_time_to_scores(directory: Path, seed: int) -> float:
    write_corpora(directory, SHAPES["plain"], 2000, seed)
    measurements = [_measure_benchkit("score gold b", directory) for _ in range(_REPETITION_COUNT)]
    return statistics.median(measurement.marker_s or measurement.wall_s for measurement in measurements)


def _measure_overhead_percent(directory: Path, seed: int) -> float:
    """Return the CPU time that a run adds to a tagger, in %.

    Small files are the worst case: each register is a separate call, so the cost of measuring has the largest share.
    """
    write_corpora(directory, SHAPES["files"], 20_000, seed)
    gold = directory / "gold"
    sentences = [[word["form"] for word in words] for words in benchkit.to_token_lists(benchkit.read_corpus(gold))]
    tagger, direct_times = BusyLoopTagger(directory, benchkit.Options(), seed, None), []
    for _ in range(3):
        start_time = time.process_time()
        tagger.tag(sentences)
        direct_times.append(time.process_time() - start_time)
    timing = benchkit.run([BusyLoopTagger], gold, trials=3).timing
    return 100 * (float(timing.query("step == 'tag'")["cpu_s"].median()) / statistics.median(direct_times) - 1)


def _measure_cached_run(directory: Path, _seed: int) -> float:
    """Return the wall time of the second of two runs. The first trains the models missing from the user's cache."""
    return [_measure_benchkit("run --plugins all", directory, _FIRST_RUN_TIMEOUT_S).wall_s for _ in range(2)][-1]


TARGETS = {
    "help": Target("`benchkit --help`, wall s", 0.3, _create_wall_timer("--help")),
    "listing": Target("`benchkit plugins list`, wall s", 1, _create_wall_timer("plugins list")),
    "first-scores": Target(
        "`benchkit score` on 2,000 words, wall s until the scores are printed", 1, _measure_time_to_scores
    ),
    "overhead": Target("CPU time added to a tagger of 100,000 words a second, %", 5, _measure_overhead_percent),
    "repeated-run": Target("`benchkit run --plugins all` with its models cached, wall s", 60, _measure_cached_run),
}
OPT_IN_TARGETS = ("repeated-run",)
