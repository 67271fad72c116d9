"""What every operator says about itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from .graph import Node, Value
from .types import Array, Type


class Site(Protocol):
    """The place in the generated C++ where one node is called. Each method returns C++."""

    def source(self, value: Value) -> str:
        """An input, in the arena or in flash, as a span of constants."""

    def target(self, value: Value) -> str:
        """An output, as a span."""

    def constant(self, purpose: str, values: Array) -> str:
        """Puts an array in flash, and gives its name."""

    def define(self, kind: str, purpose: str, value: str) -> str:
        """Defines a constexpr variable, and gives its name. An array's `kind` ends in []."""

    def plan(self) -> tuple[str, str]:
        """Defines a convolution's plan and its packed weights, and gives both names."""

    def workspace(self) -> str:
        """A convolution's."""

    def history(self) -> tuple[int, int]:
        """The offset and the size in the arena of what a link of a chain keeps between rows."""


class Rows(NamedTuple):
    """How a node runs as a link of a chain, a row at a time."""

    read: int
    written: int
    history_bytes: int = 0
    burst: int = 1  # The most rows that one call writes.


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

    def rows(self, node: Node, given: int | None) -> Rows | None:
        """None if it cannot be a link. `given` is the rows that the link before it writes."""
        return None

    def link(self, node: Node, site: Site) -> str:
        """Its form in operator/rows.hpp, if it has `rows`."""
        raise NotImplementedError
