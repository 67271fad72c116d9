"""What an operator may ask for, as it writes one node's calls. ir/operator.py has the contract."""

from dataclasses import dataclass

import numpy as np

from .. import cpp
from ..ir import Array, Node, Value
from ..memory.steps import Buffer
from ..target.probe import Manner
from .constants import Constants
from .model import Model


@dataclass
class NodeSite:
    model: Model
    constants: Constants
    lines: list[str]  # It adds its definitions.
    name: str
    node: Node
    first: Node  # Of its step.

    def source(self, value: Value) -> str:
        kind = cpp.type_of(value.dtype)
        if not value.is_constant:
            return f"at.source<{kind}>({self.model.layout.span(value)[0]}, {value.size})"
        if value not in self.constants.names:
            purpose = f"input{self.node.inputs.index(value)}"
            self.constants.names[value] = self.constant(purpose, value.stored)
        return f"convkit::span<const {kind}>({self.constants.names[value]})"

    def target(self, value: Value, buffer: Buffer | None = None) -> str:
        offset, size = self.model.layout.span(buffer or value)
        return f"at.tensor<{cpp.type_of(value.dtype)}>({offset}, {size // np.dtype(value.dtype).itemsize})"

    def constant(self, purpose: str, values: Array) -> str:
        return self.constants.array(f"{self.name}_{purpose}", values)

    def define(self, kind: str, purpose: str, value: str) -> str:
        name, element = f"{self.name}_{purpose}", kind.removesuffix("[]")
        self.lines.append(f"constexpr {element} {name}{kind.removeprefix(element)} = {value};")
        return name

    def plan(self) -> tuple[str, str]:
        name, (conv, manner, plan) = self.name, self.model.chosen[self.node]
        number, by_rows = cpp.type_of(self.node.input.dtype), manner is Manner.ROWS
        layer = self.define("auto", "layer", conv.layer(self.node, by_rows))
        options = "" if manner is Manner.QUICK else f", convkit::automatic, {number}, frugal"
        kind = "fixed_streaming_convolution" if by_rows else "fixed_convolution"
        sizes = f"{name}.workspace_bytes() == {plan.workspace} && {name}.packed_bytes() == {plan.packed}"
        self.lines += [
            f"constexpr convkit::{kind}<{number}, {layer}{options}> {name};",
            f"static_assert({sizes}, SAME_FLAGS);",
            f"static_assert(packed_tag({name}) == {plan.tag}U, SAME_FLAGS);",
        ]
        address = self.constants.packed(f"{name}_weights", self.model.packed[self.node])
        packed = cpp.braced([address, plan.packed])
        return name, self.define("convkit::const_packed_weights", "packed", packed)

    def workspace(self) -> str:
        offset, size = self.model.layout.span(Buffer(self.first, "workspace"))
        return f"at.bytes<convkit::workspace>({offset}, {size})"

    def history(self) -> tuple[int, int]:
        return self.model.layout.span(Buffer(self.node, "history"))
