"""The operators that work value by value. Any function of one byte becomes a table."""

import math
from collections.abc import Callable

import numpy as np

from . import arithmetic
from .arithmetic import Arithmetic, Bounds, Factor, Slopes, stored_bounds, table_of
from .builder import Builder, check_runnable
from .graph import Tensor, require
from .steps import UNBOUNDED, Binary, RealFunction, Sigmoid, Unary

CLAMPS: dict[str, Bounds] = {"RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
BINARY = {"ADD": "add", "SUB": "subtract", "MUL": "multiply", "PRELU": "prelu"}
FOLDED = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply}


def is_byte(tensor: Tensor) -> bool:
    return tensor.dtype in ("int8", "uint8")


def tensors(b: Builder, keeps_type: bool = True) -> tuple[Tensor, Tensor]:
    source = b.operator.input(0)
    output = b.output(source.shape)
    check_runnable(source)
    check_runnable(output)
    require(not keeps_type or source.dtype == output.dtype, "its tensors differ in type")
    return source, output


def add_table(
    b: Builder, source: Tensor, output: Tensor, function: Callable[[int], int], bounds: Bounds
) -> None:
    b.add(Unary(b.operator.title, [source], output, table_of(function, source, bounds)))


def add_slopes(
    b: Builder,
    source: Tensor,
    output: Tensor,
    above: float,
    below: float,
    bounds: Bounds = UNBOUNDED,
) -> None:
    slopes = Slopes(
        source.zero_point,
        Factor.of(above),
        Factor.of(below),
        output.zero_point,
        stored_bounds(bounds, output),
    )
    if is_byte(source):
        add_table(b, source, output, slopes.apply, output.limits)
    else:
        b.add(Unary(b.operator.title, [source], output, slopes))


def clamp(b: Builder) -> None:
    source, output = tensors(b)
    bounds = CLAMPS[b.operator.kind]
    if source.is_real:
        b.add(Unary(b.operator.title, [source], output, RealFunction("clamp", *bounds)))
    else:
        ratio = source.scale / output.scale
        add_slopes(b, source, output, ratio, ratio, bounds)


def leaky_relu(b: Builder) -> None:
    source, output = tensors(b)
    slope = b.operator.option("Alpha")
    require(math.isfinite(slope), "its slope is not finite")
    if source.is_real:
        b.add(Unary(b.operator.title, [source], output, RealFunction("leaky_relu", slope)))
    else:
        add_slopes(
            b, source, output, source.scale / output.scale, source.scale * slope / output.scale
        )


def hard_swish(b: Builder) -> None:
    source, output = tensors(b)
    if source.is_real:
        b.add(Unary(b.operator.title, [source], output, RealFunction("hard_swish")))
    else:
        require(is_byte(source), "it is not supported in 16 bits")
        add_table(b, source, output, arithmetic.hard_swish(source, output), output.limits)


def sigmoid(b: Builder) -> None:
    source, output = tensors(b)
    is_tanh = b.operator.kind == "TANH"
    if source.is_real:
        b.add(Unary(b.operator.title, [source], output, RealFunction(b.operator.kind.lower())))
    elif is_byte(source):
        add_table(
            b, source, output, arithmetic.byte_sigmoid(is_tanh, source, output), output.limits
        )
    else:
        require(abs(output.scale * 32768 - 1) < 1e-3, "its output's scale must be 2^-15")
        b.add(
            Unary(
                b.operator.title,
                [source],
                output,
                Sigmoid(is_tanh, *arithmetic.sigmoid_factor(is_tanh, source.scale)),
            )
        )


def quantize(b: Builder) -> None:
    source, output = tensors(b, keeps_type=False)
    require(not output.is_real, "its output must be an integer")
    if source.is_real:
        b.add(Unary(b.operator.title, [source], output, None))
    else:
        add_slopes(b, source, output, source.scale / output.scale, source.scale / output.scale)


def dequantize(b: Builder) -> None:
    source = b.operator.input(0)
    output = b.output(source.shape)
    require(output.is_real and not source.is_real, "it must convert to float")
    if source.data is None:
        b.add(Unary(b.operator.title, [source], output, None))
    else:
        output.data = source.reals.astype(np.float32)


def binary(b: Builder) -> None:
    op = b.operator
    x, y, kind = op.input(0), op.input(1), BINARY[op.kind]
    output = b.output(np.broadcast_shapes(x.shape, y.shape))
    if (
        output.dtype in ("int32", "int64")
        and x.data is not None
        and y.data is not None
        and kind in FOLDED
    ):
        require(
            not op.options.get("FusedActivationFunction"),
            "a fused activation is not supported on shapes",
        )
        output.data = np.asarray(FOLDED[kind](x.values, y.values))
        return
    if kind == "prelu" and (x.dtype, y.dtype) == ("int16", "int8") and y.zero_point == 0:
        y = y.reshaped(y.shape)
        y.dtype, y.data = "int16", y.values.astype(np.int16)
    require(x.dtype == y.dtype == output.dtype, "its tensors differ in type")
    bounds = b.bounds(output)
    numbers = None if output.is_real else Arithmetic.of(kind, x, y, output)
    if numbers and is_byte(x) and y.data is not None and y.size == 1:
        add_table(b, x, output, lambda value: numbers(value, y.values.item()), bounds)
    elif numbers and is_byte(x) and x.data is not None and x.size == 1:
        add_table(b, y, output, lambda value: numbers(x.values.item(), value), bounds)
    else:
        b.add(Binary(op.title, [x, y], output, kind, bounds, numbers))


VALUES: dict[str, Callable[[Builder], None]] = {
    **dict.fromkeys(BINARY, binary),
    **dict.fromkeys(CLAMPS, clamp),
    "DEQUANTIZE": dequantize,
    "HARD_SWISH": hard_swish,
    "LEAKY_RELU": leaky_relu,
    "LOGISTIC": sigmoid,
    "QUANTIZE": quantize,
    "TANH": sigmoid,
}
