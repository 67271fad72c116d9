"""Finds a layout within a limit, which runs as few nodes by rows as it can."""

from collections.abc import Iterator
from itertools import islice

from ..errors import require
from ..ir import Node
from ..target.probe import Manner, Plans
from .layout import Layout
from .lifetimes import Lifetimes
from .steps import Step, Steps

# Each search lays out this many nodes at most. So a small model's is thorough, and a large one's ends.
EFFORT = 2500


def lowest_peak(peaks: dict[Step, int], count: int) -> int:
    """The steps come in the order of their first nodes."""
    lowest = {0: 0}
    for step, peak in peaks.items():
        found = max(lowest[step.first], peak)
        lowest[step.last] = min(found, lowest.get(step.last, found))
    return lowest[count]


def ever_smaller(peaks: dict[Step, int], count: int, ceiling: int) -> Iterator[list[Step]]:
    """For each peak that there is, from the ceiling down, the steps that chain the fewest nodes."""
    while ceiling >= 0:
        best: dict[int, tuple[int, Step]] = {0: (0, Step(0, 0))}
        for step, peak in peaks.items():
            if step.first in best and peak <= ceiling:
                chained = best[step.first][0] + len(step.rows)
                if step.last not in best or chained < best[step.last][0]:
                    best[step.last] = chained, step
        if count not in best:
            return
        steps, end = [], count
        while end > 0:
            steps.append(best[end][1])
            end = steps[-1].first
        yield steps[::-1]
        ceiling = max((peaks[step] for step in steps), default=0) - 1


class Planner:
    def __init__(self, lifetimes: Lifetimes, plans: Plans, alignment: int) -> None:
        self.needs, self.plans, self.alignment = Steps(lifetimes, plans), plans, alignment
        self.count = len(lifetimes.nodes)
        self.tries = max(EFFORT // (self.count + 1), 1)

    def lay_out(self, steps: list[Step], manners: dict[Node, Manner]) -> Layout:
        return Layout(self.needs, steps, manners, self.alignment)

    def plan(self, limit: int | None) -> Layout:
        quick = {node: Manner.QUICK for node, _ in self.plans}
        plain = self.lay_out(self.needs.lone(), quick)
        if limit is None or plain.bytes <= limit:
            return plain
        frugal = quick | {node: manner for node, manner in self.plans if manner is Manner.FRUGAL}
        every = (
            s for lone in self.needs.lone() for s in (lone, *self.needs.chains_from(lone.first))
        )
        peaks = {step: self.needs.peak(step, frugal) for step in every}

        def layouts(ceiling: int) -> Iterator[Layout]:
            choices = islice(ever_smaller(peaks, self.count, ceiling), self.tries)
            return (self.lay_out(steps, frugal) for steps in choices)

        # Gaps can make the layout with the lowest peak larger than one with a higher peak.
        tightest = next(layouts(lowest_peak(peaks, self.count)))
        least = min(plain, tightest, *layouts(tightest.bytes), key=lambda layout: layout.bytes)
        cause = f"its arena cannot be {limit} bytes: the least that it can be is {least.bytes}"
        require(least.bytes <= limit, cause)
        return self.hasten(
            next((one for one in layouts(limit) if one.bytes <= limit), least), limit
        )

    def hasten(self, layout: Layout, limit: int) -> Layout:
        """Spends the bytes that are left on the quick plans' workspaces."""
        tries = self.tries
        for step in layout.steps:
            node = self.needs.nodes[step.first]
            if layout.manners.get(node) is not Manner.FRUGAL:
                continue
            if layout.try_quick(node, self.plans[node, Manner.QUICK].workspace, limit):
                continue
            roomier = layout.manners | {node: Manner.QUICK}
            if tries > 0 and self.needs.peak(step, roomier) <= limit:
                tries -= 1
                anew = self.lay_out(layout.steps, roomier)
                layout = anew if anew.bytes <= limit else layout
        return layout
