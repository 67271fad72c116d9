"""The arena's planner, on plans that are made up, so that nothing is compiled."""

import re
from dataclasses import replace

import numpy as np
import pytest
from convkit_model import passes
from convkit_model.errors import Refusal
from convkit_model.ir import Number, Type, Value
from convkit_model.memory.lifetimes import Lifetimes
from convkit_model.memory.place import Block, place
from convkit_model.memory.planner import Planner, quickest_under
from convkit_model.ops.binary import Binary
from convkit_model.ops.common import Axis
from convkit_model.ops.moves import Copy, reshaped
from convkit_model.ops.unary import Quantize
from convkit_model.options import Options
from convkit_model.target.probe import Plan, Probe
from random_graphs import BANDED_PATTERNS, Drawing, random_graph

ALIGNMENT = 8
SAME = Axis(3, before=1, after=1)


class Planned(Planner):
    def __init__(self, graph):
        super().__init__(Lifetimes(passes.optimise(graph)), ALIGNMENT)
        self.plans = {}
        for askers in Probe(self.steps.nodes, Options(max_arena=1)).questions.values():
            for node, in_bands in askers:
                self.plans.setdefault(node, []).extend(
                    [
                        Plan("quick", 0, node.input.type.bytes // 3, 1000, in_bands),
                        Plan("frugal", 0, node.input.type.bytes // 500, 2000, in_bands),
                    ]
                )

    def within(self, limit):
        return self.plan(self.plans, limit)

    def least(self):
        with pytest.raises(Refusal) as refused:
            self.within(1)
        return int(re.search(r"least that it can be is (\d+)", str(refused.value))[1])


def at_random(planner, plans, random):
    """A layout with long steps in bands of any height, whether or not they save anything."""
    every = [
        step._replace(cycles=random.random() - (step.last - step.first) ** 1.2 * bool(step.bands))
        for step in planner.steps.every(plans)
    ]
    return planner.lay_out(quickest_under(every, planner.count, 1 << 40))


def plan_at_random(monkeypatch, seed):
    """Has builds take such layouts. Returns the list that they go into."""
    random, layouts = np.random.default_rng(seed), []

    def plan(planner, plans, *_limits):
        layouts.append(at_random(planner, plans, random))
        return layouts[-1]

    monkeypatch.setattr(Planner, "plan", plan)
    return layouts


class Replay:
    """Runs the steps as the C++ does, and notes which byte of which tensor each byte holds."""

    def __init__(self, layout):
        self.layout, self.home = layout, layout.lifetimes.home
        self.memory = np.full(layout.bytes - ALIGNMENT + 1, -1)
        self.names = {home: n << 32 for n, home in enumerate(layout.lifetimes.born)}
        for value in layout.lifetimes.inputs:
            self.write(self.whole(value, 0))
        for n, step in enumerate(layout.steps):
            nodes = layout.lifetimes.nodes[step.first : step.last]
            self.scratch = layout.start(n) + np.arange(step.workspace)
            if step.bands:
                self.in_bands(n, nodes, step.bands)
            else:
                self.alone(n, *nodes)
        assert all(self.holds(self.whole(value, 0)) for value in layout.lifetimes.outputs)

    def part(self, value, step, first, last, slid=0):
        """The addresses of some bytes, and their names."""
        offset, indices = self.layout.offset(value, step), np.arange(first, last)
        assert offset % ALIGNMENT == 0 and first >= slid
        return offset + indices - slid, self.names[self.home(value)] + indices

    def whole(self, value, step):
        return self.part(value, step, 0, value.type.bytes)

    def write(self, part):
        self.memory[part[0]] = part[1]

    def holds(self, part):
        return (self.memory[part[0]] == part[1]).all()

    def call(self, read, written):
        """Nothing that it writes may meet anything else."""
        self.memory[self.scratch] = -1
        assert all(map(self.holds, read))
        for part in written:
            self.write(part)
        assert all(map(self.holds, written)) and (self.memory[self.scratch] == -1).all()

    def alone(self, n, node):
        read = {i: self.whole(v, n) for i, v in enumerate(node.inputs) if not v.is_constant}
        self.call(read.values(), [self.whole(value, n) for value in node.outputs])
        for i in (i for i, part in read.items() if not self.holds(part)):
            assert i in node.op.overwritable(node)
            assert read[i][0][0] == self.layout.offset(node.outputs[0], n)

    def in_bands(self, n, nodes, bands):
        if lifted := bands.overwritten:
            assert self.holds(self.whole(lifted, max(n - 1, 0)))
            self.write(self.whole(lifted, n))
        slid, members = {}, bands.members
        for turn in range(min(m.start for m in members), max(m.stop for m in members) + 1):
            for node, member in zip(nodes, members, strict=True):
                first, last = member.done(np.array([[turn - 1], [turn]]))
                if first < last:
                    self.band(n, node, member.kept, first, last, slid)

    def band(self, n, node, kept, first, last, slid):
        output, reaches, read = node.output, node.op.reaches(node), []
        row = output.type.bytes // reaches[0].rows
        base = max(last[0] - kept, 0) * row
        assert base <= first[0] * row
        old = self.part(output, n, base, first[0] * row, slid.get(output, 0))[0]
        slid[output] = base
        self.memory[self.layout.offset(output, n) + np.arange(len(old))] = self.memory[old]
        for value, reach in zip(node.inputs, reaches, strict=True):
            ends = [end[0] * value.type.bytes // value.size for end in reach.of(first, last)]
            if not value.is_constant and ends[0] < ends[1]:
                read.append(self.part(value, n, *ends, slid.get(self.home(value), 0)))
        self.call(read, [self.part(output, n, first[0] * row, last[0] * row, base)])
        assert all(map(self.holds, read))


def test_random_graphs_fit_every_limit_from_the_least_up():
    banded = 0
    for seed in range(40):
        graph = random_graph(seed, 1 + seed % 3, choices=BANDED_PATTERNS)
        planned = Planned(graph if seed % 5 == 0 else replace(graph, outputs=graph.outputs[:1]))
        least, most = planned.least(), planned.within(None).bytes
        for limit in (least, (least + most) // 2, most):
            layout = planned.within(limit)
            assert layout.bytes <= limit
            Replay(layout)
            banded += any(step.bands for step in layout.steps)
        Replay(at_random(planned, planned.plans, np.random.default_rng(seed)))
        with pytest.raises(Refusal):
            planned.within(least - 1)
    assert banded >= 30


def test_blocks_that_shrink_never_meet():
    random = np.random.default_rng(1)
    for _ in range(100):
        blocks = []
        for size, more in random.integers(1, 40, (6, 2)).tolist():
            first, middle, last = sorted(random.integers(0, 5, 3).tolist())
            blocks.append(Block(size, first, last, *(size + more, middle) * (more % 2)))
        placement = place(blocks, 1)
        for step in range(5):
            spans = zip(placement.offsets, blocks, strict=True)
            used = [i for at, block in spans for i in range(at, at + block.bytes_at(step))]
            assert len(used) == len(set(used)) and max(used, default=0) < placement.end


def a_residual(d, x):
    return d.add(Binary("add", d.number()), x, d.convolve(d.convolve(x, SAME, SAME), SAME, SAME))


def a_join(d, x):
    other = reshaped(d, d.convolve(x, SAME, SAME), number=x.number)
    return d.add(Copy.joining([x.shape] * 2, 3), x, other)


def a_resize(d, x):
    return d.enlarged(d.convolve(x, Axis(1, 2), Axis(2, 2)))


@pytest.mark.parametrize("middle", [a_residual, a_join, a_resize])
@pytest.mark.parametrize("shape", [(1, 96, 16, 1), (1, 1, 600, 1)])
def test_no_wide_tensor_is_ever_whole(middle, shape):
    d = Drawing("int8")
    wide = d.convolve(d.input(shape), filters=32)
    planned = Planned(d.graph(d.convolve(middle(d, wide), filters=1)))
    assert planned.least() < wide.type.bytes // 4
    Replay(planned.within(planned.least()))


def test_an_output_overwrites_its_input_in_the_tallest_bands_that_fit():
    d = Drawing("int8")
    x = d.input((1, 48, 10, 8))
    planned = Planned(d.graph(d.convolve(x, SAME, SAME)))
    row = x.size // 48
    assert planned.least() < x.size + 3 * row
    (step,) = planned.within(x.size + 14 * row).steps
    assert step.bands.overwritten is x and step.bands.members[0].calls == 4


def test_bytes_take_the_place_of_the_floats_that_they_stand_for():
    d = Drawing("int8")
    d.inputs.append(Value("reals", Type(Number("float32"), (1, 20, 20, 3))))
    planned = Planned(d.graph(d.convolve(d.add(Quantize(d.number()), d.inputs[0]), filters=7)))
    assert planned.within(None).bytes == d.inputs[0].type.bytes + ALIGNMENT - 1
    Replay(planned.within(None))


def test_spare_bytes_go_to_workspaces():
    d = Drawing("int8")
    wide = d.convolve(d.input((1, 40, 8, 1)), filters=32)
    narrow = d.convolve(d.convolve(wide, Axis(1, 4), filters=2), filters=3)
    planned = Planned(d.graph(narrow))
    *_, last = planned.within(planned.least()).plans.values()
    assert (last.name, last.in_bands) == ("quick", False)


def test_a_large_model_is_laid_out_a_few_times_at_most(monkeypatch):
    d = Drawing("int8")
    x = d.input((1, 16, 4, 1))
    for _ in range(100):
        x = d.convolve(x, filters=int(d.random.integers(1, 40)))
    planned, layouts = Planned(d.graph(x)), []
    limit, lay_out = planned.least() + 100, planned.lay_out
    monkeypatch.setattr(planned, "lay_out", lambda *how: layouts.append(how) or lay_out(*how))
    assert planned.within(limit).bytes <= limit and len(layouts) <= 40
