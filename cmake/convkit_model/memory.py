"""Plans the arena from the tensors' lifetimes, and picks the layers to stream if it has a limit."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

import numpy as np

from . import cpp
from .graph import ModelError, Storage, Tensor
from .lower import Program
from .probe import FRUGAL, QUICK, STREAM, Plans
from .steps import Convolution, Pool, Step, Unary

LONGEST_CHAIN = 32

# The steps [first, last), which run together a row at a time if there are several.
Stage = tuple[int, int]


@dataclass
class Block:
    bytes: int
    first: int
    last: int  # The stages in which it lives, both included.
    keys: list[Hashable]
    offset: int = 0


@dataclass
class Layout:
    stages: list[Stage]
    manners: dict[Step, str]
    bytes: int = 0
    offsets: dict[Hashable, int] = field(
        default_factory=dict
    )  # Of storage, and of (step, purpose).
    sizes: dict[Hashable, int] = field(default_factory=dict)
    in_use: list[int] = field(default_factory=list)  # In each stage.


def rows_of(step: Step) -> tuple[int, int] | None:
    """How many rows a step reads and writes, if it can do so one at a time."""
    if not isinstance(step, Convolution | Pool) or step.inputs[0].shape[0] != 1:
        return None
    if isinstance(step, Pool):
        axis = 2 if step.inputs[0].shape[1] == 1 else 1
        return step.inputs[0].shape[axis], step.output.shape[axis]
    axis = 2 if cpp.runs_along_width(step) else 1
    return step.inputs[0].shape[axis], step.result.shape[axis]


def chain_rows(steps: list[Step]) -> list[int] | None:
    """The rows of a chain's input and of each output, if they agree."""
    first = rows_of(steps[0])
    if not first:
        return None
    rows = [first[0]]
    for step in steps:
        counts = (rows[-1], rows[-1]) if isinstance(step, Unary) else rows_of(step)
        if not counts or counts[0] != rows[-1]:
            return None
        rows.append(counts[1])
    return rows


def place(blocks: list[Block], alignment: int) -> int:
    """Gives each block the lowest free offset, in the best of a few orders. Returns the end."""
    orders: list[Callable[[Block], tuple[int, int]]] = [
        lambda b: (-b.bytes, b.first),
        lambda b: (-b.bytes, -b.first),
        lambda b: (-b.bytes * (b.last - b.first + 1), b.first),
        lambda b: (b.first, -b.bytes),
        lambda b: (-b.last, -b.bytes),
    ]

    def end_in(order: Callable[[Block], tuple[int, int]]) -> int:
        placed: list[Block] = []
        for block in sorted(blocks, key=order):
            block.offset = 0
            rivals = (p for p in placed if p.first <= block.last and block.first <= p.last)
            for rival in sorted(rivals, key=lambda p: p.offset):
                if block.offset + block.bytes <= rival.offset:
                    break
                block.offset = max(
                    block.offset, -(-(rival.offset + rival.bytes) // alignment) * alignment
                )
            placed.append(block)
        return max(block.offset + block.bytes for block in blocks)

    return end_in(min(orders, key=end_in))


class Planner:
    def __init__(self, program: Program, plans: Plans, alignment: int) -> None:
        self.program, self.steps, self.plans, self.alignment = (
            program,
            program.steps,
            plans,
            alignment,
        )
        self.tensors: dict[Storage, Tensor] = {
            t.storage: t for t in [*program.inputs, *(s.output for s in self.steps)]
        }
        self.born = {t.storage: -1 for t in program.inputs} | {
            s.output.storage: i for i, s in enumerate(self.steps)
        }
        self.reads: dict[Storage, list[int]] = {storage: [] for storage in self.tensors}
        for i, step in enumerate(self.steps):
            for tensor in step.inputs:
                self.reads.get(tensor.storage, []).append(i)
        for tensor in program.outputs:
            self.reads[tensor.storage].append(len(self.steps))

    def dies(self, storage: Storage) -> int:
        return max(self.reads[storage], default=max(self.born[storage], 0))

    def can_chain(self, first: int, last: int) -> bool:
        steps = self.steps[first:last]
        is_line = all(
            self.reads[a.output.storage] == [first + i + 1]
            and b.inputs[0].storage is a.output.storage
            for i, (a, b) in enumerate(zip(steps, steps[1:], strict=False))
        )
        has_plans = all((s, STREAM) in self.plans for s in steps if isinstance(s, Convolution))
        return is_line and has_plans and chain_rows(steps) is not None

    def donor(self, stage: Stage) -> Storage | None:
        """An input that dies in a lone step, whose bytes the output takes."""
        candidates = self.steps[stage[0]].overwritable() if stage[1] == stage[0] + 1 else []
        return next(
            (t.storage for t in candidates if t.data is None and self.dies(t.storage) == stage[0]),
            None,
        )

    def extras(self, stage: Stage, manners: dict[Step, str]) -> dict[Hashable, int]:
        """The bytes that a stage needs beside whole tensors. Its steps share one workspace."""
        steps = self.steps[stage[0] : stage[1]]
        plans = {
            s: self.plans[s, STREAM if len(steps) > 1 else manners[s]]
            for s in steps
            if isinstance(s, Convolution)
        }
        needs: dict[Hashable, int] = {
            (steps[0], "workspace"): max((p.workspace for p in plans.values()), default=0)
        }
        rows = chain_rows(steps) if len(steps) > 1 else None
        for i, step in enumerate(steps if rows else []):
            assert rows
            burst = step.output.bytes // rows[i + 1]
            if isinstance(step, Convolution):
                needs[step, "state"] = plans[step].state
                burst = plans[step].output * np.dtype(step.output.dtype).itemsize
            elif isinstance(step, Pool):
                time = step.x if step.inputs[0].shape[1] == 1 else step.y
                needs[step, "state"] = time.kernel * step.inputs[0].bytes // rows[i]
                burst *= 1 + -(-time.after // time.stride)
            if step is not steps[-1]:
                needs[step, "rows"] = burst
        return needs

    def lay_out(self, stages: list[Stage], manners: dict[Step, str]) -> Layout:
        stage_of = {i: n for n, stage in enumerate(stages) for i in range(*stage)} | {
            -1: 0,
            len(self.steps): len(stages),
        }
        blocks: list[Block] = []

        def add(tensor: Tensor, first: int, donor: Storage | None) -> None:
            last = stage_of[self.dies(tensor.storage)]
            if shared := next((block for block in blocks if donor in block.keys), None):
                shared.last = last
                shared.keys.append(tensor.storage)
            else:
                blocks.append(Block(tensor.bytes, first, last, [tensor.storage]))

        for storage in dict.fromkeys(t.storage for t in self.program.inputs):
            add(self.tensors[storage], 0, None)
        for n, stage in enumerate(stages):
            add(self.steps[stage[1] - 1].output, n, self.donor(stage))
            blocks += [
                Block(size, n, n, [key]) for key, size in self.extras(stage, manners).items()
            ]
        streamed = {
            self.steps[i]: STREAM
            for stage in stages
            if stage[1] > stage[0] + 1
            for i in range(*stage)
        }
        return Layout(
            stages,
            manners | streamed,
            place(blocks, self.alignment) + self.alignment - 1,
            {key: block.offset for block in blocks for key in block.keys},
            {key: block.bytes for block in blocks for key in block.keys},
            [sum(b.bytes for b in blocks if b.first <= n <= b.last) for n in range(len(stages))],
        )

    def peak(self, stage: Stage, manners: dict[Step, str]) -> int:
        live = [
            s
            for s in self.tensors
            if self.born[s] < stage[0] <= self.dies(s) and s is not self.donor(stage)
        ]
        return (
            sum(self.tensors[s].bytes for s in live)
            + self.steps[stage[1] - 1].output.bytes
            + sum(self.extras(stage, manners).values())
        )

    def ever_smaller(self, manners: dict[Step, str]) -> Iterator[list[Stage]]:
        """For each lower peak that there is, the stages that stream the fewest steps."""
        count = len(self.steps)
        peaks = {
            (first, last): self.peak((first, last), manners)
            for first in range(count)
            for last in range(first + 1, min(first + LONGEST_CHAIN, count) + 1)
            if last == first + 1 or self.can_chain(first, last)
        }
        ceiling = math.inf
        while ceiling > 0:
            best: dict[int, tuple[int, list[Stage]]] = {0: (0, [])}
            for (first, last), peak in peaks.items():
                if first in best and peak < ceiling:
                    cost = best[first][0] + (last - first) * (last > first + 1)
                    if last not in best or cost < best[last][0]:
                        best[last] = cost, [*best[first][1], (first, last)]
            if count not in best:
                return
            yield best[count][1]
            ceiling = max((peaks[stage] for stage in best[count][1]), default=0)

    def plan(self, limit: int | None) -> Layout:
        quick: dict[Step, str] = {s: QUICK for s in self.steps if isinstance(s, Convolution)}
        layout = self.lay_out([(i, i + 1) for i in range(len(self.steps))], quick)
        if limit is None or layout.bytes <= limit:
            return layout
        manners = quick | {conv: FRUGAL for conv, manner in self.plans if manner == FRUGAL}
        least = layout.bytes
        for stages in self.ever_smaller(manners):
            layout = self.lay_out(stages, manners)
            if layout.bytes <= limit:
                break
            least = min(least, layout.bytes)
        else:
            raise ModelError(
                f"its arena cannot be {limit} bytes: the least that it can be is {least}"
            )
        for conv in (step for step, manner in layout.manners.items() if manner == FRUGAL):
            roomier = self.lay_out(stages, layout.manners | {conv: QUICK})
            layout = roomier if roomier.bytes <= limit else layout
        return layout
