"""Functions in a row, from bytes to integers, become one table. Floats between must be exact."""

from ..ir import Node, Value
from ..ir.evaluate import outputs_of
from ..ops.unary import Table, Unary, every_byte
from .rewrite import Editor, rewrite


@rewrite
def merge_tables(node: Node, edit: Editor) -> Value | None:
    if not isinstance(node.op, Unary) or node.output.number.is_real:
        return None
    run = [node]
    while len(run) == 1 or run[0].input.number.is_real:
        found = edit.private_maker(run[0].input, Unary)  # type: ignore[type-abstract]
        if not found or not found[1].folds([found[0].input.type]):
            return None
        run.insert(0, found[0])
    if not run[0].input.number.is_byte:
        return None
    value = every_byte(run[0].input.number)
    for step in run:
        (value,) = outputs_of(step.op, [Value.constant(value.stored, step.input.number)])
    for step in reversed(run[:-1]):
        edit.absorb(step)
    return edit.add(Table(value.number, tuple(map(int, value.stored))), run[0].input)
