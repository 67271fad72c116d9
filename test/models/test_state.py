"""Variables, recurrent layers and loops, over many steps.

A function that draws a model returns the class of its interpreter.
"""

import os
import re
from dataclasses import replace

import numpy as np
import pytest
from convkit_model import importers, passes
from convkit_model.errors import Refusal
from convkit_model.ir import evaluate_steps
from harness import (
    INVALID_ARGUMENT,
    NULL_BUFFER,
    OVERLAPPING_BUFFERS,
    Compiled,
    LiteRT,
    Medley,
    Micro,
    Sketch,
    address,
    as_judged,
    compare,
    library_of,
    noise,
    schema,
)
from random_graphs import joined, random_sequences, random_sources
from test_networks import CONVERTED
from test_operators import RELU, VALID

TANH = 4


def handle(s, name):
    output = s.tensor([], "resource")
    s.call("VAR_HANDLE", [], [output], schema.VarHandleOptionsT("", name))
    s.graph.outputs.remove(output)
    return output


def variable(s, shape, **how):
    """Its handle, and what a step reads. Each model has one first call, which comes first."""
    name = f"v{len(s.graph.tensors)}"
    if not s.first_call:
        with s.subgraph() as s.first_call:
            pass
        s.call("CALL_ONCE", [], [], schema.CallOnceOptionsT(s.first_call))
        s.graph.operators.insert(0, s.graph.operators.pop())
    main, s.graph = s.graph, s.model.subgraphs[s.first_call]
    s.call("ASSIGN_VARIABLE", [handle(s, name), s.constant(shape, **how)], [])
    s.graph = main
    own = handle(s, name)
    return own, s.apply("READ_VARIABLE", [own], shape, **how)


def last_rows(s, x, count):
    shape = s.graph.tensors[x].shape
    cuts = [s.integers(v) for v in ([0, -count], [0, 0], [1, 1])]
    options = schema.StridedSliceOptionsT(beginMask=1, endMask=3)
    return s.apply(
        "STRIDED_SLICE",
        [
            x,
            *cuts,
        ],
        [1, count, *shape[2:]],
        options,
        **s.like(x),
    )


def history(s, x, old, keeps_all):
    """The two ways in which converters write one."""
    (_, new, *rest), same = s.graph.tensors[x].shape, s.like(x)
    own, read = variable(s, [1, old + new * keeps_all, *rest], **same)
    parts = [last_rows(s, read, old) if keeps_all else read, x]
    both = s.apply(
        "CONCATENATION", parts, [1, old + new, *rest], schema.ConcatenationOptionsT(1), **same
    )
    s.call("ASSIGN_VARIABLE", [own, both if keeps_all else last_rows(s, both, old)], [])
    return both


def histories(s):
    """Shorter than a step, a multiple of it, and neither."""
    x = s.input([1, 3, 1, 4])
    for old, keeps_all in ((2, False), (6, True), (7, False)):
        window, options = history(s, x, old, keeps_all), schema.Conv2DOptionsT(VALID, 1, 1)
        x = s.apply(
            "CONV_2D", [window, *s.parameters(x, [4, old + 1, 1, 4])], [1, 3, 1, 4], options
        )
    s.graph.outputs.append(window)
    return LiteRT


def other_variables(s):
    """A sum in place, a swap, an old value that is read late, and one that is never assigned."""
    shape, add = [1, 5], schema.AddOptionsT()
    x = s.input(shape)
    (a, first), (b, second), (c, total), (_, fixed) = (
        variable(s, shape, **s.like(x)) for _ in range(4)
    )
    s.call("ASSIGN_VARIABLE", [a, second], [])
    s.call("ASSIGN_VARIABLE", [b, first], [])
    s.call("ASSIGN_VARIABLE", [c, s.apply("ADD", [total, x], shape, add, **s.like(x))], [])
    own, late = variable(s, shape, **s.like(x))
    s.call("ASSIGN_VARIABLE", [own, s.apply("RELU", [x], shape, **s.like(x))], [])
    s.apply("ADD", [late, fixed], shape, add)
    s.apply("READ_VARIABLE", [c], shape, **s.like(x))
    s.graph.outputs.append(first)
    return LiteRT


def lstm(s, shape, units, is_time_major=False, clip=0.0, weights=None, cell_bits=11):
    """The integer gates' ratios are halves, but only in float."""
    batch, depth = shape[int(is_time_major)], shape[2]
    is_real, hidden = (
        s.dtype == "float32",
        {} if s.dtype == "float32" else {"scale": 0.01, "zero": -3},
    )
    x = s.input(shape, **({} if is_real else {"scale": 0.02}))

    def matrix(columns, scale):
        how = {"scale": scale * 2**-12, "zero": 0} if (weights or s.dtype) == "int8" else {}
        return s.constant([units, columns], weights, **how)

    biases = [
        s.constant([units]) if is_real else s.integers(s.random.integers(-999, 999, units))
        for _ in range(4)
    ]
    cell = {} if is_real else {"dtype": "int16", "scale": 2.0**-cell_bits}
    states = [s.variable([batch, units], **hidden), s.variable([batch, units], **cell)]
    matrices = [matrix(depth, 25) for _ in range(4)] + [matrix(units, 50) for _ in range(4)]
    inputs = [x, *matrices, -1, -1, -1, *biases, -1, -1, *states, -1, -1, -1, -1]
    options = schema.UnidirectionalSequenceLSTMOptionsT(TANH, clip, 0, is_time_major)
    return s.apply("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [*shape[:2], units], options, **hidden)


def lstms(s):
    lstm(s, [1, 9, 7], 18)
    lstm(s, [3, 2, 7], 5, True, 0.4, cell_bits=13)
    lstm(s, [2, 1, 7], 5, cell_bits=12)
    return Micro


def svdf(s, batch, rank, memory, kept="int16", weights=None):
    is_real, filters = s.dtype == "float32", 11 * rank
    kept, x = (
        ("float32", s.input([batch, 6])) if is_real else (kept, s.input([batch, 6], scale=0.05))
    )
    fine = 256 if kept == "int16" else 1

    def scaled(scale, dtype=None):
        return {"scale": scale, "zero": 0} if dtype == "int8" or not is_real else {}

    features = s.constant([filters, 6], weights, **scaled(0.01, weights))
    times = s.constant([filters, memory], weights or kept, **scaled(0.0002 / fine, weights))
    if kept == "int16":  # The interpreter's sums would overflow.
        buffer = s.model.buffers[-1]
        buffer.data = (buffer.data.view("int16") // 16).view("u1")
    bias = s.constant([11]) if is_real else s.integers(s.random.integers(-999, 999, 11))
    state = s.variable([batch, filters * memory], dtype=kept, **scaled(0.128 / fine))
    if not is_real:
        s.graph.tensors[bias].quantization = schema.QuantizationParametersT(
            scale=[0.128 * 0.0002 / fine**2], zeroPoint=[0]
        )
    output = {} if is_real else {"scale": 0.00064 if kept == "int16" else 0.005, "zero": -128}
    options = schema.SVDFOptionsT(rank, RELU)
    return s.apply("SVDF", [x, features, times, bias, state], [batch, 11], options, **output)


def svdfs(s):
    svdf(s, 1, 1, 8)
    svdf(s, 2, 3, 4, "int8")
    svdf(s, 1, 2, 1)
    return Micro


def narrow_recurrent_weights(s):
    lstm(s, [1, 3, 7], 5, weights="int8")
    svdf(s, 1, 2, 3, weights="int8")
    return lambda path: Micro(as_judged(path, path.with_suffix(".float")))


def loop(s, turns=5, limit=None, first_row=0):
    """Sums a sequence's rows, scaled by the count so far, into another sequence."""
    shapes, dtypes = ([], [turns, 3], [3], [turns, 3]), ("int32", *["float32"] * 3)

    def inputs():
        return [s.input(shape, dtype=dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]

    with s.subgraph() as test:
        count, *_, total, _ = inputs()
        if limit == "data":
            count = s.apply(
                "ARG_MAX", [total, s.integers(0)], [], schema.ArgMaxOptionsT(2), dtype="int32"
            )
        s.apply(
            "LESS",
            [count, s.integers(limit if isinstance(limit, int) else turns)],
            [],
            dtype="bool",
        )
    with s.subgraph() as body:
        count, rows, total, sequence = inputs()
        row = s.apply("GATHER", [sequence, count], [3], schema.GatherOptionsT())
        row = s.apply("MUL", [row, s.apply("CAST", [count], [])], [3], schema.MulOptionsT())
        total = s.apply("ADD", [total, row], [3], schema.AddOptionsT())
        place = s.apply("ADD", [count, s.integers([first_row])], [1], dtype="int32")
        place = s.apply(
            "CONCATENATION",
            [place, s.integers([0])],
            [2],
            schema.ConcatenationOptionsT(),
            dtype="int32",
        )
        row = s.apply("RESHAPE", [total, s.integers([1, 3])], [1, 3])
        rows = s.apply("DYNAMIC_UPDATE_SLICE", [rows, row, place], [turns, 3])
        count = s.apply("ADD", [count, s.integers(1)], [], dtype="int32")
        s.graph.outputs = [count, rows, total, sequence]
    firsts = [s.integers(0), s.constant([turns, 3]), s.input([3]), s.input([turns, 3])]
    outputs = [s.tensor(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
    s.call("WHILE", firsts, outputs, schema.WhileOptionsT(test, body))
    return LiteRT


STATEFUL = [
    (draw, dtype)
    for draw in (histories, other_variables, lstms, svdfs)
    for dtype in ("int8", "float32")
]
STATEFUL += [(narrow_recurrent_weights, "float32"), (loop, "float32")]


def frames_of(s, count):
    return [s.random_inputs(seed) for seed in range(count)]


@pytest.mark.parametrize(("draw", "dtype"), STATEFUL)
def test_in_numpy(draw, dtype, tmp_path):
    s = Sketch(dtype)
    interpreter, frames = draw(s)(path := s.save(tmp_path / "m")), frames_of(s, 40)
    expected, graph = [*map(interpreter, frames)], importers.load(path)
    assert all(
        len(np.unique(outputs)) > 3 or draw is loop for outputs in zip(*expected, strict=True)
    )
    for version in (graph, passes.optimise(graph)):
        for ours, theirs in zip(evaluate_steps(version, frames), expected, strict=True):
            compare(ours, theirs)


def test_compiled(tmp_path):
    medley = Medley(STATEFUL, tmp_path)
    model = Compiled(medley.path, tmp_path)
    model.check_steps(medley.stepper(), 30)
    assert not hasattr(model.library, "net_run")


def test_random_states_and_loops_keep_their_places(tmp_path, monkeypatch):
    graphs = [
        random_sequences(seed) for seed in range(int(os.environ.get("CONVKIT_TEST_ROUNDS", 12)))
    ]
    graph = joined(graphs)
    library = library_of(graph, tmp_path, monkeypatch)
    frames = [random_sources(replace(graph, states=()), seed) for seed in range(12)]
    for ours, expected in zip(map(library, frames), evaluate_steps(graph, frames), strict=True):
        compare(ours, expected)


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_histories_slide_and_are_never_copied(dtype, tmp_path):
    s = Sketch(dtype)
    histories(s)
    nodes = passes.optimise(importers.load(s.save(tmp_path / "m"))).nodes
    kinds = [type(node.op).__name__ for node in nodes if not node.op.is_free()]
    assert kinds == ["Slide", "Convolution"] * 3


def test_what_a_caller_may_do_with_a_state(tmp_path):
    s = Sketch("float32")
    x = s.input([1, 2, 3])
    s.apply("RELU", [history(s, x, 5, False)], [1, 7, 3])
    path = s.save(tmp_path / "m")
    model, interpreter = Compiled(path, tmp_path), LiteRT(path)
    first = model.random_inputs()
    start = model(first)
    interpreter(first)
    for offset in range(1, 70, 7):  # Each copy has another alignment.
        saved, model.state = model.state, model.new_state(offset)
        model.state[:] = saved
        model.check_steps(interpreter, 1)
    model.state = model.new_state()
    compare(model(first), start)

    library, good = model.library, model.state.copy()
    assert library.net_reset(None) == library.net_step(model.arena, None) == NULL_BUFFER
    assert library.net_step(None, address(good)) == NULL_BUFFER
    assert library.net_step(model.arena, model.arena) == OVERLAPPING_BUFFERS
    s.apply("RELU6", [x], [1, 2, 3])
    other = Compiled(s.save(tmp_path / "other"), tmp_path / "folder").state
    for bad in (np.zeros_like(good), noise(s.random, good.shape, "uint8"), other):
        before = bad.copy(), model.memory.copy()
        assert library.net_step(model.arena, address(bad)) == INVALID_ARGUMENT
        assert (bad == before[0]).all() and (model.memory == before[1]).all()


@pytest.mark.parametrize("name", ["recurrent_float", "recurrent_hybrid"])
def test_keras_loops_stay_loops_and_their_inputs_are_multiplied_at_once(name, tmp_path):
    path = CONVERTED / "loops" / f"{name}.tflite"
    interpreter = LiteRT(as_judged(path, tmp_path / "float"))
    graph = passes.optimise(importers.load(path))
    frames = [[noise(np.random.default_rng(n), graph.inputs[0].shape, "float32")] for n in range(3)]
    for frame, ours in zip(frames, evaluate_steps(graph, frames), strict=True):
        compare(ours, interpreter(frame))
    bodies = [node.op.body for node in graph.nodes if hasattr(node.op, "body")]
    products = [sum(hasattr(node.op, "weights") for node in body.nodes) for body in bodies]
    assert products == [1] * 4 and all(len(body.states) <= 3 for body in bodies)
    if name == "recurrent_hybrid":
        model = Compiled(path, tmp_path)
        model.check_steps(LiteRT(tmp_path / "float"), 3)
        assert model.macros["INPUT_AUDIO"] == "0" and "7 times" in model.table


def edited_lstm(edit):
    def draw(s):
        lstm(s, [1, 2, 3], 4)
        edit(s, s.graph.operators[0])

    return draw


def reads_no_value(s):
    s.input([1])
    s.apply("READ_VARIABLE", [handle(s, "empty")], [1])


def grows(s):
    own, _ = variable(s, [2])
    s.call("ASSIGN_VARIABLE", [own, s.input([3])], [])


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda s: loop(s, limit="data"), "its count depends on the data"),
        (lambda s: loop(s, limit=2**30), "over 65536 turns"),
        (lambda s: loop(s, limit=4), "each turn must fill the next row"),
        (lambda s: loop(s, first_row=1), "each turn must fill the next row"),
        (reads_no_value, "empty is read before it has a value"),
        (grows, "changes its variable's shape"),
        (edited_lstm(lambda s, op: op.inputs.__setitem__(9, s.constant([4]))), "with peepholes"),
        (edited_lstm(lambda s, op: op.inputs.__setitem__(16, s.constant([4, 4]))), "a projection"),
        (edited_lstm(lambda s, op: op.inputs.__setitem__(19, op.inputs[18])), "no other layer has"),
        (
            edited_lstm(lambda s, op: setattr(op.builtinOptions, "fusedActivationFunction", 1)),
            "tanh",
        ),
    ],
)
def test_refusals(draw, cause, tmp_path):
    s = Sketch("float32")
    draw(s)
    with pytest.raises(Refusal, match=re.escape(cause)):
        importers.load(s.save(tmp_path / "m"))
