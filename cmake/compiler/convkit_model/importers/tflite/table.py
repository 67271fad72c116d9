"""The operators that can be imported, by the names that the schema gives them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ...ir import Value
from ...ir.types import QUANTISED, RUNNABLE
from .layer import Layer

# It gives the operator's outputs.
Function = Callable[[Layer], Value | Sequence[Value]]


class Entry(NamedTuple):
    function: Function
    options: str
    fields: int
    takes_short_zero_points: bool
    types: tuple[str, ...]
    subject: int
    variables: tuple[int, ...]


REAL, BYTES, WHOLE = ("float32",), ("int8", "uint8"), ("int32", "int64")
COMPUTED = (*REAL, *QUANTISED)
NUMBERS = (*COMPUTED, *WHOLE)
EVERY = RUNNABLE

TABLE: dict[str, Entry] = {}


def imports(
    *kinds: str,
    types: tuple[str, ...],
    subject: int = 0,
    options: str = "",
    fields: int = 0,
    takes_short_zero_points: bool = False,
    variables: tuple[int, ...] = (),
) -> Callable[[Function], Function]:
    """Enters a function in the table.

    `types` are those that the input `subject` may have, unless it is a constant. With none, the
    operator only ever has constants. The inputs `variables` are variable tensors, which the
    function gets as constants of their initial values.

    `options` names the table of options, if the kind does not. `fields` counts its first fields,
    which the function honours or refuses; a file that sets any later one is refused. Few of the
    interpreter's 16-bit kernels take a zero point, so by default that is refused too.
    """

    def enter(function: Function) -> Function:
        for kind in kinds:
            table = options or f"{kind.replace('_', '')}Options"
            TABLE[kind] = Entry(
                function, table, fields, takes_short_zero_points, types, subject, variables
            )
        return function

    return enter


# For an operator whose outputs hold only its inputs' stored values.
moves = partial(imports, types=EVERY, takes_short_zero_points=True)


def operator_table() -> str:
    """For the manual, in Markdown."""
    rows = dict[tuple[str, ...], list[str]]()
    for kind, entry in sorted(TABLE.items()):
        types = tuple(dtype for dtype in RUNNABLE if dtype in entry.types)
        rows.setdefault(types, []).append(f"`{kind.removeprefix('CUSTOM ')}`")
    lines = ["| Types | Operators |", "|---|---|"]
    for types in sorted(rows, key=len, reverse=True):
        lines.append(
            f"| {', '.join(types) or 'No tensor that varies'} | {', '.join(rows[types])} |"
        )
    return "\n".join(lines)
