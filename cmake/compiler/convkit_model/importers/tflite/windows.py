"""Convolutions, and the other operators that read many inputs for each output."""

import math
from dataclasses import replace

import numpy as np

from ...errors import require
from ...ir import Array, Value, View
from ...numerics.resize import bilinear_points, nearest_points
from ...ops.common import Axis, nhwc
from ...ops.convolution import Convolution
from ...ops.moves import Copy
from ...ops.reduce import Mean, Pool
from ...ops.resize import Resize
from ...ops.softmax import Softmax
from ...ops.unary import Clamp
from .layer import Layer, axis_of
from .table import imports

SAME, VALID = 0, 1
BIAS_TYPES = {2: "int32", 4: "int64"}


def sliding(layer: Layer, letter: str, size: int, kernel: int) -> Axis:
    """The axis that an operator's options describe."""
    stride, padding = layer.option(f"Stride{letter}"), layer.option("Padding")
    axis = Axis(kernel, stride, layer.options.get(f"Dilation{letter}Factor", 1))
    axis.require_valid()
    require(padding in (SAME, VALID), "its padding is neither SAME nor VALID")
    pads = max((size - 1) // stride * stride + axis.window - size, 0) if padding == SAME else 0
    return replace(axis, before=pads // 2, after=pads - pads // 2)


def filters_of(layer: Layer, rank: int) -> Value:
    weights = layer.constant(1)
    require(len(weights.shape) == rank, f"must have {rank} axes", weights.name)
    require(weights.size > 0, "it has no weights")
    return weights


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
    layer: Layer, source: Value, weights: Value, y: Axis, x: Axis, groups: int = 1
) -> Value:
    is_transposed = layer.kind == "TRANSPOSE_CONV"
    bias, rounds_once = bias_of(layer, 3 if is_transposed else 2, source)
    values = bias.stored.ravel() if bias else None
    conv = Convolution(weights, values, y, x, layer.number, groups, is_transposed, rounds_once)
    output = layer.add(conv.with_activation(Clamp(layer.number, layer.fused_bounds)), source)
    require(
        not bias or is_in_levels_of_sums(bias, conv, source),
        "its bias must have the input's scale times the weights', and a zero point of 0",
    )
    return output


def windows_of(layer: Layer, image: Value, kernel: tuple[int, ...]) -> tuple[Axis, Axis]:
    _, height, width, _ = nhwc(image.type)
    return sliding(layer, "H", height, kernel[0]), sliding(layer, "W", width, kernel[1])


@imports("CONV_2D", fields=7)
def convolution(layer: Layer) -> Value:
    source, weights = layer.input(0), filters_of(layer, 4)
    y, x = windows_of(layer, source, weights.shape[1:3])
    return convolve(layer, source, weights, y, x, source.shape[3] // weights.shape[3])


@imports("DEPTHWISE_CONV_2D", fields=7)
def depthwise_convolution(layer: Layer) -> Value:
    source, given = layer.input(0), filters_of(layer, 4)
    y, x = windows_of(layer, source, given.shape[1:3])
    number = replace(given.number, axis=0 if given.number.axis == 3 else 3)
    weights = Value.constant(given.stored.transpose(3, 1, 2, 0), number, given.name)
    multiplier = layer.options.get("DepthMultiplier", 0)
    require(
        multiplier * source.shape[3] in (0, given.shape[3]),
        "its depth multiplier does not suit its weights",
    )
    return convolve(layer, source, weights, y, x, source.shape[3])


@imports("TRANSPOSE_CONV", fields=5)
def transposed_convolution(layer: Layer) -> Value:
    source, weights, shape = layer.input(2), filters_of(layer, 4), layer.integers(0, 4)
    suits = (shape[0], shape[3]) == (nhwc(source.type)[0], weights.shape[0]) and min(shape) > 0
    require(suits, "its output's shape does not suit its tensors")

    def axis(letter: str, i: int) -> Axis:
        forward = sliding(layer, letter, shape[i], weights.shape[i])
        rest = (source.shape[i] - 1) * forward.stride + forward.kernel - forward.before - shape[i]
        return replace(forward, after=max(rest, 0), extra=max(-rest, 0))

    return convolve(layer, source, weights, axis("H", 1), axis("W", 2))


@imports("FULLY_CONNECTED", fields=5)
def fully_connected(layer: Layer) -> Value:
    require(not layer.options.get("WeightsFormat"), "its weights must be a plain matrix")
    source, matrix = layer.input(0), filters_of(layer, 2)
    filters, depth = matrix.shape
    rows = source.size // depth
    keeps_axes = layer.options.get("KeepNumDims")
    suits = source.shape[-1:] == (depth,) if keeps_axes else source.size == rows * depth
    require(suits, "its weights do not suit its input")
    pixels, weights = (
        layer.reshaped(source, (1, 1, rows, depth)),
        layer.reshaped(matrix, (filters, 1, 1, depth)),
    )
    result = convolve(layer, pixels, weights, Axis(), Axis())
    return layer.reshaped(result, [*source.shape[:-1], filters] if keeps_axes else [rows, filters])


@imports(
    "AVERAGE_POOL_2D",
    "MAX_POOL_2D",
    options="Pool2DOptions",
    fields=6,
    takes_short_zero_points=True,
)
def pool(layer: Layer) -> Value:
    source = layer.moved(0)
    y, x = windows_of(layer, source, (layer.option("FilterHeight"), layer.option("FilterWidth")))
    source.type.require_runnable(source.name)
    return layer.add(
        Pool("max" if layer.kind == "MAX_POOL_2D" else "average", y, x, layer.fused_bounds), source
    )


@imports("MEAN", options="ReducerOptions", fields=1)
def mean(layer: Layer) -> Value:
    source = layer.input(0)
    every, shape = range(len(source.shape)), source.shape
    axes = sorted({axis_of(axis, len(shape)) for axis in layer.integers(1)})
    first = axes[0] if axes else 0
    rest = [i for i in every[first:] if i not in axes]
    groups = every[:first], axes, rest
    view = View.dense(shape).transposed([i for group in groups for i in group])
    gathered = Copy.gathering(view, [math.prod(shape[i] for i in group) for group in groups])
    result = layer.add(Mean(layer.number), layer.add(gathered, source))
    keeps_axes = layer.options.get("KeepDims")
    return layer.reshaped(
        result, [1 if i in axes else shape[i] for i in every if keeps_axes or i not in axes]
    )


@imports("SOFTMAX", fields=1, takes_short_zero_points=True)
def softmax(layer: Layer) -> Value:
    return layer.add(Softmax(layer.option("Beta"), layer.number), layer.input(0))


@imports("RESIZE_BILINEAR", fields=4, takes_short_zero_points=True)
@imports("RESIZE_NEAREST_NEIGHBOR", fields=2, takes_short_zero_points=True)
def resize(layer: Layer) -> Value:
    source, sizes = layer.moved(0), layer.integers(1, 2)
    source.type.require_runnable(source.name)
    require(all(0 < size <= 2**16 for size in sizes), "it must give 1 to 65536 rows and columns")
    manner = bool(layer.options.get("AlignCorners")), bool(layer.options.get("HalfPixelCenters"))
    is_bilinear = layer.kind == "RESIZE_BILINEAR"
    require(not (is_bilinear and all(manner)), "it sets both align_corners and half_pixel_centers")
    ys, xs = (
        bilinear_points(before, after, *manner, source.dtype)
        if is_bilinear
        else nearest_points(before, after, *manner)
        for before, after in zip(nhwc(source.type)[1:3], sizes, strict=True)
    )
    return layer.add(Resize(is_bilinear, ys, xs), source)
