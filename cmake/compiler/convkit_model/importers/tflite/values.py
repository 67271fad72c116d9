"""The functions of one value."""

import math

from ...errors import require
from ...ir import Bounds, Number, Value
from ...ir.types import QUANTISED
from ...numerics.fixed_point import stored_bounds
from ...ops.binary import Binary
from ...ops.functions import Function, Negative
from ...ops.moves import reshaped
from ...ops.plain import Cast, Plain
from ...ops.unary import Clamp, Dequantize, HardSwish, LeakyRelu, Quantize, Sigmoid, Unary
from ..layers import scalar
from .file import TYPES
from .layer import Layer
from .table import BYTES, COMPUTED, EVERY, NUMBERS, REAL, WHOLE, imports

CLAMPS: dict[str, Bounds] = {
    "RELU": (0, math.inf),
    "RELU6": (0, 6),
    "RELU_N1_TO_1": (-1, 1),
    "RELU_0_TO_1": (0, 1),
}
# Those whose kinds are not just their names.
FUNCTIONS = {"NEG": "negative", "RSQRT": "inverse_root", "CEIL": "ceiling", "ROUND": "nearest"}


@imports(*CLAMPS, types=COMPUTED)
def clamp(layer: Layer) -> Value:
    source, number = layer.input(0), layer.number
    require(source.dtype == number.dtype, "its tensors differ in type")
    return layer.add(Clamp(number, stored_bounds(CLAMPS[layer.kind], number)), source)


@imports("LEAKY_RELU", types=COMPUTED, fields=1)
def leaky_relu(layer: Layer) -> Value:
    return layer.add(LeakyRelu(layer.number, layer.option("Alpha")), layer.input(0))


@imports("HARD_SWISH", types=(*REAL, *BYTES))
def hard_swish(layer: Layer) -> Value:
    return layer.add(HardSwish(layer.number), layer.input(0))


@imports("LOGISTIC", "TANH", types=COMPUTED)
def sigmoid(layer: Layer) -> Value:
    return layer.add(Sigmoid(layer.number, layer.kind == "TANH"), layer.input(0))


@imports("QUANTIZE", types=COMPUTED, takes_short_zero_points=True)
def quantize(layer: Layer) -> Value:
    source, (output, *_) = layer.input(0), layer.outputs
    if output.type.number.dtype == "int32" and not source.number.is_real:
        output.type.number.require_one_scale(output.name)
        return layer.add(Clamp(output.type.number), source)
    number = layer.number
    require(not number.is_real, "its output must be an integer")
    return layer.add(Quantize(number) if source.number.is_real else Clamp(number), source)


def widened(layer: Layer, conversion: Unary, source: Value) -> Value:
    """A layer that gets such a constant as its weights may keep them narrow."""
    result = layer.add(conversion, source)
    is_narrow = source.dtype == "float16" or (source.dtype == "int8" and source.number.scales)
    if result.is_constant and result.number.is_real and is_narrow:
        layer.shared.narrow[result] = source
    return result


@imports("DEQUANTIZE", types=QUANTISED, takes_short_zero_points=True)
def dequantize(layer: Layer) -> Value:
    source = layer.unchecked(0)
    require(source.dtype == "float16" or source.number.scales, "needs a scale", source.name)
    return widened(
        layer, Dequantize(layer.number), source if source.is_constant else layer.input(0)
    )


def of_integers(layer: Layer, source: Value) -> Value:
    if layer.kind == "SQUARE":
        return layer.add(Plain("multiply"), source, source)
    negative = layer.add(Plain("subtract"), scalar(0, source.number), source)
    return negative if layer.kind == "NEG" else layer.add(Plain("maximum"), source, negative)


def short_root(layer: Layer, source: Value) -> Value:
    """Through float, and cut towards zero."""
    real = Number("float32")
    root = layer.add(Function(real, "sqrt"), layer.add(Dequantize(real), source))
    levels = layer.add(Plain("divide"), root, scalar(layer.number.scale, real))
    return layer.add(Cast(Number("int16")), levels)


@imports("ABS", "NEG", "SQUARE", types=NUMBERS)
@imports("SQRT", "RSQRT", "EXP", "LOG", "ELU", types=COMPUTED)
@imports("GELU", types=COMPUTED, fields=1)
@imports("FLOOR", "CEIL", "ROUND", types=REAL)
def function(layer: Layer) -> Value:
    if layer.kind in ("ABS", "NEG", "SQUARE") and layer.unchecked(0).dtype in WHOLE:
        return of_integers(layer, layer.plain(0))
    source, number, kind = layer.input(0), layer.number, FUNCTIONS.get(layer.kind)
    if layer.kind in ("ABS", "NEG") and not number.is_real:
        return layer.add(LeakyRelu(number, -1) if layer.kind == "ABS" else Negative(number), source)
    if layer.kind == "SQUARE" and not number.is_real:
        return layer.add(Binary("multiply", number), source, source)
    if layer.kind == "SQRT" and number.dtype == source.dtype == "int16":
        return short_root(layer, source)
    kind = "gelu_tanh" if layer.options.get("Approximate") else kind or layer.kind.lower()
    return layer.add(Function(number, kind, (1.0,) * (kind == "elu")), source)


@imports("CAST", types=EVERY, fields=2, takes_short_zero_points=True)
def cast(layer: Layer) -> Value:
    """Of the stored values, whatever their scale."""
    source, dtype = layer.unchecked(0), layer.outputs[0].type.number.dtype
    for option, actual in (("InDataType", source.dtype), ("OutDataType", dtype)):
        stated = layer.options.get(option)
        require(not stated or TYPES.get(stated) == actual.upper(), "its options name other types")
    require({source.dtype, dtype} <= {*EVERY, "float16"}, "it cannot convert those types")
    stored = reshaped(layer.builder, source, number=Number(source.dtype))
    return stored if source.dtype == dtype else widened(layer, Cast(Number(dtype)), stored)


@imports("LOGICAL_NOT", types=("bool",))
def logical_not(layer: Layer) -> Value:
    source = layer.unchecked(0)
    require(source.dtype == "bool", "must be bool", source.name)
    return layer.add(Plain("equal"), source, scalar(False, source.number))
