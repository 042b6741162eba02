"""Seeded synthetic corpora in several shapes, for ``entry_points.py``. Nothing in benchkit was tuned on them."""

import random
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

_STTS = "NN ART APPR ADJA NE VVFIN ADV KON VAFIN PPER ADJD VVPP CARD VVINF KOUS PPOSAT VMFIN PRELS PRF PTKVZ"
_UPOS = ("NOUN", "DET", "ADP", "ADJ", "PROPN", "VERB", "ADV", "CCONJ", "AUX", "PRON")
_CASES, _RELATIONS = ("Nom", "Acc", "Dat", "Gen"), ("nsubj", "obj", "obl", "amod", "det", "case", "advmod")
_STEM_COUNT = 200_000
_DOCUMENT_WORDS = 500
_ERROR_RATE, _JOIN_RATE, _RESPELLING_RATE = 0.05, 0.01, 0.3


@dataclass(frozen=True)
class Shape:
    """The parameters of a synthetic corpus.

    Attributes:
        consonants: The first letters of syllables.
        vowels: The second letters of syllables.
        tag_count: The size of a synthetic tagset; 0 selects common STTS tags, to which the label rules apply.
        sentence_count: A fixed number of sentences, regardless of the corpus size.
        as_files: Whether each document is a separate file, and therefore a register.
    """

    consonants: str = "bdfghklmnprstwz"
    vowels: str = "aeiouäö"
    tag_count: int = 0
    sentence_count: int | None = None
    as_files: bool = False


SHAPES = {
    "plain": Shape(),
    "georgian": Shape("ბგდვზთკლმნპრსტქშ", "აეიოუ", tag_count=20),
    "500-tags": Shape(tag_count=500),
    "files": Shape(as_files=True),
    "long": Shape(sentence_count=10),
}


class Word(NamedTuple):
    form: str
    lemma: str
    tag: int
    modern: str


class TextGenerator:
    """Tags follow a Markov chain and stems Zipf's law. Tags share endings and stems, so many forms are ambiguous."""

    def __init__(self, shape: Shape, seed: int) -> None:
        self.shape, self.random = shape, random.Random(seed)
        self.tags = [f"T{index:03}" for index in range(shape.tag_count)] or _STTS.split()
        self._syllables = [first + second for first in shape.consonants for second in shape.vowels]
        self.random.shuffle(self._syllables)
        self._endings = self.random.choices(self._syllables, k=len(self.tags))
        self._successors = [self.random.choices(range(len(self.tags)), k=12) for _ in self.tags]
        self._zipf = list(accumulate(rank**-1.3 for rank in range(1, _STEM_COUNT + 1)))

    def generate_sentences(self, word_count: int) -> list[list[Word]]:
        tag, words = 0, []
        for rank in self.random.choices(range(_STEM_COUNT), cum_weights=self._zipf, k=word_count):
            tag = self.random.choice(self._successors[tag])
            stem = self._build_stem(rank)
            modern = stem + self._endings[tag]
            historical = modern.replace(self.shape.vowels[0], self.shape.vowels[1] * 2)
            words.append(Word(historical if rank * 0.618 % 1 < _RESPELLING_RATE else modern, stem, tag, modern))
        ends = [0]
        while ends[-1] < word_count:
            ends.append(
                ends[-1]
                + (word_count // self.shape.sentence_count if self.shape.sentence_count else self.random.randint(3, 30))
            )
        return [words[start:end] for start, end in pairwise(ends)]

    def _build_stem(self, rank: int) -> str:
        quotient, digit = divmod(rank, len(self._syllables))
        return self._syllables[digit] + (self._build_stem(quotient) if quotient else "")

    def add_errors(self, sentence: list[Word], join_rate: float) -> list[Word]:
        """Return ``sentence`` with some incorrect labels, joining each word to the previous one at ``join_rate``."""
        output_words: list[Word] = []
        for word in sentence:
            if output_words and self.random.random() < join_rate:
                output_words[-1] = output_words[-1]._replace(form=output_words[-1].form + word.form)
            elif self.random.random() < _ERROR_RATE:
                output_words.append(word._replace(lemma=word.form, tag=self.random.randrange(len(self.tags))))
            else:
                output_words.append(word)
        return output_words

    def format_conllu(self, sentence: list[Word]) -> str:
        lines = []
        for word_id, (form, lemma, tag, modern) in enumerate(sentence, 1):
            head, relation = (max(1, word_id - 1 - tag % 3), _RELATIONS[tag % 7]) if word_id > 1 else (0, "root")
            labels = f"{_UPOS[tag % 10]}\t{self.tags[tag]}\tCase={_CASES[tag % 4]}\t{head}\t{relation}"
            lines.append(f"{word_id}\t{form}\t{lemma}\t{labels}\t_\tNorm={modern}\n")
        return "".join(lines) + "\n"


def write_corpora(directory: Path, shape: Shape, word_count: int, seed: int) -> None:
    """Write the corpora ``learn`` and ``gold`` of ``word_count`` words each, and system outputs ``a`` and ``b``."""
    generator = TextGenerator(shape, seed)
    train, gold = generator.generate_sentences(word_count), generator.generate_sentences(word_count)
    texts = {"learn": train, "gold": gold}
    for name, join_rate in (("a", 0), ("b", _JOIN_RATE)):
        texts[name] = [generator.add_errors(sentence, join_rate) for sentence in gold]
    for name, sentences in texts.items():
        document_count = min(max(1, word_count // _DOCUMENT_WORDS), len(sentences))
        bounds = pairwise(len(sentences) * index // document_count for index in range(document_count + 1))
        documents = [
            f"# newdoc id = {name}-{start}\n" + "".join(map(generator.format_conllu, sentences[start:end]))
            for start, end in bounds
        ]
        (directory / name).mkdir(parents=True)
        for index, text in enumerate(documents if shape.as_files else ["".join(documents)]):
            (directory / name / f"text{index}.conllu").write_text(text, encoding="utf-8")
