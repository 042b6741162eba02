"""An adapter for NLTK's Punkt and word tokenizer. Punkt is trained on load unless NLTK's data is installed."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

import benchkit

from .input_limits import Segments
from .nltk_taggers import NLTK
from .pretrained import build_tool_class

_PRETRAINED_LANGUAGES = {
    "cs": "czech", "da": "danish", "de": "german", "el": "greek", "en": "english", "es": "spanish", "et": "estonian",
    "fi": "finnish", "fr": "french", "it": "italian", "ml": "malayalam", "nl": "dutch", "no": "norwegian",
    "pl": "polish", "pt": "portuguese", "ru": "russian", "sl": "slovene", "sv": "swedish", "tr": "turkish",
}  # fmt: skip
_QUOTE = re.compile("``|''|\"")


class PunktOptions(benchkit.Options):
    text: Path | None = Field(None, description="The training text: a .txt file, or a corpus with '# text' comments.")
    own_text: bool = Field(False, description="Train on the text that is being split, as Kiss and Strunk do.")


class Punkt(benchkit.Segmenter):
    """NLTK's Punkt (Kiss and Strunk 2006) and word tokenizer. Beyond German it needs NLTK's data or an option."""

    name = "nltk-punkt"
    requires = (NLTK,)
    Options = PunktOptions
    training_text: ClassVar[str | None] = None
    """The text to train on, or None to use NLTK's pretrained parameters."""

    @classmethod
    def for_options(cls, options: PunktOptions) -> type[benchkit.Tool]:
        summary = "NLTK's Punkt (Kiss and Strunk 2006) and word tokenizer"
        if options.text or options.own_text:
            text = _read_raw_text(options.text) if options.text else ""
            text_source = f"the option text (sha256:{hashlib.sha256(text.encode()).hexdigest()[:12]})"
            sources = [text_source] * bool(text) + ["the very text that it splits"] * options.own_text
            return build_tool_class(
                [cls], f"{summary}, trained without labels on {' and '.join(sources)}.", training_text=text
            )
        if languages := _list_installed_languages():
            return build_tool_class(
                [cls], f"{summary}.", language=languages, trained_on="the texts behind NLTK's punkt_tab"
            )
        description = f"{summary}, trained without labels on starter:train, since NLTK's punkt_tab is not installed."
        return build_tool_class([cls], description, language="de", training_text=_read_raw_text(Path("starter:train")))

    def load(self) -> None:
        from nltk import tokenize

        self._word_tokenizer = tokenize.NLTKWordTokenizer()
        if self.training_text is None:
            self._punkt = tokenize.PunktTokenizer(_PRETRAINED_LANGUAGES[self.text_language or "de"])
        else:
            self._punkt = _train_punkt([self.training_text])

    def segment(self, texts: Sequence[str]) -> Segments:
        punkt = _train_punkt([self.training_text or "", *texts]) if self.options.own_text else self._punkt
        return [[self._tokenize_sentence(sentence) for sentence in punkt.tokenize(text)] for text in texts]

    def _tokenize_sentence(self, sentence: str) -> list[str]:
        """Tokenise ``sentence`` and restore its quotation marks, which NLTK rewrites in Penn Treebank style."""
        tokens: list[str] = self._word_tokenizer.tokenize(sentence)
        if '"' not in sentence and "''" not in sentence:
            return tokens
        quotes = iter(_QUOTE.findall(sentence))
        restored = [next(quotes, token) if token in ("``", "''") else token for token in tokens]
        return restored if "".join(restored) == "".join(sentence.split()) else tokens


def _train_punkt(texts: Sequence[str]) -> Any:
    from nltk.tokenize import PunktSentenceTokenizer

    return PunktSentenceTokenizer("\n\n".join(texts).strip() or None)


def _list_installed_languages() -> tuple[str, ...]:
    import nltk.data

    def is_installed(name: str) -> bool:
        try:
            return bool(nltk.data.find(f"tokenizers/punkt_tab/{name}/"))
        except LookupError:
            return False

    return tuple(code for code, name in _PRETRAINED_LANGUAGES.items() if is_installed(name))


def _read_raw_text(source: Path) -> str:
    if source.suffix.lower() == ".txt":
        try:
            text = source.read_text(encoding="utf-8-sig")
        except OSError as error:
            raise benchkit.BenchkitError(f"{source} cannot be read: {error.strerror}.") from error
        except UnicodeError as error:
            raise benchkit.BenchkitError(f"{source} is not in UTF-8. Save it in that encoding.") from error
    else:
        text = " ".join(benchkit.read_corpus(str(source)).metadata("text").drop_null().to_pylist())
    if not text.strip():
        raise benchkit.BenchkitError(
            f"{source} has no raw text to train Punkt on. Specify a .txt file, or a corpus with '# text' comments."
        )
    return text
