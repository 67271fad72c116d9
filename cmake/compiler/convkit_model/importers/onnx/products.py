"""Matrix products. One by a constant is a dense layer, whose weights follow its input's order."""

import math
from dataclasses import replace

import numpy as np

from ...errors import require
from ...ir import Array, Value, View
from ...ops.chain import broadcast_shape
from ...ops.moves import reshaped
from ..layers import matrix_product
from .compute import from_memory_order
from .layer import Layer
from .table import imports
from .tensor import Tensor, in_memory_order, view_of
from .weights import convolution_of, weights_of


def swapped(tensor: Tensor, is_wanted: bool = True) -> Tensor:
    """With its last two axes exchanged, if it has two."""
    *outer, rows, columns = range(max(tensor.rank, 2))
    return tensor.transposed([*outer, columns, rows]) if is_wanted and tensor.rank > 1 else tensor


def by_constant(
    layer: Layer, source: Tensor, index: int, has_filters_first: bool, bias: Array | None = None
) -> Tensor:
    """Along the source's last axis. The input `index` is one matrix, or one filter."""
    source, runs = source.runs()
    order, last, depth = in_memory_order(runs), source.rank - 1, source.shape[-1]
    rows, inner = ([i for i in order if (runs[i].axis == last) == flag] for flag in (False, True))
    along = View.dense([run.length for run in runs if run.axis == last])
    places = along.transposed([i - len(rows) for i in inner]).of(np.arange(depth)).ravel()

    def arrange(matrix: Array) -> Array:
        matrix = matrix.reshape(matrix.shape[-2:])
        matrix = np.atleast_2d(matrix if has_filters_first else matrix.T)
        require(matrix.shape[1] == depth, "its inputs differ in shape")
        return (matrix if inner == sorted(inner) else matrix[:, places])[:, None, None]

    pixels = source.seen(view_of([runs[i] for i in rows + inner], source.view.offset), source.shape)
    conv, pixels = convolution_of(layer, pixels, weights_of(layer, index, arrange), bias)
    # Rows that were an image's stay so, for bands and streams.
    lengths = [runs[i].length for i in rows]
    image = (1, *lengths) if len(lengths) == 2 else (1, 1, math.prod(lengths))
    found = layer.shop.add(conv, layer.shop.gathered(pixels.value, pixels.view, (*image, depth)))
    found = reshaped(layer.shop, found, (1, *lengths, conv.filters))
    shape = *source.shape[:-1], conv.filters
    return replace(from_memory_order(source, found, [*rows, len(runs)], shape), dtype="float32")


def is_one_matrix(tensor: Tensor) -> bool:
    return tensor.is_constant and tensor.size == math.prod(tensor.shape[-2:])


def product(layer: Layer, flips: tuple[bool, bool], bias: Array | None = None) -> Tensor:
    """Only a product by a constant second input may have a bias."""
    a, b = (swapped(layer.moved(i), flips[i]) for i in (0, 1))
    require(min(a.rank, b.rank) > 0, "its inputs must be matrices")
    batches = broadcast_shape(a.shape[:-2], b.shape[:-2])
    shape = *batches, *a.shape[-2:-1], *b.shape[1:][-1:]
    if is_one_matrix(b):
        return by_constant(layer, a, 1, flips[1], bias).reshaped(shape)
    if is_one_matrix(a):
        return swapped(by_constant(layer, swapped(b), 0, not flips[0])).reshaped(shape)
    given, number = layer.numbers(0, 1)
    a, b = map(swapped, given, flips)
    left: Value = a.reshaped((1, *a.shape)[a.rank > 1 :]).arranged()
    right: Value = b.reshaped((*b.shape, 1)[: max(b.rank, 2)]).arranged()
    require(left.shape[-1] == right.shape[-2], "its inputs differ in shape")
    return layer.computed(matrix_product(layer.shop, left, right, batches, number)).reshaped(shape)


@imports("MatMul", innermost=-1)
def matrix_multiply(layer: Layer) -> Tensor:
    return product(layer, (False, False))


@imports("Gemm")
def general_product(layer: Layer) -> Tensor:
    alpha, beta = layer.option("alpha", 1.0), layer.option("beta", 1.0)
    flips = bool(layer.option("transA", 0)), bool(layer.option("transB", 0))
    matrix, term = layer.moved(1), layer.optional(2) if beta else None
    layer.optional(2)
    require(matrix.rank == 2, "its second input must be a matrix")
    filters = matrix.shape[not flips[1]]
    is_bias = term and term.is_constant and term.shape[-1:] in ((), (1,), (filters,))
    if (
        alpha == 1
        and matrix.is_constant
        and term
        and is_bias
        and term.size in term.shape[-1:] + (1,)
    ):
        return product(layer, flips, np.resize(layer.constant(2) * np.float32(beta), filters))
    if alpha == 1 and not term:
        return product(layer, flips)
    layer.quantised_to = None
    found = product(layer, flips)
    found = found if alpha == 1 else layer.binary("multiply", found, alpha)
    if not term:
        return found
    term = layer.real(2) if beta == 1 else layer.binary("multiply", layer.real(2), beta)
    return layer.binary("add", found, term.broadcast(found.shape))
