"""Finds the quickest layout within a limit."""

import math
from collections.abc import Iterator

from ..errors import require
from ..target.probe import Plans
from .layout import Layout
from .lifetimes import Lifetimes
from .steps import Step, Steps

# Each search lays out this many nodes at most. So a small model's is thorough, and a large one's ends.
EFFORT = 2000
MOST_TRIES = 32


def lowest_peak(every: list[Step], count: int) -> int:
    """The steps come in the order of their last nodes."""
    lowest = {0: 0}
    for step in every:
        found = max(lowest[step.first], step.peak)
        lowest[step.last] = min(found, lowest.get(step.last, found))
    return lowest[count]


def quickest_under(every: list[Step], count: int, ceiling: int) -> list[Step]:
    """The ceiling is not below the lowest peak."""
    cycles, ending = [0.0] + [math.inf] * count, dict[int, Step]()
    for step in every:
        if step.peak <= ceiling and cycles[step.first] + step.cycles < cycles[step.last]:
            cycles[step.last], ending[step.last] = cycles[step.first] + step.cycles, step
    steps = []
    while count > 0:
        steps.append(ending[count])
        count = steps[-1].first
    return steps[::-1]


class Planner:
    def __init__(self, lifetimes: Lifetimes, alignment: int, has_crew: bool = False) -> None:
        self.has_crew = has_crew
        self.steps, self.count = Steps(lifetimes, alignment), len(lifetimes.nodes)
        self.tries = min(max(EFFORT // (self.count + 1), 2), MOST_TRIES)

    def lay_out(self, steps: list[Step]) -> Layout:
        return Layout(self.steps.lifetimes, steps, self.steps.alignment, self.has_crew)

    def plan(self, plans: Plans, limit: int | None, squeeze: float = 0) -> Layout:
        """The limit comes down by the share `squeeze` of the way to the least that can be met."""
        plain = self.lay_out(self.steps.plain(plans))
        if limit is None or (plain.bytes <= limit and not squeeze):
            return plain
        every = [step for step in self.steps.every(plans) if step.peak < plain.bytes]
        every = sorted([*every, *plain.steps], key=lambda step: step.last)
        floor = lowest_peak(every, self.count)

        def layouts(top: int) -> Iterator[Layout]:
            """Gaps make a layout larger than its peak, so the ceiling comes down, slowly at first."""
            peak = top + 1
            for n in range(self.tries):
                ceiling = min(top - (top - floor) * n**2 // (self.tries - 1) ** 2, peak - 1)
                if ceiling < floor:
                    return
                steps = quickest_under(every, self.count, ceiling)
                peak = max((step.peak for step in steps), default=0)
                yield self.lay_out(steps)

        # The layout with the lowest peak need not be the smallest.
        tightest = next(layouts(floor))
        least = min(plain, *layouts(tightest.bytes), tightest, key=lambda layout: layout.bytes)
        limit -= math.ceil(squeeze * (limit - least.bytes))
        cause = f"its arena cannot be {limit} bytes: the least that it can be is {least.bytes}"
        require(least.bytes <= limit, cause)
        top = max(limit + 1 - self.steps.alignment, floor)
        return next((layout for layout in layouts(top) if layout.bytes <= limit), least)
