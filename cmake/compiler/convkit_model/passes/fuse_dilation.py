"""A convolution between space-to-batch and batch-to-space becomes one dilated layer."""

from dataclasses import replace

from ..ir import Node, Shape, Value
from ..ops.convolution import Convolution
from ..ops.moves import Copy, reshaped
from .image_axes import on_image
from .rewrite import Editor, rewrite


def blocks_of(node: Node) -> Shape | None:
    """If it is a batch-to-space."""
    rank = len(node.input.shape) - 2
    if not isinstance(node.op, Copy) or rank < 1:
        return None
    blocks = node.op.pieces[0].source.shape[2:-1:2]
    is_so = len(blocks) == rank and node.op == Copy.batch_to_space(node.input.shape, blocks)
    return blocks if is_so else None


@rewrite
def fuse_dilation(node: Node, edit: Editor) -> Value | None:
    blocks = blocks_of(node)
    if not blocks or not (found := edit.private_maker(node.input, Convolution)):
        return None
    layer, conv = found
    if conv.z or conv.is_transposed or conv.residual or conv.y.stride * conv.x.stride > 1:
        return None
    if not (split := edit.maker(layer.input, Copy)):
        return None
    splitter, copy = split
    whole, parts = splitter.input, splitter.output
    if len(whole.shape) != len(blocks) + 2 or copy != Copy.space_to_batch(whole.shape, blocks):
        return None

    def dilations(outer: Value, image: Value) -> tuple[int, int] | None:
        """The batch holds the blocks, so only the other axes need to be matched."""
        found = on_image((1, *outer.shape[1:]), (1, *blocks, 1), 1, (1, *image.shape[1:]))
        return found if outer.shape[0] == image.shape[0] else None

    factors = dilations(parts, layer.input)
    if not factors or factors != dilations(node.input, layer.output) or whole.size != parts.size:
        return None
    y, x = (
        replace(a, dilation=a.dilation * n, before=a.before * n, after=a.after * n)
        for a, n in zip((conv.y, conv.x), factors, strict=True)
    )
    _, height, width, channels = layer.input.shape
    shape = whole.shape[0], height * factors[0], width * factors[1], channels
    image = reshaped(edit, whole, shape, layer.input.number)
    edit.absorb(layer)
    return edit.add(replace(conv, y=y, x=x), image)
