"""Matrix products. One by a constant is a dense layer."""

import numpy as np

from ...errors import require
from ...ir import Value
from ...ops.chain import broadcast_shape
from ...ops.moves import transposed
from ..layers import matrix_product
from .convolutions import by_constant, with_axes
from .layer import Layer
from .table import REAL, imports


@imports("BATCH_MATMUL", types=(*REAL, "int8", "int16"), fields=3)
def batch_matmul(layer: Layer) -> Value:
    def oriented(value: Value, option: str) -> Value:
        *outer, rows, columns = range(len(value.shape))
        is_flipped = layer.options.get(option)
        return transposed(layer.builder, value, [*outer, columns, rows]) if is_flipped else value

    a, b = layer.input(0), layer.unchecked(1)
    rank, is_flipped = len(b.shape), bool(layer.options.get("AdjY"))
    require(min(len(a.shape), rank) >= 2 and a.size * b.size > 0, "its inputs must be matrices")
    a, batches = oriented(a, "AdjX"), broadcast_shape(a.shape[:-2], b.shape[:-2])
    depth, columns = b.shape[-2:][:: -1 if is_flipped else 1]
    require(a.shape[-1] == depth, "its inputs differ in shape")
    are_weights = b.is_constant and b.size == depth * columns and b.dtype != "int16"
    if are_weights and (a.number.is_real or not any(b.number.zero_points)):
        filters = rank - 1 - is_flipped
        order = filters, *(axis for axis in range(rank) if axis != filters)
        matrix = with_axes(layer.weights(1, rank, filters), order)
        result = by_constant(layer, a, layer.reshaped(matrix, (columns, depth)))
    else:
        is_narrow = b.is_constant and a.number.is_real and not b.number.is_real
        b = Value.constant(b.reals.astype(np.float32)) if is_narrow else layer.input(1)
        result = matrix_product(layer.builder, a, oriented(b, "AdjY"), batches, layer.number)
    return layer.reshaped(result, (*batches, a.shape[-2], columns))
