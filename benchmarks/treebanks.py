"""Score the built-in taggers on eight UD treebanks: python benchmarks/treebanks.py [dev|test] [--transformer-epochs N]

Each tagger is trained on the treebank's training part. `hmm` and `svm` have their default options.
"""

import argparse
from typing import Any

import pandas as pd
from sampling_corpora import TREEBANKS

import benchkit


def measure_accuracy(treebank: str, part: str, transformer_epochs: float | None) -> pd.Series:
    """Return each system's UPOS accuracy in % on ``part`` of ``treebank``. A tagger that fails has none."""
    name = f"ud:{treebank}@2.17"
    arguments: dict[str, Any] = {"plugins": "hmm,svm"}
    if transformer_epochs:
        arguments = {
            "plugins": "hmm,svm,transformer",
            "options": {"transformer": {"epochs": transformer_epochs, "fast_training": True, "training_threads": 1}},
            "ensemble": "confidence,confidence:svm+transformer",
        }
    run = benchkit.run(gold=f"{name}:{part}", train=name, level="upos", steps="tag", trials=1, **arguments)
    scores = run.headline().query("variant == 'mapped' and level == 'upos' and slice == 'all'")
    return 100 * scores.set_index("system")["value"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("dev", "test"), default="test")
    parser.add_argument("--transformer-epochs", type=float, help="also run transformer, and ensembles with it")
    parser.add_argument("--treebanks", nargs="+", default=TREEBANKS)
    arguments = parser.parse_args()
    table = pd.DataFrame(
        {name: measure_accuracy(name, arguments.part, arguments.transformer_epochs) for name in arguments.treebanks}
    ).T
    table.loc["Mean"] = table.mean(skipna=False)
    print(table.to_markdown(floatfmt=".2f"))


if __name__ == "__main__":
    main()
