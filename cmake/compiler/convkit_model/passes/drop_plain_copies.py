"""A copy or a resize that keeps every element in its place becomes a reshape."""

from ..ir import Node, Value
from ..ops.moves import Copy
from ..ops.resize import Resize
from .rewrite import Editor, rewrite


@rewrite
def drop_plain_copies(node: Node, edit: Editor) -> Value | None:
    if isinstance(node.op, Resize):
        places = [[point[:2] for point in points] for points in (node.op.ys, node.op.xs)]
        is_plain = places == [[(i, i) for i in range(size)] for size in node.input.shape[1:3]]
        return node.input if is_plain else None
    if not isinstance(node.op, Copy) or len(node.inputs) > 1:
        return None
    source, target = node.op.pieces[0]
    is_plain = source.is_all_of(node.input.size) and target.is_all_of(node.output.size)
    return node.input if is_plain else None
