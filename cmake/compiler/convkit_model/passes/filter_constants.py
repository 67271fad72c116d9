"""Finds a convolution whose sums then meet a constant for each filter."""

from ..ir import Node, Value
from ..ops.convolution import Convolution
from .rewrite import Editor


def convolution_before(
    node: Node, sums: Value, constant: Value, edit: Editor
) -> tuple[Node, Convolution] | None:
    """Given the node's two inputs. The convolution has no tail, and no other reader."""
    found = edit.private_maker(sums, Convolution)
    if not found or not constant.is_constant or sums.size != node.output.size:
        return None
    conv = found[1]
    is_for_each_filter = constant.size == 1 or constant.shape[-1] == constant.size == conv.filters
    return found if is_for_each_filter and not conv.tail else None
