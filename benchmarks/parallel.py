"""Measure how experiments and runs scale, for docs/experiments.md and docs/comparing.md. Run on idle Linux or macOS.

python benchmarks/parallel.py            a grid of equal jobs on one core and on two
python benchmarks/parallel.py --memory   the memory of self-training as the unlabelled text grows
python benchmarks/parallel.py --run      `benchkit run --suite ud-small` with --jobs 1 and --jobs 2
"""

import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import benchkit
from benchkit.datasets.suite_file import read_suite

JOB_COUNT = 8
GRID = 'plugins = "svm"\ngold = "starter"\ntraining.news = "news.conllu"\nseeds = {}'
SELF_TRAINING = """
plugins = ["baseline", "other=baseline"]
gold = "starter"
unlabelled_format = "tokenised"
self_training.auto = { base = "default", unlabelled = "text.txt", keep = 10_000 }
"""
SIZES_IN_MILLIONS = (1, 8, 16)
RUN_PLUGINS = "hmm,svm"


def measure_experiment(directory: Path, design: str, job_count: int) -> tuple[float, float]:
    """Return the wall time of the experiment ``design`` with an empty cache, and its largest process's peak MB."""
    (directory / "experiment.toml").write_text(design, encoding="utf-8")
    cache_directory = Path(tempfile.mkdtemp(dir=directory))
    command = [
        sys.executable,
        "-m",
        "benchkit",
        "experiment",
        "experiment.toml",
        "--jobs",
        str(job_count),
        "--overwrite",
    ]
    start_time = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--out", "out"],
        cwd=directory,
        env=os.environ | {"BENCHKIT_CACHE": str(cache_directory)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"The experiment failed with wait status {status}:\n{design}")
    return time.perf_counter() - start_time, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure_speedup(directory: Path) -> None:
    benchkit.write_conllu(benchkit.read_corpus("pcc"), directory / "news.conllu")  # so that no download is timed
    measure_experiment(directory, GRID.format(1), 1)  # compiles the kernels
    serial_s, parallel_s = (measure_experiment(directory, GRID.format(JOB_COUNT), job_count)[0] for job_count in (1, 2))
    speedup = serial_s / parallel_s
    print(f"{JOB_COUNT} jobs: {serial_s:.1f} s on one core, {parallel_s:.1f} s on two, {speedup:.2f} times as fast")


def measure_memory(directory: Path) -> None:
    words, generator = benchkit.read_corpus("starter:train").column("form").to_pylist(), random.Random(0)
    for millions in SIZES_IN_MILLIONS:
        with (directory / "text.txt").open("w", encoding="utf-8") as text:
            text.writelines(" ".join(generator.choices(words, k=20)) + "\n" for _ in range(millions * 50_000))
        seconds, peak_mb = measure_experiment(directory, SELF_TRAINING, 2)
        print(f"{millions} million words: {peak_mb:.0f} MB, {seconds:.0f} s")


def measure_run(directory: Path, job_count: int, *arguments: str) -> tuple[float, float]:
    """Return the wall time and the CPU time of all processes of an accuracy-only run with no cached model."""
    command = [sys.executable, "-m", "benchkit", "run", "--plugins", RUN_PLUGINS, "--trials", "1", "--retrain"]
    command += ["--jobs", str(job_count), "--out", str(directory / f"jobs-{job_count}"), "--overwrite", *arguments]
    start_time, start_usage = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    end_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start_time, sum(end_usage[:2]) - sum(start_usage[:2])


def measure_run_speedup(directory: Path) -> None:
    for entry in read_suite("ud-small").entries.values():  # so that no download is timed
        for corpus in (entry.gold, *entry.train):
            benchkit.fetch_corpus(corpus)
    measure_run(directory, 1)  # compiles the kernels
    (serial_s, serial_cpu_s), (parallel_s, parallel_cpu_s) = (
        measure_run(directory, job_count, "--suite", "ud-small") for job_count in (1, 2)
    )
    if len({(directory / f"jobs-{job_count}" / "scores.csv").read_bytes() for job_count in (1, 2)}) > 1:
        raise SystemExit("scores.csv differs between --jobs 1 and --jobs 2.")
    print(
        f"{RUN_PLUGINS} on ud-small: {serial_s:.1f} s with one job ({serial_cpu_s:.1f} CPU s), {parallel_s:.1f} s with "
        f"two ({parallel_cpu_s:.1f} CPU s), {serial_s / parallel_s:.2f} times as fast, with identical scores"
    )


if __name__ == "__main__":
    benchmarks = {(): measure_speedup, ("--memory",): measure_memory, ("--run",): measure_run_speedup}
    with tempfile.TemporaryDirectory() as name:
        benchmarks[tuple(sys.argv[1:])](Path(name))
