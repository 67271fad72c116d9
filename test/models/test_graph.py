"""The compiler's own graph: its rules, its text, and nodes that no importer makes yet."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from convkit_model.errors import Bug
from convkit_model.ir import Number, Operator, State, Type, Value, View, evaluate, printed, verify
from convkit_model.ops.binary import Binary
from convkit_model.ops.common import Axis
from convkit_model.ops.moves import Copy
from convkit_model.ops.unary import Clamp, HardSwish
from harness import compare, library_of
from random_graphs import Drawing, joined, random_graph, random_sources

FLOAT = Number("float32")


def two_nodes():
    d = Drawing("int8")
    return d.graph(d.add(HardSwish(d.number()), d.convolve(d.input((1, 4, 4, 2)))))


def changed(graph, index, **fields):
    nodes = [replace(node, **fields) if i == index else node for i, node in enumerate(graph.nodes)]
    return replace(graph, nodes=tuple(nodes))


def with_op(graph, index, **fields):
    return changed(graph, index, op=replace(graph.nodes[index].op, **fields))


def with_state(graph, written, initial):
    return replace(graph, states=(State(Value("s", graph.inputs[0].type), written, initial),))


@pytest.mark.parametrize(
    ("damage", "rule"),
    [
        (lambda g: replace(g, nodes=g.nodes[::-1]), "is read before it is written"),
        (lambda g: replace(g, nodes=g.nodes[:1]), "the results: .* before it is written"),
        (lambda g: replace(g, nodes=g.nodes * 2), "is written twice"),
        (lambda g: replace(g, inputs=g.inputs * 2), "is written twice"),
        (lambda g: with_op(g, 0, y=Axis(stride=2)), "its outputs have other types"),
        (lambda g: with_op(g, 0, groups=2), "its weights do not suit"),
        (lambda g: with_op(g, 0, tail=(g.nodes[1].op,)), "its tail is not one that runs"),
        (lambda g: with_op(g, 1, output=FLOAT), "differ in type"),
        (lambda g: replace(g, outputs=(Value("c", Type(FLOAT, (2,)), np.ones(2)),)), "of its type"),
        (lambda g: with_state(g, g.outputs[0], np.ones((1, 4, 4, 2), "int8")), "changes its type"),
        (lambda g: with_state(g, g.inputs[0], np.ones(3, "int8")), "not of its type"),
    ],
)
def test_the_verifier(damage, rule):
    verify(two_nodes())
    with pytest.raises(Bug, match=rule):
        verify(damage(two_nodes()))


def running_total():
    d = Drawing("float32")
    x = d.input((2,))
    total, d.name = Value("total", x.type), "sum"
    written = d.add(Binary("add", FLOAT), total, x)
    output = d.add(Clamp(FLOAT, (0.0, 6.0)), written)
    return d.graph(output, states=(State(total, written, np.zeros(2, "float32")),))


def test_the_printer():
    assert printed(running_total()).splitlines() == [
        "input %0 <[2] float32>  # input0",
        "state %1 <[2] float32>  # total",
        "%2 <[2] float32> = Binary(kind=add, output=<float32>) of %1, %0  # layer 0 (LAYER, drawn)",
        "%3 <[2] float32> = Clamp(output=<float32>, bounds=(0, 6)) of %2  # layer 1 (LAYER, drawn)",
        "state %1 <- %2",
        "output %3  # sum",
    ]


def test_state_carries_from_one_run_to_the_next():
    graph = running_total()
    state = graph.states[0].initial
    for expected in ([4, 1], [6, 2]):
        output, state = evaluate(graph, [np.array([4, 1]), state])
        assert output.tolist() == expected


def test_constants_fold_as_they_are_added():
    d = Drawing("float32")
    two = Value.constant(np.array([2], "float32"))
    assert d.add(Binary("multiply", FLOAT), two, two).stored == 4 and not d.nodes
    row, column = (Value.constant(np.ones(shape, "float32")) for shape in ((1, 9), (9, 1)))
    assert not d.add(Binary("multiply", FLOAT), row, column).is_constant


def test_views_pick_what_numpy_does():
    array = np.arange(2 * 3 * 4).reshape(2, 3, 4)
    view = View.dense(array.shape)
    picked = view.picked([range(1, 2), range(2, -1, -1), range(1, 4, 2)]).transposed((2, 0, 1))
    assert np.array_equal(picked.of(array), array[1:, ::-1, 1::2].transpose(2, 0, 1))
    assert picked.lies_within(24) and not picked.lies_within(23)
    margins = ((1, 0), (0, 1), (1, 2))
    assert view.inside(margins).margins(array.shape) == margins
    assert picked.margins(array.shape) is None
    assert view.is_all_of(24) and not view.transposed((1, 0, 2)).is_all_of(24)


@dataclass(frozen=True)
class Halves(Operator):
    """Of a vector."""

    def types(self, inputs):
        return [Type(inputs[0].number, (inputs[0].size // 2,))] * 2

    def values(self, inputs):
        return np.split(inputs[0].stored.ravel(), 2)

    def cost(self, node):
        return node.input.size

    def calls(self, node, site):
        half = node.input.size // 2
        axes = site.define("ops::move_axis[]", "axes", f"{{{{1, 0, 0}}, {{{half}, 1, 1}}}}")
        return [
            f"ops::move({site.source(node.input)}, {i * half}, {site.target(output)}, 0, {axes})"
            for i, output in enumerate(node.outputs)
        ]


def check_compiled(graph, folder, monkeypatch):
    sources = random_sources(graph)
    compare(library_of(graph, folder, monkeypatch)(sources), evaluate(graph, sources))


def test_a_node_with_two_outputs_compiles(tmp_path, monkeypatch):
    d = Drawing("int8")
    first, second = d.add_many(Halves(), d.input((60,)))
    _, last = d.add_many(Halves(), d.add(Binary("subtract", d.number()), second, first))
    both = d.add(Copy.joining([first.shape] * 2, 0), second, first)
    check_compiled(d.graph(last, both), tmp_path, monkeypatch)


def test_compiled_random_graphs_give_their_numpy_value(tmp_path, monkeypatch):
    graphs = [random_graph(seed, patterns=4) for seed in range(4)]
    check_compiled(joined(graphs), tmp_path, monkeypatch)
