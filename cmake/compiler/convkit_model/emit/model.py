"""All that has been decided about a model by the time that it is written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from ..ir import Node, Value
from ..memory.layout import Layout
from ..memory.state import StateLayout
from ..memory.steps import Step
from ..ops.unary import Twin
from ..options import Options
from ..target.packer import Chosen
from ..target.probe import Machine
from ..trial import Trial


@dataclass(frozen=True)
class Model:
    name: str
    file: str  # Its name, made plain.
    options: Options
    machine: Machine
    layout: Layout
    chosen: Chosen  # For each convolution.
    packed: dict[Node, bytes]
    layers: list[str]  # Their names, which are the same on every target.
    delay: int | None = None  # Under STREAM, in rows of output.
    trial: Trial | None = None  # Under SELF_TEST.
    # For a check: the tensors that it hands to `convkit_tap`, each with its number.
    taps: Mapping[Value, int] = field(default_factory=dict)
    # For an export, which is built elsewhere: the C++ that comes before all the rest.
    preamble: str = ""

    @cached_property
    def state(self) -> StateLayout:
        return StateLayout(self.layout.lifetimes, self.machine.alignment)

    @property
    def state_bytes(self) -> int:
        return self.state.bytes * self.layout.lifetimes.has_state

    @cached_property
    def layer_at(self) -> list[int]:
        """For each node. A conversion that only this target has counts towards the next layer."""
        nodes = self.layout.lifetimes.nodes
        before = accumulate((not isinstance(node.op, Twin) for node in nodes), initial=0)
        return [min(index, len(self.layers) - 1) for index in before][:-1]

    def nodes_of(self, step: Step) -> list[Node]:
        return self.layout.lifetimes.nodes[step.first : step.last]

    def weight_bytes(self, *nodes: Node) -> int:
        """What some nodes keep in flash, beside code and tables."""
        values = (value for node in nodes for value in node.inputs if value.is_constant)
        # Equal ones are stored once.
        constants = {(value.dtype, value.stored.tobytes()) for value in values}
        packed = sum(len(self.packed.get(node, b"")) for node in nodes)
        return packed + sum(len(data) for _, data in constants)
