"""The operators on two or more tensors, value by value and with broadcasting."""

from dataclasses import replace
from functools import reduce

from ...errors import require
from ...ir import Number, Value
from ...numerics.fixed_point import Factor
from ...ops.binary import Binary, Kind
from ...ops.plain import Exclude, Plain, Quotient, Select
from ...ops.unary import Clamp, Dequantize, Table, every_byte
from ..layers import scalar
from .layer import FUSED_CLAMPS, Layer
from .table import COMPUTED, EVERY, NUMBERS, REAL, WHOLE, imports

SUMS: dict[str, Kind] = {"ADD": "add", "SUB": "subtract", "MUL": "multiply"}
DIVISIONS = {"DIV": "divide", "FLOOR_DIV": "floor_divide", "FLOOR_MOD": "floor_modulo"}
EXTREMES = {"MAXIMUM": "maximum", "MINIMUM": "minimum"}
LOGIC = {"LOGICAL_OR": "maximum", "LOGICAL_AND": "minimum"}


def is_plain(layer: Layer) -> bool:
    """Whether it computes with integers as they are stored."""
    number = layer.outputs[0].type.number
    return "int" in number.dtype and not number.is_quantised


def with_activation(layer: Layer, value: Value) -> Value:
    if not is_plain(layer):
        bounds = layer.fused_bounds
        return layer.add(Clamp(layer.number, bounds), value) if bounds else value
    if kind := layer.options.get("FusedActivationFunction"):
        require(kind in FUSED_CLAMPS, "its fused activation is not a clamp")
        (low, high), (lowest, highest) = FUSED_CLAMPS[kind], value.number.limits
        value = layer.add(Plain("maximum"), value, scalar(max(low, lowest), value.number))
        value = layer.add(Plain("minimum"), value, scalar(min(high, highest), value.number))
    return value


@imports("ADD", "SUB", types=NUMBERS, fields=2)
@imports("MUL", types=NUMBERS, fields=1)
def sum_or_product(layer: Layer) -> Value:
    kind = SUMS[layer.kind]
    if is_plain(layer):
        return with_activation(layer, layer.add(Plain(kind), layer.plain(0), layer.plain(1)))
    require(layer.input(0).dtype == layer.number.dtype, "its tensors differ in type")
    return layer.add(Binary(kind, layer.number, layer.fused_bounds), layer.input(0), layer.input(1))


@imports("ADD_N", types=(*REAL, *WHOLE))
def sum_of_many(layer: Layer) -> Value:
    add = Plain("add") if is_plain(layer) else Binary("add", layer.number)
    terms = [layer.plain(i) for i in range(max(len(layer.inputs), 1))]
    require(is_plain(layer) or layer.number.is_real, "its tensors differ in type")
    return reduce(lambda a, b: layer.add(add, a, b), terms)


@imports("SQUARED_DIFFERENCE", types=NUMBERS)
def squared_difference(layer: Layer) -> Value:
    if is_plain(layer):
        difference = layer.add(Plain("subtract"), layer.plain(0), layer.plain(1))
        return layer.add(Plain("multiply"), difference, difference)
    return layer.add(Binary("squared_difference", layer.number), layer.input(0), layer.input(1))


@imports("DIV", types=NUMBERS, fields=1)
@imports("FLOOR_DIV", "FLOOR_MOD", types=(*REAL, "int8", "int16", *WHOLE))
def division(layer: Layer) -> Value:
    is_quantised = layer.kind == "DIV" and layer.outputs[0].type.number.is_quantised
    a, b = map(layer.input if is_quantised else layer.plain, (0, 1))
    require(
        a.dtype in NUMBERS and layer.outputs[0].type.number.is_quantised == is_quantised,
        "its tensors differ in type",
    )
    if not b.number.is_real:
        b = layer.add(Exclude((b.number.zero_point, b.number.zero_point)), b)
    op = Quotient(layer.number) if is_quantised else Plain(DIVISIONS[layer.kind])
    return with_activation(layer, layer.add(op, a, b))


@imports("POW", types=(*REAL, *WHOLE))
def power(layer: Layer) -> Value:
    base, exponent = layer.plain(0), layer.plain(1)
    require(base.dtype == exponent.dtype in (*REAL, *WHOLE), "its tensors differ in type")
    if not base.number.is_real:
        exponent = layer.add(Exclude((exponent.number.limits[0], -1)), exponent)
    elif exponent.is_constant and exponent.size == 1 and len(exponent.shape) <= len(base.shape):
        # Layer normalisations square in this way, and GELU cubes.
        if (count := exponent.stored.item()) in (2, 3):
            times = Binary("multiply", base.number)
            return reduce(lambda a, b: layer.add(times, a, b), [base] * int(count))
    return layer.add(Plain("power"), base, exponent)


@imports("PRELU", types=COMPUTED)
def prelu(layer: Layer) -> Value:
    source, slopes = layer.input(0), layer.input(1)
    if (source.dtype, slopes.dtype) == ("int16", "int8") and slopes.number.zero_point == 0:
        wider = replace(slopes.number, dtype="int16")
        slopes = Value.constant(layer.constant(1).stored, wider, slopes.name)
    return layer.add(Binary("prelu", layer.number), source, slopes)


@imports(*EXTREMES, types=NUMBERS, options="MaximumMinimumOptions")
def extreme(layer: Layer) -> Value:
    return layer.add(Plain(EXTREMES[layer.kind]), layer.converted(0), layer.converted(1))


@imports(*LOGIC, types=("bool",))
def logic(layer: Layer) -> Value:
    a, b = layer.moved(0), layer.moved(1)
    require(a.dtype == "bool", "must be bool", a.name)
    return layer.add(Plain(LOGIC[layer.kind]), a, b)


def comparable(layer: Layer, index: int, other: Number) -> Value:
    """The interpreter compares quantised bytes in 256ths of a unit."""
    value = layer.unchecked(index)
    require(value.dtype == other.dtype, "its tensors differ in type")
    if not value.number.is_quantised and not other.is_quantised:
        return value
    value = layer.input(index)
    if not value.number.is_byte:
        return value if value.number == other else layer.add(Dequantize(Number("float32")), value)
    entries = Factor.of(value.number.scale).times(every_byte(value.number).levels << 8)
    return layer.add(Table(Number("int32"), tuple(entries.tolist())), value)


@imports("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", types=EVERY)
def comparison(layer: Layer) -> Value:
    a, b = (comparable(layer, i, layer.unchecked(1 - i).number) for i in (0, 1))
    kind = Plain(layer.kind.lower().replace("greater", "less"))
    return layer.add(kind, b, a) if "GREATER" in layer.kind else layer.add(kind, a, b)


@imports("SELECT", "SELECT_V2", types=EVERY, subject=1, takes_short_zero_points=True)
def select(layer: Layer) -> Value:
    condition, then, otherwise = layer.unchecked(0), layer.converted(1), layer.converted(2)
    if layer.kind == "SELECT" and len(condition.shape) == 1:  # It picks whole rows.
        condition = layer.reshaped(condition, [condition.size, *[1] * (len(then.shape) - 1)])
    return layer.add(Select(), condition, then, otherwise)
