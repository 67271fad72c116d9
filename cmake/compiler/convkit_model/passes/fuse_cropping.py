"""A dilated convolution gives up padding, and so never computes the border that would be cut off.

Converters leave such a border after batch-to-space. Other layers keep theirs, as moving Winograd's
tiles would change a float's last bits.
"""

from dataclasses import replace

from ..ir import Node, Value
from ..ops.convolution import Convolution
from ..ops.moves import Copy
from .image_axes import on_image
from .rewrite import Editor, rewrite


@rewrite
def fuse_cropping(node: Node, edit: Editor) -> Value | None:
    if not isinstance(node.op, Copy) or not (found := edit.private_maker(node.input, Convolution)):
        return None
    (layer, conv), kept = found, node.op.pieces[0].source
    margins = kept.margins(node.input.shape)
    if conv.z or not margins or node.op != Copy.gathering(kept, node.output.shape):
        return None
    cut = on_image(node.input.shape, margins, (0, 0), layer.output.shape)
    if not cut or conv.is_transposed or conv.residual or conv.y.dilation * conv.x.dilation == 1:
        return None
    y, x = (
        replace(a, before=a.before - before * a.stride, after=a.after - after * a.stride)
        for a, (before, after) in zip((conv.y, conv.x), cut, strict=True)
    )
    if min(y.before, y.after, x.before, x.after) < 0:
        return None
    edit.absorb(layer)
    return edit.add(replace(conv, y=y, x=x), layer.input)
