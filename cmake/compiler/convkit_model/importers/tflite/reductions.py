"""The operators that read all of some axes for each output."""

import math

from ...errors import require
from ...ir import Value, View
from ...ops.binary import Binary
from ...ops.functions import Function
from ...ops.lines import ByteUnitLength
from ...ops.moves import gathered
from ...ops.plain import Plain
from ...ops.reduce import FindExtreme, Fold, Mean, Reduction
from ...ops.softmax import LogSoftmax, Softmax
from ..layers import axis_of, scalar
from .file import TYPES
from .layer import Layer
from .table import BYTES, COMPUTED, EVERY, NUMBERS, REAL, WHOLE, imports, moves

FOLDS = {"MAX": "maximum", "ANY": "maximum", "MIN": "minimum", "ALL": "minimum"}


def reduced(
    layer: Layer, op: Reduction, source: Value, given: list[int], keeps_axes: bool
) -> Value:
    every, shape = range(len(source.shape)), source.shape
    axes = sorted({axis_of(axis, len(shape)) for axis in given})
    first = axes[0] if axes else 0
    groups = every[:first], axes, [i for i in every[first:] if i not in axes]
    view = View.dense(shape).transposed([i for group in groups for i in group])
    sizes = tuple(math.prod(shape[i] for i in group) for group in groups)
    result = layer.add(op, gathered(layer.builder, source, view, sizes))
    return layer.reshaped(
        result, [1 if i in axes else shape[i] for i in every if keeps_axes or i not in axes]
    )


def over_axes(layer: Layer, op: Reduction, source: Value) -> Value:
    return reduced(layer, op, source, layer.integers(1), bool(layer.options.get("KeepDims")))


@imports("MEAN", types=COMPUTED, options="ReducerOptions", fields=1)
@imports("SUM", types=NUMBERS, options="ReducerOptions", fields=1)
def mean_or_sum(layer: Layer) -> Value:
    if layer.kind == "SUM" and layer.unchecked(0).dtype in WHOLE:
        return over_axes(layer, Fold(Plain("add")), layer.moved(0))
    return over_axes(layer, Mean(layer.number, layer.kind == "MEAN"), layer.input(0))


@moves("REDUCE_MAX", "REDUCE_MIN", types=NUMBERS, options="ReducerOptions", fields=1)
@moves("REDUCE_ANY", "REDUCE_ALL", types=("bool",), options="ReducerOptions", fields=1)
def extreme(layer: Layer) -> Value:
    return over_axes(layer, Fold(Plain(FOLDS[layer.kind[-3:]])), layer.moved(0))


@imports("ARG_MAX", "ARG_MIN", types=EVERY, fields=1, takes_short_zero_points=True)
def index_of_extreme(layer: Layer) -> Value:
    source, number = layer.unchecked(0), layer.outputs[0].type.number
    stated = layer.options.get("OutputType")
    require(
        not stated or TYPES.get(stated) == number.dtype.upper(), "its options name another type"
    )
    require(not source.number.varies, "needs one positive scale", source.name)
    op = FindExtreme(layer.kind == "ARG_MAX", number)
    return reduced(layer, op, source, layer.integers(1, 1), False)


@imports("SOFTMAX", types=COMPUTED, fields=1, takes_short_zero_points=True)
def softmax(layer: Layer) -> Value:
    return layer.add(Softmax(layer.option("Beta"), layer.number), layer.input(0))


@imports("LOG_SOFTMAX", types=(*REAL, *BYTES))
def log_softmax(layer: Layer) -> Value:
    return layer.add(LogSoftmax(layer.number), layer.input(0))


@imports("L2_NORMALIZATION", types=(*REAL, *BYTES), options="L2NormOptions", fields=1)
def unit_length(layer: Layer) -> Value:
    source, number = layer.input(0), layer.number
    require(not layer.options.get("FusedActivationFunction"), "a fused activation is not supported")
    if not number.is_real:
        return layer.add(ByteUnitLength(number), source)
    squares = layer.add(Binary("multiply", number), source, source)
    length = layer.add(
        Function(number, "sqrt"), reduced(layer, Mean(number, False), squares, [-1], True)
    )
    return layer.add(
        Plain("divide"), source, layer.add(Plain("maximum"), length, scalar(1e-6, number))
    )
