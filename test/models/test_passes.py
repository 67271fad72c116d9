"""Each pass fires, and leaves the NumPy value of random graphs as it was."""

from functools import cache

import pytest
from convkit_model import passes
from convkit_model.errors import Bug
from convkit_model.ir import Graph, View, evaluate, verify
from convkit_model.ops.binary import Binary
from convkit_model.ops.common import Axis
from convkit_model.ops.moves import Copy, Reshape, reshaped
from convkit_model.ops.unary import Clamp, HardSwish, Sigmoid
from harness import compare
from random_graphs import Drawing, random_graph, random_sources

SHAPE = (1, 6, 6, 4)
BORDER = ((0, 0), (1, 1), (1, 0), (0, 0))
# The build's report does not name the layers that these take away.
DROP_LAYERS = {
    "remove_dead",
    "drop_plain_copies",
    "merge_reshapes",
    "fuse_padding",
    "fuse_dilation",
}
each_pass = pytest.mark.parametrize("run", passes.PASSES, ids=lambda run: run.__name__)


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
        return d.convolve(d.add(Copy.padding(SHAPE, BORDER, x.number.zero_point), x)), "Convolution"

    def fuse_cropping(d, x):
        y = d.convolve(x, *[Axis(3, 1, 2, before=2, after=2)] * 2)
        return d.add(Copy.gathering(View.dense(SHAPE).inside(BORDER)), y), "Convolution"

    def fuse_bias(d, x):
        return d.add(Binary("add", d.number()), d.convolve(x), d.constant([4])), "Convolution"

    def fuse_residual(d, x):
        return d.add(Binary("add", d.number(), (0, 99)), x, d.convolve(x)), "Convolution"

    def fuse_activation(d, x):
        return d.add(HardSwish(d.number()), d.convolve(x)), "Convolution"

    def merge_reshapes(d, x):
        return reshaped(d, reshaped(d, x, [144]), [12, 12]), ""


def kinds(graph):
    return " ".join(type(n.op).__name__ for n in graph.nodes if not isinstance(n.op, Reshape))


def layers(graph):
    return {layer for node in graph.nodes for layer in node.origin.layers}


def assert_same_values(before, after):
    verify(after)
    assert [value.type for value in after.results] == [value.type for value in before.results]
    sources = random_sources(before)
    compare(evaluate(after, sources), evaluate(before, sources))


@each_pass
def test_it_fires(run):
    d = Drawing("float32" if run.__name__ == "fuse_bias" else "int8")
    output, left = getattr(Examples, run.__name__)(d, d.input(SHAPE))
    before = d.graph(output)
    after = run(before)
    assert after is not before and kinds(after) == left and run(after) is after
    assert_same_values(before, after)
    if run.__name__ not in DROP_LAYERS:
        assert layers(after) == layers(before), "the report would lose a layer: call `absorb`"


@cache
def histories():
    """Each random graph, and what each pass makes of it in turn."""

    def history(graph):
        graphs = [graph]
        passes.optimise(graph, lambda _, changed: graphs.append(changed))
        return graphs

    return [history(random_graph(seed, has_state=seed % 5 == 0)) for seed in range(400)]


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


def test_long_runs_of_one_pattern():
    d = Drawing("int8")
    x = d.input((1, 1, 2, 1))
    for _ in range(120):
        x = d.add(Copy.padding(x.shape, ((0, 0), (0, 0), (1, 0), (0, 0)), x.number.zero_point), x)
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
