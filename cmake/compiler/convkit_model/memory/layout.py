"""Where everything lies in the arena, for one choice of steps."""

from ..ir import Value
from .lifetimes import Lifetimes
from .place import Block, place
from .steps import Step

POINTER_BYTES = 8  # At the most.


class Layout:
    """A step's index is its time. An input that is lifted ends before the step that lifts it."""

    def __init__(
        self, lifetimes: Lifetimes, steps: list[Step], alignment: int, has_crew: bool = False
    ) -> None:
        self.lifetimes, self.steps, self.alignment = lifetimes, steps, alignment
        self.plans = {node: plan for step in steps for node, plan in step.plans.items()}
        self.blocks: list[Block] = []
        self.block_of: dict[Value | int, int] = {}  # A step's index stands for its workspace.
        self.step_at = [n for n, step in enumerate(steps) for _ in range(step.first, step.last)]
        self.step_at.append(len(steps))
        for home in lifetimes.inputs:
            self.add(home, home.type.bytes, 0)
        for n, step in enumerate(steps):
            if step.bands:
                self.add_bands(n)
            else:
                self.add_lone(n)
            self.add(n, step.workspace, n)
        self.placement = place(self.blocks, alignment)
        # The first bytes hold the address of any state, and then two for any workers' executor.
        self.base = (
            max(alignment, 4 * POINTER_BYTES) if has_crew else alignment * lifetimes.has_state
        )

    def add(self, key: Value | int, size: int, first: int) -> None:
        last = self.step_at[self.lifetimes.dies(key)] if isinstance(key, Value) else first
        self.block_of[key] = len(self.blocks)
        self.blocks.append(Block(size, first, last))

    def change(self, home: Value, **fields: int) -> None:
        self.blocks[self.block_of[home]] = self.blocks[self.block_of[home]]._replace(**fields)

    def add_lone(self, n: int) -> None:
        time = self.steps[n].first
        outputs, donor = self.lifetimes.fresh[time], self.lifetimes.donor(time)
        for home in outputs[bool(donor) :]:
            self.add(home, home.type.bytes, n)
        if donor:
            home, block = outputs[0], self.blocks[self.block_of[donor]]
            self.block_of[home] = self.block_of[donor]
            self.change(home, bytes=home.type.bytes, last=self.step_at[self.lifetimes.dies(home)])
            if home.type.bytes < donor.type.bytes:
                self.change(home, early_bytes=block.most_bytes, early_last=n)

    def add_bands(self, n: int) -> None:
        step = self.steps[n]
        assert step.bands
        nodes = self.lifetimes.nodes[step.first : step.last]
        for node, member in zip(nodes, step.bands.members, strict=True):
            self.add(node.output, node.output.type.bytes // member.rows * member.kept, n)
        if lifted := step.bands.overwritten:
            both = max(step.bands.gap + lifted.type.bytes, nodes[-1].output.type.bytes)
            self.change(nodes[-1].output, early_bytes=both, early_last=n)
            if n > 0:
                self.change(lifted, last=n - 1)
            else:
                self.change(lifted, bytes=0)

    @property
    def bytes(self) -> int:
        """The arena may start at any address."""
        return self.base + self.placement.end + self.alignment - 1

    @property
    def cycles(self) -> float:
        """An estimate, for its convolutions and its bands."""
        return sum(step.cycles for step in self.steps)

    def offset(self, value: Value, step: int) -> int:
        """In bytes, during a step. The model's inputs start where its first step would lift them."""
        home = self.lifetimes.home(value)
        for near in self.steps[:1] + self.steps[step : step + 1]:
            if near.bands and near.bands.overwritten is home:
                result = self.lifetimes.nodes[near.last - 1].output
                return self.start(result) + near.bands.gap
        return self.start(home)

    def start(self, key: Value | int) -> int:
        """The offset of a home's block, or of a step's workspace."""
        return self.base + self.placement.offsets[self.block_of[key]]

    def in_use(self, step: int) -> int:
        return sum(block.bytes_at(step) for block in self.blocks)
