"""A float constant that is added to each filter's outputs joins the convolution's bias."""

from dataclasses import replace

from ..ir import Node, Value
from ..ops.binary import Binary
from ..ops.unary import Clamp
from .filter_constants import convolution_before
from .rewrite import Editor, rewrite


@rewrite
def fuse_bias(node: Node, edit: Editor) -> Value | None:
    add = node.op
    if not isinstance(add, Binary) or add.kind != "add" or not add.output.is_real:
        return None
    sums, term = sorted(node.inputs, key=lambda value: value.is_constant)
    if not (found := convolution_before(node, sums, term, edit)):
        return None
    layer, conv = found
    biased = replace(conv, bias=conv.stored_bias() + term.stored.ravel())
    if conv.has_scaled_weights and not biased.has_room_for_bias():
        return None
    edit.absorb(layer)
    return edit.add(biased.with_activation(Clamp(add.output, add.bounds)), layer.input)
