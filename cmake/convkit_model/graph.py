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
    obstacles: list[str] = field(default_factory=list)  # Why a model that uses it is refused.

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
        low, high = self.limits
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

    @property
    def is_quantised(self) -> bool:
        return "int" in self.dtype and bool(self.scales.any())

    @property
    def reals(self) -> Array:
        """What a constant's values stand for."""
        if "float" in self.dtype:
            return self.values.astype(float)
        require(len(self.scales), f"the {self.dtype} tensor {self.name} needs a scale")
        axis = self.scaled_axis if len(self.shape) > 1 else 0
        along = [-1 if i == axis and len(self.scales) > 1 else 1 for i in range(len(self.shape))]
        points = self.zero_points if self.zero_points.any() else np.zeros(1)
        return np.asarray(
            (self.values - points.reshape(along)) * self.scales.astype(float).reshape(along)
        )

    def can_be_copied_to(self, other: "Tensor") -> bool:
        """Whether rescaling would leave every stored value as it is."""
        if self.dtype != other.dtype or not (self.is_quantised and other.is_quantised):
            return (self.dtype, self.is_quantised) == (other.dtype, other.is_quantised)
        if max(len(self.scales), len(other.scales)) > 1:
            return bool(np.isin(other.reals, self.reals).all())
        reach = max(abs(end - self.zero_point) for end in self.limits)
        drift = reach * abs(self.scale / other.scale - 1)
        return self.zero_point == other.zero_point and drift < 0.5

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
    options: dict[str, Any] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)  # Why it is refused.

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
