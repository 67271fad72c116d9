"""Reads what plugin.c writes, and prices it."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from .prices import REFILL, REFILLED, Instruction, decode, price


class Block:
    """Instructions that run in a row. Only those that are measured get decoded."""

    def __init__(self, address: int, words: list[str]) -> None:
        self.address = address
        self.words = words

    @cached_property
    def code(self) -> list[Instruction]:
        return [decode(bytes.fromhex(word)[::-1]) for word in self.words]

    @cached_property
    def end(self) -> int:
        return self.address + sum(instruction.size for instruction in self.code)

    @cached_property
    def cycles_after_first(self) -> int:
        return sum(price(instruction, previous) for previous, instruction in pairwise(self.code))


class Step(NamedTuple):
    source: Block | None  # None at the start of the call.
    target: Block
    times: int
    unaligned_cycles: int

    def costs(self) -> Iterator[tuple[int, int, int]]:
        """Addresses, with the cycles and the instructions that are spent there."""
        previous = REFILLED
        if self.source:
            last = self.source.code[-1]
            if self.source.end != self.target.address or last.operands.startswith("pc"):
                yield self.source.address, self.times * REFILL, 0
            else:
                previous = last
        code = self.target.code
        cycles = self.times * (price(code[0], previous) + self.target.cycles_after_first)
        yield self.target.address, cycles + self.unaligned_cycles, self.times * len(code)


def marked_calls(trace: Iterable[str]) -> Iterator[list[Step]]:
    """Reads the lines of plugin.c."""
    blocks: dict[str, Block] = {}
    steps: list[Step] = []
    for line in trace:
        match line.split():
            case ["S", source, target, times, unaligned]:
                steps.append(Step(blocks.get(source), blocks[target], int(times), int(unaligned)))
            case ["B", name, address, *words]:
                blocks[name] = Block(int(address), words)
            case ["E"]:
                yield steps
                steps = []


def cost_of(steps: list[Step]) -> tuple[int, int]:
    """Cycles and instructions."""
    _, cycles, instructions = map(sum, zip(*(c for s in steps for c in s.costs()), strict=True))
    return cycles, instructions
