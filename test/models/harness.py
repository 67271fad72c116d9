"""Writes small .tflite files, compiles them, and runs them beside the real interpreters."""

import ctypes
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from convkit_model import importers, passes
from convkit_model.build import Build
from convkit_model.command.main import main
from convkit_model.importers.tflite.runtimes import judged, saved
from convkit_model.ir import evaluate_steps
from convkit_model.network import Network
from convkit_model.options import Options
from convkit_model.target.toolchain import Compiler
from tflite_micro.python.tflite_micro import runtime

INVALID_ARGUMENT, NULL_BUFFER, OVERLAPPING_BUFFERS = 2, 8, 10
ROOT = Path(__file__).resolve().parents[2]
PLAIN_COMPILER = "g++ -O0 -march=native -fPIC -Wall -Wextra -Wconversion -Wshadow -Werror"
PRELUDE = ROOT / "build/models/prelude.hpp"  # The headers, which conftest.py precompiles.
COMPILER = f"{PLAIN_COMPILER} -include {shlex.quote(str(PRELUDE))}"
DTYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}


class Sketch:
    """A model under construction. A tensor is its index, and every result is an output unless it is read."""

    def __init__(self, dtype, seed=1, is_round=False):
        """Round scales make ties, which show how each multiplier was worked out."""
        self.is_round, self.first_call = is_round, None
        self.dtype, self.random = dtype, np.random.default_rng(seed)
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()]
        )

    def tensor(self, shape, dtype=None, scale=None, zero=None, data=None, axis=0, name=None):
        dtype = dtype or self.dtype
        tensor = schema.TensorT(shape=list(shape), type=getattr(schema.TensorType, dtype.upper()))
        tensor.name = name or f"t{len(self.graph.tensors)}"
        if dtype in ("int8", "uint8", "int16") or scale is not None:
            wide = dtype == "int16"
            scales = np.atleast_1d(self.scale() / (256 if wide else 1) if scale is None else scale)
            zero = (
                (0 if wide else self.random.integers(-60, 60) + 128 * (dtype == "uint8"))
                if zero is None
                else zero
            )
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales.astype("float32").tolist(),
                zeroPoint=[zero] * len(scales),
                quantizedDimension=axis,
            )
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(
                schema.BufferT(data=np.frombuffer(np.asarray(data, dtype).tobytes(), "u1"))
            )
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def scale(self):
        scale = self.random.uniform(0.01, 0.08)
        return round(scale, 2) if self.is_round else scale

    def input(self, shape, **how):
        self.graph.inputs.append(self.tensor(shape, **how))
        return self.graph.inputs[-1]

    def constant(self, shape, dtype=None, **how):
        return self.tensor(shape, dtype, data=noise(self.random, shape, dtype or self.dtype), **how)

    def integers(self, values):
        return self.tensor(np.shape(values), "int32", data=values)

    def like(self, index):
        """The arguments that give another tensor this one's scale."""
        q = self.graph.tensors[index].quantization
        return {"scale": q.scale[0], "zero": q.zeroPoint[0]} if q else {}

    def apply(self, kind, inputs, shape, options=None, **how):
        output = self.tensor(shape, **how)
        self.call(kind, inputs, [output], options)
        return output

    def call(self, kind, inputs, outputs, options=None):
        """A custom operator's options are bytes."""
        is_custom = isinstance(options, bytes)
        code = getattr(schema.BuiltinOperator, "CUSTOM" if is_custom else kind)
        op = schema.OperatorT(len(self.model.operatorCodes), inputs, outputs)
        version = 2 if kind == "BROADCAST_TO" else 1
        if is_custom:
            op.customOptions = list(options)
        elif options:
            op.builtinOptions, op.builtinOptionsType = (
                options,
                getattr(schema.BuiltinOptions, type(options).__name__[:-1]),
            )
        self.model.operatorCodes.append(
            schema.OperatorCodeT(min(code, 127), kind if is_custom else None, version, code)
        )
        self.graph.operators.append(op)
        self.graph.outputs = [i for i in self.graph.outputs if i not in inputs] + outputs

    def apply_many(self, kind, inputs, shapes, options=None, **how):
        """For an operator with an output of each shape."""
        outputs = [self.tensor(shape, **how) for shape in shapes]
        self.call(kind, inputs, outputs, options)
        return outputs

    @contextmanager
    def subgraph(self):
        """Gives its index. What is drawn meanwhile goes into it."""
        outer = self.graph
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)
        yield len(self.model.subgraphs) - 1
        self.graph = outer

    def variable(self, shape, **how):
        index = self.tensor(shape, **how)
        self.graph.tensors[index].isVariable = True
        return index

    def unscaled(self, index):
        """Makes a tensor one of plain integers."""
        self.graph.tensors[index].quantization = None
        return index

    def parameters(self, source, shape, axis=0, per_filter=True, bias="natural"):
        """A layer's weights and bias."""
        count = shape[axis]
        if self.dtype == "float32":
            return [self.constant(shape), self.constant([count]) if bias else -1]
        scales = (
            self.random.uniform(0.5, 1, count if per_filter and self.dtype != "uint8" else 1)
            / np.sqrt(np.prod(shape) / count)
            / 64
        )
        dtype, zero = ("uint8", 128) if self.dtype == "uint8" else ("int8", 0)
        weights = self.tensor(
            shape, dtype, scales, zero, self.random.integers(-127, 128, shape) + zero, axis
        )
        if not bias:
            return [weights, -1]
        kind = bias if bias != "natural" else "int64" if self.dtype == "int16" else "int32"
        return [
            weights,
            self.tensor(
                [count],
                kind,
                scales * self.like(source)["scale"],
                0,
                self.random.integers(-3000, 3000, count),
            ),
        ]

    def random_inputs(self, seed=2):
        random, tensors = np.random.default_rng(seed), self.graph.tensors
        return [noise(random, tensors[i].shape, DTYPES[tensors[i].type]) for i in self.graph.inputs]

    def save(self, path):
        return save(self.model, path)


def read(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes())


def save(model, path):
    path.write_bytes(saved(model))
    return path


class Medley:
    """One model of several drawings. Each draws on a sketch of a type, and returns its judge."""

    def __init__(self, drawings, folder):
        self.whole, self.parts = Sketch(None), []
        for n, (draw, dtype) in enumerate(drawings):
            alone = Sketch(dtype)
            self.parts.append((alone.graph, draw(alone), alone.save(folder / f"part{n}")))
            self.whole.dtype, self.whole.random = dtype, Sketch(dtype).random
            draw(self.whole)
        self.path = self.whole.save(folder / "m")

    def stepper(self):
        """For drawings with state, which each return their interpreter's class."""
        parts = [(graph, make(path)) for graph, make, path in self.parts]

        def step(inputs):
            rest = iter(inputs)
            return [out for graph, run in parts for out in run([next(rest) for _ in graph.inputs])]

        return step

    def judge(self, _path, inputs, _count):
        rest, outputs = iter(inputs), []
        for graph, judge, path in self.parts:
            outputs += judge(path, [next(rest) for _ in graph.inputs], len(graph.outputs))
        return outputs


def noise(random, shape, dtype):
    if dtype == "float32":
        return random.uniform(-1, 1, shape).astype(dtype)
    if dtype == "bool":
        return random.integers(0, 2, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def generate(path, folder, *options, compiler=COMPILER):
    command = [
        sys.executable,
        ROOT / "cmake/convkit-model.py",
        "net",
        path,
        "--output",
        folder,
        "--compiler",
        compiler,
    ]
    return subprocess.run(
        [*command, *map(str, options)], capture_output=True, text=True, check=False
    )


def convkit(capfd, *words):
    """The command's status, and what it printed on each stream."""
    status = main([*map(str, words)])
    return status, *capfd.readouterr()


def address(array):
    return ctypes.c_void_p(array.ctypes.data)


class Library:
    """A model's object, with an arena that is misaligned, dirty and between margins."""

    def __init__(self, folder):
        self.macros = dict(re.findall(r"#define NET_(\w+) (.*)", (folder / "net.h").read_text()))
        subprocess.run(["g++", "-shared", folder / "net.o", "-o", folder / "net.so"], check=True)
        self.library = ctypes.CDLL(folder / "net.so")
        self.library.net_input.restype = self.library.net_output.restype = ctypes.c_void_p
        self.bytes = int(self.macros["ARENA_BYTES"])
        self.memory = np.full(self.bytes + 256, 0xFF, "u1")
        self.margin = 65 + -self.memory.ctypes.data % 64
        self.arena = ctypes.c_void_p(self.memory.ctypes.data + self.margin)
        self.inputs, self.outputs = self.tensors("INPUT"), self.tensors("OUTPUT")
        self.state = self.new_state() if "STATE_BYTES" in self.macros else None

    def new_state(self, offset=3):
        """It is a view, between margins."""
        size = int(self.macros["STATE_BYTES"])
        state = np.full(size + 128, 0xFF, "u1")[offset : offset + size]
        assert self.library.net_reset(address(state)) == 0
        return state

    def status(self):
        if self.state is None:
            return self.library.net_run(self.arena)
        status = self.library.net_step(self.arena, address(self.state))
        first = self.state.ctypes.data - self.state.base.ctypes.data
        assert (np.delete(self.state.base, np.s_[first : first + self.state.size]) == 0xFF).all()
        return status

    def tensors(self, role):
        views = []
        for i in range(int(self.macros[f"{role}_COUNT"])):
            size, kind, shape = (
                self.macros[f"{role}{i}_{key}"] for key in ("BYTES", "TYPE", "SHAPE")
            )
            first = (
                getattr(self.library, f"net_{role.lower()}")(self.arena, i)
                - self.memory.ctypes.data
            )
            values = self.memory[first : first + int(size)].view(
                "float32" if kind == "float" else kind.removesuffix("_t")
            )
            views.append(values.reshape([int(n) for n in shape[1:-1].split(",")]))
        return views

    def __call__(self, inputs):
        self.memory[:] = 0xFF
        for view, values in zip(self.inputs, inputs, strict=True):
            view[...] = values
        assert self.status() == 0
        assert (np.delete(self.memory, np.s_[self.margin : self.margin + self.bytes]) == 0xFF).all()
        return [view.copy() for view in self.outputs]


def build_of(graph, folder, monkeypatch, **options):
    """For a graph that no file holds."""
    monkeypatch.setattr(importers, "load", lambda *_: graph)
    return Build("net", Network(folder, Options(**options), lambda *_: None), folder)


def library_of(graph, folder, monkeypatch, flags="", **options):
    host = Compiler(COMPILER, ROOT / "include")
    build_of(graph, folder, monkeypatch, **options).run_all(host.with_flags(*flags.split()), host)
    return Library(folder)


class Compiled(Library):
    def __init__(self, path, folder, *options, compiler=COMPILER):
        done = generate(path, folder, *options, compiler=compiler)
        assert done.returncode == 0, done.stderr
        self.path, self.table = path, done.stdout
        super().__init__(folder)

    def random_inputs(self, seed=2):
        random = np.random.default_rng(seed)
        return [noise(random, view.shape, view.dtype) for view in self.inputs]

    def check(self, judge, inputs=None, steps=0):
        """Integers may be `steps` from the judge's."""
        inputs = inputs or self.random_inputs()
        ours = self(inputs)
        compare(ours, judge(self.path, inputs, len(ours)), steps)

    def check_steps(self, interpreter, count):
        for seed in range(count):
            inputs = self.random_inputs(seed)
            compare(self(inputs), interpreter(inputs))


def compare(ours, expected, steps=0, least_range=1):
    for i, (mine, theirs) in enumerate(zip(ours, expected, strict=True)):
        if mine.dtype in ("int64", "bool"):
            assert np.array_equal(mine.ravel(), theirs.ravel()), f"output {i}"
        bound = 1e-4 * max(least_range, np.abs(theirs).max()) if mine.dtype == "float32" else steps
        assert (
            mine.size == theirs.size
            and np.abs(mine.ravel().astype(float) - theirs.ravel()).max() <= bound
        ), f"output {i}"


def check_in_numpy(path, judge):
    """Before the passes and after them. Returns what they made."""
    graph, random = importers.load(path), np.random.default_rng(0)
    inputs = [noise(random, value.shape, value.dtype) for value in graph.inputs]
    expected = judge(path, inputs, len(graph.outputs))
    for version in (graph, optimised := passes.optimise(graph)):
        compare(next(evaluate_steps(version, [inputs])), expected)
    return optimised


class Micro:
    """Each call is one step of the interpreter."""

    def __init__(self, path):
        self.interpreter = runtime.Interpreter.from_file(str(path), arena_size=1 << 25)
        self.count = len(read(path).subgraphs[0].outputs)

    def __call__(self, inputs):
        for i, values in enumerate(inputs):
            self.interpreter.set_input(values, i)
        self.interpreter.invoke()
        return [self.interpreter.get_output(i) for i in range(self.count)]


class LiteRT:
    def __init__(self, path, kernels=OpResolverType.BUILTIN_REF):
        self.interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
        self.interpreter.allocate_tensors()

    def __call__(self, inputs):
        for details, values in zip(self.interpreter.get_input_details(), inputs, strict=True):
            self.interpreter.set_tensor(details["index"], values)
        self.interpreter.invoke()
        return [
            self.interpreter.get_tensor(d["index"]) for d in self.interpreter.get_output_details()
        ]


def micro(path, inputs, _count):
    return Micro(path)(inputs)


def litert(path, inputs, _count):
    return LiteRT(path)(inputs)


def litert_builtin(path, inputs, _count):
    """For the operators and types that have no reference kernel."""
    return LiteRT(path, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)(inputs)


def as_judged(path, copy):
    """With the float weights that int8 ones stand for, and with no custom convolution."""
    return save(judged(path.read_bytes()), copy)


def unquantised(path, inputs, count):
    """What the same model gives in float, rounded to its outputs' steps."""
    model = read(path)
    graph = model.subgraphs[0]
    steps = {
        i: (DTYPES[t.type], t.quantization)
        for i, t in enumerate(graph.tensors)
        if t.quantization is not None
    }

    def real(i, values):
        if i not in steps:
            return values
        q = steps[i][1]
        along = [-1] + [1] * (values.ndim - 1 - q.quantizedDimension)
        return ((values - q.zeroPoint.reshape(along)) * q.scale.reshape(along)).astype("float32")

    def stored(i, values):
        if i not in steps:
            return values
        limits, q = np.iinfo(steps[i][0]), steps[i][1]
        return np.clip(np.round(values / q.scale[0]) + q.zeroPoint[0], limits.min, limits.max)

    for i, (dtype, _) in steps.items():
        tensor, buffer = graph.tensors[i], model.buffers[graph.tensors[i].buffer]
        tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
        if buffer.data is not None:
            buffer.data = real(i, buffer.data.view(dtype).reshape(tensor.shape)).ravel().view("u1")
    reals = [real(i, values) for i, values in zip(graph.inputs, inputs, strict=True)]
    outputs = litert(save(model, path.with_suffix(".float")), reals, count)
    return [stored(i, values) for i, values in zip(graph.outputs, outputs, strict=True)]
