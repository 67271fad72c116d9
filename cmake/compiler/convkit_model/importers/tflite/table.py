"""The operators that can be imported, by the names that the schema gives them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...ir import Value
from .layer import Layer

# It gives the operator's outputs.
Function = Callable[[Layer], Value | Sequence[Value]]


class Entry(NamedTuple):
    function: Function
    options: str
    fields: int
    takes_short_zero_points: bool


TABLE: dict[str, Entry] = {}


def imports(
    *kinds: str, options: str = "", fields: int = 0, takes_short_zero_points: bool = False
) -> Callable[[Function], Function]:
    """Enters a function in the table.

    `options` names the table of options, if the kind does not. `fields` counts its first fields,
    which the function honours or refuses; a file that sets any later one is refused. Few of the
    interpreter's 16-bit kernels take a zero point, so by default that is refused too.
    """

    def enter(function: Function) -> Function:
        for kind in kinds:
            table = options or f"{kind.replace('_', '')}Options"
            TABLE[kind] = Entry(function, table, fields, takes_short_zero_points)
        return function

    return enter
