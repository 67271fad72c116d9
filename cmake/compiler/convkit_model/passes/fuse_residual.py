"""A sum of a convolution's output and another tensor joins the convolution's tail."""

from dataclasses import replace

from ..ir import Node, Value
from ..ops.binary import Binary
from ..ops.convolution import Convolution
from ..ops.moves import reshaped
from ..ops.unary import Clamp
from .rewrite import Editor, rewrite


@rewrite
def fuse_residual(node: Node, edit: Editor) -> Value | None:
    add = node.op
    if not isinstance(add, Binary) or add.kind != "add":
        return None
    if any(value.is_constant or value.size != node.output.size for value in node.inputs):
        return None
    takers = []
    for sums, other in (node.inputs, node.inputs[::-1]):
        if found := edit.private_maker(sums, Convolution):
            layer, conv = found
            if (
                not conv.tail
                and conv.result == sums.number
                and not conv.is_gate(layer.input.number)
            ):
                takers.append((layer, conv, other))
    if not takers:
        return None
    # The later layer, so that the other's input need not wait.
    layer, conv, other = max(takers, key=lambda taker: edit.positions[taker[0]])
    summing = replace(conv, tail=(Binary("add", add.output),))
    residual = reshaped(edit, other, layer.output.shape)
    edit.absorb(layer)
    return edit.add(summing.with_activation(Clamp(add.output, add.bounds)), layer.input, residual)
