"""Two reshapes in a row become one, or none."""

from ..ir import Node, Value
from ..ops.moves import Reshape
from .rewrite import Editor, rewrite


@rewrite
def merge_reshapes(node: Node, edit: Editor) -> Value | None:
    first = isinstance(node.op, Reshape) and edit.maker(node.input, Reshape)
    return first[0].input if first else None
