"""A pretrained encoder from Hugging Face, fine-tuned as a tagger, or a ready token-classification model."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

import benchkit

from ..networks.devices import Device, DeviceTagger

if TYPE_CHECKING:
    from .model import Model

_DEFAULT_ENCODERS = {"de": "deepset/gbert-base", "en": "FacebookAI/roberta-base"}
_MULTILINGUAL_ENCODER = "FacebookAI/xlm-roberta-base"


class TransformerOptions(benchkit.Options):
    encoder: Path | None = Field(None, description="The model to fine-tune: a Hugging Face hub name or a directory.")
    ready: Path | None = Field(None, description="A token-classification model to run as it is, with no training.")
    tagset: str | None = Field(None, description="The tagset of the ready model, if its labels do not show it.")
    epochs: float | None = Field(None, gt=0, description="Training epochs; the default depends on the data size.")
    layers: int | None = Field(None, ge=1, description="Keep only this many of the encoder's lowest layers.")
    frozen_layers: int | None = Field(None, ge=0, description="The number of lowest layers that are not trained.")
    learning_rate: float = Field(1e-4, gt=0, le=1, description="The peak learning rate of the top layer.")
    batch_size: int = Field(512, ge=1, description="The word pieces in a training batch.")
    max_unknown_share: float = Field(
        0.05, ge=0, le=1, description="Refuse training data in which more words have letters unknown to the encoder."
    )
    bfloat16: bool = Field(True, description="Fine-tune and tag in half precision if the hardware supports it.")
    int8: bool = Field(True, description="Use 8-bit integers in tagging and fast training, on x86 without bfloat16.")
    fast_training: bool | None = Field(
        None, description="Train fewer layers, in int8 if it applies. By default, only for GBERT where int8 applies."
    )
    training_threads: int = Field(2, ge=1, le=1024, description="The same seed and number give the same model.")
    device: Device = "cpu"

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        if self.ready and (training_options := self.model_fields_set - {"ready", "tagset", "device"}):
            raise ValueError(
                f"{min(training_options)} is for fine-tuning a model, but the option ready disables training"
            )
        if self.layers and self.frozen_layers and self.frozen_layers >= self.layers:
            raise ValueError(f"frozen_layers={self.frozen_layers} must be less than layers={self.layers}")
        if self.tagset and not self.ready:
            raise ValueError("tagset requires the option ready; a fine-tuned model has the tagset of its training data")
        return self


class _TransformerBase(DeviceTagger):
    name = "transformer"
    requires = (benchkit.Package("torch"), benchkit.Package("transformers"))
    Options = TransformerOptions
    options: TransformerOptions
    _model: Model

    @classmethod
    def get_resource_versions(cls, options: TransformerOptions, language: str | None) -> dict[str, str]:
        source = _select_source(options, language)
        return {} if Path(source).exists() else {source: _fetch_revision(source)}

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        return self._model.tag(sentences)

    def tag_nbest(self, sentences: benchkit.Sentences, n: int) -> benchkit.NBest:
        return self._model.tag_nbest(sentences, n)


class Transformer(_TransformerBase, benchkit.TrainableTagger):
    """A pretrained encoder, fine-tuned: by default GBERT for German, RoBERTa for English, and otherwise XLM-R."""

    only_when_named = "downloads a model and trains for minutes"
    tagging_options = ("bfloat16", "int8", "device")

    @classmethod
    def for_options(cls, options: TransformerOptions) -> type[benchkit.Tool]:
        return cls if options.ready is None else _create_ready_tagger(_format_source(options.ready), options.tagset)

    def train(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> None:
        from ..features.examples import Examples
        from .training import fine_tune_encoder

        encoder = _select_source(self.options, self.text_language)
        fine_tune_encoder(
            encoder, Examples.from_sentences(sentences, tags, self.coarse), self.options, self.seed
        ).write_files(self.folder, encoder)

    def load(self) -> None:
        from .model import Model

        self._model = Model.from_directory(self.folder, self.options)


def _create_ready_tagger(source: str, declared_tagset: str | None) -> type[benchkit.Tagger]:
    from .hub import fetch_config
    from .labels import convert_piece_labels

    word_tags = convert_piece_labels(list(fetch_config(source).id2label.values()))
    output_tagset = declared_tagset or benchkit.tagset_of_tags(word_tags)

    class Ready(_TransformerBase):
        """A ready token-classification model, run as it is."""

        tagset = output_tagset
        levels = ("upos",) if output_tagset == "upos" else ("xpos",)
        trained_on = f"the data of {source}, which may include this gold"

        def load(self) -> None:
            from .model import Model

            self._model = Model(source, self.options.device, bfloat16=False)
            self._model.merge_labels(word_tags)

    return Ready


def _select_source(options: TransformerOptions, language: str | None) -> str:
    """Return the hub name or the directory of the model that ``options`` and ``language`` select."""
    path = options.ready or options.encoder
    return _format_source(path) if path else _DEFAULT_ENCODERS.get(language or "", _MULTILINGUAL_ENCODER)


def _fetch_revision(repository: str) -> str:
    """Return the commit that loading ``repository`` resolves to: the hub's latest or, offline, the downloaded one."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, "config.json")).parent.name
    except Exception:  # loading needs the same file, and reports the cause as this system's failure
        return "unknown"


def _format_source(path: Path) -> str:
    """Return ``path`` with forward slashes, which hub names use on every platform."""
    return path.as_posix()


@benchkit.hookimpl
def register_tools(register: benchkit.Register) -> None:
    register(Transformer)
