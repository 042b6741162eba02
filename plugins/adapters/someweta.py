"""An adapter for SoMeWeTa's averaged structured perceptron, with its defaults and no optional resources."""

import random
from itertools import chain
from typing import TYPE_CHECKING

from pydantic import Field

import benchkit

if TYPE_CHECKING:
    from ..taggers.model_file import ModelFile


def _get_model_file() -> ModelFile:
    """Return the archive format. SoMeWeTa's native format is unversioned, nondeterministic and slow."""
    from ..taggers.model_file import ModelFile

    return ModelFile("someweta", format_version=1)


class SoMeWeTaOptions(benchkit.Options):
    beam: int = Field(5, ge=1, description="The number of paths in the beam search.")
    iterations: int = Field(10, ge=1, description="Passes over the training data.")


class SoMeWeTa(benchkit.TrainableTagger):
    """SoMeWeTa, a structured perceptron for social media and web text (Proisl 2018)."""

    name = "someweta"
    tagging_options = ("beam",)
    requires = (benchkit.Package("someweta", "SoMeWeTa"),)
    Options = SoMeWeTaOptions

    def train(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> None:
        import numpy as np
        from someweta import ASPTagger

        from ..taggers.sentences import count_tagged_sentences

        count_tagged_sentences(sentences, tags)
        tagger = ASPTagger(beam_size=self.options.beam, iterations=self.options.iterations)
        random.seed(self.seed)  # SoMeWeTa shuffles with the global generator
        tagger.train(list(chain(*sentences)), list(chain(*tags)), [len(words) for words in sentences if words])

        weights = np.array(list(tagger.weights.values()), np.float64).ravel()
        nonzero_indices = np.flatnonzero(weights)
        header = {"features": list(tagger.weights), "tags": list(tagger.target_mapping)}
        _get_model_file().write_archive(
            self.folder, header, {"places": nonzero_indices, "weights": weights[nonzero_indices]}
        )

    def load(self) -> None:
        import numpy as np
        from someweta import ASPTagger

        from ..taggers.model_file import validate_strings

        with _get_model_file().open_archive(self.folder) as (header, arrays):
            features, tags = validate_strings(header["features"]), validate_strings(header["tags"])
            weights = np.zeros((len(features), len(tags)))
            weights.put(arrays["places"], arrays["weights"])
        self._tagger = ASPTagger(beam_size=self.options.beam)
        self._tagger.weights = dict(zip(features, weights, strict=True))
        self._tagger.target_mapping = {tag: tag_id for tag_id, tag in enumerate(tags)}
        self._tagger.target_size = len(tags)

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        return [[tag for _, tag in self._tagger.tag_sentence(list(sentence))] for sentence in sentences]


@benchkit.hookimpl
def register_tools(register: benchkit.Register) -> None:
    register(SoMeWeTa)
