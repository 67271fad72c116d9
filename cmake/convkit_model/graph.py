"""A model's tensors and operators, as its file has them."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

C_TYPES = {"float32": "float", "int8": "int8_t", "uint8": "uint8_t", "int16": "int16_t"}
MAX_ELEMENTS = 2**28 - 1


class ModelError(Exception):
    """Why a model cannot be compiled."""


def require(condition: object, cause: str) -> None:
    if not condition:
        raise ModelError(cause)


def plain(text: str) -> str:
    """A name from the file, with nothing that could end a comment or move a terminal's cursor."""
    return re.sub(r"[^A-Za-z0-9_./:;-]", "_", text)[:80]


class Storage:
    """The bytes of a tensor, which its reshaped forms share."""


@dataclass(eq=False)
class Tensor:
    name: str
    dtype: str
    shape: Shape
    scales: Array = field(default_factory=lambda: np.zeros(0, np.float32))
    zero_points: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    scaled_axis: int = 0
    data: Array | None = None  # A constant's values.
    open_axes: Shape = ()  # Those whose size the file leaves to the interpreter.
    storage: Storage = field(default_factory=Storage)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.size * np.dtype(self.dtype).itemsize

    @property
    def is_real(self) -> bool:
        return self.dtype == "float32"

    @property
    def scale(self) -> float:
        is_valid = len(self.scales) == 1 and 0 < self.scales[0] < math.inf
        require(is_valid, f"the {self.dtype} tensor {self.name} needs one positive scale")
        return float(self.scales[0])

    @property
    def zero_point(self) -> int:
        if self.is_real or len(self.zero_points) == 0:
            return 0
        low, high = self.limits if self.dtype != "int16" else (0, 0)
        require(
            low <= self.zero_points[0] <= high, f"the zero point of {self.name} is out of range"
        )
        return int(self.zero_points[0])

    @property
    def limits(self) -> tuple[int, int]:
        return int(np.iinfo(self.dtype).min), int(np.iinfo(self.dtype).max)

    @property
    def values(self) -> Array:
        if self.data is None:
            raise ModelError(f"{self.name} must be a constant")
        return self.data.reshape(self.shape)

    def means_the_same_as(self, other: "Tensor") -> bool:
        return self.dtype == other.dtype and (
            self.is_real or (self.scale, self.zero_point) == (other.scale, other.zero_point)
        )

    def reshaped(self, shape: Shape) -> "Tensor":
        return replace(self, shape=shape)

    def sibling(self, shape: Shape) -> "Tensor":
        """A new tensor with the same type and scale."""
        return replace(self, shape=shape, data=None, open_axes=(), storage=Storage())


@dataclass
class Operator:
    index: int
    kind: str
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    options: dict[str, Any]

    @property
    def title(self) -> str:
        name = self.outputs[0].name if self.outputs else ""
        return f"layer {self.index} ({self.kind}, {name})"

    def input(self, index: int) -> Tensor:
        tensor = self.optional(index)
        if tensor is None:
            raise ModelError(f"input {index} is missing")
        return tensor

    def optional(self, index: int) -> Tensor | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def integers(self, index: int) -> list[int]:
        return [int(value) for value in self.input(index).values.flat]

    def option(self, name: str) -> Any:
        require(name in self.options, f"its option {name} is missing")
        return self.options[name]


@dataclass
class Graph:
    inputs: list[Tensor]
    outputs: list[Tensor]
    operators: list[Operator]
    subgraphs: int
