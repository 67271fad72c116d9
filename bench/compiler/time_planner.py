"""Times the arena's planner on graphs of 500 layers, with plans that are made up."""

import contextlib
import time
from collections.abc import Callable

import numpy as np
from convkit_model.errors import Refusal
from convkit_model.ir import Builder, Graph, Number, Type, Value
from convkit_model.memory.lifetimes import Lifetimes
from convkit_model.memory.planner import Planner
from convkit_model.ops.binary import Binary
from convkit_model.ops.common import Axis
from convkit_model.ops.convolution import Convolution
from convkit_model.target.probe import Manner, Plan, Plans

LAYERS, REAL = 500, Number("float32")
random = np.random.default_rng(1)


def convolve(builder: Builder, x: Value, filters: int = 0) -> Value:
    shape = filters or int(random.integers(1, 200)), 1, 1, x.shape[3]
    weights = Value.constant(np.zeros(shape, np.float32))
    return builder.add(Convolution(weights, None, Axis(), Axis(), REAL), x)


def a_line(builder: Builder, made: list[Value]) -> Value:
    return convolve(builder, made[-1])


def residual_blocks(builder: Builder, made: list[Value]) -> Value:
    x = made[-1]
    return builder.add(Binary("add", REAL), x, convolve(builder, convolve(builder, x), x.shape[3]))


def random_branches(builder: Builder, made: list[Value]) -> Value:
    return convolve(builder, made[random.integers(len(made))])


def short_lines_side_by_side(builder: Builder, made: list[Value]) -> Value:
    return convolve(builder, convolve(builder, made[0]))


def planner_for(grow: Callable[[Builder, list[Value]], Value]) -> Planner:
    builder, made = Builder(), [Value("input", Type(REAL, (1, 32, 32, 3)))]
    while len(builder.nodes) < LAYERS:
        made.append(grow(builder, made))
    read = {value for node in builder.nodes for value in node.inputs}
    graph = Graph((made[0],), tuple(v for v in made if v not in read), tuple(builder.nodes))
    plans: Plans = {}
    for node in (node for node in graph.nodes if isinstance(node.op, Convolution)):
        for manner in Manner:
            workspace = int(random.integers(100_000 if manner is Manner.QUICK else 2048))
            plans[node, manner] = Plan("", 0, workspace, 1000, node.output.size // 32)
    return Planner(Lifetimes(graph), plans, 64)


def seconds(planner: Planner, limit: int) -> float:
    start = time.process_time()
    with contextlib.suppress(Refusal):
        planner.plan(limit)
    return time.process_time() - start


for shape in (a_line, residual_blocks, random_branches, short_lines_side_by_side):
    planned = planner_for(shape)
    plain = planned.plan(None).bytes
    slowest = max(seconds(planned, int(plain * share)) for share in (0, 0.5, 0.8, 0.999))
    print(f"{LAYERS} layers as {shape.__name__.replace('_', ' ')}: {slowest:.1f} s at most")
