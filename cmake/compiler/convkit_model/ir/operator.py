"""What every operator says about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple, Protocol

from .graph import Node, Value
from .types import Array, Type


class Site(Protocol):
    """The place in the generated C++ where one node is called. Each method returns C++."""

    def source(self, value: Value) -> str:
        """An input, in the arena or in flash, as a span of constants. In a band, `resident`."""

    def target(self, value: Value) -> str:
        """An output, or a band's rows of it, as a span."""

    def constant(self, purpose: str, values: Array) -> str:
        """Puts an array in flash, and gives its name."""

    def define(self, kind: str, purpose: str, value: str) -> str:
        """Defines a constexpr variable, and gives its name. An array's `kind` ends in its bounds."""

    def plan(self) -> tuple[str, str]:
        """Defines a convolution's plan and its packed weights, and gives both names."""

    def workspace(self) -> str:
        """A convolution's."""

    def crew(self) -> list[str]:
        """The executor of a convolution that workers share, or nothing."""

    def window(self, value: Value) -> str:
        """The `ops::window` that holds a `Slide`'s output."""

    def keeps_narrow_weights(self) -> bool:
        """Whether a float layer does on this machine."""


class Cadence(NamedTuple):
    """Each `period` rows of an output read `extent` elements, which start `pitch` after the last
    ones. Any that lie outside the input are padding."""

    period: int
    pitch: int
    offset: int
    extent: int


class Reach(NamedTuple):
    """What bands of a node's output read of one input. A row is any equal share of the output."""

    rows: int  # Of the output.
    slope: Fraction | int  # About how many elements further on each row reads.
    # From the bands' first rows and their ends, to the same of the elements. Those may be none.
    of: Callable[[Array, Array], tuple[Array, Array]]
    cadence: Cadence | None = None  # If all the rows are computed alike, so that it can stream.


class Operator(ABC):
    """A frozen dataclass, whose fields are all that the node does beside reading its inputs."""

    @abstractmethod
    def types(self, inputs: Sequence[Type]) -> list[Type]:
        """Of the outputs. It refuses, by `require`, all that `calls` could not do."""

    @abstractmethod
    def values(self, inputs: Sequence[Value]) -> list[Array]:
        """The outputs' stored values, given constants. Integers are the compiled model's exactly."""

    @abstractmethod
    def cost(self, node: Node) -> int:
        """Multiply-adds, or else operations on one element."""

    @abstractmethod
    def calls(self, node: Node, site: Site) -> list[str]:
        """C++ expressions, which each give a status."""

    def folds(self, inputs: Sequence[Type]) -> bool:
        """Whether `values` may stand in for `calls` on constants, as its bits are the same."""
        return False

    def is_free(self) -> bool:
        """Whether its output is its input's bytes, so that it has no calls."""
        return False

    def overwritable(self, node: Node) -> list[int]:
        """The indices of the inputs whose bytes its first output may take."""
        return []

    def reaches(self, node: Node) -> list[Reach] | None:
        """One for each input, or None if it cannot run in bands."""
        return None

    def band_calls(self, node: Node, site: Site) -> list[str]:
        """As `calls`, for the `ops::band` named `turn`, if it has `reaches`."""
        raise NotImplementedError

    def on_band(self, node: Node, rows: int) -> "Operator":
        """If it has cadences: what computes so many rows, from just the elements that they read."""
        return self

    def padding(self, node: Node) -> float | None:
        """A stored value that could stand in its input's padding, if any could."""
        return None
