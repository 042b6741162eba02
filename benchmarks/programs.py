"""Measure the CPU overhead of the program adapter: python benchmarks/programs.py [CORPUS [NAME...]]

Each repetition starts the program twice to tag the test split of the corpus: once through the adapter, and once with
file input and output. Start-up time is measured and excluded from both.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from tabulate import tabulate

import benchkit
from benchkit.execution.meter import UsageMeter
from benchkit.plugin.external.input_writer import encode_sentences
from benchkit.plugin.external.subprocesses import run_stages
from benchkit.plugin.registry import describe_missing_requirement

REPETITION_COUNT = 15
WARM_UP = [["Zymurgy", "quoxels", "."]]


def time_adapter_call(tagger: Any, sentences: benchkit.Sentences) -> tuple[float, float]:
    """Return the CPU time of tagging ``sentences``: in total, and in this process only."""
    tagger.load()
    try:
        tagger.tag(WARM_UP)
        meter, parent_cpu_s = UsageMeter(), time.process_time()
        tagger.tag(sentences)
        parent_cpu_s = time.process_time() - parent_cpu_s
        return meter.read_usage().cpu_s, parent_cpu_s
    finally:
        tagger.close()


def time_direct_call(tagger: Any, sentences: benchkit.Sentences) -> float:
    """Return the CPU time that the program takes for ``sentences`` without the adapter, excluding start-up."""
    call, seconds = tagger.program_description.get_calls()["tag"], []
    for text in (WARM_UP, [*WARM_UP, *sentences]):
        data = encode_sentences(text, None, call.input, tagger.encoding).data
        meter, parent_cpu_s = UsageMeter(), time.process_time()
        run_stages(tagger.launch_config, call.command, data)
        parent_cpu_s = time.process_time() - parent_cpu_s
        seconds.append(meter.read_usage().cpu_s - parent_cpu_s)
    return seconds[1] - seconds[0]


def main(corpus: str = "ewt", *names: str) -> None:
    train, test = (benchkit.read_corpus(f"{corpus}:{part}") for part in ("train", "test"))
    sentences, rows = test.by_sentence(), []
    for name in names or ("hunpos", "mbt", "opennlp"):
        tool: Any = benchkit.find_tool(name)
        if missing := describe_missing_requirement(tool):
            raise SystemExit(f"{name} {missing}")
        with tempfile.TemporaryDirectory() as model_directory:
            tagger = tool(Path(model_directory))
            tagger.train(train.by_sentence(), train.by_sentence("xpos"))
            measurements = [
                (*time_adapter_call(tagger, sentences), time_direct_call(tagger, sentences))
                for _ in range(REPETITION_COUNT)
            ]
        total_s, parent_cpu_s, direct_s = map(statistics.median, zip(*measurements, strict=True))
        overhead = statistics.median(total_s / direct_s - 1 for total_s, _, direct_s in measurements)
        rows.append([name, direct_s, total_s, f"{overhead:+.1%}", f"{parent_cpu_s / direct_s:.1%}"])
    header = ["Program", "Directly, s", "Through the adapter, s", "Added", "The adapter's own process"]
    print(tabulate(rows, header, "pipe", floatfmt=".3f", disable_numparse=[3, 4]))


if __name__ == "__main__":
    main(*sys.argv[1:])
