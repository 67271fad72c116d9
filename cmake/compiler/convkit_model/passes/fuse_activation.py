"""A function of a convolution's output joins its tail."""

import numpy as np

from ..ir import Node, Value
from ..ir.evaluate import outputs_of
from ..ops.convolution import Convolution
from ..ops.unary import Clamp, Table, Unary, every_byte
from .merge_tables import entries_of
from .rewrite import Editor, rewrite


def byte_activation(conv: Convolution, node: Node) -> Unary:
    """The convolution's own, and then the node's. It is a clamp if it can be."""
    number = conv.before_activation
    every = every_byte(number)
    (between,) = outputs_of(conv.activation, [every]) if conv.activation else [every]
    entries = entries_of(between, node)
    ends = entries[0], entries[-1]
    is_clamp = np.array_equal(entries, np.clip(every.levels + number.zero_point, *ends))
    return Clamp(number, ends) if is_clamp else Table(node.output.number, entries)


@rewrite
def fuse_activation(node: Node, edit: Editor) -> Value | None:
    if not isinstance(node.op, Unary) or node.input.dtype != node.output.dtype:
        return None
    if not (found := edit.private_maker(node.input, Convolution)):
        return None
    layer, conv = found
    if node.input.number.is_byte:
        activation = byte_activation(conv, node)
    elif not conv.activation and node.input.number == layer.output.number:
        activation = node.op
    else:
        return None
    if not conv.can_apply(activation):
        return None
    edit.absorb(layer)
    return edit.add(conv.with_activation(activation), *layer.inputs)
