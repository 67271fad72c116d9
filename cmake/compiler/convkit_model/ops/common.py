"""What several families of operators share."""

from dataclasses import dataclass

from .. import cpp
from ..errors import require
from ..ir import Bounds, Node, Number, Type, View
from ..ir.view import merged_loops


@dataclass(frozen=True)
class Axis:
    """How a window slides along the height or the width."""

    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0  # Both are padding. A transposed layer takes them from its output.
    extra: int = 0  # A transposed layer's output padding.

    @property
    def window(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def require_valid(self) -> None:
        counts = self.kernel, self.stride, self.dilation
        require(min(counts) > 0, "its kernel, stride and dilation must be positive")
        require(min(self.before, self.after, self.extra) >= 0, "its padding is negative")
        require(self.window + self.before + self.after < 2**31, "its window is too large")

    def outputs(self, inputs: int, is_transposed: bool = False) -> int:
        self.require_valid()
        padding = self.before + self.after
        if is_transposed:
            found = (inputs - 1) * self.stride + self.window - padding + self.extra
        else:
            found = (inputs + padding - self.window) // self.stride + 1
        require(found > 0, "its window is larger than its input")
        return found


def nhwc(image: Type) -> tuple[int, int, int, int]:
    require(len(image.shape) == 4, "its input must have four axes")
    batch, height, width, channels = image.shape
    return batch, height, width, channels


def is_signal(node: Node) -> bool:
    """Whether its images have one row. A chain then takes their pixels as rows."""
    return node.input.shape[1] == node.output.shape[1] == 1


def require_one_type(*numbers: Number) -> None:
    require(len({number.dtype for number in numbers}) == 1, "its tensors differ in type")


def output_range(number: Number, bounds: Bounds | None = None) -> str:
    """The C++ struct of that name: a zero point to add, and then a clamp."""
    fields = number.zero_point, *(bounds or number.limits)
    return cpp.braced(cpp.literal(field, number.dtype) for field in fields)


def loop_table(*views: View) -> str:
    """The loops that walk some views together. The C++ wants at least two."""
    loops = merged_loops(*views)
    return cpp.braced([(1, *[0] * len(views))] * (2 - len(loops)) + loops)
