"""A fast tagger plugin and tiny corpora for the experiment tests."""

import json

from samples import write_vertical

PLUGIN_SOURCE = '''
import json, os, random, time
from collections import Counter, defaultdict
from pathlib import Path
from pydantic import Field
import benchkit

class Memory(benchkit.TrainableTagger):
    """Predicts each word's most frequent tag, and logs its training data."""
    name = "memory"
    also_reads = ("unlabelled",)

    class Options(benchkit.Options):
        log: str = ""
        guess: str = "NN"
        noise: float = 0
        fails_on: str = ""
        lexicon: Path | None = None

    def train(self, sentences, tags):
        texts = [" ".join(f"{w}/{t}" for w, t in zip(*pair)) for pair in zip(sentences, tags)]
        if self.options.log:
            entry = {"guess": self.options.guess, "seed": self.seed, "sentences": texts}
            with open(self.options.log, "a", encoding="utf-8") as log:
                log.write(json.dumps(entry) + "\\n")
        if self.options.fails_on and self.options.fails_on in " ".join(texts):
            raise RuntimeError("cannot learn that")
        counts = defaultdict(Counter)
        for words, sentence_tags in zip(sentences, tags):
            for word, tag in zip(words, sentence_tags):
                counts[word][tag] += 1
        known = {words[-1]: "ITJ" for words in self.unlabelled}
        if self.options.lexicon:
            known |= dict(line.split() for line in self.options.lexicon.read_text(encoding="utf-8").splitlines())
        known |= {word: tag_counts.most_common(1)[0][0] for word, tag_counts in counts.items()}
        (self.folder / "model.json").write_text(json.dumps(known))

    def tag(self, sentences):
        known, rng = json.loads((self.folder / "model.json").read_text()), random.Random(self.seed)
        return [
            ["XY" if rng.random() < self.options.noise else known.get(word, self.options.guess) for word in words]
            for words in sentences
        ]
'''
NEWS = [
    "Der/ART Rat/NN tagt/VVFIN heute/ADV im/APPRART Rathaus/NN ./$.",
    "Das/ART Amt/NN prüft/VVFIN den/ART Antrag/NN ./$.",
    "Das/ART Gesetz/NN gilt/VVFIN ab/APPR morgen/ADV ./$.",
    "Die/ART Stadt/NN baut/VVFIN eine/ART Brücke/NN ./$.",
    "Der/ART Bürgermeister/NN lobt/VVFIN den/ART Plan/NN ./$.",
]
CHAT = ["Das/PDS geht/VVFIN nicht/PTKNEG", "ich/PPER lache/VVFIN", "du/PPER kommst/VVFIN nie/ADV", "na/ITJ gut/ADJD"]
TEST = [
    "Das/PDS kennt/VVFIN Anna/NE nicht/PTKNEG ./$.",
    "Paul/NE und/KON Lena/NE sehen/VVFIN den/ART Plan/NN ./$.",
    "ich/PPER mag/VVFIN Berlin/NE ./$.",
    "Paul/NE mag/VVFIN Lena/NE nie/ADV ./$.",
]


def write_project(directory):
    """Write the plugin and the corpora to ``directory``. ``leaky.tsv`` is ``NEWS`` and one long ``TEST`` sentence."""
    for name, sentences in {"news": NEWS, "chat": CHAT, "test": TEST, "leaky": [*NEWS, TEST[1]]}.items():
        write_vertical(directory / f"{name}.tsv", sentences)
    (directory / "memory.py").write_text(PLUGIN_SOURCE, encoding="utf-8")
    return directory


def write_design(directory, body="", *, header='plugins = "memory.py"', options=""):
    """Write an experiment file in which the tagger ``memory`` logs its training data, and return its path."""
    log = json.dumps(str(directory / "log"))
    text = f'{header}\ngold = "test.tsv"\n{body}\n[options.memory]\nlog = {log}\n{options}\n'
    (directory / "experiment.toml").write_text(text, encoding="utf-8")
    return directory / "experiment.toml"


def read_training_log(directory):
    """Return the log entry of each model that was trained in ``directory``."""
    log = directory / "log"
    return [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()] if log.exists() else []


def get_mean_accuracy(results, training, tagger="memory"):
    mixes = results.mixes
    [value] = mixes.loc[(mixes.training == training) & (mixes.tagger == tagger) & (mixes["slice"] == "all"), "mean"]
    return value
