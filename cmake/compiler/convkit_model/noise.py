"""Inputs for a model whose real ones are unknown. operator/self_test.hpp makes the same."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .errors import Refusal, refuse
from .ir import Array, Graph, Number, Value, evaluate_steps

FLOAT_UNIT = 32768
# For integers that have no scale: all of a byte, and then what may suit an index or a divisor.
PLAIN_LEVELS = (0, 256), (0, 2), (1, 1), (0, 1)


class Levels(NamedTuple):
    lowest: int
    how_many: int


Noise = list[Levels]  # For each of a model's inputs.


def frames_of(inputs: Sequence[Value], noise: Noise, first: int = 0) -> Iterator[list[Array]]:
    """Without end. `first` is a seed."""
    while True:
        frame = []
        for value, (lowest, how_many) in zip(inputs, noise, strict=True):
            bits = (np.arange(1, value.size + 1) + first).astype(np.uint32) * np.uint32(0x9E3779B1)
            mixed = (bits ^ bits >> 15) * np.uint32(0x85EBCA77)
            levels = lowest + ((mixed >> 16).astype(np.int64) * how_many >> 16)
            stored = levels / FLOAT_UNIT if value.number.is_real else levels
            frame.append(stored.astype(value.dtype).reshape(value.shape))
            first += value.size
        yield frame


def may_be_an_index(number: Number) -> bool:
    return number.dtype in ("int16", "int32", "int64") and not number.is_quantised


def levels_of(number: Number, quieter: int, is_positive: bool) -> Levels:
    low, high = (-FLOAT_UNIT, FLOAT_UNIT - 1) if number.is_real else map(int, number.limits)
    zero = number.zero_point
    low, high = zero + (low - zero) // quieter, zero - (zero - high) // quieter
    low = min(zero + 1, high) if is_positive and number.dtype != "bool" else low
    return Levels(low, high - low + 1)


def kinds_for(graph: Graph) -> list[Noise]:
    """Loud noise saturates some models, and negative values take others out of their domain."""
    numbers = [value.number for value in graph.inputs]
    for plain in PLAIN_LEVELS:
        kinds = [
            [Levels(*plain) if may_be_an_index(n) else levels_of(n, *how) for n in numbers]
            for how in ((1, False), (1, True), (4, False), (16, True))
        ]
        if not any(map(may_be_an_index, numbers)) or is_taken(graph, kinds[0]):
            return kinds
    refuse("no noise suits its integer inputs, each of which it takes for an index or a divisor")


def is_taken(graph: Graph, noise: Noise) -> bool:
    """With all the integers at their lowest, and then at their highest."""
    frame = next(frames_of(graph.inputs, noise))
    for end in (0, 1):
        for index, (value, (lowest, how_many)) in enumerate(zip(graph.inputs, noise, strict=True)):
            if may_be_an_index(value.number):
                frame[index] = np.full(value.shape, lowest + end * (how_many - 1))
        try:
            next(evaluate_steps(graph, [frame]))
        except Refusal:
            return False
    return True
