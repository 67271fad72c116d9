"""A function of a convolution's output joins its tail."""

import numpy as np

from ..ir import Array, Node, Value
from ..ops.convolution import Convolution
from ..ops.unary import Clamp, Table, Unary, table_of
from .rewrite import Editor, rewrite


def entries_after(stored: Array, second: Unary, reads: Value) -> tuple[int, ...]:
    """What a function makes of some stored bytes, whatever scale they had before."""
    return tuple(table_of(second, reads.number)[stored - int(reads.number.limits[0])].tolist())


def byte_activation(conv: Convolution, function: Unary, reads: Value) -> Unary:
    """The convolution's own, and then the function. It is a clamp if it can be."""
    number = conv.before_activation
    entries = entries_after(table_of(conv.activation or Clamp(number), number), function, reads)
    clamp = Clamp(number, (entries[0], entries[-1]))
    is_clamp = np.array_equal(entries, table_of(clamp, number))
    return clamp if is_clamp else Table(function.output, entries)


@rewrite
def fuse_activation(node: Node, edit: Editor) -> Value | None:
    if not isinstance(node.op, Unary) or node.input.dtype != node.output.dtype:
        return None
    if not (found := edit.private_maker(node.input, Convolution)):
        return None
    layer, conv = found
    if conv.result.is_byte:
        activation = byte_activation(conv, node.op, node.input)
    elif conv.result.is_real and not conv.activation:
        activation = node.op
    else:
        return None
    if not conv.can_apply(activation):
        return None
    edit.absorb(layer)
    return edit.add(conv.with_activation(activation), *layer.inputs)
