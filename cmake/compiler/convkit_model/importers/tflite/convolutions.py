"""Convolutions and dense layers."""

import struct
from dataclasses import replace

import numpy as np

from ...errors import require
from ...ir import Array, Value
from ...ops.common import Axis, nhwc
from ...ops.convolution import Convolution
from ...ops.unary import Clamp
from ..layers import runnable
from .layer import Layer
from .table import COMPUTED, REAL, imports
from .windows import SAME, VALID, sliding, windows_of

BIAS_TYPES = {2: "int32", 4: "int64"}


def with_axes(weights: Value, order: tuple[int, ...]) -> Value:
    """Transposed, with any axis of scales."""
    number = weights.number
    if number.varies:
        number = replace(number, axis=order.index(number.axis) if number.axis in order else -1)
    return Value.constant(weights.stored.transpose(order), number, weights.name)


def bias_of(layer: Layer, index: int, source: Value) -> tuple[Value | None, bool]:
    """It, and whether the sums round once, which its type decides."""
    bias = layer.constant(index) if layer.optional(index) else None
    allowed = {"float32": ["float32"], "int16": ["int32", "int64"]}.get(source.dtype, ["int32"])
    dtype = bias.dtype if bias else allowed[-1]
    require(dtype in allowed, f"a {dtype} bias does not suit {source.dtype} inputs")
    if not source.number.is_real and (code := layer.options.get("QuantizedBiasType")):
        stated = BIAS_TYPES.get(code, "")
        require(
            stated in ([dtype] if bias else allowed),
            "its quantized_bias_type does not suit its tensors",
        )
        # The interpreter's transposed layers do not heed it.
        dtype = dtype if layer.kind == "TRANSPOSE_CONV" else stated
    return bias, dtype == "int64"


def is_in_levels_of_sums(bias: Value, conv: Convolution, source: Value) -> bool:
    """To within a level of the output. A bias with no scale of its own is taken to be."""
    if not bias.number.is_quantised:
        return True
    assumed: Array = (
        bias.stored.ravel() * np.array(conv.weights.number.scales) * source.number.scale
    )
    with np.errstate(all="ignore"):
        return bool(np.all(np.abs(bias.reals.ravel() - assumed) < conv.result.scale))


def convolve(
    layer: Layer,
    source: Value,
    weights: Value,
    y: Axis,
    x: Axis,
    groups: int = 1,
    is_transposed: bool = False,
    z: Axis | None = None,
) -> Value:
    require(source.dtype == layer.number.dtype, "its tensors differ in type")
    bias, rounds_once = bias_of(layer, 3 if layer.kind == "TRANSPOSE_CONV" else 2, source)
    values = bias.stored.ravel() if bias else None
    conv = Convolution(weights, values, y, x, layer.number, groups, is_transposed, rounds_once)
    conv = runnable(replace(conv, z=z))
    output = layer.add(conv.with_activation(Clamp(layer.number, layer.fused_bounds)), source)
    require(
        not bias or is_in_levels_of_sums(bias, conv, source),
        "its bias must have the input's scale times the weights', and a zero point of 0",
    )
    return output


@imports("CONV_2D", types=COMPUTED, fields=7)
def convolution(layer: Layer) -> Value:
    source, weights = layer.input(0), layer.weights(1, 4)
    y, x = windows_of(layer, source, weights.shape[1:3])
    return convolve(layer, source, weights, y, x, source.shape[3] // weights.shape[3])


@imports("DEPTHWISE_CONV_2D", types=COMPUTED, fields=7)
def depthwise_convolution(layer: Layer) -> Value:
    source, given = layer.input(0), layer.weights(1, 4, 3)
    y, x = windows_of(layer, source, given.shape[1:3])
    weights = with_axes(given, (3, 1, 2, 0))
    multiplier = layer.options.get("DepthMultiplier", 0)
    require(
        multiplier * source.shape[3] in (0, given.shape[3]),
        "its depth multiplier does not suit its weights",
    )
    return convolve(layer, source, weights, y, x, source.shape[3])


def transposed_to(layer: Layer, source: Value, shape: list[int]) -> Value:
    weights = layer.weights(1, 4)
    suits = (
        len(shape) == 4
        and (shape[0], shape[3]) == (nhwc(source.type)[0], weights.shape[0])
        and min(shape) > 0
    )
    require(suits, "its output's shape does not suit its tensors")

    def axis(letter: str, i: int) -> Axis:
        forward = sliding(layer, letter, shape[i], weights.shape[i])
        rest = (source.shape[i] - 1) * forward.stride + forward.kernel - forward.before - shape[i]
        return replace(forward, after=max(rest, 0), extra=max(-rest, 0))

    return convolve(layer, source, weights, axis("H", 1), axis("W", 2), is_transposed=True)


@imports("TRANSPOSE_CONV", types=COMPUTED, subject=2, fields=5)
def transposed_convolution(layer: Layer) -> Value:
    return transposed_to(layer, layer.input(2), layer.integers(0, 4))


@imports("CUSTOM Convolution2DTransposeBias", types=REAL)
def mediapipe_transposed_convolution(layer: Layer) -> Value:
    """Its options are the C struct of the padding and the strides."""
    require(len(layer.custom_options) == 12, "its options are not a padding and two strides")
    padding, across, down = struct.unpack("<3i", layer.custom_options)
    layer.options = {
        "Padding": {1: SAME, 2: VALID}.get(padding),
        "StrideW": across,
        "StrideH": down,
    }
    source, (output, *_) = layer.input(0), layer.outputs
    require(set(output.open_axes) <= {0}, "the file must state the size of its output")
    return transposed_to(layer, source, [*source.shape[:1], *output.type.shape[1:]])


def by_constant(layer: Layer, source: Value, matrix: Value) -> Value:
    """The matrix has a row for each filter."""
    filters, depth = matrix.shape
    pixels = layer.reshaped(source, (1, 1, source.size // depth, depth))
    return convolve(layer, pixels, layer.reshaped(matrix, (filters, 1, 1, depth)), Axis(), Axis())


@imports("FULLY_CONNECTED", types=COMPUTED, fields=5)
def fully_connected(layer: Layer) -> Value:
    require(not layer.options.get("WeightsFormat"), "its weights must be a plain matrix")
    source, matrix = layer.input(0), layer.weights(1, 2)
    filters, depth = matrix.shape
    rows = source.size // depth
    keeps_axes = layer.options.get("KeepNumDims")
    suits = source.shape[-1:] == (depth,) if keeps_axes else source.size == rows * depth
    require(suits, "its weights do not suit its input")
    result = by_constant(layer, source, matrix)
    return layer.reshaped(result, [*source.shape[:-1], filters] if keeps_axes else [rows, filters])


@imports("CONV_3D", types=REAL, fields=8)
def volume_convolution(layer: Layer) -> Value:
    source, weights = layer.input(0), with_axes(layer.weights(1, 5, 4), (4, 0, 1, 2, 3))
    require(len(source.shape) == 5, "its input must have five axes")
    z, y, x = map(sliding, [layer] * 3, "DHW", source.shape[1:4], weights.shape[1:4])
    return convolve(layer, source, weights, y, x, z=z)
