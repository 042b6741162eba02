"""An adapter for CRFsuite's linear-chain CRF, with standard window features for tagging."""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from pydantic import Field

import benchkit

from .input_limits import replace_surrogates

if TYPE_CHECKING:
    from ..taggers.model_file import ModelFile


class _WordFeatures(NamedTuple):
    """The features that a word contributes at each offset of the context window."""

    centre: list[bytes]
    minus_2: list[bytes]
    minus_1: list[bytes]
    plus_1: list[bytes]
    plus_2: list[bytes]


_BOUNDARY = _WordFeatures([], [b"-2"], [b"-1"], [b"+1"], [b"+2"])


def _extract_word_features(word: str) -> _WordFeatures:
    """Return the features of ``word`` as bytes, which python-crfsuite would otherwise encode per occurrence."""
    word = replace_surrogates(word)
    lower = word.lower()
    features = [
        f"w={word}",
        f"l={lower}",
        f"s1={lower[-1:]}",
        f"s2={lower[-2:]}",
        f"s3={lower[-3:]}",
        f"s4={lower[-4:]}",
    ]
    features += [f"p1={lower[:1]}", f"p2={lower[:2]}", f"p3={lower[:3]}", "bias"]
    if word[:1].isupper():
        features.append("capital")
    if word.isupper():
        features.append("capitals")
    if any(map(str.isdigit, word)):
        features.append("digit")
    if "-" in word:
        features.append("hyphen")
    encoded_word, suffix = lower.encode(), lower[-3:].encode()
    return _WordFeatures(
        list(map(str.encode, features)),
        [b"-2=" + encoded_word],
        [b"-1=" + encoded_word, b"-1s=" + suffix],
        [b"+1=" + encoded_word, b"+1s=" + suffix],
        [b"+2=" + encoded_word],
    )


def extract_features(sentences: benchkit.Sentences) -> Iterator[list[list[bytes]]]:
    """Yield the per-word features of each sentence. Features are cached per distinct word within a call."""
    extract_cached = cache(_extract_word_features)
    for sentence in sentences:
        words = [_BOUNDARY, _BOUNDARY, *map(extract_cached, sentence), _BOUNDARY, _BOUNDARY]
        yield [
            [*word.centre, *first.minus_2, *second.minus_1, *fourth.plus_1, *fifth.plus_2]
            for first, second, word, fourth, fifth in zip(*(words[start:] for start in range(5)), strict=False)
        ]


def _get_model_file() -> ModelFile:
    """Return the checksummed archive format, which is required because CRFsuite does not validate file offsets."""
    from ..taggers.model_file import ModelFile

    return ModelFile("crfsuite", format_version=1)


class CrfSuiteOptions(benchkit.Options):
    iterations: int = Field(100, ge=1, description="The maximum number of L-BFGS iterations.")
    c1: float = Field(0.1, ge=0, description="The weight of L1 regularisation.")
    c2: float = Field(0.1, ge=0, description="The weight of L2 regularisation.")


class CrfSuite(benchkit.TrainableTagger):
    """CRFsuite's linear-chain CRF (Okazaki 2007), over words and affixes in a window of five."""

    name = "crfsuite"
    requires = (benchkit.Package("pycrfsuite", "python-crfsuite"), benchkit.Package("numpy"))
    tagging_options = ()
    Options = CrfSuiteOptions

    def train(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> None:
        import numpy as np
        import pycrfsuite

        from ..taggers.sentences import count_tagged_sentences, decode_tags, get_sentence_lengths, index_strings

        count_tagged_sentences(sentences, tags)
        tag_names, tag_ids = index_strings(tags)
        # Numeric labels avoid CRFsuite's restrictions on the characters in a tag.
        labels = decode_tags(tag_ids, list(map(str, range(len(tag_names)))), get_sentence_lengths(tags))
        parameters = {"c1": self.options.c1, "c2": self.options.c2, "max_iterations": self.options.iterations}
        trainer = pycrfsuite.Trainer("lbfgs", parameters, verbose=False)
        for sentence_features, sentence_labels in zip(extract_features(sentences), labels, strict=True):
            if sentence_features:
                trainer.append(sentence_features, sentence_labels)
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / "crfsuite.tmp"
        trainer.train(str(path))
        model = path.read_bytes()
        path.unlink()
        _get_model_file().write_archive(self.folder, {"tags": tag_names}, {"model": np.frombuffer(model, np.uint8)})

    def load(self) -> None:
        import pycrfsuite

        from ..taggers.model_file import validate_strings

        with _get_model_file().open_archive(self.folder) as (header, arrays):
            self._model = arrays["model"].tobytes()  # CRFsuite reads from these bytes for as long as it is open
            if self._model[:4] != b"lCRF" or int.from_bytes(self._model[4:8], "little") != len(self._model):
                raise ValueError("the embedded CRFsuite model is incomplete")
            self._tagger = pycrfsuite.Tagger()
            self._tagger.open_inmemory(self._model)
            self._tags = dict(zip(self._tagger.labels(), validate_strings(header["tags"]), strict=True))

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        return [
            [self._tags[label] for label in self._tagger.tag(sentence_features)]
            for sentence_features in extract_features(sentences)
        ]

    def tag_nbest(self, sentences: benchkit.Sentences, n: int) -> benchkit.NBest:
        import numpy as np

        from ..taggers.sentences import get_sentence_lengths, select_nbest

        marginals = np.fromiter(
            chain.from_iterable(map(self._compute_marginals, extract_features(sentences))), np.float64
        )
        return select_nbest(
            marginals.reshape(-1, len(self._tags)), list(self._tags.values()), get_sentence_lengths(sentences), n
        )

    def _compute_marginals(self, sentence_features: list[list[bytes]]) -> list[float]:
        self._tagger.set(sentence_features)
        return [
            self._tagger.marginal(label, position) for position in range(len(sentence_features)) for label in self._tags
        ]


@benchkit.hookimpl
def register_tools(register: benchkit.Register) -> None:
    register(CrfSuite)
