"""Compare benchkit's HMM with HunPos, in one run for each corpus: python benchmarks/hmm_vs_hunpos.py

HunPos must be on PATH. Run on an idle machine. Prints the tables of docs/benchmarks.md.
"""

import pandas as pd
from tabulate import tabulate

import benchkit

SYSTEMS = ("hmm", "hunpos")
RUN_COUNT = 5
"""Training is timed once in a run, so the runs are repeated. That also spreads any drift over both systems."""
CASES = (
    ("ewt", "ewt", ("all",)),
    ("empirist", "empirist", ("register=cmc", "register=web")),
    ("tweebank", "tweebank", ("all",)),
    ("konvens2019", "german-mix", ("all",)),
)


def main() -> None:
    accuracy_rows, timing_rows = [], []
    for gold, train, slices in CASES:
        runs = [benchkit.run(SYSTEMS, gold, train, trials=3, retrain=True) for _ in range(RUN_COUNT)]
        if runs[0].failed:
            raise SystemExit(f"{', '.join(runs[0].failed)} failed on {gold}")
        scores = runs[0].headline().set_index(["variant", "slice", "system"])["value"]
        for name in (*slices, "vocabulary=unknown"):
            accuracy_rows.append([gold, train, name, *(100 * scores["mapped", name, system] for system in SYSTEMS)])

        medians = pd.concat([run.timing for run in runs]).groupby(["step", "system"]).median(numeric_only=True)
        tagging_s, training_s, loading_s = (
            [float(medians[column][step, system]) for system in SYSTEMS]
            for step, column in (("tag", "cpu_s_per_1k"), ("train", "cpu_s"), ("load", "cpu_s"))
        )
        speeds = [f"{1000 / seconds:,.0f}" for seconds in tagging_s]
        timing_rows.append([gold, *speeds, f"{tagging_s[1] / tagging_s[0]:.1f}x", *training_s, *loading_s])

    print(tabulate(accuracy_rows, ["Gold", "Trained on", "Slice", *SYSTEMS], "pipe", floatfmt=".2f"), end="\n\n")
    header = [
        "Gold",
        "hmm words/s",
        "hunpos words/s",
        "Ratio",
        *(f"{system} {step} s" for step in ("train", "load") for system in SYSTEMS),
    ]
    print(tabulate(timing_rows, header, "pipe", floatfmt=".3f"))


if __name__ == "__main__":
    main()
