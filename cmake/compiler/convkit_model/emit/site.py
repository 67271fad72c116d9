"""What an operator may ask for, as it writes one node's calls. ir/operator.py has the contract."""

from dataclasses import dataclass

from .. import cpp
from ..ir import Array, Node, Value
from .constants import Constants
from .model import Model


@dataclass
class NodeSite:
    model: Model
    constants: Constants
    lines: list[str]  # It adds its definitions.
    name: str
    node: Node
    step: int

    def source(self, value: Value) -> str:
        return self.tensor(value, "source")

    def target(self, value: Value) -> str:
        return self.tensor(value, "tensor")

    def tensor(self, value: Value, access: str) -> str:
        kind, lifetimes = cpp.type_of(value.dtype), self.model.layout.lifetimes
        home = lifetimes.home(value)
        if part := lifetimes.part(value):
            first = f"turn * {part.pitch}" if part.pitch else part.first
            return f"ops::slice({self.tensor(part.whole, access)}, {first}, {value.size})"
        if home.is_constant:
            weights = self.constants.array(f"{self.name}_input", home.stored, is_weights=True)
            return f"convkit::span<const {kind}>({weights})"
        if home in lifetimes.windows:
            return f"{self.window(home)}.in<{kind}>(at.state())"
        if home in lifetimes.states:
            return f"at.state().{access}<{kind}>({self.model.state.offsets[home]}, {value.size})"
        return f"at.{access}<{kind}>({self.model.layout.offset(value, self.step)}, {value.size})"

    def window(self, value: Value) -> str:
        lifetimes = self.model.layout.lifetimes
        home = lifetimes.home(value)
        new = lifetimes.windows[home]
        fields = self.model.state.offsets[home], home.type.bytes - new, new
        return self.define("ops::window", "window", cpp.braced(fields))

    def keeps_narrow_weights(self) -> bool:
        return self.model.machine.keeps_narrow_weights(self.node)

    def constant(self, purpose: str, values: Array) -> str:
        return self.constants.array(f"{self.name}_{purpose}", values)

    def define(self, kind: str, purpose: str, value: str) -> str:
        name, element = self.constants.unused(f"{self.name}_{purpose}"), kind.partition("[")[0]
        self.lines.append(f"constexpr {element} {name}{kind.removeprefix(element)} = {value};")
        return name

    def plan(self) -> tuple[str, str]:
        name, (conv, plan) = self.name, self.model.chosen[self.node]
        number, result = conv.library_types(self.node.input.number)
        arguments = [number, self.define("auto", "layer", conv.layer(self.node))]
        if plan.options or result != number:
            arguments += ["convkit::automatic", result]
        if plan.options:
            arguments.append(self.define("auto", "options", plan.options))
        kind = "ops::band_convolution" if plan.in_bands else "convkit::fixed_convolution"
        sizes = f"{name}.workspace_bytes() == {plan.workspace} && {name}.packed_bytes() == {plan.packed}"
        self.lines += [
            f"constexpr {kind}<{', '.join(arguments)}> {name};",
            f"static_assert({sizes}, SAME_FLAGS);",
            f"static_assert(packed_tag({name}) == {plan.tag}U, SAME_FLAGS);",
        ]
        address = self.constants.packed(f"{name}_weights", self.model.packed[self.node])
        packed = cpp.braced([address, plan.packed])
        return name, self.define("convkit::const_packed_weights", "packed", packed)

    def crew(self) -> list[str]:
        return ["ops::crew::of(at)"] * (self.model.chosen[self.node][1].workers > 1)

    def workspace(self) -> str:
        layout = self.model.layout
        place = layout.start(self.step), layout.steps[self.step].workspace
        return f"at.bytes<convkit::workspace>{place}"


class RowsSite(NodeSite):
    """For some rows of the output, from whole inputs."""

    def source(self, value: Value) -> str:
        return f"ops::resident<{cpp.type_of(value.dtype)}>{{{super().source(value)}}}"

    def target(self, value: Value) -> str:
        return f"turn.target<{cpp.type_of(value.dtype)}>()"


class BandSite(RowsSite):
    def source(self, value: Value) -> str:
        kind, layout = cpp.type_of(value.dtype), self.model.layout
        outputs = [node.output for node in self.model.nodes_of(layout.steps[self.step])]
        home = layout.lifetimes.home(value)
        if home in outputs:
            return f"turn.source<{kind}>({outputs.index(home)})"
        return super().source(value)
