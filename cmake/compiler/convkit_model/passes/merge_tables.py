"""Two functions of bytes in a row become one table."""

from ..ir import Node, Value
from ..ir.evaluate import outputs_of
from ..ops.unary import Table, Unary, every_byte
from .rewrite import Editor, rewrite


def entries_of(source: Value, second: Node) -> tuple[int, ...]:
    """What a node makes of some stored values, whatever scale they had before."""
    (output,) = outputs_of(second.op, [Value.constant(source.stored, second.input.number)])
    return tuple(output.stored.tolist())


@rewrite
def merge_tables(node: Node, edit: Editor) -> Value | None:
    if not isinstance(node.op, Unary) or not node.op.is_table(node.input.number):
        return None
    found = edit.private_maker(node.input, Unary)  # type: ignore[type-abstract]
    if not found or not found[0].input.number.is_byte:
        return None
    first, function = found
    (between,) = outputs_of(function, [every_byte(first.input.number)])
    edit.absorb(first)
    return edit.add(Table(node.output.number, entries_of(between, node)), first.input)
