"""The scales and zero points of a QuantizeLinear or a DequantizeLinear."""

from typing import NamedTuple

import numpy as np
import onnx

from ...errors import require
from ...ir import Array, Number, Shape
from ...ir.types import QUANTISED
from ..layers import axis_of
from .nodes import attributes_of, dtype_of


class Scaling(NamedTuple):
    dtype: str  # Of the zero points, or else the default.
    scales: Array
    zero_points: Array
    axis: int
    block: int

    @property
    def number(self) -> Number | None:
        """If the graph's tensors can have it."""
        if self.scales.size > 1 or self.dtype not in QUANTISED or not self.scales.item() >= 2**-126:
            return None
        return Number(self.dtype, (self.scales.item(),), (self.zero_points.item(),))

    def spread(self, shape: Shape) -> tuple[Array, Array]:
        """The scales and the zero points, to be broadcast to a tensor."""
        if self.scales.size == 1:
            return self.scales.reshape(()), self.zero_points.reshape(())
        axis, cause = axis_of(self.axis, len(shape)), "its scales do not suit its input"
        if not self.block:
            require(self.scales.shape == (shape[axis],), cause)
            along = [-1 if i == axis else 1 for i in range(len(shape))]
            return self.scales.reshape(along), self.zero_points.reshape(along)
        blocks = tuple(-(-n // self.block) if i == axis else n for i, n in enumerate(shape))
        require(self.block > 0 and self.scales.shape == blocks, cause)
        picks = np.arange(shape[axis]) // self.block
        return self.scales.take(picks, axis), self.zero_points.take(picks, axis)


def scaling_of(node: onnx.NodeProto, scales: Array, zero_points: Array | None = None) -> Scaling:
    attributes = attributes_of(node)
    require(scales.dtype == np.float32, f"its scales are {scales.dtype}, and not float32")
    require(scales.size > 0 and np.isfinite(scales).all(), "a scale is not finite")
    dtype = "uint8"
    if zero_points is not None:
        dtype = zero_points.dtype.name
        require("int" in dtype, f"its zero point is {dtype}, which is not supported")
        require(zero_points.size == scales.size, "it needs a zero point for each scale")
    elif node.op_type == "QuantizeLinear" and attributes.get("output_dtype"):
        dtype = dtype_of(attributes["output_dtype"])
    points = np.zeros(scales.size) if zero_points is None else zero_points
    points = points.astype(np.int64).reshape(scales.shape)
    return Scaling(
        dtype, scales, points, attributes.get("axis", 1), attributes.get("block_size", 0)
    )
