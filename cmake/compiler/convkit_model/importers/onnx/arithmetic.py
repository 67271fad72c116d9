"""The operators on two or more tensors, value by value and with broadcasting."""

from dataclasses import replace
from functools import reduce

from ...errors import require
from ...ops.binary import Binary, Kind
from ...ops.functions import Function
from ...ops.plain import Cast, Exclude, Plain, Select
from ...ops.unary import LeakyRelu
from .conversions import REAL, requantised
from .layer import Layer
from .table import imports
from .tensor import Tensor

SUMS: dict[str, Kind] = {"Add": "add", "Sub": "subtract", "Mul": "multiply", "PRelu": "prelu"}
EXTREMES = {"Max": "maximum", "Min": "minimum", "Or": "maximum", "And": "minimum"}
COMPARISONS = {"Equal": "equal", "Xor": "not_equal", "Less": "less", "LessOrEqual": "less_equal"}
REVERSED = {"Greater": "less", "GreaterOrEqual": "less_equal"}


def operands(layer: Layer) -> list[Tensor]:
    return [layer.input(i) for i in range(max(len(layer.inputs), 1))]


def sole_value(layer: Layer, index: int) -> float | None:
    """Of a constant that changes nothing of the first input's shape."""
    tensor = layer.moved(index)
    is_sole = tensor.is_constant and tensor.size == 1 and tensor.rank <= layer.moved(0).rank
    return float(layer.constant(index).item()) if is_sole else None


def excluding(tensor: Tensor, low: float, high: float) -> Tensor:
    """The run stops with a status at an integer within those bounds."""
    return tensor.like(tensor.shop.add(Exclude((low, high)), tensor.arranged()))


@imports(*SUMS, manner="map")
def sum_or_product(layer: Layer) -> Tensor:
    kind = SUMS[layer.kind]
    if kind != "prelu" and layer.moved(0).dtype != "float32":
        return layer.map(Plain(kind), *operands(layer))
    given, number = layer.numbers(0, 1)
    if kind == "prelu" and number.is_real and (slope := sole_value(layer, 1)) is not None:
        return layer.map(LeakyRelu(number, slope), given[0])
    return replace(layer.map(Binary(kind, number), *given), dtype="float32")


@imports("Sum", "Mean", manner="map")
def sum_of_many(layer: Layer) -> Tensor:
    count = max(len(layer.inputs), 1)
    if (layer.kind, count) == ("Sum", 2):
        given, number = layer.numbers(0, 1)
        return replace(layer.map(Binary("add", number), *given), dtype="float32")
    total = reduce(lambda a, b: layer.binary("add", a, b), map(layer.real, range(count)))
    return total if layer.kind == "Sum" else layer.map(Plain("divide"), total, count)


@imports("Div", manner="map")
def quotient(layer: Layer) -> Tensor:
    a, b = layer.input(0), layer.input(1)
    return layer.map(Plain("divide"), a, b if b.number.is_real else excluding(b, 0, 0))


@imports("Mod", manner="map")
def remainder(layer: Layer) -> Tensor:
    a, b = layer.input(0), layer.input(1)
    require(not a.number.is_real, "it takes only integers")
    b = excluding(b, 0, 0)
    if not layer.choice("fmod", 0, 1):
        return layer.map(Plain("floor_modulo"), a, b)
    whole = layer.map(Plain("multiply"), layer.map(Plain("divide"), a, b), b)
    return layer.map(Plain("subtract"), a, whole)


@imports("Pow", manner="map")
def power(layer: Layer) -> Tensor:
    base, exponent = layer.input(0), layer.input(1)
    if not base.number.is_real:
        return layer.map(Plain("power"), base, excluding(exponent, exponent.number.limits[0], -1))
    count = sole_value(layer, 1)
    if count in (1, 2, 3):
        return reduce(lambda a, b: layer.binary("multiply", a, b), [base] * int(count))
    if count in (0.5, -0.5):
        return layer.map(Function(REAL, "sqrt" if count > 0 else "inverse_root"), base)
    exponent = exponent if exponent.number.is_real else layer.map(Cast(REAL), exponent)
    return layer.map(Plain("power"), base, exponent)


@imports(*EXTREMES, manner="map")
def extreme(layer: Layer) -> Tensor:
    op, given = Plain(EXTREMES[layer.kind]), layer.as_bytes(*range(len(layer.inputs)))
    if given and (number := layer.quantised_to):
        found = reduce(lambda a, b: layer.map(op, a, b), (requantised(t, number) for t in given))
        return replace(found, dtype="float32")
    return reduce(lambda a, b: layer.map(op, a, b), operands(layer))


@imports(*COMPARISONS, *REVERSED, manner="map")
def comparison(layer: Layer) -> Tensor:
    a, b = layer.input(0), layer.input(1)
    if layer.kind in REVERSED:
        return layer.map(Plain(REVERSED[layer.kind]), b, a)
    return layer.map(Plain(COMPARISONS[layer.kind]), a, b)


@imports("Where", manner="map")
def select(layer: Layer) -> Tensor:
    if (given := layer.as_bytes(1, 2)) and (number := layer.quantised_to):
        found = layer.map(Select(), layer.input(0), *(requantised(t, number) for t in given))
        return replace(found, dtype="float32")
    return layer.map(Select(), *operands(layer))
