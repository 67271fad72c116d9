"""All that has been decided about a model by the time that it is written."""

from dataclasses import dataclass
from functools import cached_property

from ..ir import Node
from ..memory.layout import Layout
from ..memory.state import StateLayout
from ..memory.steps import Step
from ..target.packer import Chosen
from ..target.probe import Machine


@dataclass(frozen=True)
class Model:
    name: str
    file: str  # Its name, made plain.
    machine: Machine
    layout: Layout
    chosen: Chosen  # For each convolution.
    packed: dict[Node, bytes]
    delay: int | None = None  # Under STREAM, in rows of output.
    workers: int | None = None

    @cached_property
    def state(self) -> StateLayout:
        return StateLayout(self.layout.lifetimes, self.machine.alignment)

    def nodes_of(self, step: Step) -> list[Node]:
        return self.layout.lifetimes.nodes[step.first : step.last]

    def weight_bytes(self, *nodes: Node) -> int:
        """What some nodes keep in flash, beside code and tables."""
        constants = {value for node in nodes for value in node.inputs if value.is_constant}
        packed = sum(len(self.packed.get(node, b"")) for node in nodes)
        return packed + sum(value.type.bytes for value in constants)
