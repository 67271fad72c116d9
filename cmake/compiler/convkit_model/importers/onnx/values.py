"""The functions of one value."""

import math
from dataclasses import replace

import numpy as np

from ...errors import require
from ...ir import Number
from ...ir.types import RUNNABLE
from ...ops.functions import Function
from ...ops.plain import Cast, Plain, Select
from ...ops.unary import Clamp, HardSwish, LeakyRelu, Sigmoid
from .conversions import REAL
from .layer import Layer
from .nodes import dtype_of
from .table import imports
from .tensor import Narrow, Tensor

FUNCTIONS = {
    "Abs": "abs",
    "Neg": "negative",
    "Sqrt": "sqrt",
    "Exp": "exp",
    "Log": "log",
    "Erf": "erf",
    "Floor": "floor",
    "Ceil": "ceiling",
    "Round": "nearest",
    "Softplus": "soft_relu",
    "Mish": "mish",
}


@imports(*FUNCTIONS, manner="map")
def function(layer: Layer) -> Tensor:
    source = layer.input(0)
    if layer.kind not in ("Abs", "Neg") or source.number.is_real:
        return layer.map(Function(REAL, FUNCTIONS[layer.kind]), layer.real(0))
    if source.dtype == "uint8" and layer.kind == "Abs":
        return source
    negative = layer.map(Plain("subtract"), layer.tensor(0, source.dtype), source)
    return negative if layer.kind == "Neg" else layer.map(Plain("maximum"), source, negative)


@imports("Relu", "Clip", manner="map")
def clamp(layer: Layer) -> Tensor:
    if layer.kind == "Relu" and (given := layer.moved(0)).is_dequantised and given.number.is_byte:
        bounds = given.number.zero_point, given.number.limits[1]
        return replace(layer.map(Clamp(given.number, bounds), given), dtype="float32")
    source = layer.input(0)
    low, high = (layer.optional(i) and layer.input(i) for i in (1, 2))
    low = layer.tensor(0, source.dtype) if layer.kind == "Relu" else low
    require(all(end.size == 1 for end in (low, high) if end), "each bound must be one value")
    if source.number.is_real and all(end.is_constant for end in (low, high) if end):
        lowest, highest = (
            float(end.array.item()) if end else sign * math.inf
            for end, sign in ((low, -1), (high, 1))
        )
        require(not math.isnan(lowest) and not math.isnan(highest), "a bound is not a number")
        return layer.map(Clamp(REAL, (min(lowest, highest), highest)), source)
    for end, kind in ((low, "maximum"), (high, "minimum")):
        source = layer.map(Plain(kind), source, end.reshaped(())) if end else source
    return source


@imports("LeakyRelu", manner="map")
def leaky_relu(layer: Layer) -> Tensor:
    return layer.map(LeakyRelu(REAL, layer.option("alpha", 0.01)), layer.real(0))


@imports("ThresholdedRelu", manner="map")
def thresholded_relu(layer: Layer) -> Tensor:
    source = layer.real(0)
    return layer.map(
        Select(), layer.map(Plain("less"), layer.option("alpha", 1.0), source), source, 0
    )


@imports("Sigmoid", "Tanh", manner="map")
def sigmoid(layer: Layer) -> Tensor:
    return layer.map(Sigmoid(REAL, layer.kind == "Tanh"), layer.real(0))


@imports("HardSigmoid", manner="map")
def hard_sigmoid(layer: Layer) -> Tensor:
    line = layer.option("alpha", 0.2), layer.option("beta", 0.5)
    return layer.map(Function(REAL, "hard_sigmoid", line), layer.real(0))


@imports("HardSwish", manner="map")
def hard_swish(layer: Layer) -> Tensor:
    return layer.map(HardSwish(REAL), layer.real(0))


@imports("Swish", manner="map")
def swish(layer: Layer) -> Tensor:
    source, alpha = layer.real(0), layer.option("alpha", 1.0)
    gate = layer.map(Sigmoid(REAL, False), layer.binary("multiply", source, alpha))
    return layer.binary("multiply", source, gate)


@imports("Gelu", manner="map")
def gelu(layer: Layer) -> Tensor:
    is_tanh = layer.choice("approximate", "none", "tanh") == "tanh"
    return layer.map(Function(REAL, "gelu_tanh" if is_tanh else "gelu"), layer.real(0))


@imports("Elu", "Selu", "Celu", manner="map")
def elu(layer: Layer) -> Tensor:
    source, alpha = layer.real(0), layer.option("alpha", 1.6732632 if layer.kind == "Selu" else 1.0)
    if layer.kind == "Celu":
        require(alpha > 0, "its alpha must be positive")
        found = layer.map(Function(REAL, "elu", (1.0,)), layer.map(Plain("divide"), source, alpha))
        return layer.binary("multiply", found, alpha)
    found = layer.map(Function(REAL, "elu", (alpha,)), source)
    return (
        found
        if layer.kind == "Elu"
        else layer.binary("multiply", found, layer.option("gamma", 1.050701))
    )


@imports("Softsign", manner="map")
def softsign(layer: Layer) -> Tensor:
    source = layer.real(0)
    size = layer.map(Function(REAL, "abs"), source)
    return layer.map(Plain("divide"), source, layer.binary("add", size, 1))


@imports("Reciprocal", manner="map")
def reciprocal(layer: Layer) -> Tensor:
    return layer.map(Plain("divide"), 1, layer.real(0))


@imports("Not", manner="map")
def logical_not(layer: Layer) -> Tensor:
    return layer.map(Plain("equal"), layer.input(0), layer.tensor(0, "bool"))


@imports("Cast", "CastLike", manner="move within axes", takes_constants=True)
def cast(layer: Layer) -> Tensor:
    source = layer.moved(0)
    dtype = dtype_of(layer.option("to")) if layer.kind == "Cast" else layer.moved(1).dtype
    layer.unread -= {"saturate", "round_mode"}  # They are for 8-bit floats, which are refused.
    if source.dtype == dtype:
        return source
    is_known = dtype in RUNNABLE or (source.is_constant and dtype in np.sctypeDict)
    require(is_known, f"its output is {dtype}, which is not supported")
    if not source.is_constant:
        return layer.map(Cast(Number(dtype)), layer.input(0))
    stored = layer.constant(0)
    is_narrow = (source.dtype, dtype) == ("float16", "float32")
    narrow = Narrow(*np.broadcast_arrays(stored, 1.0, 0)) if is_narrow else None
    with np.errstate(all="ignore"):
        return replace(layer.tensor(stored.astype(dtype), dtype), narrow=narrow)
