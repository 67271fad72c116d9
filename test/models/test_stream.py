"""STREAM gives what the model does on the whole signal, or on its latest window."""

import re
from dataclasses import replace

import numpy as np
import pytest
from convkit_model import importers, passes
from convkit_model.errors import Refusal
from convkit_model.ir import View, evaluate, evaluate_steps, verify
from convkit_model.numerics.resize import nearest_points
from convkit_model.ops.common import Axis
from convkit_model.ops.moves import Copy, reshaped, sliced
from convkit_model.ops.reduce import Mean, Pool
from convkit_model.ops.resize import Resize
from convkit_model.passes.stream import streamed
from harness import Compiled, Sketch, compare, micro, noise, schema
from random_graphs import DTYPES, Drawing
from test_networks import CONVERTED
from test_operators import SAME, VALID, softmax
from test_state import histories


def stream(graph, steps):
    graph, delay = streamed(passes.simplify(graph), steps)
    verify(graph)
    return passes.optimise(graph), delay


def rows_of(signal, first, count):
    return signal.reshape(next(n for n in signal.shape if n > 1), -1)[first : first + count]


def timed(graph, steps, signal):
    """All the steps' outputs as one signal, and the delay."""
    graph, delay = stream(graph, steps)
    frames = signal.reshape(-1, 1, graph.inputs[0].size)
    return np.concatenate([outputs[0].ravel() for outputs in evaluate_steps(graph, frames)]), delay


def check_timed(graph, steps):
    """The model pads the end of the signal, which a stream never reaches. Returns the delay."""
    signal = noise(np.random.default_rng(0), graph.inputs[0].shape, graph.inputs[0].dtype)
    (whole,), (ours, delay) = evaluate(graph, [signal]), timed(graph, steps, signal)
    row = rows_of(whole, 0, 1).size
    count = min(ours.size - delay * row, whole.size)
    assert count > whole.size // 3
    compare([ours[delay * row :][:count]], [whole.ravel()[:count]])
    return delay


def check_windows(graph, steps):
    source = graph.inputs[0]
    length = next(n for n in source.shape if n > 1)
    count = length // steps + 4
    signal = noise(np.random.default_rng(0), (count * steps, source.size // length), source.dtype)
    found = evaluate_steps(stream(graph, steps)[0], signal.reshape(count, 1, -1))
    for end, ours in zip(range(steps, len(signal) + 1, steps), found, strict=True):
        if end >= length:
            compare(ours, evaluate(graph, [signal[end - length : end]]))


class Layers(Drawing):
    """Along the height of an image, or along the width of one that has a single row."""

    def start(self, length, is_signal, pads):
        self.axis_index, self.pads = 1 + is_signal, pads
        return self.input((1, 1, length, 3) if is_signal else (1, length, self.pick(1, 3), 2))

    def along(self, axis):
        return (Axis(), axis) if self.axis_index == 2 else (axis, Axis())

    def window(self, dilations=(1, 1, 3)):
        axis = Axis(self.pick(1, 2, 3), self.pick(1, 1, 1, 2), self.pick(*dilations))
        before = self.pick(0, axis.window // 2, axis.window - 1) * self.pads
        return replace(
            axis, before=before, after=self.pick(0, axis.window - 1 - before) * self.pads
        )

    def filtered(self, x):
        return self.convolve(x, *self.along(self.window()), groups=self.pick(1, x.shape[3]))

    def shrunk(self, x):
        axis = self.window([1])
        return self.add(Pool("max" if axis.before else "average", *self.along(axis)), x)

    def grown(self, x):
        if self.pads and self.pick(True, False):
            axis = Axis(self.pick(2, 3, 4), 2, before=self.pick(0, 1), after=self.pick(0, 1))
            return self.convolve(x, *self.along(axis), transposed=True)
        sizes = [(n, n * (1 + (i == self.axis_index))) for i, n in enumerate(x.shape)][1:3]
        return self.add(Resize(False, *(nearest_points(*pair, False, False) for pair in sizes)), x)

    def lengthened(self, x):
        margins = tuple(
            (self.pick(0, 1, 3), self.pick(0, 1)) if i == self.axis_index and self.pads else (0, 0)
            for i in range(4)
        )
        return self.add(Copy.padded(x.shape, margins, self.pick(x.number.zero_point, 5)), x)

    def beside(self, x):
        """With a branch that takes longer."""
        length, cut = x.shape[self.axis_index], 0 if self.pads else 2
        y = self.convolve(x, *self.along(Axis(3, before=1, after=1) if self.pads else Axis(3)))
        first = self.pick(0, cut // 2, cut)
        x = sliced(self, x, self.axis_index, range(first, first + length - cut))
        if self.pick(True, False):
            return self.combine(self.function(y), x)
        return self.add(Copy.joining([x.shape] * 2, 3), x, reshaped(self, y, None, x.number))

    def several(self, x):
        for _ in range(4):
            x = self.pick(
                self.filtered,
                self.filtered,
                self.shrunk,
                self.grown,
                self.lengthened,
                self.beside,
                self.function,
            )(x)
        return x


def least_steps(graph):
    steps = 1
    while True:
        try:
            streamed(passes.simplify(graph), steps)
            return steps
        except Refusal as refusal:
            steps = int(re.search(r"a multiple of (\d+)", str(refusal))[1])


@pytest.mark.parametrize("seed", range(60))
def test_models_that_keep_time(seed):
    d = Layers(DTYPES[seed % 4], seed)
    graph = d.graph(d.several(d.start(96, seed % 3 == 0, True)))
    check_timed(graph, least_steps(graph) * d.pick(1, 1, 3))


@pytest.mark.parametrize("seed", range(40))
def test_models_that_end_time(seed):
    d = Layers(DTYPES[seed % 4], seed)
    x = d.several(d.start(d.pick(61, 62, 64), seed % 3 == 0, False))
    rows = reshaped(d, x, (1, x.size // x.shape[3], x.shape[3]))
    flat = d.convolve(reshaped(d, x, (1, 1, 1, x.size)), filters=3)
    graph = d.graph(d.pick(d.add(Mean(d.number()), rows), flat))
    check_windows(graph, least_steps(graph) * d.pick(1, 1, 3))


def signal_model(*axes):
    d = Drawing("int8")
    x = d.input((1, 1, 48, 2))
    for axis in axes:
        x = d.convolve(x, Axis(), axis)
    return d, x


CAUSAL, CENTRED = Axis(3, 1, 4, before=8), Axis(5, before=2, after=2)


@pytest.mark.parametrize(
    ("axes", "steps", "delay"),
    [
        ((CAUSAL, Axis(3, 2, before=2), CAUSAL), 2, 0),
        ((CENTRED, CAUSAL, CENTRED), 1, 4),
        ((Axis(4),), 3, 3),
    ],
)
def test_the_delay_is_the_least_and_nothing_is_computed_twice(axes, steps, delay):
    d, x = signal_model(*axes)
    assert check_timed(d.graph(x), steps) == delay
    rows = [
        node.output.shape[2]
        for node in stream(d.graph(x), steps)[0].nodes
        if hasattr(node.op, "weights")
    ]
    assert rows == ([2, 1, 1] if steps == 2 else [steps] * len(axes))


def test_causal_padding_before_a_pool_adds_no_delay():
    d, x = signal_model(CAUSAL)
    x = d.add(Copy.padded(x.shape, ((0, 0), (0, 0), (2, 0), (0, 0)), 9), x)
    assert check_timed(d.graph(d.add(Pool("average", Axis(), Axis(3)), x)), 1) == 0


def test_the_last_row_of_a_causal_model_is_exact():
    d, x = signal_model(CAUSAL, CAUSAL)
    check_windows(d.graph(sliced(d, x, 2, range(47, 48))), 1)


@pytest.mark.parametrize("name", ["causal_gru", "summary_gru"])
def test_recurrent_layers(name):
    graph = importers.load(CONVERTED / "loops" / f"{name}.tflite")
    for steps in (1, 3):
        (check_timed if name == "causal_gru" else check_windows)(graph, steps)


def test_refusals_name_the_layer(tmp_path):
    def cause(graph, steps=1):
        with pytest.raises(Refusal) as refusal:
            stream(graph, steps)
        return str(refusal.value)

    d, x = signal_model(Axis(3), CENTRED, Axis(3))
    pooled = d.add(Pool("max", Axis(), Axis(x.shape[2])), x)
    assert cause(d.graph(pooled)).startswith("layer 1 (LAYER, drawn): it pads in time")
    backwards = d.add(
        Copy.gathering(
            View.dense(x.shape).picked([range(1), range(1), range(43, -1, -1), range(2)])
        ),
        x,
    )
    assert "layer 4 (LAYER, drawn): it needs all of time" in cause(d.graph(backwards))
    assert "its padding in time" in cause(d.graph(d.add(Pool("average", Axis(), CENTRED), x)))
    assert "from 1 to 48" in cause(d.graph(x), 0) and "from 1 to 48" in cause(d.graph(x), 49)
    d, x = signal_model(Axis(2, 2), Axis(3, 3))
    assert cause(d.graph(x), 2) == "layer 1 (LAYER, drawn): it needs STREAM to be a multiple of 6"
    d = Drawing("int8")
    assert "a batch of 1" in cause(d.graph(d.convolve(d.input((2, 9, 9, 2)))))
    s = Sketch("int8")
    histories(s)
    assert "state of its own" in cause(importers.load(s.save(tmp_path / "m")))


def test_compiled(tmp_path):
    """A residual that waits, padding that must be masked, a stride, and the least arena."""
    s, shape = Sketch("int8"), [1, 24, 1, 4]
    x = y = s.input(shape)
    for _ in range(2):
        y = s.apply(
            "CONV_2D", [y, *s.parameters(y, [4, 5, 1, 4])], shape, schema.Conv2DOptionsT(SAME, 1, 1)
        )
    y = s.apply("ADD", [x, y], shape, schema.AddOptionsT())
    y = s.apply(
        "CONV_2D",
        [y, *s.parameters(y, [4, 3, 1, 4])],
        [1, 11, 1, 4],
        schema.Conv2DOptionsT(VALID, 1, 2),
    )
    softmax(s, y)
    path, (signal,) = s.save(tmp_path / "m"), s.random_inputs()
    model = Compiled(path, tmp_path, "--stream", 2)
    assert (model.macros["DELAY"], model.macros["INPUT0_SHAPE"]) == ("3", "{1, 2, 1, 4}")
    ours = np.concatenate([model([frame])[0] for frame in np.split(signal, 12, 1)], 1)
    compare([ours[:, 3:]], [micro(path, [signal], 1)[0][:, :9]])
