"""Compare the built-in and third-party taggers, in one run for each case: python benchmarks/taggers.py [CASE...]

Prints the tables of docs/benchmarks.md. Speeds are valid only on an idle machine. The case ewt requires spaCy and
its model en_core_web_sm, installed or in the directory SPACY_MODEL. The transformer cases download encoders.
"""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import benchkit


class SpacyTagger(benchkit.Tagger):
    """spaCy's small English model, with only what its tagger needs, in batches."""

    name = "spacy"
    requires = (benchkit.Package("spacy"),)
    trained_on = "OntoNotes"

    def load(self) -> None:
        import spacy

        self._nlp = spacy.load(os.environ.get("SPACY_MODEL", "en_core_web_sm"), enable=["tok2vec", "tagger"])

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        from spacy.tokens import Doc

        documents = (Doc(self._nlp.vocab, words=list(words)) for words in sentences)
        return [[token.tag_ for token in document] for document in self._nlp.pipe(documents)]


TRAINABLE = ["hmm", "svm", "neural", "crfsuite", "someweta"]
Settings = dict[str, Any]


def build_unseen_genre_settings(_temporary_directory: Path) -> Settings:
    """Return settings that train on EWT's weblogs and newsgroups, and test on its answers, emails and reviews."""
    train, test = (benchkit.read_corpus(f"ewt:{part}") for part in ("train", "test"))
    seen_in_train, seen_in_test = (
        np.isin(np.array(corpus.sentences["register"]), ["weblog", "newsgroup"]) for corpus in (train, test)
    )
    return {"gold": test.select(~seen_in_test), "train": train.select(seen_in_train)}


def build_ten_million_settings(temporary_directory: Path) -> Settings:
    """Return settings with eight copies of Klexikon as unlabelled text.

    Each copy has distinct rare words, so that the vocabulary grows as in real text.
    """
    sentences = benchkit.read_corpus("klexikon").by_sentence()
    counts = Counter(chain(*sentences))
    with (temporary_directory / "text.txt").open("w", encoding="utf-8") as file:
        for suffix, words in product("abcdefgh", sentences):
            print(*(word + suffix * (counts[word] <= 3) for word in words), file=file)
    return {"plugins": "svm", "gold": "konvens2019", "unlabelled": file.name, "unlabelled_format": "tokenised"}


CASES: dict[str, Settings | Callable[[Path], Settings]] = {
    "ewt": {"plugins": [*TRAINABLE, SpacyTagger], "gold": "ewt", "trials": 5},
    "empirist": {"gold": "empirist", "train": "empirist", "trials": 5},
    "unlabelled": {
        "plugins": ["svm", "neural"],
        "gold": "empirist",
        "train": "empirist",
        "unlabelled": ["potts", "klexikon"],
    },
    "konvens2019": {"gold": "konvens2019"},
    "genres": build_unseen_genre_settings,
    "ten-million": build_ten_million_settings,
    "tweebank": {"gold": "tweebank"},
    **{
        f"transformer-{gold}": {"plugins": ["transformer"], "gold": gold}
        for gold in ("konvens2019", "empirist", "tweebank")
    },
}


def measure_taggers(settings: Settings) -> pd.DataFrame:
    """Run with ``settings``, and return a row of accuracies and timings for each system."""
    run = benchkit.run(**settings, steps="tag", retrain=True)
    if run.failed:
        raise SystemExit(str([system.failure for system in run.gold().systems if system.failure]))
    scores = run.headline().query("variant == 'mapped' and level == @run.gold().level")
    slices = scores["slice"].isin(["all", "vocabulary=unknown", "register=cmc", "register=web"])
    table = 100 * scores[slices].pivot_table("value", "system", "slice")
    medians = run.timing.groupby(["step", "system"]).median(numeric_only=True)
    table["words/s"] = (1000 / medians["cpu_s_per_1k"]["tag"]).round()
    table["load CPU s"] = medians["cpu_s"]["load"]
    for title, column in (("CPU s", "cpu_s"), ("wall s", "wall_s"), ("MB", "peak_rss_mb")):
        table[f"train {title}"] = medians[column]["train"]
    return table


def main(names: list[str]) -> None:
    if unknown := set(names) - CASES.keys():
        raise SystemExit(f"There is no case {min(unknown)}. Choose from: {', '.join(CASES)}.")
    for name in names or CASES:
        with tempfile.TemporaryDirectory() as temporary_directory:
            case = CASES[name]
            settings = {"plugins": TRAINABLE, "trials": 1} | (
                case(Path(temporary_directory)) if callable(case) else case
            )
            table = measure_taggers(settings)
        if "crfsuite" in table.index:  # without L1 it is slower, and on small data more accurate
            dense_table = measure_taggers(settings | {"plugins": "crfsuite", "options": {"crfsuite": {"c1": 0}}})
            table = pd.concat([table, dense_table.rename(index={"crfsuite": "crfsuite, c1=0"})])
        print(f"## {name}\n\n{table.to_markdown(floatfmt='.2f')}\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
