"""The arena's planner, on plans that are made up, so that nothing is compiled."""

import re
from dataclasses import replace
from itertools import combinations

import pytest
from convkit_model import passes
from convkit_model.errors import Refusal
from convkit_model.memory import planner
from convkit_model.memory.lifetimes import Lifetimes
from convkit_model.memory.steps import Buffer
from convkit_model.ops.common import Axis
from convkit_model.target.probe import Manner, Plan, Probe
from random_graphs import PATTERNS, Drawing, random_graph

ALIGNMENT = 8


def planner_of(graph):
    lifetimes, plans = Lifetimes(passes.optimise(graph)), {}
    for askers in Probe(lifetimes.nodes, True).questions.values():
        for node, manner in askers:
            row = (
                node.output.size // node.op.rows(node, None).written if manner is Manner.ROWS else 0
            )
            workspace = node.input.type.bytes // (3 if manner is Manner.QUICK else 50)
            plans[node, manner] = Plan("made up", 0, workspace, 3 * row, row)
    return planner.Planner(lifetimes, plans, ALIGNMENT)


def least_of(planned):
    with pytest.raises(Refusal) as refused:
        planned.plan(1)
    return int(re.search(r"least that it can be is (\d+)", str(refused.value))[1])


def assert_nothing_is_overwritten(planned, layout):
    """Replays the steps, and notes who last wrote each byte."""
    lifetimes, owners = layout.lifetimes, [None] * (layout.bytes - ALIGNMENT + 1)

    def bytes_of(key):
        offset, size = layout.span(key)
        assert offset % ALIGNMENT == 0 and offset + size <= len(owners)
        return range(offset, offset + size)

    def write(key):
        owners[bytes_of(key).start : bytes_of(key).stop] = [key] * len(bytes_of(key))

    def is_whole(value):
        return all(owners[i] is lifetimes.home(value) for i in bytes_of(value))

    for value in lifetimes.inputs:
        write(value)
    for step in layout.steps:
        nodes = lifetimes.nodes[step.first : step.last]
        inner = {value for node in nodes[:-1] for value in node.outputs}
        read = [
            v
            for n in nodes
            for v in n.inputs
            if not v.is_constant and lifetimes.home(v) not in inner
        ]
        buffers = planned.needs.buffers(step, layout.manners)
        assert all(len(bytes_of(key)) == size for key, size in buffers.items())
        assert all(map(is_whole, read))
        written = [*buffers, *nodes[-1].outputs]
        assert all(set(bytes_of(a)).isdisjoint(bytes_of(b)) for a, b in combinations(written, 2))
        for key in written:
            write(key)
        for value in (value for value in read if not is_whole(value)):
            indices = {
                i
                for i, v in enumerate(nodes[0].inputs)
                if lifetimes.home(v) is lifetimes.home(value)
            }
            assert not step.rows and indices <= {*nodes[0].op.overwritable(nodes[0])}
            assert bytes_of(value) == bytes_of(nodes[0].outputs[0])
    assert all(map(is_whole, lifetimes.outputs))


def test_random_graphs_fit_every_limit_from_the_least_up():
    chained, choices = 0, PATTERNS + ["widened function widened pooled convolution"] * 12
    for seed in range(80):
        graph = random_graph(seed, 1 + seed % 3, choices=choices)
        # A second output usually cuts a chain.
        planned = planner_of(graph if seed % 5 == 0 else replace(graph, outputs=graph.outputs[:1]))
        least, most = least_of(planned), planned.plan(None).bytes
        for limit in (least, (least + most) // 2, most):
            layout = planned.plan(limit)
            assert layout.bytes <= limit
            assert_nothing_is_overwritten(planned, layout)
            chained += any(step.rows for step in layout.steps)
        with pytest.raises(Refusal):
            planned.plan(least - 1)
    assert chained >= 20


def test_spare_bytes_go_to_workspaces():
    d = Drawing("int8")
    wide = d.convolve(d.input((1, 40, 8, 1)), filters=32)
    narrow = d.convolve(d.convolve(wide, Axis(1, 4), filters=2), filters=3)
    planned = planner_of(d.graph(narrow))
    layout = planned.plan(least_of(planned))
    assert [*layout.manners.values()] == [Manner.ROWS, Manner.ROWS, Manner.QUICK]
    last = planned.needs.nodes[-1]
    assert layout.span(Buffer(last, "workspace"))[1] == planned.plans[last, Manner.QUICK].workspace


def test_a_large_model_is_laid_out_a_few_times_at_most(monkeypatch):
    d = Drawing("int8")
    x = d.input((1, 16, 4, 1))
    for _ in range(500):
        x = d.convolve(x, filters=int(d.random.integers(1, 40)))
    planned, layouts = planner_of(d.graph(x)), []
    limit, lay_out = least_of(planned) + 100, planned.lay_out
    monkeypatch.setattr(planned, "lay_out", lambda *how: layouts.append(how) or lay_out(*how))
    assert planned.plan(limit).bytes <= limit and len(layouts) <= 14
