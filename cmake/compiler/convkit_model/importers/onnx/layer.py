"""One node of the file, as the function that imports it sees it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx

from ...errors import Obstacle, Refusal, plain, refuse, require
from ...ir import Array, Number, Operator, Value
from ...ops.binary import Binary, Kind
from ..layers import axis_of
from .compute import combined
from .conversions import REAL, actual, as_bytes, relabelled
from .nodes import attributes_of, kind_of
from .tensor import Tensor, Workshop, with_last

if TYPE_CHECKING:
    from .model import Importer


class Layer:
    def __init__(
        self,
        node: onnx.NodeProto,
        inputs: Sequence[Tensor | None],
        importer: "Importer",
        shop: Workshop,
    ) -> None:
        self.node, self.kind, self.inputs = node, kind_of(node), inputs
        self.importer, self.shop, self.attributes = importer, shop, attributes_of(node)
        self.unread = {*self.attributes, *(i for i, tensor in enumerate(inputs) if tensor)}
        # What its readers will quantise the output to, and which axis they would like innermost.
        self.quantised_to: Number | None = None
        self.innermost: int | None = None

    def option(self, name: str, default: Any = None) -> Any:
        """An attribute. Without a default, the node must have it."""
        self.unread.discard(name)
        found = self.attributes.get(name, default)
        require(found is not None, f"its attribute {name} is missing")
        return plain(found.decode(errors="replace")) if isinstance(found, bytes) else found

    def choice(self, name: str, *allowed: object) -> Any:
        """The first is the default."""
        found = self.option(name, allowed[0])
        require(found in allowed, f"its {name} is {found}, which is not supported")
        return found

    def axis(self, rank: int, default: int | None = None) -> int:
        return axis_of(self.option("axis", default), rank)

    def require_all_read(self) -> None:
        names = sorted(plain(name) for name in self.unread if isinstance(name, str))
        causes = [f"its attribute {name} is not supported" for name in names]
        causes += ["it has more inputs than convkit knows of"] * (len(names) < len(self.unread))
        if causes:
            raise Refusal(*map(Obstacle, causes))

    def optional(self, index: int) -> Tensor | None:
        self.unread.discard(index)
        return self.inputs[index] if index < len(self.inputs) else None

    def moved(self, index: int) -> Tensor:
        """An input, however it is held."""
        return self.optional(index) or refuse(f"input {index} is missing")

    def input(self, index: int) -> Tensor:
        """One whose stored values are what they stand for."""
        tensor = actual(self.moved(index))
        return (
            relabelled(tensor, Number(tensor.dtype), tensor.dtype)
            if tensor.number.scales
            else tensor
        )

    def real(self, index: int) -> Tensor:
        tensor = self.input(index)
        cause = f"is {tensor.dtype}, which {self.kind} does not take"
        require(tensor.dtype == "float32", cause, self.name_of(index))
        return tensor

    def as_bytes(self, *indices: int) -> list[Tensor] | None:
        """Those inputs as bytes, if the file quantises them all, and the output."""
        found = [as_bytes(self.moved(i)) for i in indices if self.quantised_to]
        return [*filter(None, found)] if found and all(found) else None

    def numbers(self, *indices: int) -> tuple[list[Tensor], Number]:
        """Those inputs and the output's number: bytes if they can be, and otherwise in float."""
        if (found := self.as_bytes(*indices)) and self.quantised_to:
            return found, self.quantised_to
        return [*map(self.real, indices)], REAL

    def name_of(self, index: int) -> str:
        return plain(self.node.input[index])

    def constant(self, index: int) -> Array:
        tensor = self.moved(index)
        require(tensor.is_constant, "must be a constant", self.name_of(index))
        return actual(tensor).array

    def integers(self, index: int, default: Sequence[int] | None = None) -> list[int]:
        if default is not None and not self.optional(index):
            return [*default]
        array = self.constant(index)
        require(array.dtype.kind in "iu", "must hold integers", self.name_of(index))
        require(array.size <= 2**16, "holds too many integers", self.name_of(index))
        return [int(item) for item in array.flat]

    def axes(self, index: int, rank: int, default: Sequence[int] | None = None) -> list[int]:
        axes = [axis_of(axis, rank) for axis in self.integers(index, default)]
        require(len({*axes}) == len(axes), "it names an axis twice")
        return axes

    def order(self, tensor: Tensor) -> list[int]:
        """For a copy of it: the one that the output's readers would like, or else its own."""
        return tensor.order() if self.innermost is None else with_last(tensor.rank, self.innermost)

    def tensor(self, values: Array | float, dtype: str = "float32") -> Tensor:
        """A constant."""
        with np.errstate(all="ignore"):
            return Tensor.of(self.shop, Value.constant(np.asarray(values, dtype)))

    def computed(self, value: Value, order: Sequence[int] | None = None) -> Tensor:
        """Floats, which may be held as bytes."""
        return replace(Tensor.of(self.shop, value, order), dtype="float32")

    def map(self, op: Operator, *operands: Tensor | Array | float) -> Tensor:
        tensors = [x if isinstance(x, Tensor) else self.tensor(x) for x in operands]
        return combined(op, tensors, self.innermost)

    def binary(self, kind: Kind, a: Tensor | Array | float, b: Tensor | Array | float) -> Tensor:
        """In float."""
        return self.map(Binary(kind, REAL), a, b)
