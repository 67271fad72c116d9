"""A float constant that scales each filter's outputs joins the convolution's weights."""

from dataclasses import replace

import numpy as np

from ..ir import Array, Node, Number, Value
from ..ops.binary import Binary
from ..ops.convolution import Convolution
from ..ops.plain import Plain
from ..ops.unary import Clamp
from .filter_constants import convolution_before
from .rewrite import Editor, rewrite


@rewrite
def fuse_scale(node: Node, edit: Editor) -> Value | None:
    op, real = node.op, node.outputs[0].number
    is_product = isinstance(op, Binary) and op.kind == "multiply"
    if not real.is_real or not (is_product or op == Plain("divide")):
        return None
    sums, factor = sorted(node.inputs, key=lambda value: is_product and value.is_constant)
    if not (found := convolution_before(node, sums, factor, edit)):
        return None
    layer, conv = found
    with np.errstate(all="ignore"):
        gains = np.resize(factor.reals if is_product else 1 / factor.reals, conv.filters)
    if not (scaled := with_gains(conv, gains)):
        return None
    edit.absorb(layer)
    bounds = op.bounds if isinstance(op, Binary) else None
    return edit.add(scaled.with_activation(Clamp(real, bounds)), layer.input)


def with_gains(conv: Convolution, gains: Array) -> Convolution | None:
    """Narrow weights stay so, or else are left alone."""
    weights, along = conv.weights, gains.reshape(-1, *[1] * (len(conv.weights.shape) - 1))
    with np.errstate(all="ignore"):
        scaled = replace(conv, bias=(conv.stored_bias() * gains).astype(np.float32))
        reals = (weights.reals * along).astype(np.float32)
    if not (np.isfinite(reals).all() and np.isfinite(scaled.stored_bias()).all()):
        return None
    if weights.number.is_real:
        return replace(scaled, weights=Value.constant(reals, None, weights.name))
    signed = weights.stored * np.sign(along)
    if not conv.has_scaled_weights or signed.max() > 127:
        return None
    scales = (conv.filter_scales() * np.abs(gains)).astype(np.float32).tolist()
    scaled = replace(
        scaled, weights=Value.constant(signed, Number("int8", (*scales,)), weights.name)
    )
    return scaled if scaled.has_room_for_bias() else None
