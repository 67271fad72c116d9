"""The several operators that exporters make of an activation become one, which can be fused.

Each exporter has its own spelling, so this goes by the values: a few smooth or piecewise linear
operators on one tensor are the activation that they equal all along the line.
"""

from collections import Counter
from functools import cache

import numpy as np

from ..ir import Array, Node, Number, Value
from ..ir.evaluate import outputs_of
from ..ops.binary import Binary
from ..ops.functions import Function
from ..ops.moves import Reshape
from ..ops.plain import Plain
from ..ops.unary import Clamp, HardSwish, Sigmoid, Unary
from .rewrite import Editor, rewrite

REAL = Number("float32")
ACTIVATIONS: list[Unary] = [
    HardSwish(REAL),
    Function(REAL, "hard_sigmoid", (1 / 6, 0.5)),
    Function(REAL, "hard_sigmoid", (0.2, 0.5)),
    *(Function(REAL, kind) for kind in ("silu", "gelu", "gelu_tanh", "mish")),
]
MOST_PARTS = 10
FAR = np.geomspace(8, 1e12, 64)
PLACES = Value.constant(np.concatenate([-FAR, np.linspace(-8, 8, 1025), FAR]), REAL)


def is_part(node: Node) -> bool:
    op = node.op
    if isinstance(op, Function):
        is_known = op.kind not in ("floor", "ceiling", "nearest")
    else:
        is_known = isinstance(op, Binary | Clamp | Sigmoid | Reshape) or op == Plain("divide")
    return is_known and all(
        value.number.is_real and value.size == (1 if value.is_constant else node.output.size)
        for value in node.inputs
    )


def heights(parts: list[Node], source: Value) -> Array:
    known = {source: PLACES}
    for part in parts:
        inputs = [known.get(v) or Value.constant(v.stored.reshape(())) for v in part.inputs]
        known[part.output] = inputs[0] if part.op.is_free() else outputs_of(part.op, inputs)[0]
    return known[parts[-1].output].reals


@cache
def heights_of(activation: Unary) -> Array:
    return outputs_of(activation, [PLACES])[0].reals


def activation_of(parts: list[Node], source: Value) -> Unary | None:
    found, sizes = heights(parts, source), np.abs(PLACES.reals)
    for activation in ACTIVATIONS:
        wanted = heights_of(activation)
        if (np.abs(found - wanted) <= 1e-6 * (np.minimum(sizes, 1) + np.abs(wanted))).all():
            return activation
    return None


@rewrite
def find_activations(node: Node, edit: Editor) -> Value | None:
    """It goes back from the node, through those that nothing else reads."""
    if not is_part(node) or node.op.is_free():
        return None
    parts, reads = [node], Counter(v for v in node.inputs if not v.is_constant)
    while reads:
        count = sum(not part.op.is_free() for part in parts)
        if len(reads) == 1 and count > 1 and (found := activation_of(parts, *reads)):
            for part in reversed(parts[:-1]):
                edit.absorb(part)
            return edit.add(found, *reads)
        makers = (edit.makers.get(v) for v, times in reads.items() if times == edit.reads[v])
        maker = next((maker for maker in makers if maker and is_part(maker)), None)
        if not maker or count == MOST_PARTS:
            break
        parts.insert(0, maker)
        del reads[maker.output]
        reads.update(value for value in maker.inputs if not value.is_constant)
    return None
