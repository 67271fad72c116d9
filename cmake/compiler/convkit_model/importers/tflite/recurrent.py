"""The LSTM and the SVDF, made of dense layers, chains and state."""

import math

import numpy as np

from ...errors import require
from ...ir import Array, Builder, Graph, Number, State, Type, Value
from ...numerics.fixed_point import single
from ...ops.binary import Binary
from ...ops.common import Axis
from ...ops.convolution import Convolution
from ...ops.history import slid
from ...ops.loop import carried, looped
from ...ops.moves import Copy, sliced, transposed
from ...ops.plain import Plain, SaturatingSum
from ...ops.products import Products
from ...ops.unary import Clamp, Sigmoid
from ..layers import dense, runnable
from .layer import Layer
from .table import REAL, imports

TANH = 4
GATE_SUMS, GATES = Number("int16", (2.0**-12,), (0,)), Number("int16", (2.0**-15,), (0,))
# The inputs of an LSTM that Keras never has.
EXTRAS = {
    "peepholes": (9, 10, 11),
    "a projection": (16, 17),
    "layer normalisation": (20, 21, 22, 23),
}


def filter_scales(weights: Value) -> Array:
    number = weights.number
    is_symmetric = not any(number.zero_points) and (not number.varies or number.axis == 0)
    suits = is_symmetric and len(number.scales) in (1, weights.shape[0])
    require(suits, "needs one scale, or one for each filter, and no zero point", weights.name)
    return np.broadcast_to(np.array(number.scales, single), weights.shape[0])


def stacked(matrices: list[Value]) -> Value:
    """One above the other."""
    require(len({(m.dtype, m.shape) for m in matrices}) == 1, "its gates' weights differ in kind")
    stored, dtype = np.concatenate([matrix.stored for matrix in matrices]), matrices[0].dtype
    if dtype != "int8":
        return Value.constant(stored)
    return Value.constant(
        stored, Number(dtype, tuple(np.concatenate([*map(filter_scales, matrices)]).tolist()))
    )


def bias_of(layer: Layer, index: int, count: int) -> Array:
    bias, dtype = layer.constant(index), "float32" if layer.number.is_real else "int32"
    require((bias.dtype, bias.size) == (dtype, count), f"must hold {count} of {dtype}", bias.name)
    return bias.stored.ravel()


def lstm_cell(layer: Layer, weights: Value, first_output: Value, first_cell: Value) -> Graph:
    """Its input is a row of the gates' products with the layer's input."""
    body, real = Builder(), layer.number.is_real
    body.origin, body.name = layer.builder.origin, layer.builder.name
    sums, gates = (layer.number, layer.number) if real else (GATE_SUMS, GATES)
    output, cell = (Value(first.name, first.type) for first in (first_output, first_cell))
    batch, units = output.shape
    given = Value(body.name, Type(sums, (batch, 4 * units)))
    terms = given, dense(body, output, weights, None, sums)

    def gate(index: int, is_tanh: bool = False) -> Value:
        parts = (sliced(body, term, 1, range(index * units, (index + 1) * units)) for term in terms)
        total = body.add(Binary("add", sums) if real else SaturatingSum(), *parts)
        return body.add(Sigmoid(gates, is_tanh), total)

    clip, times = layer.option("CellClip"), Binary("multiply", cell.number)
    require(clip >= 0, "its cell's clip is negative")
    if real:
        add: Binary | SaturatingSum = Binary("add", cell.number, (-clip, clip) if clip else None)
    else:
        most = int(min(clip / cell.number.scale, 2**15 - 1))
        add = SaturatingSum((-most, most)) if clip else SaturatingSum()
    kept, added = body.add(times, gate(1), cell), body.add(times, gate(0), gate(2, True))
    new_cell = body.add(add, kept, added)
    squashed = body.add(Sigmoid(gates, True), new_cell)
    new_output = body.add(Binary("multiply", output.number), squashed, gate(3))
    states = carried(output, new_output), carried(cell, new_cell)
    return Graph((given,), (new_output,), tuple(body.nodes), states)


@imports("UNIDIRECTIONAL_SEQUENCE_LSTM", types=(*REAL, "int8"), fields=6, variables=(18, 19))
def lstm(layer: Layer) -> Value:
    for extra, indices in EXTRAS.items():
        require(not any(map(layer.optional, indices)), f"an LSTM with {extra} is not supported")
    require(layer.optional(1), "an LSTM with no input gate is not supported")
    require(layer.option("FusedActivationFunction") == TANH, "its activation must be tanh")
    require(not layer.option("DiagonalRecurrentTensors"), "diagonal weights are not supported")
    source, number, builder = layer.input(0), layer.number, layer.builder
    require(len(source.shape) == 3, "its input must have three axes")
    order = (0, 1, 2) if layer.option("TimeMajor") else (1, 0, 2)
    steps = transposed(builder, source, order)
    forward, recurrent = (stacked([layer.weights(i, 2) for i in range(n, n + 4)]) for n in (1, 5))
    (turns, batch, _), units = steps.shape, recurrent.shape[1]
    require(
        forward.shape[0] == recurrent.shape[0] == 4 * units, "its gates' weights differ in kind"
    )
    output, cell = (layer.reshaped(layer.input(i), (batch, units)) for i in (18, 19))
    is_cell = cell.number.is_real if number.is_real else cell.dtype == "int16"
    require(is_cell and source.dtype == number.dtype, "its tensors differ in type")
    require(output.number == number, "must have the output's type and scale", output.name)
    if not number.is_real:
        is_power = math.frexp(cell.number.scale)[0] == 0.5 and cell.number.scale <= 2**-9
        require(is_power, "needs a scale that is a power of two, up to 2^-9", cell.name)
    bias = np.concatenate([bias_of(layer, i, units) for i in range(12, 16)])
    products = dense(builder, steps, forward, bias, number if number.is_real else GATE_SUMS)
    reads = [Value(first.name, first.type) for first in (output, cell)]
    body = lstm_cell(layer, recurrent, output, cell)
    sequence, *finals = looped(builder, body, turns, [products, *reads])
    layer.shared.states += map(State, reads, finals, (output.stored, cell.stored))
    return transposed(builder, sequence, order)


def remembered(layer: Layer, window: Value, weights: Value, bias: Array) -> Value:
    """Each unit's sum over a window of [step and rank, unit], for one signal."""
    number, (depth, units), bounds = layer.number, window.shape, layer.fused_bounds
    if number.is_real:
        taps = layer.reshaped(weights, (units, 1, depth, 1))
        conv = runnable(Convolution(taps, bias, Axis(), Axis(depth), number, units))
        image = layer.reshaped(window, (1, 1, depth, units))
        return layer.add(conv.with_activation(Clamp(number, bounds)), image)
    weights.number.require_one_scale(weights.name)
    raw = Number("int32", (window.number.scale * weights.number.scale,), (0,))
    taps = Value.constant(weights.stored.T[None], weights.number)
    sums = layer.add(Products(raw, True), taps, layer.reshaped(window, (1, depth, units)))
    total = layer.add(Plain("add"), sums, Value.constant(bias, raw))
    return layer.add(Clamp(number, bounds), total)


@imports("SVDF", types=(*REAL, "int8"), fields=3, variables=(4,))
def svdf(layer: Layer) -> Value:
    """The file's filters are by unit and then rank, and its state by filter and then step. Here
    both are the other way round, so that the state is a signal's history."""
    source, features, times = layer.input(0), layer.weights(1, 2), layer.weights(2, 2)
    rank, first, (filters, memory) = layer.option("Rank"), layer.input(4), times.shape
    require(
        len(source.shape) == 2 and source.dtype == layer.number.dtype,
        "its input must be a matrix of its output's type",
    )
    suits = rank > 0 and filters % rank == 0 and features.shape[0] == filters
    require(
        suits and first.size == source.shape[0] * times.size, "its weights do not suit its state"
    )
    require(not (features.number.varies or times.number.varies), "its weights need one scale each")
    is_real = first.number.is_real
    require(is_real == layer.number.is_real, "its tensors differ in type")
    batch, units = source.shape[0], filters // rank
    bias = (
        bias_of(layer, 3, units)
        if layer.optional(3)
        else np.zeros(units, "float32" if is_real else "int32")
    )
    by_rank = features.stored.reshape(units, rank, -1).swapaxes(0, 1).reshape(features.shape)
    by_step = times.stored.reshape(units, rank, memory).swapaxes(1, 2).reshape(units, -1)
    histories = first.stored.reshape(batch, units, rank, memory).transpose(0, 3, 2, 1)[:, 1:]
    matrix, results = Value.constant(by_rank, features.number), []
    found = dense(layer.builder, source, matrix, None, first.number)
    for i, history in enumerate(histories):
        window = sliced(layer.builder, found, 0, range(i, i + 1))
        if memory > 1:
            layer.shared.states.append(slid(layer.builder, history, window))
            window = layer.shared.states[-1].written
        window = layer.reshaped(window, (memory * rank, units))
        results.append(
            layer.reshaped(
                remembered(layer, window, Value.constant(by_step, times.number), bias), (1, units)
            )
        )
    return layer.add(Copy.joining([(1, units)] * batch, 0), *results)
