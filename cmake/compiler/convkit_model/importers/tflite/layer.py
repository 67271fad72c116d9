"""One operator of the file, as the function that imports it sees it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...errors import refuse, require
from ...ir import Bounds, Number, Operator, Value
from ...ir.types import QUANTISED
from ...numerics.fixed_point import stored_bounds
from ...ops.moves import reshaped
from ...ops.unary import Clamp
from . import file

if TYPE_CHECKING:
    from .model import Importer

FUSED_CLAMPS = {1: (0, math.inf), 2: (-1, 1), 3: (0, 6)}


def is_copyable(source: Number, output: Number) -> bool:
    """Whether rescaling would leave every stored value as it is. With several scales, it may."""
    if source.dtype != output.dtype or not (source.is_quantised and output.is_quantised):
        return (source.dtype, source.is_quantised) == (output.dtype, output.is_quantised)
    if source.varies or output.varies:
        return True
    reach = max(abs(end - source.zero_point) for end in source.limits)
    return (
        source.zero_point == output.zero_point
        and reach * abs(source.scale / output.scale - 1) < 0.5
    )


class Layer:
    def __init__(
        self,
        source: file.Operator,
        inputs: list[Value | None],
        options: dict[str, Any],
        importer: "Importer",
    ) -> None:
        self.kind, self.inputs, self.outputs = source.kind, inputs, source.outputs
        self.options, self.custom_options = options, source.custom_options
        self.importer, self.builder, self.shared = importer, importer.builder, importer.shared
        self.moved_inputs: list[Value] = []
        self.unread = {index for index, value in enumerate(inputs) if value}

    def add(self, op: Operator, *inputs: Value) -> Value:
        return self.builder.add(op, *inputs)

    def add_many(self, op: Operator, *inputs: Value) -> list[Value]:
        return self.builder.add_many(op, *inputs)

    def reshaped(self, value: Value, shape: Sequence[int]) -> Value:
        return reshaped(self.builder, value, shape)

    def optional(self, index: int) -> Value | None:
        self.unread.discard(index)
        return self.inputs[index] if index < len(self.inputs) else None

    def unchecked(self, index: int) -> Value:
        return self.optional(index) or refuse(f"input {index} is missing")

    def input(self, index: int) -> Value:
        """One to compute with, so it has a type that runs, and a scale if that needs one."""
        value = self.unchecked(index)
        require_computable(value.number, value.name)
        return value

    def moved(self, index: int) -> Value:
        """One whose stored values the outputs take, so it must have their meaning."""
        value = self.unchecked(index)
        for output in self.outputs:
            wanted = output.type.number
            cause = f"it cannot convert {value.name} ({value.number}) to {output.name} ({wanted})"
            require(is_copyable(value.number, wanted), cause)
        self.moved_inputs.append(value)
        # An axis of scales would be lost on the way, so the result gets them at the end.
        return reshaped(
            self.builder, value, number=Number(wanted.dtype) if wanted.varies else wanted
        )

    def converted(self, index: int) -> Value:
        """The same, but one that has another scale first takes the output's."""
        value, wanted = self.unchecked(index), self.outputs[0].type.number
        if value.dtype == wanted.dtype in QUANTISED and not is_copyable(value.number, wanted):
            if value.number.is_quantised and wanted.is_quantised:
                return self.add(Clamp(self.number), self.input(index))
        return self.moved(index)

    def plain(self, index: int) -> Value:
        """One whose stored values are what they stand for."""
        value = self.unchecked(index)
        require(not value.number.is_quantised, "must have no scale here", value.name)
        return value

    def weights(self, index: int, rank: int, axis: int = 0) -> Value:
        """In the narrow form that they were widened from, if a layer can keep that. `axis` is
        that of the filters."""
        given = self.constant(index)
        require(len(given.shape) == rank, f"must have {rank} axes", given.name)
        require(given.size > 0, "it has no weights")
        narrow = self.shared.narrow.get(given, given)
        number = narrow.number
        is_symmetric = not any(number.zero_points) and (not number.varies or number.axis == axis)
        return (
            narrow
            if narrow.dtype == "float16" or (narrow.dtype == "int8" and is_symmetric)
            else given
        )

    def constant(self, index: int) -> Value:
        value = self.unchecked(index)
        require(value.is_constant, "must be a constant", value.name)
        return value

    def integers(self, index: int, count: int | None = None) -> list[int]:
        value = self.constant(index)
        require("int" in value.dtype, "must hold integers", value.name)
        require(count in (None, value.size), f"must hold {count} integers", value.name)
        return [int(item) for item in value.stored.flat]

    def option(self, name: str) -> Any:
        """By the name of its method in the `tflite` package. `options.get` is for one with a default."""
        require(name in self.options, f"its option {name} is missing")
        return self.options[name]

    @property
    def number(self) -> Number:
        """Of the first output, checked as `input` is."""
        require_computable(self.outputs[0].type.number, self.outputs[0].name)
        return self.outputs[0].type.number

    @property
    def fused_bounds(self) -> Bounds | None:
        """On the stored values."""
        kind = self.options.get("FusedActivationFunction", 0)
        require(kind == 0 or kind in FUSED_CLAMPS, "its fused activation is not a clamp")
        return stored_bounds(FUSED_CLAMPS[kind], self.number) if kind else None


def require_computable(number: Number, tensor: str) -> None:
    is_known = number.is_real or number.dtype in QUANTISED
    require(is_known, f"is {number.dtype}, which this operator does not compute with", tensor)
    number.require_one_scale(tensor)
