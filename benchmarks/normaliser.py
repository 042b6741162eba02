"""Measure the built-in normaliser's accuracy, effect on hmm, and speed: python benchmarks/normaliser.py [--dev]

Prints the figures of docs/improving.md. --dev selects the development data, the only data to use for tuning.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np
from tabulate import tabulate

import benchkit
from benchkit.corpus.catalogue import get_catalogue, match_sentences
from benchkit.corpus.columns import Corpus, Mask
from benchkit.evaluation.context import RunContext
from benchkit.evaluation.planning import build_plan
from benchkit.labels.rules import load_rules
from benchkit.normalisation.interface import ColumnNormaliser, Normaliser, Sentences
from benchkit.normalisation.learned import LearnedNormaliser
from benchkit.normalisation.loading import resolve_normaliser
from benchkit.normalisation.pairs import Pairs, read_pairs
from benchkit.normalisation.sources import load_builtin_config
from benchkit.schema.config import RunConfig

GERMAN = load_builtin_config("de")
HELD_OUT_BOOKS = ("*/dilger_*", "*/rotth_*", "*/niviandts_*", "*/benner_*", "*/strauss_*")
"""The books of dta that serve as development data."""


class LookupNormaliser(Normaliser):
    """The baseline: the most frequent normalised spelling of each word in ``pairs``."""

    def __init__(self, pairs: Pairs) -> None:
        self.spellings = {old: new for (old, new), _ in reversed(pairs.count_pairs().most_common())}

    def propose(self, sentences: Sentences) -> list[list[str | None]]:
        return [list(map(self.spellings.get, sentence)) for sentence in sentences]


def flatten_sentences(sentences: Sentences) -> np.ndarray:
    return np.array(list(chain.from_iterable(sentences)), object)


def measure_cpu_time[T](function: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def print_table(header: list[str], rows: list[list[object]]) -> None:
    print(tabulate(rows, header, "github", floatfmt=".2f", intfmt=","), end="\n\n")


def train_german_normaliser(pairs: list[Corpus | str]) -> LearnedNormaliser:
    return benchkit.train_normaliser(pairs, words=GERMAN.words, text=GERMAN.text, language="de")


def print_ridges_accuracy(part: str) -> None:
    pairs, test = read_pairs("ridges:train"), read_pairs(f"ridges:{part}")
    lookup, expected = LookupNormaliser(pairs), flatten_sentences(test.new)
    is_unseen = np.array([word not in lookup.spellings for word in flatten_sentences(test.old)])
    spellings = {
        "unchanged": test.old,
        "lookup": lookup.normalise(test.old),
        "built-in, no word list": LearnedNormaliser.train(pairs).normalise(test.old),
        "built-in": train_german_normaliser(["ridges:train"]).normalise(test.old),
    }
    correct_masks = {name: flatten_sentences(predicted) == expected for name, predicted in spellings.items()}
    header = [f"ridges:{part}", f"All {len(expected):,} words", f"{is_unseen.sum():,} unseen"]
    print_table(
        header,
        [
            [name, 100 * is_correct.mean(), 100 * is_correct[is_unseen].mean()]
            for name, is_correct in correct_masks.items()
        ],
    )


def select_books(corpus: Corpus, patterns: tuple[str, ...]) -> Mask:
    return np.logical_or.reduce([match_sentences(corpus, {"file": pattern}) for pattern in patterns])  # type: ignore[no-any-return]


def print_tagging_accuracy(run: benchkit.Run, gold: Corpus, normaliser: Normaliser) -> None:
    """Print the spelling table of ``run``, with the share of words for which ``normaliser`` matches the reference."""
    sentences, table = gold.by_sentence(), run.spelling
    is_same = flatten_sentences(normaliser.normalise(sentences)) == flatten_sentences(
        ColumnNormaliser(gold).normalise(sentences)
    )
    centuries = np.repeat(
        [f"century={int(year) // 100 + 1}" for year in gold.metadata("year").to_pylist()], gold.lengths
    )
    rows: list[list[object]] = []
    for slice_name, slice_rows in table.groupby("slice", sort=False):
        match_rate = is_same[(centuries == slice_name) | (slice_name == "all")].mean()
        rows.append(
            [
                slice_name,
                slice_rows["words"].iloc[0],
                *100 * slice_rows["value"],
                100 * slice_rows["recovered"].iloc[-2],
                100 * match_rate,
            ]
        )
    print_table(["Slice", "Words", *table["spelling"].unique(), "Recovered %", "Spelt as reference %"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", action="store_true")
    options = parser.parse_args()
    print_ridges_accuracy("dev" if options.dev else "test")

    [plan] = build_plan(RunContext(RunConfig(), load_rules()), "none", ["dta-gold"])
    assert plan.dataset.training
    if options.dev:
        dta = benchkit.read_corpus("dta")
        gold = dta.select(select_books(dta, HELD_OUT_BOOKS))
        training_books = dta.select(~select_books(dta, HELD_OUT_BOOKS + get_catalogue()["dta"].shares_text["dta-gold"]))
        normaliser: Normaliser = train_german_normaliser([training_books, "ridges"])
        lookup = LookupNormaliser(Pairs.from_corpus(training_books) + read_pairs("ridges"))
        sources: list[Normaliser | str] = [lookup, normaliser, "reference"]
        run = benchkit.run(
            "hmm", gold, plan.dataset.training.data[0].corpus, tagset="stts", normalise=sources, trials=1
        )
    else:
        gold, normaliser = plan.dataset.corpus, resolve_normaliser("builtin", plan.dataset)
        lookup = LookupNormaliser(read_pairs("dta", scored_on="dta-gold") + read_pairs("ridges"))
        run = benchkit.run("hmm", "dta-gold", normalise=[lookup, "builtin", "reference"], trials=1)
    print_tagging_accuracy(run, gold, normaliser)

    with tempfile.TemporaryDirectory() as temporary_directory:
        file, sentences = Path(temporary_directory, "normaliser.json.gz"), gold.by_sentence()
        training_s = measure_cpu_time(lambda: benchkit.train_normaliser(language="de", without="dta-gold", out=file))[1]
        loaded, loading_s = measure_cpu_time(lambda: benchkit.load_normaliser(file))
        first_s, cached_s = (measure_cpu_time(lambda: loaded.normalise(sentences))[1] for _ in range(2))
        print(
            f"{training_s:.1f} s to read, train and save, {file.stat().st_size / 1e6:.1f} MB, {loading_s:.1f} s to "
            f"load; {gold.n_words / first_s:,.0f} words a second, and {gold.n_words / cached_s:,.0f} for cached "
            "words (CPU time)\n"
        )

    modern = benchkit.read_corpus("starter:train" if options.dev else "konvens2019")
    is_changed = flatten_sentences(normaliser.normalise(modern.by_sentence())) != flatten_sentences(
        modern.by_sentence()
    )
    registers = np.array(modern.sentences["register"].to_pylist())[modern.sentence_of_word]
    print_table(
        ["Register", "Changed %"],
        [[register, 100 * is_changed[registers == register].mean()] for register in np.unique(registers)],
    )


if __name__ == "__main__":
    main()
