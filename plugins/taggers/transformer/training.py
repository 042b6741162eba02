"""Fine-tuning an encoder."""

import math
import re
from collections import Counter
from typing import Any

import numpy as np
import torch

import benchkit

from ..arrays import Ints
from ..features.examples import Examples, sample_indices
from ..networks.runtime import build_batches, use_thread_count
from . import TransformerOptions
from .hub import fetch_config
from .model import Model
from .pieces import PieceWindows
from .quantisation import should_use_int8

_TARGET_WORD_COUNT, _MAX_EPOCHS = 400_000, 10
_PHASES = ((0.6, 0.0), (0.4, 0.75))
"""For each phase, its fraction of the epochs and the minimum share of sentences in the full tagset."""
_WARM_UP_SHARE = 0.06
_LAYER_DECAY = 0.9
_MIN_REDUCED_DEPTH = 12
_FAST_ENCODERS = {"deepset/gbert-base"}
"""The encoders for which fast training was measured to cost under 0.2 points. It costs RoBERTa 0.4."""


def fine_tune_encoder(encoder: str, examples: Examples, options: TransformerOptions, seed: int) -> Model:
    """Fine-tune a pretrained encoder as a tagger.

    Args:
        encoder: A hub name or a directory.
        examples: The training data.
        options: The tagger's options.
        seed: The random seed.

    Returns:
        The fine-tuned model.

    Raises:
        BenchkitError: If the encoder cannot be loaded or does not know the script, no sentence is sampled, or the loss
            is not finite.
    """
    config = fetch_config(encoder)
    has_int8 = should_use_int8(options, config.model_type)
    is_fast = has_int8 and encoder in _FAST_ENCODERS if options.fast_training is None else options.fast_training
    uses_int8 = is_fast and has_int8
    if is_fast:
        options = _reduce_layers(options, config.num_hidden_layers)
    torch.manual_seed(seed)
    model = Model(encoder, options.device, bfloat16=options.bfloat16, tags=examples.tags, layer_limit=options.layers)
    pieces = model.tokenise_sentences(examples.sentences)
    _validate_script_coverage(encoder, pieces, options.max_unknown_share)
    schedule = _build_schedule(examples, pieces, options, np.random.default_rng(seed))

    # Most pieces never occur in the training data. Freezing all embeddings keeps seen and unseen pieces comparable.
    model.network.get_input_embeddings().requires_grad_(False)
    optimiser = torch.optim.AdamW(_build_parameter_groups(model.network, options), fused=True)
    warm_up_steps = max(1.0, _WARM_UP_SHARE * len(schedule))
    scheduler = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up_steps, 1 - step / len(schedule))
    )
    gold, is_coarse, is_fine_tag = (
        torch.from_numpy(array).to(model.device)
        for array in (examples.tag_ids, examples.is_coarse_word, examples.is_fine_tag)
    )
    replaced_layers = model.quantise_linear_layers() if uses_int8 else {}
    _enable_dropout(model.network, in_attention=not uses_int8)
    with use_thread_count(options.training_threads):
        for step_index, batch in enumerate(map(pieces.build_batch, schedule)):
            benchkit.report_progress(step_index, len(schedule))
            words = torch.from_numpy(batch.words).to(model.device)
            scores = model.compute_logits(batch).masked_fill(is_coarse[words, None] & is_fine_tag, -torch.inf)
            loss = torch.nn.functional.cross_entropy(scores, gold[words], reduction="sum") / options.batch_size
            if not loss.isfinite():
                raise benchkit.BenchkitError("Training diverged. Try a lower learning_rate.")
            torch.autograd.backward(loss)
            optimiser.step()
            optimiser.zero_grad()
            scheduler.step()
    for name, layer in replaced_layers.items():
        model.network.base_model.set_submodule(name, layer)
    return model


def _reduce_layers(options: TransformerOptions, depth: int) -> TransformerOptions:
    """Drop the top layer of a deep encoder and freeze its lowest third, unless ``options`` set either number.

    The top layer is specific to the pretraining task (Sajjad et al. 2023), and fine-tuning changes the lowest least.
    """
    if depth < _MIN_REDUCED_DEPTH or options.layers is not None or options.frozen_layers is not None:
        return options
    return options.model_copy(update={"layers": depth - 1, "frozen_layers": depth // 3})


def _enable_dropout(network: torch.nn.Module, *, in_attention: bool) -> None:
    """Enable dropout. On a CPU, PyTorch has a fused attention kernel only without dropout of the attention weights."""
    network.train(in_attention)
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.train()


def _validate_script_coverage(encoder: str, pieces: PieceWindows, max_unknown_share: float) -> None:
    """Reject text whose words the encoder cannot distinguish, because it maps their letters to the unknown token.

    Words without letters, such as emoji, are not counted: the unknown token suffices to tag them.
    """
    counts = Counter({form: count for form, count in pieces.unknown_word_counts.items() if any(map(str.isalpha, form))})
    if (share := counts.total() / pieces.n_words) > max_unknown_share:
        examples = ", ".join(repr(form[:20]) for form, _ in counts.most_common(3))
        raise benchkit.BenchkitError(
            f"The encoder '{encoder}' does not know the script of the training data: its tokenizer has no pieces for "
            f"{share:.1%} of the words, such as {examples}, so it cannot distinguish them.\n"
            "Use hmm, svm or neural, or set the option encoder to a model for this script. To train regardless, raise "
            f"the option max_unknown_share from {max_unknown_share:g}."
        )


def _build_schedule(
    examples: Examples, pieces: PieceWindows, options: TransformerOptions, rng: np.random.Generator
) -> list[Ints]:
    """Return the window indices of each training step."""
    sentence_indices = examples.sentence_indices[[window.first for window in pieces.windows]]
    word_count = int(examples.copy_counts @ examples.lengths)
    epochs = options.epochs or min(_TARGET_WORD_COUNT / word_count, _MAX_EPOCHS)
    steps = []
    for fraction, min_fine_share in _PHASES if examples.is_coarse_sentence.any() else [(1, 0)]:
        weights, phase_epochs = examples.compute_sampling_weights(min_fine_share)[sentence_indices], fraction * epochs
        for _ in range(math.ceil(phase_epochs)):
            windows = sample_indices(weights * phase_epochs / math.ceil(phase_epochs), rng)
            steps += [windows[batch] for batch in build_batches(pieces.lengths[windows], options.batch_size, rng)]
    if not steps:
        raise benchkit.BenchkitError(f"epochs={epochs:g} samples no sentence of the training data. Increase epochs.")
    return steps


def _build_parameter_groups(network: Any, options: TransformerOptions) -> list[dict[str, Any]]:
    """Freeze the lowest layers, and apply layer-wise learning rate decay to the others (Howard and Ruder 2018)."""
    depth, learning_rate = network.config.num_hidden_layers, options.learning_rate
    groups: dict[float, list[torch.Tensor]] = {}
    has_trainable_layer = False
    for name, weights in network.named_parameters():
        layer = re.search(r"\.([0-9]+)\.", name)
        layers_from_top = depth - 1 - int(layer[1]) if layer else depth if "embed" in name else None
        if options.frozen_layers and layers_from_top is not None and layers_from_top >= depth - options.frozen_layers:
            weights.requires_grad_(False)
        if weights.requires_grad:
            has_trainable_layer |= layer is not None
            groups.setdefault(
                10 * learning_rate if layers_from_top is None else learning_rate * _LAYER_DECAY**layers_from_top, []
            ).append(weights)
    if options.frozen_layers and not has_trainable_layer:  # also for ALBERT, whose layers share their weights
        raise benchkit.BenchkitError(
            f"frozen_layers={options.frozen_layers} freezes all {depth} layers of the encoder. Reduce frozen_layers."
        )
    return [{"params": weights, "lr": group_rate} for group_rate, weights in groups.items()]
