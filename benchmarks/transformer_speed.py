"""Time `transformer` with and without int8 on one thread: python benchmarks/transformer_speed.py

Both train GBERT for a few steps on a sample of `gsd:dev`, and tag `konvens2019`. Training time is the mean of the
steps after the first three, so it excludes loading and saving. With `int8=false`, the method is that of version 0.1.0.
"""

import tempfile
import time
from pathlib import Path
from unittest import mock

import torch
from tabulate import tabulate

import benchkit
from benchkit_plugins.taggers.features.examples import Examples
from benchkit_plugins.taggers.transformer import TransformerOptions
from benchkit_plugins.taggers.transformer.model import Model
from benchkit_plugins.taggers.transformer.training import fine_tune_encoder

ENCODER = "deepset/gbert-base"
TRAINING_WORD_COUNT, WARM_UP_STEP_COUNT = 5000, 3


def measure_speeds(examples: Examples, sentences: list[list[str]], *, int8: bool) -> tuple[float, float]:
    """Return the CPU seconds of a training step, and the words tagged in a CPU second."""
    epochs = TRAINING_WORD_COUNT / int(examples.copy_counts @ examples.lengths)
    options = TransformerOptions.model_validate(
        {"int8": int8, "bfloat16": False, "epochs": epochs, "training_threads": 1}
    )
    step_starts_s: list[float] = []
    with tempfile.TemporaryDirectory() as directory:
        with mock.patch("benchkit.report_progress", lambda *_: step_starts_s.append(time.process_time())):
            fine_tune_encoder(ENCODER, examples, options, seed=0).write_files(Path(directory), ENCODER)
        model = Model.from_directory(Path(directory), options)
        model.tag([["Hallo"]])
        start_s = time.process_time()
        model.tag(sentences)
        tagging_s = time.process_time() - start_s
    step_starts_s = step_starts_s[WARM_UP_STEP_COUNT:]
    return (step_starts_s[-1] - step_starts_s[0]) / (len(step_starts_s) - 1), sum(map(len, sentences)) / tagging_s


def main() -> None:
    torch.set_num_threads(1)
    training = benchkit.read_corpus("gsd:dev")
    forms = training.by_sentence()
    examples = Examples.from_sentences(forms, training.by_sentence("xpos"), [False] * len(forms))
    sentences = benchkit.read_corpus("konvens2019").by_sentence()
    rows = [[int8, *measure_speeds(examples, sentences, int8=int8)] for int8 in (False, True)]
    print(tabulate(rows, ["int8", "Training step, CPU s", "Words per CPU s"], "pipe", floatfmt=".2f"))


if __name__ == "__main__":
    main()
