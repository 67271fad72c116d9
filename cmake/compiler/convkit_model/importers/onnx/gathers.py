"""The operators that pick or replace elements by a tensor of indices. Constant indices usually
follow a pattern, and are then only a view."""

import math
from functools import reduce

import numpy as np

from ...errors import require
from ...ir import Array, Shape, Value, View
from ...ops.moves import reshaped
from ...ops.plain import Plain, Select
from ..layers import checked_indices, picked
from .compute import assembled, joined
from .layer import Layer
from .moves import alike
from .table import imports
from .tensor import Tensor


def indices_of(layer: Layer, sizes: Shape) -> Value:
    """They have one for each of some axes last, and may count from the end."""
    given = layer.input(1)
    require(given.dtype in ("int32", "int64"), "must hold integers", layer.name_of(1))
    if not given.is_constant:
        ends = layer.tensor(np.squeeze(sizes), given.dtype)
        is_negative = layer.map(Plain("less"), given, layer.tensor(0, given.dtype))
        given = layer.map(Select(), is_negative, layer.map(Plain("add"), given, ends), given)
    return checked_indices(given.arranged(), sizes)


def elements(source: Tensor, places: Array, shape: Shape) -> Tensor:
    """Those at some places in the file's order."""
    flat = source.reshaped([source.size])
    if view := View.fitting(places):
        return flat.picked(0, view).reshaped(shape)
    indices = Value.constant(places.astype(np.int32))
    return source.like(picked(source.shop, flat.arranged(), indices, 0, range(1))).reshaped(shape)


@imports("Gather", manner="move")
def gather(layer: Layer) -> Tensor:
    source, picks = layer.moved(0), layer.moved(1)
    axis = layer.axis(source.rank, 0)
    shape = *source.shape[:axis], *picks.shape, *source.shape[axis + 1 :]
    indices = indices_of(layer, source.shape[axis : axis + 1])
    require(indices.size > 0, "it picks nothing")
    if indices.is_constant and (view := View.fitting(indices.stored)):
        return source.picked(axis, view).reshaped(shape)
    order = source.order()
    value, place = source.arranged(order), order.index(axis)
    found = picked(layer.shop, value, indices, 0, range(place, place + 1))
    sizes = *value.shape[:place], indices.size, *value.shape[place + 1 :]
    return source.like(reshaped(layer.shop, found, sizes), order).reshaped(shape)


@imports("GatherND")
def gather_by_many(layer: Layer) -> Tensor:
    source, (*picks, depth), first = (
        layer.moved(0),
        layer.moved(1).shape or (0,),
        layer.option("batch_dims", 0),
    )
    suits = 0 <= first <= len(picks) and (*picks[:first],) == source.shape[:first]
    require(suits and 0 < depth <= source.rank - first, "its indices do not suit its input")
    indices = indices_of(layer, source.shape[first : first + depth])
    found = picked(layer.shop, source.arranged(), indices, first, range(first, first + depth))
    return source.like(found).reshaped((*picks, *source.shape[first + depth :]))


@imports("GatherElements")
def gather_elements(layer: Layer) -> Tensor:
    source, given = layer.moved(0), layer.constant(1)
    axis = layer.axis(source.rank, 0)
    others = (i for i in range(source.rank) if i != axis)
    suits = given.ndim == source.rank and all(given.shape[i] <= source.shape[i] for i in others)
    require(suits and given.size > 0, "its indices do not suit its input")
    places = np.indices(given.shape)
    places[axis] = indices_of(layer, source.shape[axis : axis + 1]).stored
    return elements(source, np.ravel_multi_index(tuple(places), source.shape), given.shape)


def with_box(whole: Tensor, box: list[range], updates: Tensor) -> Tensor:
    """One copy takes the updates, and the boxes of the whole that lie around them."""
    order, every = whole.order(), [range(size) for size in whole.shape]
    boxes = [
        [*box[:axis], side, *every[axis + 1 :]]
        for axis, inside in enumerate(box)
        for side in (range(inside.start), range(inside.stop, whole.shape[axis]))
        if side
    ]

    def part(ranges: list[range]) -> Tensor:
        return reduce(lambda tensor, pair: tensor.sliced(*pair), enumerate(ranges), whole)

    dense = View.dense([whole.shape[axis] for axis in order])
    parts = [updates.reshaped([*map(len, box)]), *map(part, boxes)]
    places = (dense.picked([ranges[axis] for axis in order]) for ranges in (box, *boxes))
    return assembled([*zip(parts, places, strict=True)], whole.shape, order)


@imports("ScatterND")
def scatter(layer: Layer) -> Tensor:
    layer.choice("reduction", "none")
    (whole, updates), (*picks, depth) = alike(layer, [0, 2]), layer.constant(1).shape or (0,)
    suits = 0 < depth <= whole.rank and updates.shape == (*picks, *whole.shape[depth:])
    require(suits and updates.size > 0, "its indices do not suit its tensors")
    indices = indices_of(layer, whole.shape[:depth]).stored.reshape(-1, depth).T
    box = [range(along.min(), along.max() + 1) for along in indices]
    if math.prod(map(len, box)) == indices.shape[1]:
        if np.array_equal(indices, np.reshape(np.meshgrid(*box, indexing="ij"), (depth, -1))):
            return with_box(whole, [*box, *map(range, whole.shape[depth:])], updates)
    places = np.arange(whole.size).reshape(whole.shape)
    places[tuple(indices)] = whole.size + np.arange(updates.size).reshape(-1, *whole.shape[depth:])
    both = joined([tensor.reshaped([tensor.size]) for tensor in (whole, updates)], 0, [0])
    return elements(both, places, whole.shape)
