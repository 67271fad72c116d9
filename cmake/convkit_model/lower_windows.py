"""Convolutions, and the other operators that read many inputs for each output."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .arithmetic import Factor, bilinear_points, nearest_points
from .builder import Builder, check_runnable
from .graph import Array, Tensor, require
from .steps import Axis, Convolution, Mean, Pool, Resize, Softmax

SAME, VALID = 0, 1
BIAS_TYPES = {2: "int32", 4: "int64"}


def image(tensor: Tensor) -> Tensor:
    require(len(tensor.shape) == 4, f"{tensor.name} must have four axes")
    return tensor


def sliding(b: Builder, letter: str, size: int, kernel: int) -> tuple[Axis, int]:
    """The axis that an operator's options describe, and its number of outputs."""
    op = b.operator
    stride, dilation = op.option(f"Stride{letter}"), op.options.get(f"Dilation{letter}Factor", 1)
    require(min(kernel, stride, dilation) > 0, "its kernel, stride and dilation must be positive")
    require(op.option("Padding") in (SAME, VALID), "its padding is neither SAME nor VALID")
    window = (kernel - 1) * dilation + 1
    outputs = -(-size // stride) if op.option("Padding") == SAME else (size - window) // stride + 1
    pads = max((outputs - 1) * stride + window - size, 0)
    return Axis(kernel, stride, dilation, pads // 2, pads - pads // 2), outputs


def checked_bias(b: Builder, source: Tensor, bias: Tensor | None, filters: int) -> Array | None:
    op = b.operator
    allowed = {"float32": ["float32"], "int16": ["int32", "int64"]}.get(source.dtype, ["int32"])
    if not source.is_real and (stated := op.options.get("QuantizedBiasType")):
        dtype = BIAS_TYPES.get(stated)
        require(
            dtype in allowed and (bias is None or bias.dtype == dtype),
            "its quantized_bias_type does not suit its tensors",
        )
        # The type decides how 16-bit sums round, except in the interpreter's transposed layers.
        if bias is None and source.dtype == "int16" and op.kind != "TRANSPOSE_CONV":
            return np.zeros(filters, dtype)
    if bias is None:
        return None
    require(bias.dtype in allowed, f"a {bias.dtype} bias does not suit {source.dtype} inputs")
    require(bias.size == filters, "its bias does not have one value for each filter")
    return bias.values.ravel()


def bias_is_in_steps_of_sums(step: Convolution, bias: Tensor | None) -> bool:
    """To within a step of the output. A bias with no scale of its own is taken to be."""
    if bias is None or not bias.is_quantised:
        return True
    assumed = bias.values.ravel() * step.weights.scales.astype(float) * step.inputs[0].scale
    return bool(np.all(np.abs(bias.reals.ravel() - assumed) < step.output.scale))


def sums_fit(step: Convolution) -> bool:
    """`pack` checks this too, but a compiler's message would not name the layer."""
    source, weights = step.inputs[0], step.weights
    filters = np.moveaxis(weights.values, 3 if step.is_depthwise else 0, 0)
    centred = filters.reshape(len(filters), -1).astype(np.int64)
    if len(weights.zero_points):
        centred -= weights.zero_points.reshape(-1, 1)
    ends = np.array([centred * (end - source.zero_point) for end in source.limits])
    bias = 0 if step.bias is None else step.bias
    lowest, highest = bias + ends.min(0).sum(1), bias + ends.max(0).sum(1)
    return bool(lowest.min() >= -(2**31) and highest.max() < 2**31)


def add_convolution(b: Builder, step: Convolution) -> None:
    source, weights = step.inputs[0], step.weights
    require(
        weights.dtype == ("int8" if source.dtype == "int16" else source.dtype)
        and source.dtype == step.output.dtype,
        f"{weights.dtype} weights from {source.dtype} to {step.output.dtype} are not supported: "
        "convert the model to float, or quantise its activations too",
    )
    require(weights.values.size > 0, "it has no weights")
    if not source.is_real:
        filters = step.result.shape[3]
        require(
            len(weights.scales) in (1, filters), "it needs one weight scale, or one for each filter"
        )
        require(
            len(weights.zero_points) in (0, 1, filters),
            "it needs one weight zero point, or one for each filter",
        )
        require(
            source.dtype != "int16" or not weights.zero_points.any(),
            "the weights of a 16-bit layer must have a zero point of 0",
        )
        require(
            len(weights.scales) == 1 or weights.scaled_axis == (3 if step.is_depthwise else 0),
            "its weight scales are not along the filters",
        )
        require(
            np.all(np.isfinite(weights.scales) & (weights.scales >= 0)),
            "a weight scale is negative or not finite",
        )
        require(
            bias_is_in_steps_of_sums(step, b.operator.optional(3 if step.is_transposed else 2)),
            "its bias must have the input's scale times the weights', and a zero point of 0",
        )
        require(
            source.dtype == "int16" or sums_fit(step),
            "a filter's bias and sum could overflow 32 bits",
        )
    b.add(step)


def convolution(b: Builder) -> None:
    op = b.operator
    source, weights = image(op.input(0)), image(op.input(1))
    batch, height, width, channels = source.shape
    is_depthwise = op.kind == "DEPTHWISE_CONV_2D"
    filters, depth = (
        (weights.shape[3], weights.shape[0])
        if is_depthwise
        else (weights.shape[0], weights.shape[3])
    )
    groups = channels if is_depthwise else channels // max(depth, 1)
    require(
        groups > 0 and groups * depth == channels and filters % groups == 0,
        "its weights do not suit its input's channels",
    )
    require(
        op.options.get("DepthMultiplier", 0) in (0, filters // groups),
        "its depth multiplier does not suit its weights",
    )
    (y, rows), (x, columns) = (
        sliding(b, "H", height, weights.shape[1]),
        sliding(b, "W", width, weights.shape[2]),
    )
    output = b.output([batch, rows, columns, filters])
    bias = checked_bias(b, source, op.optional(2), filters)
    add_convolution(
        b,
        Convolution(
            op.title,
            [source],
            output,
            weights,
            bias,
            y,
            x,
            output,
            b.bounds(output),
            groups,
            is_depthwise,
        ),
    )


def transposed_convolution(b: Builder) -> None:
    op = b.operator
    source, weights = image(op.input(2)), image(op.input(1))
    output = image(b.output(op.integers(0)))
    require(
        (output.shape[0], output.shape[3], source.shape[3])
        == (source.shape[0], weights.shape[0], weights.shape[3]),
        "its weights do not suit its tensors' channels",
    )

    def axis(letter: str, i: int) -> Axis:
        forward, _ = sliding(b, letter, output.shape[i], weights.shape[i])
        rest = (
            (source.shape[i] - 1) * forward.stride
            + forward.kernel
            - forward.before
            - output.shape[i]
        )
        return replace(forward, after=max(rest, 0), extra=max(-rest, 0))

    bias = checked_bias(b, source, op.optional(3), weights.shape[0])
    add_convolution(
        b,
        Convolution(
            op.title,
            [source],
            output,
            weights,
            bias,
            axis("H", 1),
            axis("W", 2),
            output,
            b.bounds(output),
            is_transposed=True,
        ),
    )


def fully_connected(b: Builder) -> None:
    op = b.operator
    source, weights = op.input(0), op.input(1)
    require(
        len(weights.shape) == 2 and not op.options.get("WeightsFormat"),
        "its weights must be a plain matrix",
    )
    filters, depth = weights.shape
    require(depth > 0 and source.size % depth == 0, "its weights do not suit its input")
    rows = source.size // depth
    output = b.output(
        [*source.shape[:-1], filters] if op.options.get("KeepNumDims") else [rows, filters]
    )
    require(output.size == rows * filters, "its weights do not suit its input")
    bias = checked_bias(b, source, op.optional(2), filters)
    pixels, result = source.reshaped((1, 1, rows, depth)), output.reshaped((1, 1, rows, filters))
    add_convolution(
        b,
        Convolution(
            op.title, [pixels], output, weights, bias, Axis(), Axis(), result, b.bounds(output)
        ),
    )


def pool(b: Builder) -> None:
    op = b.operator
    source = image(op.input(0))
    y, rows = sliding(b, "H", source.shape[1], op.option("FilterHeight"))
    x, columns = sliding(b, "W", source.shape[2], op.option("FilterWidth"))
    output = b.output([source.shape[0], rows, columns, source.shape[3]])
    kind = "max" if op.kind == "MAX_POOL_2D" else "average"
    if kind == "average":
        check_sum(source, min(y.kernel, source.shape[1]) * min(x.kernel, source.shape[2]))
    b.add(Pool(op.title, [source], output, kind, y, x, b.bounds(output)))


def check_sum(source: Tensor, count: int) -> None:
    most = 65535 if source.dtype == "int16" else 2**23 - 1
    require(source.is_real or count <= most, "its sums could overflow 32 bits")


def mean(b: Builder) -> None:
    op = b.operator
    source = op.input(0)
    every = range(len(source.shape))
    axes = sorted({every[axis] for axis in op.integers(1)})
    keeps = op.options.get("KeepDims")
    output = b.output(
        [1 if i in axes else source.shape[i] for i in every if keeps or i not in axes]
    )
    require(source.dtype == output.dtype, "its tensors differ in type")
    first = axes[0] if axes else 0
    order = [*range(first), *axes, *(i for i in every if i >= first and i not in axes)]
    gathered = b.move(b.rearrange(source, lambda a: a.transpose(order)))
    before, count = math.prod(source.shape[:first]), math.prod(source.shape[i] for i in axes)
    require(source.size > 0, "its input is empty")
    check_sum(source, count)
    factor = None if source.is_real else Factor.of(source.scale / output.scale).over(count)
    b.add(
        Mean(op.title, [gathered.reshaped((before, count, output.size // before))], output, factor)
    )


def softmax(b: Builder) -> None:
    source = b.operator.input(0)
    output = b.output(source.shape)
    beta = b.operator.option("Beta")
    require(
        source.shape and 0 <= beta < math.inf, "it needs an axis, and a beta that is not negative"
    )
    require(
        output.dtype == source.dtype or (source.dtype, output.dtype) == ("int8", "int16"),
        "its tensors differ in type",
    )
    if not source.is_real:
        check_runnable(output)
        low, high = (0, 32767) if source.dtype == "int16" else output.limits
        steps = high - low + 1
        require(
            source.scale and output.zero_point == low and abs(output.scale * steps - 1) < 1e-3,
            f"its output must have a scale of 1/{steps} and a zero point of {low}",
        )
    b.add(Softmax(b.operator.title, [source], output, beta))


def resize(b: Builder) -> None:
    op = b.operator
    source = image(op.input(0))
    rows, columns = op.integers(1)
    output = b.output([source.shape[0], rows, columns, source.shape[3]])
    require(0 < rows <= 2**16 and 0 < columns <= 2**16, "it must give 1 to 65536 rows and columns")
    manner = bool(op.options.get("AlignCorners")), bool(op.options.get("HalfPixelCenters"))
    is_bilinear = op.kind == "RESIZE_BILINEAR"
    require(not (is_bilinear and all(manner)), "it sets both align_corners and half_pixel_centers")
    ys, xs = (
        bilinear_points(before, after, *manner, source.dtype)
        if is_bilinear
        else nearest_points(before, after, *manner)
        for before, after in zip(source.shape[1:3], (rows, columns), strict=True)
    )
    b.add(Resize(op.title, [source], output, is_bilinear, ys, xs))


WINDOWS: dict[str, Callable[[Builder], None]] = {
    "AVERAGE_POOL_2D": pool,
    "CONV_2D": convolution,
    "DEPTHWISE_CONV_2D": convolution,
    "FULLY_CONNECTED": fully_connected,
    "MAX_POOL_2D": pool,
    "MEAN": mean,
    "RESIZE_BILINEAR": resize,
    "RESIZE_NEAREST_NEIGHBOR": resize,
    "SOFTMAX": softmax,
    "TRANSPOSE_CONV": transposed_convolution,
}
