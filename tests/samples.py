"""Small corpora and tools that several test files use."""

import subprocess
import sys

import benchkit

GERMAN = [
    "Die/ART Katze/NN schläft/VVFIN im/APPRART Garten/NN ./$.",
    "Anna/NE wartet/VVFIN darauf/PAV ./$.",
    "Alle/PIDAT Kinder/NN haben/VAFIN keine/PIAT Zeit/NN ./$.",
    "Der/ART Hund/NN läuft/VVFIN zum/APPRART Haus/NN ./$.",
]
OTHER_GERMAN = [
    "Die/ART Kinder/NN spielen/VVFIN im/APPRART Haus/NN ./$.",
    "Paul/NE sieht/VVFIN keine/PIAT Katze/NN ./$.",
    "Alle/PIDAT Hunde/NN warten/VVFIN darauf/PAV ./$.",
]
ENGLISH = ["The/DT cats/NNS sleep/VBP in/IN Paris/NNP ./.", "She/PRP wants/VBZ to/TO go/VB home/NN ./."]


def write_vertical(path, sentences):
    """Write ``sentences`` of ``word/TAG`` tokens to ``path``, one word and tag per line. Return ``path``."""
    blocks = ["".join("\t".join(word.rsplit("/", 1)) + "\n" for word in sentence.split()) for sentence in sentences]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(blocks), encoding="utf-8")
    return path


def write_conllu_text(path, text):
    """Write space-separated ``text`` to ``path`` as CoNLL-U, padding missing columns with ``_``. Return ``path``."""
    lines = [line.strip() for line in text.strip().splitlines()]
    rows = [line if line[:1] in ("#", "") else "\t".join([*line.split(), *"_" * 10][:10]) for line in lines]
    path.write_text("\n".join(rows) + "\n\n", encoding="utf-8")
    return path


def find_score_row(run, system=None, *, level="xpos", variant="mapped", metric="accuracy", slice="all"):
    """Return the only matching row of ``run.scores`` as a dictionary, or None."""
    expected = {"level": level, "variant": variant, "metric": metric, "slice": slice} | (
        {"system": system} if system else {}
    )
    rows = [row for row in run.scores.to_dict("records") if all(row[key] == value for key, value in expected.items())]
    assert len(rows) <= 1
    return rows[0] if rows else None


def get_score_counts(run, system=None, **filters):
    """Return ``(correct, total)`` of the row that matches ``filters``, or None."""
    row = find_score_row(run, system, **filters)
    return row and (row["correct"], row["total"])


def make_word_tagger(name, tag, **attributes):
    """Return a tagger class that predicts ``tag(word)`` for each word."""

    def tag_sentences(self, sentences):
        return [[tag(word) for word in sentence] for sentence in sentences]

    return type(
        "Made", (benchkit.Tagger,), {"name": name, "tag": tag_sentences, "__module__": "__main__", **attributes}
    )


def run_cli(*arguments, cwd):
    """Run the command line in a subprocess and return the ``CompletedProcess``."""
    command = [sys.executable, "-m", "benchkit", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", check=False)


def parse_tagged_sentences(*sentences):
    """Return the words and the tags of ``sentences`` of ``word/TAG`` tokens."""
    pairs = [[word.rsplit("/", 1) for word in sentence.split()] for sentence in sentences]
    return [[word for word, _ in words] for words in pairs], [[tag for _, tag in words] for words in pairs]


def train_and_load_tagger(tool, directory, words, tags, seed=0, attributes=None, **options):
    """Train one instance of ``tool``, and return a second instance that has loaded the model from ``directory``.

    ``attributes``, such as ``unlabelled``, are set on the first instance before training.
    """
    trainer = tool(directory, tool.Options(**options), seed)
    vars(trainer).update(attributes or {})
    trainer.train(words, tags)
    tagger = tool(directory, tool.Options(**options), seed)
    tagger.load()
    return tagger


def make_batch_tagger(function, **attributes):
    """Return a tagger class whose ``tag`` method returns ``function(sentences)``."""
    namespace = {"name": "faulty", "tag": lambda self, sentences: function(sentences), "__module__": "__main__"}
    return type("Faulty", (benchkit.Tagger,), namespace | attributes)
