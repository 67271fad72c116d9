"""The operators that pick slices by a tensor of indices."""

from ...errors import require
from ...ir import Value
from ...ops.moves import sliced
from ..layers import axis_of, checked_indices, picked
from .layer import Layer
from .table import moves


@moves("GATHER", fields=2)
def gather(layer: Layer) -> Value:
    source = layer.moved(0)
    shape, axis = source.shape, axis_of(layer.options.get("Axis", 0), len(source.shape))
    indices, batch_axes = (
        checked_indices(layer.plain(1), shape[axis : axis + 1]),
        layer.options.get("BatchDims", 0),
    )
    batch_axes += len(indices.shape) * (batch_axes < 0)
    suits = 0 <= batch_axes <= axis and indices.shape[:batch_axes] == shape[:batch_axes]
    require(suits, "its batch axes do not suit its tensors")
    listed = indices.stored.ravel().tolist() if indices.is_constant and not batch_axes else []
    step = listed[1] - listed[0] if listed[1:] else 1
    if listed and step and listed == [*(run := range(listed[0], listed[-1] + step, step))]:
        result = sliced(layer.builder, source, axis, run)
    else:
        result = picked(layer.builder, source, indices, batch_axes, range(axis, axis + 1))
    return layer.reshaped(result, (*shape[:axis], *indices.shape[batch_axes:], *shape[axis + 1 :]))


@moves("GATHER_ND")
def gather_by_many(layer: Layer) -> Value:
    source, (*picks, depth) = layer.moved(0), layer.unchecked(1).shape or (0,)
    require(0 < depth <= len(source.shape), "its indices do not suit its input")
    result = picked(
        layer.builder,
        source,
        checked_indices(layer.plain(1), source.shape[:depth]),
        0,
        range(depth),
    )
    return layer.reshaped(result, (*picks, *source.shape[depth:]))
