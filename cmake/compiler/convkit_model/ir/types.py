"""What a tensor's elements mean, and how many it has."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import require

Array = NDArray[Any]
Shape = tuple[int, ...]
Bounds = tuple[float, float]

# The types that exist when a model runs. A constant may have any of NumPy's.
QUANTISED = ("int8", "uint8", "int16")
RUNNABLE = ("float32", *QUANTISED, "int32", "int64", "bool")
MAX_ELEMENTS = 2**28 - 1


@dataclass(frozen=True)
class Number:
    """A stored integer stands for scale * (stored - zero point).

    Only a constant may have several of those, one for each position along `axis`.
    """

    dtype: str
    scales: tuple[float, ...] = ()
    zero_points: tuple[int, ...] = ()
    axis: int = 0
    is_half: bool = False  # A float16 to compute in, and not only to store weights in.

    @property
    def is_real(self) -> bool:
        return self.dtype == "float32" or self.is_half

    @property
    def is_byte(self) -> bool:
        return self.dtype in ("int8", "uint8")

    @property
    def is_quantised(self) -> bool:
        return any(self.scales)

    @property
    def bytes(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def varies(self) -> bool:
        return max(len(self.scales), len(self.zero_points)) > 1

    @property
    def limits(self) -> Bounds:
        if self.is_real:
            return -math.inf, math.inf
        if self.dtype == "bool":
            return 0, 1
        return int(np.iinfo(self.dtype).min), int(np.iinfo(self.dtype).max)

    @property
    def scale(self) -> float:
        (scale,) = self.scales
        return scale

    @property
    def zero_point(self) -> int:
        return self.zero_points[0] if self.zero_points else 0

    def require_one_scale(self, tensor: str) -> None:
        """What `scale` and `zero_point` rely on. A real number needs neither."""
        if not self.is_real:
            is_valid = len(self.scales) == 1 and 0 < self.scales[0] < math.inf
            require(is_valid, "needs one positive scale", tensor)
            require(not self.varies, "needs one zero point", tensor)
            low, high = self.limits
            require(low <= self.zero_point <= high, "has a zero point out of range", tensor)

    def __str__(self) -> str:
        if len(self.scales) > 1:
            return f"{self.dtype} with {len(self.scales)} scales on axis {self.axis}"
        scaling = f", scale {self.scale:g}, zero point {self.zero_point}" if self.scales else ""
        return self.dtype + scaling


HALF = Number("float16", is_half=True)


@dataclass(frozen=True)
class Type:
    number: Number
    shape: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.size * self.number.bytes

    def require_runnable(self, tensor: str) -> None:
        dtype = self.number.dtype
        require(
            dtype in RUNNABLE or self.number.is_half, f"is {dtype}, which is not supported", tensor
        )
        require(0 < self.size <= MAX_ELEMENTS, "must have 1 to 2^28 - 1 elements", tensor)
        if self.number.is_quantised:
            self.number.require_one_scale(tensor)

    def __str__(self) -> str:
        return f"[{'x'.join(map(str, self.shape))}] {self.number}"


def require_size(shape: Sequence[int]) -> None:
    """Of an output, before it is made. NumPy limits the other axes of an empty one too."""
    require(math.prod(filter(None, shape)) <= MAX_ELEMENTS, "its output has over 2^28 - 1 elements")
