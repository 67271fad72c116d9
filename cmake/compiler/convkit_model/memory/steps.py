"""A step is one node, or some nodes that run in bands. This lists them, with their needs and costs."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from ..ir import Node
from ..target.probe import WORKSPACE_BUDGETS, Plan, Plans
from .bands import Bands, Pacer
from .lifetimes import Lifetimes

LONGEST_STEP = 32
# A model of more nodes than this tries fewer heights of band.
THOROUGH_NODES = 80

# What bands add, in cycles. A member's code counts too, so that few run in bands.
MEMBER_CYCLES = 10_000
CALL_CYCLES = 400
CALL_CYCLES_PER_CHANNEL = 16
MOVED_BYTE_CYCLES = 0.75


class Step(NamedTuple):
    first: int
    last: int  # One past it.
    plans: dict[Node, Plan]  # Of its convolutions.
    workspace: int
    peak: int  # The bytes that are in use while it runs.
    cycles: float
    bands: Bands | None = None


def quickest(plans: Iterable[Plan], budget: int | None) -> Plan | None:
    fitting = [plan for plan in plans if budget is None or plan.workspace <= budget]
    return min(fitting, key=lambda plan: plan.cycles) if fitting else None


class Steps:
    def __init__(self, lifetimes: Lifetimes, alignment: int) -> None:
        self.lifetimes, self.nodes, self.alignment = lifetimes, lifetimes.nodes, alignment
        changes = [0] * (len(self.nodes) + 2)
        for home, born in lifetimes.born.items():
            changes[born + 1] += home.type.bytes
            changes[lifetimes.dies(home) + 1] -= home.type.bytes
        self.bytes_before = list(accumulate(changes))

    def lone(self, time: int, plan: Plan | None) -> Step:
        node = self.nodes[time]
        outputs = self.lifetimes.fresh[time][bool(self.lifetimes.donor(time)) :]
        peak = self.bytes_before[time] + sum(value.type.bytes for value in outputs)
        if not plan:
            return Step(time, time + 1, {}, 0, peak, 0)
        cycles = plan.cycles * self.lifetimes.turns_at(time)
        return Step(time, time + 1, {node: plan}, plan.workspace, peak + plan.workspace, cycles)

    def plain(self, plans: Plans) -> list[Step]:
        """Each node alone, with its quickest plan."""
        whole = ((plan for plan in plans.get(n, []) if not plan.in_bands) for n in self.nodes)
        return [self.lone(time, quickest(some, None)) for time, some in enumerate(whole)]

    def every(self, plans: Plans) -> Iterator[Step]:
        """In the order of their last nodes."""
        ways = [(budget, tiles) for budget in WORKSPACE_BUDGETS for tiles in (True, False)]
        offers = {
            (node, (budget, tiles)): quickest(
                (plan for plan in some if plan.in_bands and (tiles or not plan.has_tiles)), budget
            )
            for node, some in plans.items()
            for budget, tiles in ways
        }
        for time, node in enumerate(self.nodes):
            whole = [plan for plan in plans.get(node, []) if not plan.in_bands]
            yield from [self.lone(time, plan) for plan in whole] or [self.lone(time, None)]
            for first, choices in self.banded[time].items():
                convolutions = [n for n in self.nodes[first : time + 1] if n in plans]
                earlier = []
                for way in ways:
                    chosen = {n: plan for n in convolutions if (plan := offers[n, way])}
                    if len(chosen) == len(convolutions) and chosen not in earlier:
                        yield from self.in_bands(first, chosen, choices)
                        earlier.append(chosen)

    def in_bands(
        self, first: int, plans: dict[Node, Plan], choices: list[tuple[Bands, float]]
    ) -> Iterator[Step]:
        workspace = max((plan.workspace for plan in plans.values()), default=0)
        cycles = sum(plan.cycles for plan in plans.values())
        tiled = [
            (index, plans[node].cycles)
            for index, node in enumerate(self.nodes[first : first + len(choices[0][0].members)])
            if node in plans and plans[node].has_tiles
        ]
        for bands, overhead in choices:
            # Tiles overhang each band by about a row.
            overhead += sum(n * bands.members[i].calls / bands.members[i].rows for i, n in tiled)
            last, peak = first + len(bands.members), self.bytes_before[first] + bands.bytes
            yield Step(first, last, plans, workspace, peak + workspace, cycles + overhead, bands)

    @cached_property
    def banded(self) -> list[dict[int, list[tuple[Bands, float]]]]:
        """By their last node and their first: the bands that are worth trying, and what they add."""
        pacer, count = Pacer(self.lifetimes, self.alignment), len(self.nodes)
        most = max((self.lone(time, None).peak for time in range(count)), default=0)
        calls = [CALL_CYCLES + CALL_CYCLES_PER_CHANNEL * channels_of(n) for n in self.nodes]
        found: list[dict[int, list[tuple[Bands, float]]]] = [{} for _ in self.nodes]
        for last, by_first in enumerate(found, 1):
            for pace in pacer.paces(last, LONGEST_STEP)[:: 1 + count // THOROUGH_NODES]:
                calling = 0
                for bands in pacer.growing(last, LONGEST_STEP, pace):
                    first = last - len(bands.members)
                    if bands.bytes > most:
                        break
                    calling += MEMBER_CYCLES + bands.members[0].calls * calls[first]
                    choice = bands, calling + bands.moved * MOVED_BYTE_CYCLES
                    by_first.setdefault(first, []).append(choice)
        return found


def channels_of(node: Node) -> int:
    shape = node.outputs[0].shape
    return shape[-1] if len(shape) > 1 else 1
