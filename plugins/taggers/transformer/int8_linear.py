"""A linear layer with 8-bit integer matrix products, for tagging and for training."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..arrays import Floats32
from .quantisation_kernels import dequantise_products, quantise_inputs, quantise_weights, transpose_integers

_EPSILON = 1e-12
_SAMPLED_ROW_SHARE = 0.35
"""An upper bound on the expected share of the word pieces that contribute to the gradient of the weights."""


class _Int8Product:
    """Computes ``((rows - input_means) * input_scales) @ (integers.T * output_scales) + bias``.

    ``integer_sums`` has the sum of each row of ``integers``.
    """

    def __init__(self, integers: NDArray[np.int8], integer_sums: Floats32, output_scales: Floats32) -> None:
        self._packed_weights = torch.ops.onednn.qlinear_prepack(torch.from_numpy(integers), None)
        self._output_scales = torch.from_numpy(output_scales)
        self._zero_points = torch.zeros(len(integers), dtype=torch.int64)
        self._weight_sums = integer_sums * output_scales

    def multiply_rows(self, rows: Tensor, input_scales: Floats32, input_means: Floats32, bias: Floats32) -> Tensor:
        integers, steps, minima = quantise_inputs(rows.detach().contiguous().numpy(), input_scales, input_means)
        weight_arguments = self._packed_weights, self._output_scales, self._zero_points
        products: Tensor = torch.ops.onednn.qlinear_pointwise(
            torch.from_numpy(integers), 1.0, 0, *weight_arguments, None, 1.0, 0, torch.float32, "none", [], ""
        )
        dequantise_products(products.numpy(), steps, minima, self._weight_sums, bias)
        return products


class Int8Linear(nn.Module):
    """A linear layer with a scale for each output unit, and a range for each token.

    PyTorch's dynamic quantisation has one range for the whole batch, so a word's tag would depend on other sentences.
    A few input channels are far larger than the rest, above all in RoBERTa. Each channel is therefore centred and
    scaled by its statistics in ``sample_inputs``, and the weights compensate (SmoothQuant; Xiao et al. 2023).

    If the weights of ``linear`` need gradients, each call quantises their current values and passes gradients to them.
    """

    def __init__(self, linear: nn.Linear, sample_inputs: Tensor) -> None:
        super().__init__()
        weights, sample_rows = linear.weight.detach(), sample_inputs.flatten(0, -2)
        deviations = sample_rows.std(0)
        deviations = deviations.clamp(min=max(float(deviations.median()), _EPSILON))  # a sample misses rare activations
        self._input_scales = (weights.abs().amax(0).clamp(min=_EPSILON) / deviations).sqrt().numpy()
        self._input_means = sample_rows.mean(0).numpy()
        self._trainable_layer = linear if linear.weight.requires_grad else None
        self._quantise_layer(linear)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        if (layer := self._trainable_layer) is None:
            outputs = self.compute_outputs(rows)
        else:
            self._quantise_layer(layer)
            outputs = _Int8Function.apply(self, rows, layer.weight, layer.bias)
        return outputs.view(*inputs.shape[:-1], -1)

    def compute_outputs(self, rows: Tensor) -> Tensor:
        return self._product.multiply_rows(rows, self._input_scales, self._input_means, self._bias)

    def compute_input_gradients(self, output_gradients: Tensor) -> Tensor:
        """Multiply by the transpose of the same integers, with the two scales exchanged."""
        product = _Int8Product(*transpose_integers(self._integers), self._input_scales)
        return product.multiply_rows(
            output_gradients, self._weight_steps, np.zeros_like(self._weight_steps), np.zeros_like(self._input_scales)
        )

    def _quantise_layer(self, linear: nn.Linear) -> None:
        integers, self._weight_steps, integer_sums, mean_outputs = quantise_weights(
            linear.weight.detach().numpy(), self._input_scales, self._input_means
        )
        self._product = _Int8Product(integers, integer_sums, self._weight_steps)
        self._bias = mean_outputs + linear.bias.detach().numpy()
        if self._trainable_layer is not None:
            self._integers = integers


class _Int8Function(torch.autograd.Function):
    """The outputs and the input gradients are computed in int8 (SwitchBack; Wortsman et al. 2023)."""

    @staticmethod
    def forward(context: Any, layer: Int8Linear, inputs: Tensor, _weights: Tensor, _bias: Tensor) -> Tensor:
        context.layer = layer
        context.save_for_backward(inputs)
        return layer.compute_outputs(inputs)

    @staticmethod
    def backward(context: Any, *output_gradients: Tensor) -> tuple[None, Tensor | None, Tensor, Tensor]:
        (inputs,), (gradients,) = context.saved_tensors, output_gradients
        input_gradients = context.layer.compute_input_gradients(gradients) if context.needs_input_grad[1] else None
        return None, input_gradients, _estimate_weight_gradients(inputs, gradients), gradients.sum(0)


def _estimate_weight_gradients(inputs: Tensor, output_gradients: Tensor) -> Tensor:
    """Return an unbiased estimate of ``output_gradients.T @ inputs`` from a sample of the rows.

    Most words are soon tagged correctly, so most rows of ``output_gradients`` are small. Each row is drawn with a
    probability proportional to its norm, and divided by that probability (Drineas et al. 2006).
    """
    norms = torch.linalg.vector_norm(output_gradients, dim=1)
    probabilities = (_SAMPLED_ROW_SHARE * norms / norms.mean().clamp(min=_EPSILON)).clamp(max=1)
    (rows,) = (torch.rand_like(probabilities) < probabilities).nonzero(as_tuple=True)
    return output_gradients.index_select(0, rows).div_(probabilities[rows, None]).T @ inputs.index_select(0, rows)
