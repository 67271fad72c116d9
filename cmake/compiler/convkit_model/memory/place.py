"""Gives offsets to blocks of memory, so that no two overlap while both are in use."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..ir import Array


class Block(NamedTuple):
    bytes: int
    first: int
    last: int  # The steps in which it is in use, both included.


ORDERS: list[Callable[[Block], tuple[int, int]]] = [
    lambda b: (-b.bytes, b.first),
    lambda b: (-b.bytes, -b.first),
    lambda b: (-b.bytes * (b.last - b.first + 1), b.first),
    lambda b: (b.first, -b.bytes),
    lambda b: (-b.last, -b.bytes),
]


class Placement:
    def __init__(self, blocks: Sequence[Block], alignment: int) -> None:
        self.alignment = alignment
        self.sizes, self.firsts, self.lasts = np.array(blocks, np.int64).T.copy()
        self.offsets = np.zeros(len(blocks), np.int64)
        self.is_placed = np.zeros(len(blocks), bool)

    @property
    def end(self) -> int:
        return int((self.offsets + self.sizes).max())

    def lowest_gap(self, index: int, size: int) -> int:
        """For one block at some size, among the others that are placed."""
        meets = (self.firsts <= self.lasts[index]) & (self.firsts[index] <= self.lasts)
        meets[index] = False
        (rivals,) = np.nonzero(meets & self.is_placed)
        rivals = rivals[np.argsort(self.offsets[rivals])]
        starts = self.offsets[rivals]
        ends: Array = -(-(starts + self.sizes[rivals]) // self.alignment) * self.alignment
        gaps = np.maximum.accumulate(np.append(0, ends))
        return int(gaps[np.append(gaps[:-1] + size <= starts, True).argmax()])

    def put(self, index: int, size: int) -> None:
        self.offsets[index], self.sizes[index] = self.lowest_gap(index, size), size
        self.is_placed[index] = True


def place(blocks: Sequence[Block], alignment: int) -> Placement:
    """Each block gets the lowest free offset, in the best of a few orders."""

    def in_order(order: Callable[[Block], tuple[int, int]]) -> Placement:
        placement = Placement(blocks, alignment)
        for index, block in sorted(enumerate(blocks), key=lambda pair: order(pair[1])):
            if block.bytes > 0:
                placement.put(index, block.bytes)
        return placement

    return min(map(in_order, ORDERS), key=lambda placement: placement.end)
