"""A step is one node, or a chain of nodes that run together a row at a time."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np

from ..ir import Node, Rows
from ..ops.convolution import Convolution
from ..target.probe import Manner, Plans
from .lifetimes import Lifetimes

LONGEST_CHAIN = 32


class Buffer(NamedTuple):
    """Memory that a step needs beside whole tensors. Its first node has the one workspace."""

    node: Node
    purpose: Literal["workspace", "history", "rows"]


class Step(NamedTuple):
    first: int
    last: int  # One past it.
    rows: tuple[Rows, ...] = ()  # Of each link, if it is a chain.


class Steps:
    """All that there can be, and what each needs."""

    def __init__(self, lifetimes: Lifetimes, plans: Plans) -> None:
        self.lifetimes, self.nodes, self.plans = lifetimes, lifetimes.nodes, plans
        changes = [0] * (len(self.nodes) + 2)
        for home, born in lifetimes.born.items():
            changes[born + 1] += home.type.bytes
            changes[lifetimes.dies(home) + 1] -= home.type.bytes
        self.bytes_before = list(accumulate(changes))

    def lone(self) -> list[Step]:
        return [Step(time, time + 1) for time in range(len(self.nodes))]

    def chains_from(self, first: int) -> Iterator[Step]:
        links: list[Rows] = []
        for time, node in enumerate(self.nodes[first : first + LONGEST_CHAIN], first):
            given = links[-1].written if links else None
            rows = node.op.rows(node, given)
            lacks_plan = isinstance(node.op, Convolution) and (node, Manner.ROWS) not in self.plans
            if not rows or given not in (None, rows.read) or lacks_plan:
                return
            links.append(rows)
            if len(links) > 1:
                yield Step(first, time + 1, tuple(links))
            if not self.lifetimes.feeds_only_the_next(time):
                return

    def buffers(self, step: Step, manners: dict[Node, Manner]) -> dict[Buffer, int]:
        """In bytes. `manners` is for a convolution that is alone."""
        nodes = self.nodes[step.first : step.last]
        plans = {
            node: self.plans[node, Manner.ROWS if step.rows else manners[node]]
            for node in nodes
            if node in manners
        }
        needs = {
            Buffer(nodes[0], "workspace"): max((p.workspace for p in plans.values()), default=0)
        }
        for node, rows in zip(nodes, step.rows, strict=False):
            plan = plans.get(node)
            burst = plan.output if plan else rows.burst * node.output.size // rows.written
            needs[Buffer(node, "history")] = plan.state if plan else rows.history_bytes
            if node is not nodes[-1]:
                needs[Buffer(node, "rows")] = burst * np.dtype(node.output.dtype).itemsize
        return needs

    def peak(self, step: Step, manners: dict[Node, Manner]) -> int:
        """The bytes that are in use while it runs."""
        outputs = self.nodes[step.last - 1].outputs
        is_in_place = not step.rows and self.lifetimes.donor(step.first)
        written = sum(value.type.bytes for value in outputs[bool(is_in_place) :])
        return self.bytes_before[step.first] + written + sum(self.buffers(step, manners).values())
