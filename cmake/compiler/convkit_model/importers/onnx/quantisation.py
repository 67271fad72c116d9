"""QuantizeLinear and DequantizeLinear. Between two layers that compute in integers, both are free."""

from dataclasses import replace

import numpy as np

from ...errors import require
from ...ir import Number
from ...ir.types import QUANTISED
from ...numerics.fixed_point import single
from ...ops.functions import Function
from ...ops.plain import Cast, Plain
from ...ops.unary import Clamp, Quantize
from .conversions import REAL, relabelled, requantised, with_sign
from .layer import Layer
from .nodes import dtype_of
from .scales import Scaling, scaling_of
from .table import imports
from .tensor import Narrow, Tensor

# Of the types that NumPy lacks. Their constants take a byte each.
NARROW_LIMITS = {"int4": (-8, 7), "uint4": (0, 15), "int2": (-2, 1), "uint2": (0, 3)}


def scaling(layer: Layer) -> Scaling:
    layer.unread -= {"axis", "block_size"}
    given = [layer.constant(i) for i in (1, 2) if i == 1 or layer.optional(i)]
    return scaling_of(layer.node, *given)


def quantised_constant(layer: Layer, how: Scaling, dtype: str) -> Tensor:
    reals = layer.constant(0)
    scales, zero_points = how.spread(reals.shape)
    require("int" in dtype, f"its output is {dtype}, which is not supported")
    low, high = NARROW_LIMITS.get(dtype) or Number(dtype).limits
    with np.errstate(all="ignore"):
        levels = np.nan_to_num(np.rint(reals.astype(single) / scales)).astype(float)
    held = dtype[:-1] + "8" if dtype in NARROW_LIMITS else dtype
    return layer.tensor(np.clip(levels + zero_points, low, high), held)


@imports("QuantizeLinear", manner="move within axes", takes_constants=True)
def quantize(layer: Layer) -> Tensor:
    how, source = scaling(layer), layer.moved(0)
    layer.unread -= {"output_dtype", "saturate"}  # Only 8-bit floats can fail to saturate.
    require(dtype_of(layer.option("precision", 0) or 1) == "float32", "it must divide in float32")
    inferred = layer.importer.inferred.get(layer.node.output[0])
    dtype = dtype_of(inferred.tensor_type.elem_type) if inferred else how.dtype
    if source.is_constant:
        return quantised_constant(layer, how, dtype)
    require(
        dtype == how.dtype and dtype in QUANTISED, f"its output is {dtype}, which is not supported"
    )
    if not (number := how.number):
        scales, zero_points = how.spread(source.shape)
        levels = layer.map(
            Function(REAL, "nearest"), layer.map(Plain("divide"), layer.real(0), scales)
        )
        moved = layer.binary("add", levels, zero_points)
        return layer.map(Cast(Number(dtype)), layer.map(Clamp(REAL, Number(dtype).limits), moved))
    held = with_sign(number, layer.shop.byte) if number.is_byte else number
    if source.is_dequantised and source.number.is_byte:
        return replace(requantised(source, held), dtype=dtype)
    return replace(layer.map(Quantize(held, ties_to_even=True), layer.real(0)), dtype=dtype)


@imports("DequantizeLinear", manner="move within axes", takes_constants=True)
def dequantize(layer: Layer) -> Tensor:
    how, source = scaling(layer), layer.moved(0)
    require(dtype_of(layer.option("output_dtype", 0) or 1) == "float32", "it must give float32")
    require("int" in source.dtype, f"is {source.dtype}, which is not supported", layer.name_of(0))
    require(not layer.optional(2) or how.dtype == source.dtype, "its tensors differ in type")
    scales, zero_points = how.spread(source.shape)
    if source.is_constant:
        stored = layer.constant(0)
        narrow = Narrow(*np.broadcast_arrays(stored, scales, zero_points))
        with np.errstate(all="ignore"):
            reals = (stored - zero_points).astype(single) * scales
        return replace(layer.tensor(reals), narrow=narrow)
    if number := how._replace(dtype=source.dtype).number:
        return relabelled(source, with_sign(number, source.value.dtype), "float32")
    levels = layer.binary("subtract", layer.map(Cast(REAL), layer.input(0)), zero_points)
    return layer.binary("multiply", levels, scales)
