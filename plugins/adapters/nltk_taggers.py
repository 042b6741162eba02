"""Adapters for NLTK's trainable taggers, with NLTK's default parameters."""

import json
import pickle
from typing import Any

from pydantic import Field

import benchkit

NLTK = benchkit.Package("nltk", without=("scipy", "sklearn"))


class _NltkTagger(benchkit.TrainableTagger):
    requires = (NLTK,)
    _tagger: Any

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        return [[tag for _, tag in self._tagger.tag(sentence)] for sentence in sentences]


def _pair_words_with_tags(sentences: benchkit.Sentences, tags: benchkit.Sentences) -> list[list[tuple[str, str]]]:
    """Return each sentence as ``(word, tag)`` pairs, omitting empty sentences, on which the perceptron fails."""
    return [list(zip(words, labels, strict=True)) for words, labels in zip(sentences, tags, strict=True) if words]


class TnTOptions(benchkit.Options):
    beam: int = Field(1000, ge=1, description="Paths that are this many times less probable than the best are dropped.")
    capitalisation: bool = Field(False, description="Keep separate states for capitalised words.")


class TnT(_NltkTagger):
    """NLTK's trigram HMM, after Brants (2000)."""

    name = "nltk-tnt"
    Options = TnTOptions
    unsafe_model = "is a pickle, since NLTK has no file format for it"

    def train(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> None:
        from nltk.tag import tnt

        tagger = tnt.TnT(N=self.options.beam, C=self.options.capitalisation)
        tagger.train(_pair_words_with_tags(sentences, tags))
        (self.folder / "tagger.pickle").write_bytes(pickle.dumps(tagger))

    def load(self) -> None:
        self._tagger = pickle.loads((self.folder / "tagger.pickle").read_bytes())


class PerceptronOptions(benchkit.Options):
    iterations: int = Field(5, ge=1, description="Passes over the training data.")


class Perceptron(_NltkTagger):
    """NLTK's greedy averaged perceptron."""

    name = "nltk-perceptron"
    tagging_options = ()
    Options = PerceptronOptions

    def train(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> None:
        from nltk.tag.perceptron import PerceptronTagger

        tagger = PerceptronTagger(load=False)
        # NLTK shuffles with the global generator, which benchkit seeds.
        tagger.train(_pair_words_with_tags(sentences, tags), nr_iter=self.options.iterations)
        weights, lexicon, classes = tagger.encode_json_obj()
        (self.folder / "perceptron.json").write_text(json.dumps([weights, lexicon, sorted(classes)]), encoding="utf-8")

    def load(self) -> None:
        from nltk.tag.perceptron import PerceptronTagger

        self._tagger = PerceptronTagger.decode_json_obj(json.loads((self.folder / "perceptron.json").read_bytes()))


@benchkit.hookimpl
def register_tools(register: benchkit.Register) -> None:
    register(TnT)
    register(Perceptron)
