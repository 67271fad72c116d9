"""Seeded random graphs. They are made of the patterns that passes look for, and of near misses."""

import contextlib
from dataclasses import replace

import numpy as np
from convkit_model.errors import Refusal
from convkit_model.ir import Builder, Graph, Number, Origin, State, Type, Value, View
from convkit_model.numerics.resize import bilinear_points, nearest_points
from convkit_model.ops.binary import Binary
from convkit_model.ops.common import Axis
from convkit_model.ops.convolution import Convolution
from convkit_model.ops.functions import Function
from convkit_model.ops.loop import looped
from convkit_model.ops.moves import Copy, reshaped, sliced
from convkit_model.ops.plain import Plain
from convkit_model.ops.reduce import Mean, Pool
from convkit_model.ops.resize import Resize
from convkit_model.ops.unary import Clamp, HardSwish, LeakyRelu, Sigmoid
from harness import noise

DTYPES = ["int8", "float32", "uint8", "int16"]


class Drawing(Builder):
    """Each method that takes an NHWC image gives another."""

    def __init__(self, dtype, seed=0):
        super().__init__()
        self.dtype, self.random, self.inputs = dtype, np.random.default_rng(seed), []
        self.origin = Origin(((0, "LAYER"),), "drawn")

    def append(self, node):
        super().append(node)
        self.origin = Origin(((len(self.nodes), "LAYER"),), "drawn")

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def number(self):
        if self.dtype == "float32":
            return Number("float32")
        scale = float(np.float32(self.random.uniform(0.02, 0.08)))
        if self.dtype == "int16":
            return Number("int16", (scale / 256,), (0,))
        return Number(self.dtype, (scale,), (self.pick(-20, 0, 9) + 128 * (self.dtype == "uint8"),))

    def bounds(self, number):
        ends = sorted(noise(self.random, 2, number.dtype).tolist())
        return self.pick(None, None, (number.zero_point, number.limits[1]), tuple(ends))

    def constant(self, shape):
        return Value.constant(noise(self.random, shape, self.dtype), self.number())

    def input(self, shape):
        self.inputs.append(Value(f"input{len(self.inputs)}", self.constant(shape).type))
        return self.inputs[-1]

    def graph(self, *outputs, states=()):
        return Graph(tuple(self.inputs), outputs, tuple(self.nodes), states)

    def convolve(self, x, y_axis=Axis(), x_axis=Axis(), filters=None, groups=1, transposed=False):  # noqa: B008
        filters = filters or x.shape[3]
        shape = filters, y_axis.kernel, x_axis.kernel, x.shape[3] // groups
        if self.dtype == "float32":
            weights, bias = self.constant(shape), noise(self.random, filters, "float32")
        else:
            dtype, zero = ("uint8", 128) if self.dtype == "uint8" else ("int8", 0)
            scales = self.random.uniform(0.5, 1, filters) / np.sqrt(np.prod(shape[1:])) / 80
            number = Number(dtype, tuple(scales.astype("float32").tolist()), (zero,))
            weights = Value.constant(noise(self.random, shape, dtype), number)
            bias = self.random.integers(-999, 999, filters)
        rounds_once = self.dtype == "int16" and self.pick(True, False)
        fields = self.pick(bias, None), y_axis, x_axis, self.number(), groups, transposed
        return self.add(Convolution(weights, *fields, rounds_once), x)

    def axis(self, size):
        kernel = self.pick(1, 2, 3)
        before, after = self.random.integers(0, kernel + 1, 2).tolist()
        stride, dilation = self.pick(1, 1, 2), self.pick(1, 1, 2)
        return Axis(kernel, stride, dilation, before, after) if size > 1 else Axis()

    def convolution(self, x):
        axes, groups = map(self.axis, x.shape[1:3]), self.pick(1, 1, x.shape[3])
        filters = groups * self.pick(1, 2) if groups > 1 else self.pick(1, 3, 4)
        return self.disguised(self.convolve(x, *axes, filters, groups, self.random.random() < 0.15))

    def widened(self, x):
        return self.convolve(x, filters=12)

    def disguised(self, x):
        """Through reshapes, which may change what the values stand for, or where they lie."""
        batch, height, width, channels = x.shape
        shape = self.pick(x.shape, x.shape, x.shape, (batch, width, height, channels))
        flat = reshaped(self, x, self.pick(x.shape, x.shape, [x.size]))
        return reshaped(self, flat, shape, self.pick(*[x.number] * 5, self.number()))

    def function(self, x):
        number = self.pick(x.number, self.number())
        choices = [Clamp(number, self.bounds(number)), LeakyRelu(number, self.pick(0.25, -0.5))]
        if self.dtype != "int16":
            choices += [HardSwish(number), Sigmoid(number, self.pick(True, False))]
        return self.add(self.pick(*choices), x)

    def combine(self, x, other):
        number, kind = (
            self.number(),
            self.pick("add", "add", "add", "subtract", "multiply", "prelu"),
        )
        return self.add(
            Binary(kind, number, self.bounds(number)), *self.pick((x, other), (other, x))
        )

    def with_constant(self, x):
        shape = self.pick((), (1,), x.shape[3:], x.shape[3:], (x.shape[2], 1), x.shape)
        return self.combine(x, self.constant(shape))

    def with_gains(self, x):
        gains = self.constant(self.pick((), x.shape[3:], x.shape[3:], (x.shape[2], 1)))
        is_quotient = x.number.is_real and self.pick(True, False)
        op = Plain("divide") if is_quotient else Binary("multiply", x.number, self.bounds(x.number))
        return self.add(op, x, gains)

    def spelled_out(self, x, misses=True):
        """Hard swish. The near misses have another constant, or a bound that is far out."""
        if not x.number.is_real:
            return x
        real, miss = x.number, self.pick("", "", "", "offset", "bound") if misses else ""
        offset, six = (Value.constant(np.float32([n])) for n in (3 + (miss == "offset") / 100, 6))
        gate = self.add(Clamp(real, (0, 6)), self.add(Binary("add", real), x, offset))
        product = Binary("multiply", real, (-np.inf, 1e6) if miss == "bound" else None)
        return self.add(Plain("divide"), self.add(product, x, gate), six)

    def with_residual(self, x):
        first, second = self.disguised(self.convolve(x)), self.pick(x, self.convolve(x))
        first = self.function(first) if self.random.random() < 0.3 else first
        return self.combine(first, self.pick(second, second, second, first))

    def margins(self, shape):
        is_spatial = self.random.random() < 0.8
        pairs = (self.random.integers(0, 2, 2).tolist() for _ in shape)
        return tuple(
            (0, 0) if is_spatial and i in (0, len(shape) - 1) else tuple(pair)
            for i, pair in enumerate(pairs)
        )

    def padded(self, x):
        fill = x.number.zero_point + self.pick(0, 0, 0, 1)
        return self.disguised(self.add(Copy.padded(x.shape, self.margins(x.shape), fill), x))

    def cropped(self, x):
        view = View.dense(x.shape)
        flipped = view.picked([range(size)[::-1] for size in x.shape])
        inside = self.pick(view, view, view, flipped).inside(self.margins(x.shape))
        return self.add(Copy.gathering(inside), x)

    def transposed(self, x):
        order = self.pick((0, 1, 2, 3), (0, 2, 1, 3), (1, 0, 2, 3))
        return self.add(Copy.gathering(View.dense(x.shape).transposed(order)), x)

    def dilated(self, x):
        """As a converter writes it, for an image or a signal."""
        is_signal = x.shape[1] == 1
        blocks = (self.pick(2, 3),) if is_signal else (self.pick(1, 2), self.pick(2, 3))
        x = reshaped(self, x, x.shape[:1] + x.shape[1 + is_signal :])
        spare = ((0, -size % block) for size, block in zip(x.shape[1:], blocks, strict=False))
        x = self.add(Copy.padded(x.shape, ((0, 0), *spare, (0, 0)), x.number.zero_point), x)
        x = self.add(Copy.space_to_batch(x.shape, blocks), x)
        x = reshaped(self, x, (x.shape[0], *[1] * is_signal, *x.shape[1:]))
        x = self.convolve(x, *map(self.axis, x.shape[1:3]))
        x = reshaped(self, x, x.shape[:1] + x.shape[1 + is_signal :])
        x = self.add(Copy.batch_to_space(x.shape, self.pick(blocks, blocks, blocks[::-1])), x)
        return reshaped(self, x, (x.shape[0], *[1] * is_signal, *x.shape[1:]))

    def pooled(self, x):
        axes = (Axis(self.pick(2, 3), self.pick(1, 2), 1, 1, 1) for _ in "yx")
        return self.add(Pool(self.pick("max", "average"), *axes, self.bounds(x.number)), x)

    def resized(self, x):
        points = (bilinear_points(size, 5, False, True, self.dtype) for size in x.shape[1:3])
        return self.add(Resize(True, *points), x)

    def enlarged(self, x):
        """A signal stays one."""
        how = self.pick((False, True), (True, False))
        sizes = [(size, size * 2 - self.pick(0, 1) if size > 1 else 1) for size in x.shape[1:3]]
        if self.pick(True, False):
            return self.add(Resize(False, *(nearest_points(*pair, *how) for pair in sizes)), x)
        points = (bilinear_points(*pair, *how, self.dtype) for pair in sizes)
        return self.add(Resize(True, *points), x)

    def spread(self, x):
        axes = map(self.axis, x.shape[1:3])
        return self.convolve(x, *axes, transposed=True)

    def skipped(self, x):
        """Some layers that keep the shape, and then a sum or a join with their input."""
        y = x
        for _ in range(self.pick(1, 2)):
            pads = [(self.pick(0, 1, 2), self.pick(0, 2)) for _ in "yx"]
            axes = (Axis(1 + before + after, 1, 1, before, after) for before, after in pads)
            y = self.convolve(y, *axes, groups=self.pick(1, x.shape[3]))
        if self.pick(True, False):
            return self.combine(y, x)
        y = reshaped(self, y, number=x.number)
        return self.add(Copy.joining([x.shape, x.shape], self.pick(1, 2, 3, 3)), x, y)

    def averaged(self, x):
        batch, height, width, channels = x.shape
        rows = reshaped(self, x, (batch, height, width * channels))
        return reshaped(self, self.add(Mean(self.number()), rows), (batch, 1, width, channels))

    def joined(self, x):
        other = reshaped(self, self.function(x), number=x.number)
        return self.add(Copy.joining([x.shape, x.shape], self.pick(1, 2, 3)), x, other)

    def altered(self, x, levels=None, **fields):
        """Changes the convolution that was drawn last, whose output is x."""
        node = self.nodes.pop()
        assert node.output is x
        if levels is not None:
            number = fields.pop("number", node.op.weights.number)
            points = np.reshape(number.zero_points or 0, (-1, 1, 1, 1))
            fields["weights"] = Value.constant(levels + points, number)
        return self.add(replace(node.op, **fields), *node.inputs)

    def thinned(self, x):
        """Of the last convolution, some filters become zero, faint or saturated, and some of its
        input's channels go unread."""
        conv = self.nodes[-1].op
        count, number, bias = conv.filters, conv.weights.number, conv.stored_bias()
        kinds = self.random.choice(
            4, count, p=self.pick([0.4, 0.2, 0.2, 0.2], [0.2, 0.6, 0.1, 0.1])
        )
        is_read = self.random.random(conv.weights.shape[3]) < self.pick(1, 0.3)
        keeps = (kinds != 1)[:, None, None, None] * (is_read | (conv.groups > 1))
        if self.dtype == "float32":
            return self.altered(x, conv.weights.stored * keeps)
        scales = np.array(number.scales) * np.where(kinds == 2, self.pick(2**-7, 2**-9, 0), 1)
        points = number.zero_point + self.random.integers(-3, 4, count) * (self.dtype != "int16")
        number = Number(
            number.dtype,
            tuple(scales.tolist()),
            self.pick(number.zero_points, tuple(points.tolist())),
        )
        push = self.pick(2**16, 2**18, 2**24) * (127 if self.dtype == "int16" else 1)
        bias = bias + (kinds == 3) * self.random.choice([-push, push], count)
        return self.altered(
            x, np.clip(conv.weights.levels, -120, 120) * keeps, number=number, bias=bias
        )

    def sparse(self, x):
        axes = self.pick([Axis(), Axis()], [*map(self.axis, x.shape[1:3])])
        filters = self.pick(12, 14, 16, 20)
        return self.thinned(self.convolve(x, *axes, filters, 1, self.random.random() < 0.15))

    def grouped(self, x):
        groups = x.shape[3] // self.pick(1, 1, 2 - x.shape[3] % 2)
        axes, filters = map(self.axis, x.shape[1:3]), groups * self.pick(1, 1, 2)
        return self.thinned(self.convolve(x, *axes, filters, groups, self.random.random() < 0.15))

    def bypassed(self, x):
        return self.combine(self.thinned(self.convolve(x)), x)

    def branched(self, x):
        other = reshaped(
            self, self.thinned(self.convolve(x, filters=self.pick(6, 12))), number=x.number
        )
        return self.add(Copy.joining([x.shape, other.shape], 3), x, other)

    def split(self, x):
        margins = (0, 0), (0, 0), (0, 0), self.pick((0, 4), (5, 0), (1, 2))
        return self.add(Copy.gathering(View.dense(x.shape).inside(margins)), x)

    def flattened(self, x):
        batch, height, width, channels = x.shape
        last = self.pick(
            height * width * channels, width * channels, channels // (2 - channels % 2)
        )
        return reshaped(self, x, (batch, 1, x.size // batch // last, last))

    def meaned(self, x):
        batch, height, width, channels = x.shape
        rows = reshaped(self, x, (batch, height * width, channels))
        return reshaped(self, self.add(Mean(self.number()), rows), (batch, 1, 1, channels))


class Sequences(Drawing):
    """Patterns with state, or in a loop."""

    def __init__(self, dtype, seed=0):
        super().__init__(dtype, seed)
        self.states = []

    def state(self, shape, number):
        return Value(f"state{len(self.states)}", Type(number, shape))

    def keep(self, read, written):
        written = reshaped(self, written, None, read.number)
        self.states.append(State(read, written, noise(self.random, read.shape, self.dtype)))

    def remembered(self, x, misses=True):
        """The near misses keep the first rows, or read the old ones again."""
        (_, rows, *rest), count = x.shape, self.pick(1, 2, 9)
        miss = self.pick("", "", "first", "again") if misses else ""
        read = self.state((1, count, *rest), x.number)
        both = self.add(Copy.joining([read.shape, x.shape], 1), read, x)
        first = 0 if miss == "first" else rows
        self.keep(read, sliced(self, both, 1, range(first, first + count)))
        return self.combine(both, sliced(self, read, 1, range(1))) if miss == "again" else both

    def accumulated(self, x):
        read = self.state(x.shape, self.number())
        total = self.combine(x, read)
        self.keep(read, self.pick(total, total, x))
        return self.pick(total, read, self.combine(total, read))

    def recurred(self, x):
        """Over the rows, with a dense layer on each, and perhaps a second state."""
        body, (_, turns, *rest) = Sequences(self.dtype, self.random.integers(99)), x.shape
        row, same = (body.state((1, 1, *rest), x.number) for _ in range(2))
        y = body.accumulated(body.pick(body.convolve, body.convolve, body.function)(row))
        y = body.pick(y, body.accumulated(body.combine(body.convolve(y), same)))
        firsts = [Value.constant(state.initial, state.read.number) for state in body.states]
        inner = Graph((row, same), (y, body.pick(y, row)), tuple(body.nodes), tuple(body.states))
        inputs = [x, sliced(self, x, 1, range(1)), *firsts]
        found = self.pick(*looped(self, inner, turns, inputs))
        return reshaped(self, found, (1, found.size // row.size, *rest))

    def normalised(self, x, misses=True):
        """The near misses take the mean of squares that are not centred, or add to the root."""
        if not x.number.is_real:
            return x
        real, miss = x.number, self.pick("", "", "squares", "root") if misses else ""

        def mean(y):
            lines = reshaped(self, y, (y.size // y.shape[3], y.shape[3], 1))
            return reshaped(self, self.add(Mean(real), lines), (*y.shape[:3], 1))

        def plus(y):
            return self.add(Binary("add", real), y, Value.constant(np.float32([0.1])))

        centred = self.add(Binary("subtract", real), x, mean(x))
        variance = mean(self.add(Function(real, "square"), x if miss == "squares" else centred))
        root = self.add(Function(real, "sqrt"), plus(variance))
        y = self.add(Plain("divide"), centred, plus(root) if miss == "root" else root)
        return self.add(Binary("multiply", real), y, self.constant(x.shape[3:]))


def random_sequences(seed):
    d = Sequences(DTYPES[seed % 2], seed)
    made = [d.input((1, d.pick(1, 3, 4), 2, 3))]
    for _ in range(4):
        patterns = d.remembered, d.accumulated, d.recurred, d.normalised, d.function
        made.append(d.pick(*patterns)(d.pick(*made[-1:] * 3, d.pick(*made))))
    return d.graph(made[-1], d.pick(*made), states=tuple(d.states))


PATTERNS = [
    "convolution function",
    "convolution function function",
    "convolution with_constant",
    "convolution with_constant function",
    "convolution with_gains with_constant",
    "convolution spelled_out",
    "widened with_constant convolution",
    "widened pooled function convolution",
    "convolution cropped",
    "dilated cropped",
    "padded convolution",
    "with_residual",
    "with_residual function",
    "widened function with_constant",
    "function disguised with_constant",
    "function disguised function",
    "dilated",
    "transposed",
    "pooled",
    "resized",
    "averaged",
    "joined",
]
BANDED_PATTERNS = (
    PATTERNS
    + [
        "widened skipped convolution",
        "widened enlarged convolution",
        "skipped pooled enlarged",
        "padded skipped function",
    ]
    * 5
)

# Dead channels, and all that may lie between their filters and their readers.
BETWEEN = """grouped grouped bypassed branched split flattened meaned averaged function with_constant
    disguised padded cropped transposed pooled resized joined""".split()
SPARSE_PATTERNS = [f"sparse {first} {second} sparse" for first in BETWEEN for second in BETWEEN]


def random_graph(seed, patterns=5, has_state=False, choices=PATTERNS):
    d = Drawing(DTYPES[seed % len(DTYPES)], seed)
    made = [d.input((d.pick(1, 1, 2), d.pick(1, 7, 8), d.pick(6, 9), d.pick(1, 3)))]
    for _ in range(patterns):
        x = d.pick(*made[-1:] * 4, d.pick(*made))
        for name in d.pick(*choices).split():
            try:
                x = getattr(d, name)(x) if x.size < 4000 else x
            except Refusal:  # Such as a window that is larger than its input.
                break
            made.append(x)
    if not has_state:
        return d.graph(made[-1], d.pick(*made))
    written = d.pick(*made)
    read = Value("state", written.type)
    output = d.combine(made[-1], made[-1]) if written is not made[-1] else d.combine(written, read)
    return d.graph(output, states=(State(read, written, d.constant(read.shape).stored),))


def graph_of_every_band(seed, shape):
    """Each kind of node that runs in bands, in some order."""
    d = Drawing(DTYPES[seed % len(DTYPES)], seed)
    x = d.input(shape)
    names = "convolution skipped joined enlarged pooled function padded with_constant spread"
    for name in d.random.permutation(names.split()):
        with contextlib.suppress(Refusal):
            x = getattr(d, name)(x)
    return d.graph(x)


def joined(graphs):
    """Side by side, so that one build serves them all."""
    return Graph(**{part: sum((getattr(g, part) for g in graphs), ()) for part in vars(graphs[0])})


def random_sources(graph, seed=0):
    random = np.random.default_rng(seed)
    return [noise(random, value.shape, value.dtype) for value in graph.sources]
