"""Arithmetic on bytes and one constant, or themselves, becomes a table."""

from ..ir import Node, Value
from ..ir.evaluate import outputs_of
from ..ops.binary import Binary
from ..ops.plain import Quotient
from ..ops.unary import Table, every_byte
from .rewrite import Editor, rewrite


@rewrite
def tabulate_arithmetic(node: Node, edit: Editor) -> Value | None:
    if not isinstance(node.op, Binary | Quotient) or not node.output.number.is_byte:
        return None
    varying = [*{value for value in node.inputs if not value.is_constant or value.size > 1}]
    if len(varying) > 1 or not node.input.number.is_byte:
        return None
    operands = [every_byte(v.number) if v in varying else v for v in node.inputs]
    (entries,) = outputs_of(node.op, operands)
    return edit.add(Table(entries.number, tuple(entries.stored.ravel().tolist())), *varying)
