"""Replacing the linear layers of an encoder with 8-bit integer ones, on x86 processors."""

from contextlib import ExitStack
from typing import cast

import torch
from torch import Tensor, nn

from ..networks.runtime import find_device, supports_bfloat16
from . import TransformerOptions
from .int8_linear import Int8Linear

_MODEL_TYPES = ("bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta")
"""The architectures that only call their linear layers. Others also read the weights."""


def supports_int8(device: torch.device, model_type: str) -> bool:
    """Return whether the architecture can be quantised, and ``device`` has AVX2, which oneDNN's kernels need."""
    return model_type in _MODEL_TYPES and device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx2"))


def should_use_int8(options: TransformerOptions, model_type: str) -> bool:
    """Return whether ``options`` allow int8, the hardware supports it, and bfloat16 is not used instead."""
    device = find_device(options.device)
    return options.int8 and supports_int8(device, model_type) and not (options.bfloat16 and supports_bfloat16(device))


def quantise_linear_layers(encoder: nn.Module, sample_ids: Tensor) -> dict[str, nn.Module]:
    """Replace each linear layer with an ``Int8Linear``. Return the replaced layers by name.

    The layers are calibrated on one forward pass over the piece IDs ``sample_ids``.
    """
    layers: dict[str, nn.Module] = {
        name: layer for name, layer in encoder.named_modules() if isinstance(layer, nn.Linear)
    }
    inputs_by_layer: dict[nn.Module, Tensor] = {}
    with ExitStack() as hooks, torch.no_grad():
        for layer in layers.values():
            hooks.enter_context(
                layer.register_forward_pre_hook(lambda layer, inputs: inputs_by_layer.__setitem__(layer, inputs[0]))
            )
        encoder.eval()(input_ids=sample_ids)
    for name, layer in layers.items():
        encoder.set_submodule(name, Int8Linear(cast(nn.Linear, layer), inputs_by_layer[layer]))
    return layers
