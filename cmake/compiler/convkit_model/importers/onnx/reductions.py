"""The operators that read all of some axes for each output."""

from collections.abc import Sequence
from dataclasses import replace

from ...ir import Number, Operator
from ...ops.functions import Function
from ...ops.plain import Plain
from ...ops.reduce import FindExtreme, Fold, Mean
from ...ops.softmax import LogSoftmax, Softmax
from ...ops.unary import Clamp
from .compute import reduced
from .conversions import REAL, flipped
from .layer import Layer
from .table import imports
from .tensor import Tensor
from .windows import CHANNELS

FINE_SHARES = Number("int16", (2.0**-16,), (-(2**15),))


def mean_or_sum(layer: Layer, axes: Sequence[int], divides: bool) -> Tensor:
    if not divides and layer.moved(0).dtype in ("int32", "int64"):
        return reduced(Fold(Plain("add")), layer.input(0), axes)
    (source,), number = layer.numbers(0)
    return replace(reduced(Mean(number, divides), source, axes, number.is_real), dtype="float32")


def extreme(source: Tensor, axes: Sequence[int], kind: str) -> Tensor:
    return replace(reduced(Fold(Plain(kind)), source, axes), dtype=source.dtype)


def norm(layer: Layer, source: Tensor, axes: Sequence[int], kind: str) -> Tensor:
    """L1, L2 or SumSquare."""
    terms = layer.map(Function(REAL, "abs" if kind == "L1" else "square"), source)
    total = reduced(Mean(REAL, False), terms, axes)
    return layer.map(Function(REAL, "sqrt"), total) if kind == "L2" else total


def without_axes(layer: Layer, found: Tensor, axes: Sequence[int]) -> Tensor:
    keeps = layer.option("keepdims", 1)
    return found.reshaped([size for i, size in enumerate(found.shape) if keeps or i not in axes])


@imports(*(f"Reduce{kind}" for kind in ("Mean", "Sum", "Max", "Min", "L1", "L2", "SumSquare")))
def reduction(layer: Layer) -> Tensor:
    kind, rank = layer.kind.removeprefix("Reduce"), layer.moved(0).rank
    every = [] if layer.option("noop_with_empty_axes", 0) else [*range(rank)]
    axes = layer.axes(1, rank, []) or every
    if kind in ("Mean", "Sum"):
        found = mean_or_sum(layer, axes, kind == "Mean")
    elif kind in ("Max", "Min"):
        found = extreme(layer.moved(0), axes, f"{kind.lower()}imum")
    else:
        found = norm(layer, layer.real(0), axes, kind)
    return without_axes(layer, found, axes)


@imports("GlobalAveragePool", "GlobalMaxPool", innermost=CHANNELS)
def global_pool(layer: Layer) -> Tensor:
    axes = range(2, layer.moved(0).rank)
    if layer.kind == "GlobalMaxPool":
        return extreme(layer.moved(0), axes, "maximum")
    return mean_or_sum(layer, axes, True)


@imports("ArgMax", "ArgMin")
def index_of_extreme(layer: Layer) -> Tensor:
    source = layer.moved(0)
    axis, takes_last = layer.axis(source.rank, 0), layer.choice("select_last_index", 0, 1)
    size, order = source.shape[axis], source.order()
    source = source.sliced(axis, range(size)[:: -1 if takes_last else 1])
    op = FindExtreme(layer.kind == "ArgMax", Number("int64"))
    found = reduced(op, source.like(source.arranged(order), order), [axis])
    if takes_last:
        found = layer.map(Plain("subtract"), layer.tensor(size - 1, "int64"), found)
    return without_axes(layer, found, [axis])


def along_axis(layer: Layer, source: Tensor, *ops: Operator) -> Tensor:
    axis = layer.axis(source.rank, -1)
    order = sorted(source.order(), key=lambda other: other == axis)
    value = source.arranged(order)
    for op in ops:
        value = layer.shop.add(op, value)
    return layer.computed(value, order)


@imports("Softmax")
def softmax(layer: Layer) -> Tensor:
    (source,), number = layer.numbers(0)
    if number.is_real or number.scale < 8 * FINE_SHARES.scale:
        return along_axis(layer, layer.real(0), Softmax(1, REAL))
    if (number.scale, number.zero_point) == (2**-8, number.limits[0]):
        return along_axis(layer, source, Softmax(1, number))
    return along_axis(layer, flipped(source, "int8"), Softmax(1, FINE_SHARES), Clamp(number))


@imports("LogSoftmax")
def log_softmax(layer: Layer) -> Tensor:
    return along_axis(layer, layer.real(0), LogSoftmax(REAL))
