"""The latest values of a signal, which a model keeps from step to step without shifting them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import require
from ..ir import Array, Builder, Node, Operator, Site, State, Type, Value


@dataclass(frozen=True)
class Slide(Operator):
    """A window loses its oldest elements, and gains those of the second input.

    The window is a state, which only this node reads, and which it writes. `slid` sees to that.
    """

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        window, newest = inputs
        suits = window.number == newest.number and window.size > newest.size
        require(suits, "its window does not suit its input")
        return [window]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        window, newest = (value.stored for value in inputs)
        return [np.append(window, newest)[newest.size :].reshape(window.shape)]

    def cost(self, node: Node) -> int:
        return node.inputs[1].size

    def calls(self, node: Node, site: Site) -> list[str]:
        newest = site.source(node.inputs[1])
        return [f"ops::slide(at.state(), {site.window(node.output)}, {newest}.data())"]


def slid(builder: Builder, history: Array, newest: Value) -> State:
    """What it writes is the history and then the newest elements, with one axis."""
    initial = np.pad(history.ravel().astype(newest.dtype), (newest.size, 0), "edge")
    read = Value(newest.name, Type(newest.number, initial.shape))
    return State(read, builder.add(Slide(), read, newest), initial)
