"""The operators that pick slices by a tensor of indices."""

import math

import numpy as np

from ...errors import require
from ...ir import Shape, Value
from ...ops.gather import Gather
from ...ops.moves import sliced
from .layer import Layer, axis_of
from .table import moves


def checked(layer: Layer, sizes: Shape) -> Value:
    """The indices, with one for each of some axes last. Constant ones may count from the end."""
    indices = layer.plain(1)
    require(indices.dtype in ("int16", "int32", "int64"), "must hold integers", indices.name)
    if not indices.is_constant:
        return indices
    stored = indices.stored.reshape(-1, len(sizes))
    is_inside = (np.negative(sizes) <= stored) & (stored < sizes)
    require(is_inside.all(), "an index lies outside its input")
    return Value.constant((stored % sizes).reshape(indices.shape).astype(np.int32))


def picked(layer: Layer, source: Value, indices: Value, batch_axes: int, axes: range) -> Value:
    shape = source.shape
    batches, outer = math.prod(shape[:batch_axes]), math.prod(shape[batch_axes : axes.start])
    slices = batches, outer, *shape[axes.start : axes.stop], math.prod(shape[axes.stop :])
    require(source.size > 0, "its input is empty")
    picks = batches, indices.size // batches // len(axes), len(axes)
    return layer.add(Gather(), layer.reshaped(source, slices), layer.reshaped(indices, picks))


@moves("GATHER", fields=2)
def gather(layer: Layer) -> Value:
    source = layer.moved(0)
    shape, axis = source.shape, axis_of(layer.options.get("Axis", 0), len(source.shape))
    indices, batch_axes = checked(layer, shape[axis : axis + 1]), layer.options.get("BatchDims", 0)
    batch_axes += len(indices.shape) * (batch_axes < 0)
    suits = 0 <= batch_axes <= axis and indices.shape[:batch_axes] == shape[:batch_axes]
    require(suits, "its batch axes do not suit its tensors")
    listed = indices.stored.ravel().tolist() if indices.is_constant and not batch_axes else []
    step = listed[1] - listed[0] if listed[1:] else 1
    if listed and step and listed == [*(run := range(listed[0], listed[-1] + step, step))]:
        result = sliced(layer.builder, source, axis, run)
    else:
        result = picked(layer, source, indices, batch_axes, range(axis, axis + 1))
    return layer.reshaped(result, (*shape[:axis], *indices.shape[batch_axes:], *shape[axis + 1 :]))


@moves("GATHER_ND")
def gather_by_many(layer: Layer) -> Value:
    source, (*picks, depth) = layer.moved(0), layer.unchecked(1).shape or (0,)
    require(0 < depth <= len(source.shape), "its indices do not suit its input")
    result = picked(layer, source, checked(layer, source.shape[:depth]), 0, range(depth))
    return layer.reshaped(result, (*picks, *source.shape[depth:]))
