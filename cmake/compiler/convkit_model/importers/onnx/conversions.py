"""Between the ways in which a tensor's numbers may be held."""

from dataclasses import replace

import numpy as np

from ...ir import Array, Number, Value
from ...numerics.fixed_point import quantised
from ...ops.moves import reshaped
from ...ops.unary import Dequantize, Table, every_byte
from .compute import is_whole
from .tensor import Tensor

REAL = Number("float32")


def distance(dtype: str, other: str) -> int:
    """What a byte gains as it moves to another type."""
    return 128 * ((other == "uint8") - (dtype == "uint8"))


def with_sign(number: Number, dtype: str) -> Number:
    """What bytes mean once they have been moved by 128 to that type."""
    shift = distance(number.dtype, dtype)
    return Number(dtype, number.scales, tuple(point + shift for point in number.zero_points))


def relabelled(tensor: Tensor, number: Number, dtype: str) -> Tensor:
    """The same stored values."""
    shop, value = tensor.shop, tensor.value
    return tensor.holding(
        shop.once((value, number), "", lambda: reshaped(shop, value, None, number)), dtype
    )


def flipped(tensor: Tensor, dtype: str) -> Tensor:
    """With its bytes held in that type."""
    if tensor.value.dtype == dtype:
        return tensor
    entries = every_byte(Number(dtype)).stored.tolist()
    table = Table(with_sign(tensor.number, dtype), tuple(entries))
    return tensor.holding(tensor.shop.converted(table, tensor.value), tensor.dtype)


def actual(tensor: Tensor) -> Tensor:
    """Held in the file's own type."""
    if not tensor.is_dequantised:
        return flipped(tensor, tensor.dtype)
    if tensor.size < tensor.value.size and not is_whole(tensor):
        order = tensor.order()
        tensor = tensor.like(tensor.arranged(order), order)
    return tensor.holding(tensor.shop.converted(Dequantize(REAL), tensor.value))


def stored(reals: Array, number: Number) -> Array:
    return quantised(reals, number, ties_to_even=True)


def as_bytes(tensor: Tensor) -> Tensor | None:
    """Floats that are still quantised, in the type in which layers compute."""
    if tensor.is_dequantised and tensor.number.is_byte:
        return flipped(tensor, tensor.shop.byte)
    if not (narrow := tensor.narrow) or not narrow.is_bytes:
        return None
    scales, points = np.unique(narrow.scales).tolist(), np.unique(narrow.zero_points).tolist()
    if len(scales) != 1 or len(points) != 1 or not 0 < scales[0] < np.inf:
        return None
    value = Value.constant(narrow.stored, Number(narrow.stored.dtype.name, (*scales,), (*points,)))
    return flipped(replace(Tensor.of(tensor.shop, value), dtype="float32"), tensor.shop.byte)


def requantised(tensor: Tensor, number: Number) -> Tensor:
    """A constant's floats, or floats that are still bytes, at another scale."""
    if tensor.is_constant:
        value = Value.constant(stored(actual(tensor).array, number), number)
        return replace(Tensor.of(tensor.shop, value), dtype="float32")
    if tensor.number == number:
        return tensor
    table = Table(number, tuple(stored(every_byte(tensor.number).reals, number).tolist()))
    return tensor.holding(tensor.shop.converted(table, tensor.value, ""), "float32")
