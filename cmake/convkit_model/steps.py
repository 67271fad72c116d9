"""What a compiled model does: one step for each call that it makes."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from .arithmetic import Arithmetic, Bounds, Factor, Point, Slopes
from .graph import Array, Tensor

UNBOUNDED = -math.inf, math.inf
View = Callable[[Array], Array]


@dataclass(eq=False)
class Step:
    title: str
    inputs: list[Tensor]
    output: Tensor

    @property
    def label(self) -> str:
        """The title without its names."""
        return re.sub(r"^layer |\(|, [^)]*\)", "", self.title)

    def overwritable(self) -> list[Tensor]:
        """The inputs whose bytes the output may take."""
        return []


@dataclass(frozen=True)
class Axis:
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    extra: int = 0  # A transposed layer's output padding.


@dataclass(eq=False)
class Convolution(Step):
    """Its first input is NHWC, and a second is the residual. The output may have any shape."""

    weights: Tensor
    bias: Array | None
    y: Axis
    x: Axis
    result: Tensor  # The NHWC output, with its scale before any residual or table.
    bounds: Bounds  # On the stored values.
    groups: int = 1
    is_depthwise: bool = False
    is_transposed: bool = False
    function: "RealFunction | None" = None
    table: Array | None = None

    def overwritable(self) -> list[Tensor]:
        # A depthwise layer adds its residual more quickly from elsewhere.
        return [
            t
            for t in self.inputs[1:]
            if t.storage is not self.inputs[0].storage and not self.is_depthwise
        ]


class RealFunction(NamedTuple):
    kind: str
    a: float = 0
    b: float = 0


class Sigmoid(NamedTuple):
    is_tanh: bool
    multiplier: int
    shift: int


@dataclass(eq=False)
class Unary(Step):
    """An array is a table of every byte's output. None converts to or from float."""

    function: RealFunction | Slopes | Sigmoid | Array | None

    def overwritable(self) -> list[Tensor]:
        return [t for t in self.inputs if t.bytes == self.output.bytes]


@dataclass(eq=False)
class Binary(Step):
    kind: str
    bounds: Bounds
    arithmetic: Arithmetic | None

    def overwritable(self) -> list[Tensor]:
        return [t for t in self.inputs if t.size == self.output.size]


@dataclass(eq=False)
class Move(Step):
    """Copies a view of each input to a view of the output, which any `fill` has filled."""

    views: list[tuple[View, View]]
    fill: float | None = None
    kind: str = "other"  # A convolution may absorb a "pad", "crop", "to_batch" or "to_space".
    amounts: list[tuple[int, int]] = field(default_factory=list)  # Padded or cropped, on each axis.
    blocks: list[int] = field(default_factory=list)


@dataclass(eq=False)
class Pool(Step):
    kind: str
    y: Axis
    x: Axis
    bounds: Bounds


@dataclass(eq=False)
class Mean(Step):
    """Over the middle of its input's three axes."""

    factor: Factor | None


@dataclass(eq=False)
class Softmax(Step):
    beta: float


@dataclass(eq=False)
class Resize(Step):
    is_bilinear: bool
    ys: list[Point]
    xs: list[Point]
