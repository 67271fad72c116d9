"""Writes small ONNX files, and runs them beside ONNX Runtime."""

import numpy as np
import onnx
from convkit_model import importers, passes
from convkit_model.importers.onnx.runtimes import session_for
from convkit_model.ir import evaluate_steps
from convkit_model.ops.moves import Copy
from harness import noise
from onnx import helper, numpy_helper
from random_graphs import random_sources

SIGMOID_ERROR = 2e-7  # ONNX Runtime's, even where the value is smaller than that.


class Net:
    """A model under construction. A tensor is its name, and every result is an output unless it is
    read. `net.Conv(x, weights, strides=[2, 2])` adds a node, whose arrays and lists are constants."""

    def __init__(self, opset=21, seed=1, prefix=""):
        self.opset, self.random, self.prefix = opset, np.random.default_rng(seed), prefix
        self.nodes, self.inputs, self.constants, self.outputs = [], [], [], []

    def input(self, *shape, dtype="float32", name=None):
        name = name or f"{self.prefix}x{len(self.inputs)}"
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(name, code, shape))
        return name

    def noise(self, *shape):
        return noise(self.random, shape, "float32")

    def weights(self, *shape):
        return self.noise(*shape) * np.float32(np.sqrt(3 * shape[0] / np.prod(shape)))

    def named(self, given):
        if isinstance(given, str):
            return given
        array = np.float32(given) if isinstance(given, float) else np.asarray(given)
        name = f"{self.prefix}c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def __getattr__(self, kind):
        def add(*given, outputs=0, domain=None, **attributes):
            inputs = [*map(self.named, given)]
            names = [f"{self.prefix}t{len(self.nodes)}_{i}" for i in range(outputs or 1)]
            self.nodes.append(helper.make_node(kind, inputs, names, domain=domain, **attributes))
            self.outputs = [name for name in self.outputs if name not in inputs] + names
            return names if outputs else names[0]

        return add

    def graph(self, *outputs):
        ends = [onnx.ValueInfoProto(name=name) for name in outputs or self.outputs]
        return helper.make_graph(self.nodes, "net", self.inputs, ends, self.constants)

    def save(self, path, *outputs, **how):
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(self.graph(*outputs), opset_imports=opsets, ir_version=10)
        model = onnx.shape_inference.infer_shapes(model)
        for end in (end for end in model.graph.output if not end.type.tensor_type.elem_type):
            end.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
        onnx.save(model, path, "protobuf", **how)
        return path


def runtime(path, inputs, _count=None):
    session = session_for(path)
    names = (given.name for given in session.get_inputs())
    return session.run(None, dict(zip(names, map(np.asarray, inputs), strict=True)))


def assert_agree(ours, expected, steps=0):
    """Floats are within 1e-4 of each output's range, and integers within so many steps."""
    for i, (mine, theirs) in enumerate(zip(ours, expected, strict=True)):
        assert (mine.shape or (1,), mine.dtype) == (
            theirs.shape or (1,),
            theirs.dtype,
        ), f"output {i}"
        bound = steps
        if mine.dtype == "float32":
            bound = 1e-4 * np.abs(theirs[np.isfinite(theirs)]).max(initial=0) + SIGMOID_ERROR
        np.testing.assert_allclose(
            mine.astype(float), theirs.astype(float), 0, bound, err_msg=f"output {i}"
        )


def in_numpy(graph, inputs):
    return next(evaluate_steps(graph, [inputs]))


def check_in_numpy(path, shapes=(), steps=0):
    """Before the passes and after them. Returns what they made."""
    graph = importers.load(path, shapes)
    inputs, optimised = random_sources(graph), passes.optimise(graph)
    expected = runtime(path, inputs)
    for version in (graph, optimised):
        assert_agree(in_numpy(version, inputs), expected, steps)
    return optimised


def kinds(graph):
    return " ".join(type(node.op).__name__ for node in graph.nodes if not node.op.is_free())


def copies(graph):
    return sum(isinstance(node.op, Copy) for node in graph.nodes)
