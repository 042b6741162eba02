"""Adapters for standalone segmenters: SoMaJo, syntok and NLTK's Punkt."""

from collections.abc import Sequence

import benchkit

from .input_limits import Segments
from .punkt import Punkt


class SoMaJo(benchkit.Segmenter):
    """SoMaJo's rules for tokens and sentences (Proisl and Uhrig 2016)."""

    name = "somajo"
    language = tuple(benchkit.SOMAJO_LANGUAGES)
    requires = (benchkit.Package("somajo"),)

    def load(self) -> None:
        import somajo

        self._segmenter = somajo.SoMaJo(benchkit.SOMAJO_LANGUAGES[self.text_language or "de"])

    def segment(self, texts: Sequence[str]) -> Segments:
        return [
            [[token.text for token in sentence] for sentence in self._segmenter.tokenize_text(text.split("\n\n"))]
            for text in texts
        ]


class Syntok(benchkit.Segmenter):
    """syntok's rules for tokens and sentences (Leitner 2019)."""

    name = "syntok"
    language = ("de", "en", "es")
    requires = (benchkit.Package("syntok"),)

    def load(self) -> None:
        from syntok import segmenter, tokenizer

        self._segmenter = segmenter
        # By default syntok drops the hyphens and underscores at which it splits, and rewrites "n't" as "not".
        self._tokenizer = tokenizer.Tokenizer(emit_hyphen_or_underscore_sep=True, replace_not_contraction=False)

    def segment(self, texts: Sequence[str]) -> Segments:
        return [
            [
                [token.value for token in sentence if token.value]
                for _, paragraph in self._segmenter.preprocess_with_offsets(text)
                for sentence in self._segmenter.segment(self._tokenizer.tokenize(paragraph))
            ]
            for text in texts
        ]


@benchkit.hookimpl
def register_tools(register: benchkit.Register) -> None:
    register(SoMaJo)
    register(Syntok)
    register(Punkt)
