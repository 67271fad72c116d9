"""Each pass fires, and leaves the NumPy value of random graphs as it was."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from convkit_model import passes
from convkit_model.errors import Bug
from convkit_model.ir import Graph, Number, Value, View, evaluate, evaluate_steps, verify
from convkit_model.ops.binary import Binary
from convkit_model.ops.common import Axis
from convkit_model.ops.convolution import Convolution
from convkit_model.ops.loop import Loop
from convkit_model.ops.moves import Copy, Reshape, reshaped
from convkit_model.ops.plain import Plain
from convkit_model.ops.reduce import Pool
from convkit_model.ops.unary import Clamp, HardSwish, Sigmoid
from convkit_model.passes import ranges
from harness import compare
from random_graphs import (
    SPARSE_PATTERNS,
    Drawing,
    Sequences,
    random_graph,
    random_sequences,
    random_sources,
)

SHAPE = (1, 6, 6, 4)
BORDER = ((0, 0), (1, 1), (1, 0), (0, 0))
FIRST_HALF = ((0, 0), (0, 0), (0, 0), (0, 8))
SAME = Axis(3, before=1, after=1)
# The build's report does not name the layers that these take away.
DROP_LAYERS = {
    "remove_dead",
    "drop_plain_copies",
    "merge_reshapes",
    "fuse_padding",
    "fuse_dilation",
    "slide_histories",
}
OF_FLOATS = "fuse_scale", "fuse_bias", "find_layer_norms", "find_activations"
each_pass = pytest.mark.parametrize(
    "run", passes.PASSES + passes.LAST_PASSES, ids=lambda run: run.__name__
)


class Examples:
    """One for each pass, by its name. It draws on an input, and gives the output and what the
    pass leaves, reshapes aside."""

    def remove_dead(d, x):
        d.convolve(d.convolve(x))
        return d.add(HardSwish(d.number()), x), "HardSwish"

    def tabulate_arithmetic(d, x):
        return d.add(Binary("subtract", d.number()), d.constant(()), x), "Table"

    def merge_tables(d, x):
        return d.add(Sigmoid(d.number(), True), d.add(HardSwish(d.number()), x)), "Table"

    def fuse_dilation(d, x):
        y = d.convolve(d.add(Copy.space_to_batch(SHAPE, (2, 2)), x), Axis(2), Axis(2))
        return d.add(Copy.batch_to_space(y.shape, (2, 2)), y), "Convolution"

    def drop_plain_copies(d, x):
        return d.add(Copy.gathering(View.dense(SHAPE).transposed((1, 0, 2, 3))), x), ""

    def fuse_padding(d, x):
        return d.convolve(d.add(Copy.padded(SHAPE, BORDER, x.number.zero_point), x)), "Convolution"

    def fuse_cropping(d, x):
        y = d.convolve(x, *[Axis(3, 1, 2, before=2, after=2)] * 2)
        return d.add(Copy.gathering(View.dense(SHAPE).inside(BORDER)), y), "Convolution"

    def find_activations(d, x):
        return d.spelled_out(x, misses=False), "HardSwish"

    def fuse_scale(d, x):
        return d.add(Binary("multiply", d.number()), d.constant([4]), d.convolve(x)), "Convolution"

    def fuse_bias(d, x):
        return d.add(Binary("add", d.number()), d.convolve(x), d.constant([4])), "Convolution"

    def fuse_residual(d, x):
        return d.add(Binary("add", d.number(), (0, 99)), x, d.convolve(x)), "Convolution"

    def fuse_activation(d, x):
        return d.add(HardSwish(d.number()), d.convolve(x)), "Convolution"

    def merge_reshapes(d, x):
        return reshaped(d, reshaped(d, x, [144]), [12, 12]), ""

    def hoist_products(d, x):
        body = Drawing("int8")
        row = body.input((1, 1, 6, 4))
        inner = body.graph(body.add(HardSwish(d.number()), body.convolve(row)))
        return d.add(Loop(inner, 6), x), "Convolution Loop"

    def slide_histories(d, x):
        return d.remembered(x, misses=False), "Slide"

    def find_layer_norms(d, x):
        return d.normalised(x, misses=False), "LayerNorm"

    def chain_elementwise(d, x):
        half = d.add(Copy.gathering(View.dense(SHAPE).inside(BORDER)), x)
        y = d.add(HardSwish(d.number()), half)
        return d.add(Binary("multiply", d.number()), y, y), "Chain"

    def fold_constant_channels(d, x):
        return d.convolve(with_dead_filters(d, x, 8, [2])), "Convolution Convolution"

    def drop_unread_channels(d, x):
        y = d.convolve(x, filters=16)
        return d.add(Copy.gathering(View.dense(y.shape).inside(FIRST_HALF)), y), "Convolution Copy"


def with_dead_filters(d, x, filters, dead, bias=3000):
    y = d.convolve(x, filters=filters)
    levels = d.nodes[-1].op.weights.levels
    levels[dead] = 0
    return d.altered(y, levels, bias=np.full(filters, bias))


def filters(graph):
    return [node.op.filters for node in graph.nodes if isinstance(node.op, Convolution)]


def kinds(graph):
    return " ".join(type(n.op).__name__ for n in graph.nodes if not isinstance(n.op, Reshape))


def layers(graph):
    return {layer for node in graph.nodes for layer in node.origin.layers}


VALUES = {}


def values_of(graph):
    """The outputs of each step, of which a graph with state takes several."""
    key = graph.sources, graph.results, graph.nodes
    if key not in VALUES:
        frames = [
            random_sources(replace(graph, states=()), seed)
            for seed in range(4 if graph.states else 1)
        ]
        VALUES[key] = [output for outputs in evaluate_steps(graph, frames) for output in outputs]
    return VALUES[key]


def assert_same_values(before, after):
    verify(after)
    assert [value.type for value in after.outputs] == [value.type for value in before.outputs]
    compare(values_of(after), values_of(before))


@each_pass
def test_it_fires(run):
    d = Sequences("float32" if run.__name__ in OF_FLOATS else "int8")
    output, left = getattr(Examples, run.__name__)(d, d.input(SHAPE))
    before = d.graph(output, states=tuple(d.states))
    after = run(before)
    assert after is not before and kinds(after) == left and run(after) is after
    assert_same_values(before, after)
    if run.__name__ not in DROP_LAYERS:
        assert layers(after) == layers(before), "the report would lose a layer: call `absorb`"


@cache
def sparse_graphs():
    """Few have a second output, which would keep all its channels."""
    graphs = [random_graph(seed, 1, seed % 9 == 0, SPARSE_PATTERNS) for seed in range(160)]
    return graphs[:30] + [replace(graph, outputs=graph.outputs[:1]) for graph in graphs[30:]]


@cache
def histories():
    """Each random graph, and what each pass makes of it, or of a loop's body, in turn."""

    def history(graph):
        graphs = [graph]
        last = passes.optimise(graph, lambda _, changed: graphs.append(changed))
        return [*graphs, last]

    graphs = [random_graph(seed, has_state=seed % 5 == 0) for seed in range(320)]
    return [
        history(graph) for graph in graphs + sparse_graphs() + [*map(random_sequences, range(60))]
    ]


@each_pass
def test_it_keeps_the_values_of_random_graphs(run):
    fired = 0
    for graphs in histories():
        changes = [(graph, after) for graph in graphs if (after := run(graph)) is not graph]
        for before, after in changes[:1] + changes[1:][-1:]:
            assert_same_values(before, after)
        fired += bool(changes)
    assert fired >= 10, "random_graphs.py needs a pattern for it"


def test_the_whole_list_keeps_them():
    for graphs in histories():
        assert_same_values(graphs[0], graphs[-1])


def test_each_channel_stays_in_its_range():
    for graph in sparse_graphs():
        known, sources = ranges.of_values(graph), random_sources(graph)
        if not known:
            continue
        ends = [np.iinfo(source.dtype) for source in sources]
        extremes = [np.where(s % 2, end.min, end.max) for s, end in zip(sources, ends, strict=True)]
        found = evaluate(replace(graph, outputs=tuple(known)), extremes)
        for (low, high), values in zip(known.values(), found, strict=False):
            assert (low <= values).all() and (values <= high).all()


def optimised(d, *outputs):
    after = passes.optimise(d.graph(*outputs))
    assert_same_values(d.graph(*outputs), after)
    return after


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
@pytest.mark.parametrize(("dead", "left"), [(3, 16), (4, 12), (7, 12), (16, 8)])
def test_dead_channels_go_in_fours_through_a_network(dtype, dead, left):
    d = Drawing(dtype)
    x = with_dead_filters(d, d.input(SHAPE), 16, np.arange(dead) * 5 % 16)
    x = d.function(d.convolve(x, Axis(3), Axis(3), groups=16))
    x = d.add(Pool("average", Axis(2, 2), Axis(2, 2)), d.resized(x))
    x = d.convolve(reshaped(d, x, (1, 1, 1, x.size)), filters=3)
    assert filters(optimised(d, x)) == [left, left, 3]


@pytest.mark.parametrize(("bias", "left"), [(0, 8), (3000, 12)])
def test_a_constant_folds_past_padding_only_if_it_is_zero(bias, left):
    d = Drawing("int8")
    x = with_dead_filters(d, d.input(SHAPE), 12, [0, 2, 3, 7], bias)
    assert filters(optimised(d, d.convolve(x, SAME, SAME, 3))) == [left, 3]


@pytest.mark.parametrize(("excess", "left"), [(0, 8), (1, 16)])
def test_a_filter_is_dead_only_if_its_largest_sum_is_clamped(excess, left):
    d = Drawing("int8")
    x = d.input(SHAPE)
    bias = np.repeat([0, excess - 4 * (127 - x.number.zero_point)], 8)
    fields = {"bias": bias, "result": x.number, "number": Number("int8", (1.0,))}
    x = d.altered(d.convolve(x, filters=16), np.ones((16, 1, 1, 4), int), **fields)
    x = d.add(Clamp(x.number, (x.number.zero_point, 127)), x)
    assert filters(optimised(d, d.convolve(x, filters=3))) == [left, 3]


def test_dead_channels_stay_in_an_output_in_floats_and_beside_a_live_residual():
    for dtype in ("int8", "float32"):
        d = Drawing(dtype)
        x = d.input((1, 6, 6, 12))
        y = d.convolve(x, filters=12)
        y = d.altered(y, np.zeros((12, 1, 1, 12), int))
        if dtype == "float32":
            assert filters(optimised(d, d.convolve(y))) == [12, 12]
        else:
            assert filters(optimised(d, d.convolve(y), y)) == [12, 12]
            assert filters(optimised(d, d.convolve(d.add(Binary("add", x.number), x, y)))) == [
                12,
                12,
            ]


def test_a_constant_does_not_fold_into_a_bias_that_would_overflow():
    d = Drawing("int16")
    x = with_dead_filters(d, d.input(SHAPE), 1024, slice(4, None), 2**30)
    number = Number("int8", (2.0**-18,))
    x = d.altered(
        d.convolve(x, filters=1), np.full((1, 1, 1, 1024), 127), number=number, rounds_once=False
    )
    assert filters(optimised(d, x)) == [1024, 1]


def test_a_dead_filter_that_stays_has_an_ordinary_scale_and_bias():
    d = Drawing("int8")
    x = with_dead_filters(d, d.input(SHAPE), 4, [1])
    number, bias = Number("int8", (2.0**-8, 2.0**-26, 2.0**-9, 2.0**-9)), np.array([1, 2**30, 2, 3])
    (node,) = optimised(
        d, d.altered(x, d.nodes[-1].op.weights.levels, number=number, bias=bias)
    ).nodes
    assert node.op.weights.number.scales[1] == 2.0**-8 and abs(node.op.bias[1] - 2**12) < 2**9


def test_a_table_that_only_clamps_becomes_a_clamp():
    d = Drawing("int8")
    sums = d.convolve(d.input(SHAPE))
    (node,) = passes.optimise(d.graph(d.add(Clamp(sums.number, (3, 90)), sums))).nodes
    assert node.op.tail == (Clamp(sums.number, (3, 90)),)


def test_a_dilation_is_found_past_an_activation_and_a_copy_that_changes_nothing():
    d = Drawing("int8")
    y = d.convolve(d.add(Copy.space_to_batch(SHAPE, (2, 2)), d.input(SHAPE)), Axis(3), Axis(3))
    y = d.add(Copy.batch_to_space(y.shape, (2, 2)), d.add(HardSwish(d.number()), y))
    assert kinds(passes.optimise(d.graph(y))) == "Convolution"


@pytest.mark.parametrize(
    ("dtype", "left"), [("int8", "Convolution"), ("float16", "Convolution Plain")]
)
def test_narrow_weights_stay_narrow_under_a_scale(dtype, left):
    d = Drawing("float32")
    y = d.convolve(d.input(SHAPE))
    levels = np.rint(d.nodes[-1].op.weights.stored * 127)
    y = d.altered(y, weights=Value.constant(levels, Number(dtype, (0.01,) * (dtype == "int8"))))
    after = optimised(d, d.add(Plain("divide"), y, Value.constant(np.float32([2, -3, 0.5, -1]))))
    assert kinds(after) == left and after.nodes[0].op.weights.dtype == dtype


def test_long_runs_of_one_pattern():
    d = Drawing("int8")
    x = d.input((1, 1, 2, 1))
    for _ in range(120):
        x = d.add(Copy.padded(x.shape, ((0, 0), (0, 0), (1, 0), (0, 0)), x.number.zero_point), x)
    x = d.convolve(x)
    for count in range(1200):
        x = reshaped(d, x, [122] + [1] * (count % 2))
    assert kinds(passes.optimise(d.graph(d.add(HardSwish(d.number()), x)))) == "Convolution"


def test_a_pass_that_breaks_the_graph_is_named(monkeypatch):
    def reverse(graph):
        return Graph(graph.inputs, graph.outputs, graph.nodes[::-1])

    monkeypatch.setattr(passes, "PASSES", [reverse])
    d = Drawing("int8")
    with pytest.raises(Bug, match="the pass reverse: .* is read before it is written"):
        passes.optimise(d.graph(d.convolve(d.convolve(d.input(SHAPE)))))
