"""The operators that can be imported, by ONNX's names."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from .layer import Layer
from .tensor import Tensor
from .unfuse import KINDS, VENDOR

# It gives the operator's outputs.
Function = Callable[[Layer], Tensor | Sequence[Tensor]]
# A map works on each element alone. A move keeps its first input's values, and perhaps its axes.
Manner = Literal["", "map", "move", "move within axes"]


class Entry(NamedTuple):
    function: Function
    manner: Manner
    innermost: int | None
    takes_constants: bool


TABLE: dict[str, Entry] = {}


def imports(
    *kinds: str, manner: Manner = "", innermost: int | None = None, takes_constants: bool = False
) -> Callable[[Function], Function]:
    """Enters a function in the table. A node is refused if it leaves an attribute or an input unread.

    `innermost` is the axis of the first input that it would like to find last in memory. Unless it
    `takes_constants`, a node that has nothing else is left to ONNX's reference.
    """

    def enter(function: Function) -> Function:
        TABLE.update(dict.fromkeys(kinds, Entry(function, manner, innermost, takes_constants)))
        return function

    return enter


def operator_table() -> str:
    """For the manual, in Markdown."""
    rows = dict[str, list[str]]()
    for kind, entry in sorted(TABLE.items()):
        rows.setdefault(entry.function.__module__.rpartition(".")[2], []).append(kind)
    rows["quantisation"] += sorted(kind.removeprefix(VENDOR) for kind in KINDS)
    lines = ["| Family | Operators |", "|---|---|"]
    for family, kinds in sorted(rows.items()):
        lines.append(f"| {family.capitalize()} | {', '.join(f'`{kind}`' for kind in kinds)} |")
    return "\n".join(lines)
