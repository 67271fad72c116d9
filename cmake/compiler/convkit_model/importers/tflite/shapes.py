"""Reshapes, and the operators that only work out shapes."""

import math

import numpy as np

from ...errors import require
from ...ir import Array, Value
from ...ir.types import require_size
from ..layers import axis_of
from .file import TYPES, numbers
from .layer import Layer
from .table import imports, moves


@moves("RESHAPE", fields=1)
def reshape(layer: Layer) -> Value:
    source, given = layer.moved(0), layer.optional(1)
    if given and len(given.shape) == 1:
        shape = layer.integers(1)
    elif layer.options.get("NewShapeIsNone", True):
        shape = [*layer.outputs[0].type.shape]
    else:
        shape = [*numbers(layer.option("NewShapeAsNumpy"))]
    known = [size for size in shape if size >= 0]
    is_valid = len(known) == len(shape) or (len(known) == len(shape) - 1 and all(known))
    require(is_valid and len(shape) <= 16, "its new shape is not valid")
    return layer.reshaped(
        source, [size if size >= 0 else source.size // math.prod(known) for size in shape]
    )


@moves("EXPAND_DIMS")
def expand_dims(layer: Layer) -> Value:
    return with_new_axis(layer, layer.moved(0), layer.integers(1, 1)[0])


def with_new_axis(layer: Layer, source: Value, axis: int) -> Value:
    axis = axis_of(axis, len(source.shape) + 1)
    return layer.reshaped(source, [*source.shape[:axis], 1, *source.shape[axis:]])


@moves("SQUEEZE", fields=1)
def squeeze(layer: Layer) -> Value:
    source = layer.moved(0)
    named = {
        axis_of(axis, len(source.shape))
        for axis in numbers(layer.options.get("SqueezeDimsAsNumpy", 0))
    }
    kept = (size for i, size in enumerate(source.shape) if (i not in named if named else size != 1))
    return layer.reshaped(source, [*kept])


def known(layer: Layer, values: Array) -> Value:
    output = layer.outputs[0]
    return Value.constant(np.asarray(values), output.type.number, output.name)


@moves("SHAPE", fields=1)
def shape_of(layer: Layer) -> Value:
    dtype, stated = layer.outputs[0].type.number.dtype, layer.options.get("OutType")
    is_valid = dtype in ("int32", "int64") and (not stated or TYPES.get(stated) == dtype.upper())
    require(is_valid, "its output must be int32 or int64, as its out_type says")
    return known(layer, np.array(layer.unchecked(0).shape))


@imports("FILL", types=())
def fill(layer: Layer) -> Value:
    shape, value = layer.integers(0), layer.moved(1)
    is_valid = min(shape, default=0) >= 0 and len(shape) <= 16 and layer.constant(1).size == 1
    require(is_valid, "it needs a shape, and one value")
    require_size(shape)
    return known(layer, np.full(shape, value.stored.item()))


@moves("ZEROS_LIKE")
def zeros_like(layer: Layer) -> Value:
    source = layer.moved(0)
    return known(layer, np.full(source.shape, source.number.zero_point))


@imports("DENSIFY", types=())
def densify(layer: Layer) -> Value:
    """The reader has done so."""
    layer.constant(0)
    return layer.moved(0)


@imports("REDUCE_PROD", types=(), options="ReducerOptions", fields=1)
def reduce_product(layer: Layer) -> Value:
    require(layer.unchecked(0).dtype in ("int32", "int64"), "it is supported only on shapes")
    source = layer.constant(0)
    axes = {axis_of(axis, len(source.shape)) for axis in layer.integers(1)}
    return known(
        layer, np.prod(source.stored, tuple(axes), keepdims=bool(layer.options.get("KeepDims")))
    )
