"""A token-classification model with its tokenizer: tagging, saving and loading."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch

import benchkit

from ..arrays import Floats32
from ..model_file import ModelFile, validate_strings
from ..networks.runtime import build_batches, create_autocast, find_device
from ..sentences import decode_tags, get_sentence_lengths, select_nbest
from . import TransformerOptions
from .hub import load_pretrained
from .pieces import Batch, PieceWindows
from .quantisation import quantise_linear_layers, should_use_int8

MODEL_FILE = ModelFile("transformer", format_version=1)
"""A model whose header lacks ``int8`` is never quantised, so that its tags do not change."""
_NETWORK_DIRECTORY = "network"
_MAX_WINDOW_LENGTH = 512
_CALIBRATION_SHAPE, _CALIBRATION_VOCABULARY_SIZE = (6, 24), 5000
"""The shape of the calibration sample for int8, and the number of lowest, mostly frequent, IDs that it draws from."""
_INT8_BATCH_SIZE, _CPU_BATCH_SIZE, _GPU_BATCH_SIZE = 384, 1024, 16_384
"""The word pieces in a tagging batch, including padding."""


class Model:
    """Tags each word by its first piece. This is the usual convention, so other programs can use the network."""

    def __init__(
        self,
        source: str,
        device: str,
        *,
        bfloat16: bool,
        tags: Sequence[str] | None = None,
        layer_limit: int | None = None,
    ) -> None:
        """Load ``source``. With ``tags`` it gets a new output layer; otherwise it must have a trained one."""
        self.device, self._bfloat16 = find_device(device), bfloat16
        self._tokenizer, self.network = load_pretrained(source, tags, layer_limit)
        self.network.to(self.device)
        config = self.network.config
        self.tags = [config.id2label[tag_id] for tag_id in range(config.num_labels)]
        self._label_to_tag: torch.Tensor | None = None
        self._is_quantised = False
        position_count = getattr(config, "max_position_embeddings", _MAX_WINDOW_LENGTH) - 2  # RoBERTa reserves two
        self._max_window_length = min(self._tokenizer.model_max_length, position_count, _MAX_WINDOW_LENGTH)

    @classmethod
    def from_directory(cls, directory: Path, options: TransformerOptions) -> Self:
        with MODEL_FILE.open_archive(directory) as (header, _):
            tags, allows_int8 = validate_strings(header["tags"]), header.get("int8", False)
        model = cls(str(directory.absolute() / _NETWORK_DIRECTORY), options.device, bfloat16=options.bfloat16)
        if model.tags != tags:
            raise benchkit.BenchkitError(
                f"{directory}: the transformer model is damaged "
                "(the tags in its header differ from the network's labels). Train it again."
            )
        model.network.requires_grad_(False)
        if allows_int8 and should_use_int8(options, model.network.config.model_type):
            model.quantise_linear_layers()
        return model

    def quantise_linear_layers(self) -> dict[str, torch.nn.Module]:
        """Run the encoder's linear layers in int8. Return the replaced layers by name."""
        self._is_quantised = True
        # Random pieces show the large channels, which depend on the weights and not on the text.
        piece_ids = np.random.default_rng(0).integers(
            min(len(self._tokenizer), _CALIBRATION_VOCABULARY_SIZE), size=_CALIBRATION_SHAPE
        )
        pieces = self.tokenise_sentences([self._tokenizer.decode(row).split() for row in piece_ids.tolist()])
        batch = pieces.build_batch(np.arange(len(pieces.windows)))
        return quantise_linear_layers(self.network.base_model, torch.from_numpy(batch.ids[:, : pieces.lengths.min()]))

    def merge_labels(self, tags: Sequence[str]) -> None:
        """Output ``tags[i]`` for the network's label i. A tag's probability is the sum over its labels."""
        self.tags = list(dict.fromkeys(tags))
        self._label_to_tag = torch.eye(len(self.tags), device=self.device)[list(map(self.tags.index, tags))]

    def write_files(self, directory: Path, encoder: str) -> None:
        self.network.save_pretrained(directory / _NETWORK_DIRECTORY)
        self._tokenizer.save_pretrained(directory / _NETWORK_DIRECTORY)
        MODEL_FILE.write_archive(directory, {"encoder": encoder, "tags": self.tags, "int8": True}, {})

    def tokenise_sentences(self, sentences: benchkit.Sentences) -> PieceWindows:
        return PieceWindows(sentences, self._tokenizer, self._max_window_length)

    def compute_logits(self, batch: Batch) -> torch.Tensor:
        """Return the logits of ``batch``, with shape (word, tag)."""
        ids, attention_mask, rows, columns = (torch.from_numpy(array).to(self.device) for array in batch[:4])
        with create_autocast(self.device, enabled=self._bfloat16):
            logits: torch.Tensor = self.network(input_ids=ids, attention_mask=attention_mask).logits
        return logits[rows, columns].float()

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        return decode_tags(self._compute_probabilities(sentences).argmax(1), self.tags, get_sentence_lengths(sentences))

    def tag_nbest(self, sentences: benchkit.Sentences, n: int) -> benchkit.NBest:
        return select_nbest(self._compute_probabilities(sentences), self.tags, get_sentence_lengths(sentences), n)

    def _compute_probabilities(self, sentences: benchkit.Sentences) -> Floats32:
        pieces = self.tokenise_sentences(sentences)
        probabilities = np.empty((pieces.n_words, len(self.tags)), np.float32)
        self.network.eval()
        cpu_batch_size = _INT8_BATCH_SIZE if self._is_quantised else _CPU_BATCH_SIZE
        batch_size = cpu_batch_size if self.device.type == "cpu" else _GPU_BATCH_SIZE
        # The outer autocast context caches the cast weights across batches.
        with torch.no_grad(), create_autocast(self.device, enabled=self._bfloat16):
            for batch in map(pieces.build_batch, build_batches(pieces.lengths, batch_size)):
                batch_probabilities = self.compute_logits(batch).softmax(1)
                if self._label_to_tag is not None:
                    batch_probabilities = batch_probabilities @ self._label_to_tag
                probabilities[batch.words] = batch_probabilities.cpu().numpy()
        return probabilities
