"""Picks slices by indices that are known only when the model runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import Array, Node, Operator, Site, Type, Value


@dataclass(frozen=True)
class Gather(Operator):
    """From [batch, outer, some axes, inner], by [batch, pick, an index for each of those axes], to
    [batch, outer, pick, inner]. An index outside its axis gives a status."""

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        source, indices = inputs
        (batches, outer, *sizes, inner), (others, picks, depth) = source.shape, indices.shape
        require(indices.number.dtype in ("int16", "int32", "int64"), "its indices must be integers")
        require((batches, len(sizes)) == (others, depth), "its indices do not suit its input")
        return [Type(source.number, (batches, outer, picks, inner))]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        source, indices = (value.stored for value in inputs)
        batches, outer, *sizes, inner = source.shape
        require(((indices >= 0) & (indices < sizes)).all(), "an index lies outside its input")
        places = np.ravel_multi_index(tuple(np.moveaxis(indices, 2, 0)), sizes)
        slices = source.reshape(batches, outer, math.prod(sizes), inner)
        return [np.take_along_axis(slices, places[:, None, :, None], 2)]

    def cost(self, node: Node) -> int:
        return node.output.size

    def calls(self, node: Node, site: Site) -> list[str]:
        sizes = site.define("ops::isize[]", "sizes", cpp.braced(node.input.shape[2:-1]))
        shape = site.define("ops::gather_shape", "shape", cpp.braced([*node.output.shape, sizes]))
        tensors = *map(site.source, node.inputs), site.target(node.output)
        return [f"ops::gather({', '.join(tensors)}, {shape})"]

    def folds(self, inputs: Sequence[Type]) -> bool:
        return True
