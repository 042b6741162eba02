"""Feldweg's hidden Markov model: it emits ambiguity classes, and learns from untagged text by Baum-Welch."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import pydantic
from pydantic import Field

import benchkit

if TYPE_CHECKING:
    from .model import Model


class HmmEmOptions(benchkit.Options):
    """The training options. Only training reads the files, so a saved model does not need them."""

    start: Literal["counts", "biases", "none"] = Field(
        default="counts", description="The initialisation for Baum-Welch: counts of the tagged text, biases, or none."
    )
    biases: Path | None = Field(default=None, description="A TOML file of biases, for the start 'biases'.")
    lexicon: Path | None = Field(default=None, description="A file with a word, a tab and its tags on each line.")
    augment: bool = Field(default=True, description="Add the words and tags of the tagged text to the lexicon file's.")
    extra_tags: str = Field(
        default="", description="Tags that the lexicon file has and the tagged text lacks, with spaces between them."
    )
    iterations: int | None = Field(
        default=None, ge=0, description="Baum-Welch iterations; by default 20 from the start 'none', else 1."
    )
    step: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="The weight of each iteration's new estimate; by default 0.3 from counts, else 0.9.",
    )

    @pydantic.model_validator(mode="after")
    def _validate_combination(self) -> Self:
        if (self.start == "biases") != (self.biases is not None):
            raise ValueError("start=biases and biases=FILE require each other: set both or neither")
        if self.lexicon is None and not self.augment:
            raise ValueError("augment=false needs lexicon=FILE")
        if self.lexicon is None and self.extra_tags:
            raise ValueError("extra_tags needs lexicon=FILE")
        return self


class HmmEm(benchkit.TrainableTagger):
    """An HMM over ambiguity classes that learns from untagged text, after Feldweg (1995)."""

    name = "hmm-em"
    requires = (benchkit.Package("numpy"), benchkit.Package("numba"))
    also_reads = ("unlabelled",)
    tagging_options = ()
    Options = HmmEmOptions
    options: HmmEmOptions
    _model: Model

    def train(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> None:
        from .training import train_model

        train_model(sentences, tags, self.unlabelled, self.options).write_files(self.folder)

    def load(self) -> None:
        from .model import Model

        self._model = Model.from_directory(self.folder)
        self._model.tag([])  # include kernel compilation or cache loading in the load time

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        return self._model.tag(sentences)

    def tag_nbest(self, sentences: benchkit.Sentences, n: int) -> benchkit.NBest:
        return self._model.tag_nbest(sentences, n)


@benchkit.hookimpl
def register_tools(register: benchkit.Register) -> None:
    register(HmmEm)
