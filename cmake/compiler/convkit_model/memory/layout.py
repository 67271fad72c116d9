"""Where everything lies in the arena, for one choice of steps."""

from ..ir import Node, Value
from ..target.probe import Manner
from .place import Block, place
from .steps import Buffer, Step, Steps


class Layout:
    def __init__(
        self, needs: Steps, steps: list[Step], manners: dict[Node, Manner], alignment: int
    ) -> None:
        self.lifetimes, self.steps, self.alignment = needs.lifetimes, steps, alignment
        nodes = needs.nodes
        chained = (node for step in steps if step.rows for node in nodes[step.first : step.last])
        self.manners = manners | {node: Manner.ROWS for node in chained if node in manners}
        self.block_of: dict[Value | Buffer, int] = {}
        blocks: list[Block] = []
        step_at = [n for n, step in enumerate(steps) for _ in range(step.first, step.last)]
        step_at.append(len(steps))

        def add(key: Value | Buffer, block: Block) -> None:
            self.block_of[key] = len(blocks)
            blocks.append(block)

        def add_tensor(home: Value, first: int, donor: Value | None) -> None:
            last = step_at[self.lifetimes.dies(home)]
            if donor:
                index = self.block_of[home] = self.block_of[donor]
                blocks[index] = blocks[index]._replace(last=last)
            else:
                add(home, Block(home.type.bytes, first, last))

        for home in self.lifetimes.inputs:
            add_tensor(home, 0, None)
        for n, step in enumerate(steps):
            for i, home in enumerate(nodes[step.last - 1].outputs):
                add_tensor(home, n, None if step.rows or i else self.lifetimes.donor(step.first))
            for buffer, size in needs.buffers(step, manners).items():
                add(buffer, Block(size, n, n))
        self.placement = place(blocks, alignment)

    @property
    def bytes(self) -> int:
        """The arena may start at any address."""
        return self.placement.end + self.alignment - 1

    def span(self, key: Value | Buffer) -> tuple[int, int]:
        """An offset and a size, in bytes."""
        index = self.block_of[self.lifetimes.home(key) if isinstance(key, Value) else key]
        return int(self.placement.offsets[index]), int(self.placement.sizes[index])

    def in_use(self, step: int) -> int:
        blocks = self.placement
        return int(blocks.sizes[(blocks.firsts <= step) & (step <= blocks.lasts)].sum())

    def try_quick(self, node: Node, workspace: int, limit: int) -> bool:
        """Gives a frugal convolution its quick plan, if that one's workspace fits in some gap."""
        index = self.block_of[Buffer(node, "workspace")]
        if self.placement.lowest_gap(index, workspace) + workspace + self.alignment - 1 > limit:
            return False
        self.placement.put(index, workspace)
        self.manners[node] = Manner.QUICK
        return True
