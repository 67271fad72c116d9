"""Works out a node that has only constants, such as arithmetic on shapes, with ONNX's reference."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from ...errors import plain, require
from ...ir import Array, Value
from ...ir.types import require_size
from .conversions import actual
from .file import blamed_on_the_file
from .nodes import DOMAINS, graphs_of
from .tensor import Tensor, Workshop

RANDOM = "Random", "Bernoulli", "Multinomial", "Dropout"


def constant(shop: Workshop, array: object, name: str) -> Tensor:
    require(isinstance(array, np.ndarray | np.generic), "is not a tensor", plain(name))
    array = np.asarray(array)
    require(array.dtype.kind not in "OSU", "holds text, which is not supported", plain(name))
    # Integers narrower than a byte take one.
    if array.dtype.name in ("int2", "int4", "uint2", "uint4"):
        array = array.astype(array.dtype.name[:-1] + "8")
    return Tensor.of(shop, Value.constant(np.require(array, requirements="C"), None, plain(name)))


def stored_constant(shop: Workshop, given: onnx.TensorProto, name: str) -> Tensor:
    require_size(given.dims)
    with blamed_on_the_file(f"the values of {plain(name)} cannot be read"):
        return constant(shop, numpy_helper.to_array(given), name)


def can_fold(node: onnx.NodeProto) -> bool:
    return node.domain in DOMAINS and not graphs_of(node) and not node.op_type.startswith(RANDOM)


def require_small_outputs(node: onnx.NodeProto, given: dict[str, Array], opset: int) -> None:
    types = {
        name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in given.items()
    }
    data = {name: numpy_helper.from_array(a) for name, a in given.items() if a.size <= 64}
    schema = onnx.defs.get_schema(node.op_type, opset)
    for found in shape_inference.infer_node_outputs(schema, node, types, data).values():
        require_size([size.dim_value for size in found.tensor_type.shape.dim])


def folded(
    shop: Workshop, node: onnx.NodeProto, inputs: Sequence[Tensor | None], opset: int, moves: bool
) -> list[Tensor]:
    """If it only `moves` its first input, the result remembers what that was widened from."""
    if node.op_type == "Constant" and [given.name for given in node.attribute] == ["value"]:
        return [stored_constant(shop, node.attribute[0].t, node.output[0])]
    from onnx.reference import ReferenceEvaluator  # It is slow to load, and few models need it.

    given = {name: actual(t).array for name, t in zip(node.input, inputs, strict=True) if t}
    with blamed_on_the_file("its constants cannot be worked out"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        require_small_outputs(node, given, opset)
        reference = ReferenceEvaluator(node, opsets={"": opset})

        def run(changed: dict[str, Array]) -> list[Array]:
            return [*reference.run(None, given | changed)]

        results = [*map(partial(constant, shop), run({}), [name for name in node.output if name])]
        if moves and inputs[0] and (narrow := inputs[0].narrow):
            narrow = narrow.moved(lambda part: run({node.input[0]: part})[0])
            results[0] = replace(results[0], narrow=narrow)
    return results
