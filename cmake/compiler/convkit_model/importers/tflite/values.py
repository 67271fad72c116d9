"""The operators that work value by value."""

import math
from dataclasses import replace

import numpy as np

from ...errors import require
from ...ir import Bounds, Value
from ...ir.types import require_size
from ...numerics.fixed_point import stored_bounds
from ...ops.binary import Binary, Kind, broadcast_shape
from ...ops.unary import Clamp, Dequantize, HardSwish, LeakyRelu, Quantize, Sigmoid
from .layer import Layer
from .shapes import known
from .table import imports

CLAMPS: dict[str, Bounds] = {"RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
ARITHMETIC: dict[str, Kind] = {"ADD": "add", "SUB": "subtract", "MUL": "multiply"}


@imports(*CLAMPS)
def clamp(layer: Layer) -> Value:
    source, number = layer.input(0), layer.number
    require(source.dtype == number.dtype, "its tensors differ in type")
    return layer.add(Clamp(number, stored_bounds(CLAMPS[layer.kind], number)), source)


@imports("LEAKY_RELU", fields=1)
def leaky_relu(layer: Layer) -> Value:
    return layer.add(LeakyRelu(layer.number, layer.option("Alpha")), layer.input(0))


@imports("HARD_SWISH")
def hard_swish(layer: Layer) -> Value:
    return layer.add(HardSwish(layer.number), layer.input(0))


@imports("LOGISTIC", "TANH")
def sigmoid(layer: Layer) -> Value:
    return layer.add(Sigmoid(layer.number, layer.kind == "TANH"), layer.input(0))


@imports("QUANTIZE", takes_short_zero_points=True)
def quantize(layer: Layer) -> Value:
    source, number = layer.input(0), layer.number
    require(not number.is_real, "its output must be an integer")
    return layer.add(Quantize(number) if source.number.is_real else Clamp(number), source)


@imports("DEQUANTIZE", takes_short_zero_points=True)
def dequantize(layer: Layer) -> Value:
    source = layer.unchecked(0)
    return layer.add(Dequantize(layer.number), source if source.is_constant else layer.input(0))


@imports("ADD", "SUB", fields=2)
@imports("MUL", fields=1)
def arithmetic(layer: Layer) -> Value:
    kind, (a, b) = ARITHMETIC[layer.kind], map(layer.unchecked, (0, 1))
    if layer.outputs[0].type.number.dtype in ("int32", "int64") and a.is_constant and b.is_constant:
        require(
            not layer.options.get("FusedActivationFunction"),
            "a fused activation is not supported on shapes",
        )
        require_size(broadcast_shape(a.shape, b.shape))
        return known(layer, getattr(np, kind)(a.stored, b.stored))
    return layer.add(Binary(kind, layer.number, layer.fused_bounds), layer.input(0), layer.input(1))


@imports("PRELU")
def prelu(layer: Layer) -> Value:
    source, slopes = layer.input(0), layer.input(1)
    if (source.dtype, slopes.dtype) == ("int16", "int8") and slopes.number.zero_point == 0:
        wider = replace(slopes.number, dtype="int16")
        slopes = Value.constant(layer.constant(1).stored, wider, slopes.name)
    return layer.add(Binary("prelu", layer.number), source, slopes)
