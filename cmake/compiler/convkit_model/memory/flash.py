"""Spends flash on quicker plans. Only a compiler knows the size of code, so each try is built."""

import heapq
from collections.abc import Callable

from ..errors import Obstacle, Refusal
from ..ir import Node
from ..target.probe import Plan, Plans
from .layout import Layout

# The most builds between the smallest and the quickest.
TRIES = 5


class OverFlash(Refusal):
    """Even the smallest build is over the limit."""


def least_allowance(plans: list[Plan]) -> int:
    """In packed bytes. It keeps the smallest plan for each way to run, so that it costs the arena nothing."""
    smallest: dict[tuple[bool, int], int] = {}
    for plan in plans:
        way = plan.in_bands, plan.max_workspace
        smallest[way] = min(plan.packed, smallest.get(way, plan.packed))
    return max(smallest.values())


def spend(offers: Plans, start: dict[Node, Plan], spare: int) -> dict[Node, Plan]:
    """Takes ever quicker plans, the most cycles for each byte first, while those fit."""
    chosen, nodes, queue = dict(start), list(start), list[tuple[float, int, Plan]]()

    def offer_best(index: int) -> None:
        now = chosen[nodes[index]]
        rates = [
            ((plan.cycles - now.cycles) / max(plan.packed - now.packed, 1), index, plan)
            for plan in offers[nodes[index]]
            if plan.cycles < now.cycles and plan.packed - now.packed <= spare
        ]
        if rates:
            heapq.heappush(queue, min(rates))

    for index in range(len(nodes)):
        offer_best(index)
    while queue:
        _, index, plan = heapq.heappop(queue)
        price = plan.packed - chosen[nodes[index]].packed
        if price <= spare:
            chosen[nodes[index]], spare = plan, spare - price
        offer_best(index)
    return chosen


def packed_bytes(plans: dict[Node, Plan]) -> int:
    return sum(plan.packed for plan in plans.values())


def fit_flash(
    plans: Plans, limit: int, lay_out: Callable[[Plans], Layout], build: Callable[[Layout], int]
) -> None:
    """`build` gives a layout's bytes of flash. The last that it is given is within the limit."""
    floors = {node: least_allowance(some) for node, some in plans.items()}
    small = {node: [p for p in some if p.packed <= floors[node]] for node, some in plans.items()}
    smallest = lay_out(small)

    def allowing(chosen: dict[Node, Plan]) -> Layout:
        """The arena's search may miss, among more plans, a layout that it found among fewer."""
        most = {node: max(plan.packed, floors[node]) for node, plan in chosen.items()}
        try:
            return lay_out({n: [p for p in plans[n] if p.packed <= most[n]] for n in plans})
        except Refusal:
            return smallest

    quickest = allowing({node: max(some, key=lambda p: p.packed) for node, some in plans.items()})
    has_choice = quickest.plans != smallest.plans
    if has_choice and packed_bytes(quickest.plans) < limit and build(quickest) <= limit:
        return
    least = build(smallest)
    if least > limit:
        cause = f"its flash cannot be {limit} bytes: the least that it can be is {least}"
        raise OverFlash(Obstacle(cause))

    # A layer grows only as far as the arena let it in the quickest layout.
    offers = {
        node: [
            p
            for p in plans[node]
            if p.in_bands == top.in_bands and floors[node] < p.packed <= top.packed
        ]
        for node, top in quickest.plans.items()
    }
    spare, best, built, tried, misses = limit - least, smallest, smallest, [smallest.plans], 0
    while len(tried) <= TRIES and (chosen := spend(offers, smallest.plans, spare)) not in tried:
        tried.append(chosen)
        built = allowing(chosen)
        left = limit - build(built)
        if left >= 0 and built.cycles < best.cycles:
            best = built
        # The next try expects as much code as this one had, or after a few misses, more.
        spare = packed_bytes(chosen) - packed_bytes(smallest.plans) + min(left, left << misses)
        misses += left < 0
    if built is not best:
        build(best)
