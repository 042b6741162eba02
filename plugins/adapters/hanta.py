"""An adapter for the Hanover Tagger and its bundled German and English models."""

from collections.abc import Iterator
from importlib.resources import files
from typing import ClassVar

import benchkit

from .input_limits import predict_in_chunks, truncate_word

_MAX_WORD_LENGTH = 100
"""HanTa's running time is quadratic in the word length."""
_MAX_SENTENCE_LENGTH = 2000
"""HanTa prunes every path whose log probability is below a fixed threshold."""


class _HanTa(benchkit.Tagger, benchkit.Lemmatizer):
    requires = (benchkit.Package("HanTa"),)
    word_by_word = True
    model: ClassVar[str]

    def load(self) -> None:
        from HanTa.HanoverTagger import HanoverTagger

        # Pass an absolute path: HanTa would otherwise unpickle a file of that name in the working directory.
        self._tagger = HanoverTagger(str(files("HanTa") / self.model))

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        return predict_in_chunks(self._tag_chunks, _MAX_SENTENCE_LENGTH, sentences)

    def _tag_chunks(self, sentences: benchkit.Sentences) -> Iterator[list[str]]:
        for sentence in sentences:
            yield self._tagger.tag_sent([truncate_word(word, _MAX_WORD_LENGTH) for word in sentence], taglevel=0)

    def lemmatize(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> list[list[str | None]]:
        return [
            [
                self._tagger.analyze(word, tag)[0] if 0 < len(word) <= _MAX_WORD_LENGTH else None
                for word, tag in zip(*sentence, strict=True)
            ]
            for sentence in zip(sentences, tags, strict=True)
        ]


class HanTa(_HanTa):
    """HanTa, an HMM over morphemes (Wartena 2019)."""

    name = "hanta"
    language = "de"
    tagset = "stts-hanta"
    trained_on = "the TIGER corpus"
    model = "morphmodel_ger.pgz"


class EnglishHanTa(_HanTa):
    """HanTa's English model, an HMM over morphemes (Wartena 2019)."""

    name = "hanta-en"
    language = "en"
    tagset = "claws-c5"
    trained_on = "the BNC Sampler and the Brown corpus"
    model = "morphmodel_en.pgz"


@benchkit.hookimpl
def register_tools(register: benchkit.Register) -> None:
    register(HanTa)
    register(EnglishHanTa)
