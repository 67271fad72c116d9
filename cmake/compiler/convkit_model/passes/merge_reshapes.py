"""Two reshapes in a row become one, or none."""

from ..ir import Node, Value
from ..ops.moves import Reshape
from .rewrite import Editor, rewrite


@rewrite
def merge_reshapes(node: Node, edit: Editor) -> Value | None:
    if not isinstance(node.op, Reshape) or not (found := edit.maker(node.input, Reshape)):
        return None
    first, _ = found
    return first.input
