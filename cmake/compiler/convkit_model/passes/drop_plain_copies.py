"""A copy that keeps every element in its place becomes a reshape."""

from ..ir import Node, Value
from ..ops.moves import Copy
from .rewrite import Editor, rewrite


@rewrite
def drop_plain_copies(node: Node, edit: Editor) -> Value | None:
    if not isinstance(node.op, Copy) or len(node.inputs) > 1:
        return None
    source, target = node.op.pieces[0]
    is_plain = source.is_all_of(node.input.size) and target.is_all_of(node.output.size)
    return node.input if is_plain else None
