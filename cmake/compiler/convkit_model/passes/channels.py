"""How channels pass through nodes. A channel is one position along a tensor's last axis."""

import math
from typing import NamedTuple

import numpy as np

from ..ir import Array, Node, Value, View
from ..ir.types import QUANTISED
from ..ops.binary import Binary
from ..ops.convolution import Convolution
from ..ops.moves import Copy, Reshape
from ..ops.reduce import Mean, Pool
from ..ops.resize import Resize
from ..ops.unary import Unary


class Tie(NamedTuple):
    """Pairs of a channel of an input and one of the output, of which neither can go alone."""

    source: Value
    read: Array
    written: Array


def channels(value: Value) -> int:
    return value.shape[-1] if value.shape else 1


def first_channel(view: View, whole: Value) -> int | None:
    """Where its last axis starts, if that walks the same channels at every position."""
    count = channels(whole)
    if not view.size or view.pitches[-1:] != (1,) or any(p % count for p in view.pitches[:-1]):
        return None
    return view.offset % count if view.offset % count + view.shape[-1] <= count else None


def repeating(source: Value, output: Value) -> Tie:
    """Where the elements of one follow, or repeat, those of the other."""
    elements = np.arange(math.lcm(channels(source), channels(output)))
    return Tie(source, elements % channels(source), elements % channels(output))


def copied(node: Node, copy: Copy) -> list[Tie] | None:
    found = []
    for value, (source, target) in zip(node.inputs, copy.pieces, strict=True):
        read, written = first_channel(source, value), first_channel(target, node.output)
        if read is None or written is None:
            return None
        if source.shape[-1] not in (channels(value), channels(node.output)):
            return None  # It might lose every channel.
        run = np.arange(source.shape[-1])
        found.append(Tie(value, read + run, written + run))
    return found


def grouped(source: Value, conv: Convolution) -> Tie:
    filters, members = np.indices((conv.filters, conv.weights.shape[3])).reshape(2, -1)
    groups = filters // (conv.filters // conv.groups)
    return Tie(source, groups * conv.weights.shape[3] + members, filters)


def ties(node: Node) -> list[Tie] | None:
    """An output's channel depends only on those tied to it, and on what a filter's weights read.

    None if the node must stay as it is. So must floats: 0 * infinity is not 0, and a layer of
    another size may round otherwise.
    """
    op = node.op
    if any(value.dtype not in QUANTISED for value in (*node.inputs, *node.outputs)):
        return None
    if isinstance(op, Binary) and op.kind == "squared_difference":
        return None  # `ranges` relies on operands that it is monotonic in.
    if isinstance(op, Convolution):
        if op.z:
            return None
        residuals = [repeating(value, node.output) for value in node.inputs[1:]]
        return [grouped(node.input, op), *residuals] if op.groups > 1 else residuals
    if isinstance(op, Copy):
        return copied(node, op)
    if isinstance(op, Unary | Binary | Pool | Mean | Resize | Reshape):
        return [repeating(value, node.output) for value in node.inputs]
    return None
