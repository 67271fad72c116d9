"""All that a report says. Its JSON is these fields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Totals:
    """Of a linked image. A figure is None where the target's code cannot be run."""

    flash_bytes: int
    weight_bytes: int
    code_bytes: int  # With tables, and what it takes from the C library.
    arena_bytes: int
    state_bytes: int
    stack_bytes: int | None
    cost: int | None  # Of a run or a step, in the report's unit.

    @property
    def ram_bytes(self) -> int:
        return self.arena_bytes + self.state_bytes + (self.stack_bytes or 0)


@dataclass(frozen=True)
class Layer:
    name: str
    output: str
    algorithm: str
    multiply_adds: int
    weight_bytes: int
    ram_bytes: int  # Of the arena, while it runs.
    cost: int | None


@dataclass(frozen=True)
class Block:
    """Some of the arena, from one layer through another."""

    name: str
    kind: str  # "input", "output", "tensor" or "workspace".
    first_layer: int
    last_layer: int
    offset: int
    bytes: int


@dataclass(frozen=True)
class Report:
    model: str
    target: str
    compiler: str
    backend: str
    cost_unit: str | None  # "nanoseconds", "modelled cycles" or "instructions".
    totals: Totals
    smaller: list[Totals]  # Under a MAX_ARENA about halfway to the least, and under the least.
    layers: list[Layer]
    arena: list[Block]
    notes: list[str]
