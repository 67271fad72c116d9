"""Two functions of bytes in a row become one table."""

from ..ir import Array, Node, Value
from ..ops.unary import Table, Unary, table_of
from .rewrite import Editor, rewrite


def entries_after(stored: Array, second: Unary, reads: Value) -> tuple[int, ...]:
    """What a function makes of some stored bytes, whatever scale they had before."""
    return tuple(table_of(second, reads.number)[stored - int(reads.number.limits[0])].tolist())


@rewrite
def merge_tables(node: Node, edit: Editor) -> Value | None:
    if not isinstance(node.op, Unary) or not node.op.is_table(node.input.number):
        return None
    if not (found := edit.private_maker(node.input, Unary)):  # type: ignore[type-abstract]
        return None
    first, function = found
    if not function.is_table(first.input.number):
        return None
    entries = entries_after(table_of(function, first.input.number), node.op, node.input)
    edit.absorb(first)
    return edit.add(Table(node.output.number, entries), first.input)
