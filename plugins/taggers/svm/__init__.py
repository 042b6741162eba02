"""A linear support vector machine over a window of words, after FLORS (Schnabel and Schütze 2014)."""

from typing import TYPE_CHECKING

from pydantic import Field

import benchkit

if TYPE_CHECKING:
    from .model import Predictor


class SvmOptions(benchkit.Options):
    epochs: int = Field(10, ge=1, le=1000, description="The number of training epochs.")
    indicators: int = Field(500, ge=1, le=4000, description="The number of frequent words counted as contexts.")
    dimensions: int = Field(24, ge=0, le=500, description="The context vector size on each side; 0 disables it.")
    folds: int = Field(10, ge=2, le=100, description="The number of folds for the jackknifed features in training.")
    online: bool = Field(False, description="Add each sentence to the context counts before tagging it.")


class Svm(benchkit.TrainableTagger):
    """A fast window SVM over spelling, context counts and an HMM's tags, which also learns from unlabelled text."""

    name = "svm"
    version = "2"
    compatible_versions = ("1",)
    requires = (benchkit.Package("numpy"), benchkit.Package("numba"), benchkit.Package("scipy"))
    also_reads = ("unlabelled",)
    tagging_options = unread_in_training = ("online",)
    Options = SvmOptions
    options: SvmOptions
    _predictor: Predictor

    def train(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> None:
        from ..features.examples import Examples
        from .storage import write_model
        from .training import train_model

        model = train_model(
            Examples.from_sentences(sentences, tags, self.coarse), self.unlabelled, self.options, self.seed
        )
        write_model(model, self.folder)

    def load(self) -> None:
        from .model import Predictor
        from .storage import read_model

        self._predictor = Predictor(read_model(self.folder), online=self.options.online, directory=self.folder)
        self.is_stateful = self.options.online

    def save_precomputed(self) -> None:
        self._predictor.posterior_model.save_parameters(self.folder)

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        return self._predictor.tag(sentences)

    def tag_nbest(self, sentences: benchkit.Sentences, n: int) -> benchkit.NBest:
        return self._predictor.tag_nbest(sentences, n)


@benchkit.hookimpl
def register_tools(register: benchkit.Register) -> None:
    register(Svm)
