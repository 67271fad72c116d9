"""Works out a model's SELF_TEST: some noise, and the bounds that its outputs must then be within."""

import math
from collections import deque
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from .ir import Array, Graph, Value, evaluate_steps
from .ir.evaluate import Filter
from .noise import Noise, frames_of, kinds_for
from .ops.floats import is_in_float

LEAST_STEPS = 16  # Of a model with state.
MOST_SAMPLES = 256  # Of each output.
# Targets round floats differently. Each is shaken by so much of itself, to see how far that carries.
SHAKE, FAST_SHAKE = 1e-4, 1e-2
# Each seed shakes both ways, so that one of them crosses any edge that is near.
SEEDS, MARGIN = 2, 4


class Bounds(NamedTuple):
    """For each `pitch`th value of an output. One that may be anything has its low above its high."""

    pitch: int
    lows: Array
    highs: Array


class Trial(NamedTuple):
    noise: Noise
    steps: int
    outputs: list[Bounds]


def bounds_of(output: Value, plain: Array, shaken: list[Array], shake: float) -> Bounds:
    # A pitch that shared a factor with the channels would miss some of them.
    pitch = next(n for n in count(-(-plain.size // MOST_SAMPLES)) if math.gcd(n, plain.size) == 1)
    plain, others = plain.ravel(), np.array([each.ravel() for each in shaken or [plain]])
    is_known = np.isfinite(plain) & np.isfinite(others).all(0)
    lows, highs, number = plain, plain, output.number
    # Even a float that comes straight from integers, such as a detection's box, is rounded.
    if number.is_real or (shaken and number.is_quantised):
        known = plain[is_known].astype(float)
        slack = MARGIN * np.abs(others[:, is_known] - known).max(initial=0)
        slack = max(slack, shake * np.abs(known).max(initial=0) if number.is_real else 1)
        lows, highs = (np.clip(plain.astype(float) + n, *number.limits) for n in (-slack, slack))
    else:
        is_known &= (others == plain).all(0)
    ends = np.where(is_known, lows, 1), np.where(is_known, highs, 0)
    return Bounds(pitch, *(end[::pitch].astype(output.dtype) for end in ends))


def shaker(seed: int, shake: float) -> Filter:
    random = np.random.default_rng(seed)

    def shaken(_: Value, found: Value) -> Value:
        if not found.number.is_real:
            return found
        factors = 1 + shake * random.standard_normal(found.shape)
        return Value.constant(np.asarray(found.stored * factors), found.number)

    return shaken


def trial_of(graph: Graph, delay: int, fast_math: bool) -> Trial:
    steps = LEAST_STEPS + delay if graph.states else 1
    shake = FAST_SHAKE if fast_math else SHAKE

    def outputs(noise: Noise, filtered: Filter | None = None) -> list[Array]:
        frames = islice(frames_of(graph.inputs, noise), steps)
        return deque(evaluate_steps(graph, frames, filtered), 1)[0]

    def variety(found: list[Array]) -> int:
        return sum(len(np.unique(each[np.isfinite(each)])) for each in found)

    noise, plain = max(((n, outputs(n)) for n in kinds_for(graph)), key=lambda it: variety(it[1]))
    is_exact = not any(map(is_in_float, graph.nodes))
    shakers = (shaker(seed, way * shake) for seed in range(SEEDS) for way in (1, -1))
    others = [] if is_exact else [outputs(noise, each) for each in shakers]
    bounds = [
        bounds_of(value, plain[i], [other[i] for other in others], shake)
        for i, value in enumerate(graph.outputs)
    ]
    return Trial(noise, steps, bounds)
