"""A mark finds a file's tensor in the compiled model, whatever the passes have done."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from convkit_model import passes
from convkit_model.check.steps import Steps
from convkit_model.ir import Mark, evaluate_steps
from convkit_model.ops.moves import reshaped
from convkit_model.ops.reduce import Mean
from convkit_model.ops.unary import Twin
from convkit_model.passes.twins import unsigned
from harness import compare
from random_graphs import DTYPES, SPARSE_PATTERNS, random_graph, random_sources
from test_stream import Layers, least_steps, stream


def marked(graph):
    values = [value for node in graph.nodes for value in node.outputs]
    return replace(graph, marks=tuple(Mark.of(i, value) for i, value in enumerate(values)))


def everything_in(graph, frames, first=0):
    """Each value's elements over the steps from the first, and each output's."""
    seen = defaultdict(list)

    def note(value, found):
        seen[value].append(found.stored)
        return found

    outputs = zip(*[*evaluate_steps(graph, frames, note)][first:], strict=True)
    return {value: np.ravel(steps[first:]) for value, steps in seen.items()}, [
        *map(np.ravel, outputs)
    ]


def found_by_marks(graph, changed, delay=None):
    """Returns the share of each live mark's tensor that it finds."""
    sample, steps, shares = random_sources(graph), Steps(graph, changed, delay), []
    before, expected = everything_in(graph, [sample])
    earlier = steps.frames(random_sources(graph, 1)) * (delay is not None and not steps.keeps_time)
    after, outputs = everything_in(changed, earlier + steps.frames(sample), len(earlier))
    triples = [(ours, steps.output_places(i), expected[i]) for i, ours in enumerate(outputs)]
    triples += [
        (after[mark.value], mark.places(), before[graph.marks[mark.key].value])
        for mark in changed.marks
        if mark.value in after
    ]
    for ours, places, theirs in triples:
        if ours.dtype != theirs.dtype:
            ours = (ours ^ 128).view(theirs.dtype)
        if (places >= 0).any():
            compare([ours[places >= 0]], [theirs[places[places >= 0]]])
        shares.append((places >= 0).sum() / len(theirs))
    return shares


def test_through_the_passes_and_the_twins():
    shares = []
    for seed in range(24):
        for graph in (random_graph(seed), random_graph(4 * seed, 2, choices=SPARSE_PATTERNS)):
            graph = marked(graph)
            changed = unsigned(passes.optimise(graph))
            shares += found_by_marks(graph, changed)
            conversions = {node.output for node in changed.nodes if isinstance(node.op, Twin)}
            assert conversions.isdisjoint(mark.value for mark in changed.marks)
    # Some have lost their dead channels.
    assert shares.count(1) > 200 and sum(0 < share < 1 for share in shares) > 10


@pytest.mark.parametrize("keeps_time", [True, False])
def test_through_a_stream(keeps_time):
    for seed in range(10):
        d = Layers(DTYPES[seed % 4], seed)
        x = d.several(d.start(d.pick(61, 62, 64), seed % 3 == 0, keeps_time))
        rows = reshaped(d, x, (1, x.size // x.shape[3], x.shape[3]))
        graph = marked(d.graph(x if keeps_time else d.add(Mean(d.number()), rows)))
        shares = found_by_marks(graph, *stream(graph, least_steps(graph) * d.pick(1, 3)))
        assert len(shares) > 2 and min(shares) > 1 / 3
