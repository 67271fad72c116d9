"""Zeros around a convolution's input become its own padding."""

from dataclasses import replace

from ..ir import Node, Value, View
from ..ops.convolution import Convolution
from ..ops.moves import Copy, reshaped
from .image_axes import on_image
from .rewrite import Editor, rewrite


@rewrite
def fuse_padding(node: Node, edit: Editor) -> Value | None:
    conv = node.op
    if not isinstance(conv, Convolution) or conv.is_transposed or conv.z:
        return None
    if not (found := edit.maker(node.input, Copy)):
        return None
    (padder, copy), zero = found, node.input.number.zero_point
    margins = copy.pieces[0].target.margins(copy.shape)
    if not margins or copy.pieces[0].source != View.dense(padder.input.shape):
        return None
    added = on_image(copy.shape, margins, (0, 0), node.input.shape)
    if not added or copy != Copy.padded(padder.input.shape, margins, zero):
        return None
    y, x = (
        replace(axis, before=axis.before + before, after=axis.after + after)
        for axis, (before, after) in zip((conv.y, conv.x), added, strict=True)
    )
    shape = View.dense(node.input.shape).inside(((0, 0), *added, (0, 0))).shape
    image = reshaped(edit, padder.input, shape, node.input.number)
    return edit.add(replace(conv, y=y, x=x), image, *node.inputs[1:])
