"""Which nodes compute in float. Only their results can depend on the target."""

from ..ir import Node
from .chain import Chain
from .loop import Loop
from .moves import Copy, Reshape
from .unary import Dequantize, Quantize, Twin


def is_in_float(node: Node) -> bool:
    if isinstance(node.op, Reshape | Copy | Quantize | Dequantize | Twin):
        return False
    if isinstance(node.op, Loop):
        return any(map(is_in_float, node.op.body.nodes))
    if isinstance(node.op, Chain):
        stages = (s for s in node.op.stages if not isinstance(s.op, Quantize | Dequantize))
        return any(number.is_real for stage in stages for number in stage.numbers)
    return any(value.number.is_real for value in node.inputs)
