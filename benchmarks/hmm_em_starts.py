"""Measure hmm-em's accuracy by initialisation and Baum-Welch iterations: python benchmarks/hmm_em_starts.py

Prints the table of docs/taggers.md.
"""

from importlib.resources import files
from typing import Any

from tabulate import tabulate

import benchkit

BIASES = str(files("benchkit_gold") / "biases" / "stts.toml")
CASES = (("konvens2019", "pcc", ("potts",)), ("empirist", "empirist", ("potts",)), ("ewt", "ewt", ()))
"""The gold corpus, the training corpus and the unlabelled corpora of each case."""
SETTINGS = (
    ("none", 0),
    ("none", 20),
    ("biases", 0),
    ("biases", 1),
    ("biases", 20),
    *(("counts", iterations) for iterations in (0, 1, 20)),
)


def measure_accuracy(system: str, gold: str, train: str, unlabelled: tuple[str, ...] = (), **options: Any) -> float:
    run = benchkit.run(system, gold, train, unlabelled=unlabelled, options={system: options}, trials=1)
    if run.failed:
        raise SystemExit(f"{system} failed on {gold}")
    return 100 * float(run.headline().set_index(["variant", "slice"])["value"]["mapped", "all"])


def main() -> None:
    rows: list[list[Any]] = []
    for start, iterations in SETTINGS:
        options = {"start": start, "iterations": iterations, "biases": BIASES if start == "biases" else None}
        scores = [
            None
            if start == "biases" and gold == "ewt"
            else measure_accuracy("hmm-em", gold, train, unlabelled, **options)
            for gold, train, unlabelled in CASES
        ]
        rows.append([start, iterations, *scores])
    rows += [
        [name, None, *(measure_accuracy(name, gold, train) for gold, train, _ in CASES)] for name in ("baseline", "hmm")
    ]
    print(tabulate(rows, ["Start", "Rounds", *(case[0] for case in CASES)], "pipe", floatfmt=".2f", missingval="n/a"))


if __name__ == "__main__":
    main()
