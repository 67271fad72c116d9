"""Seeded random layers and runs of moves from ONNX files, in NumPy, against ONNX Runtime."""

import math
import os
from itertools import product

import numpy as np
import onnx
import pytest
from convkit_model import importers
from convkit_model.errors import Refusal
from onnx import helper
from onnx_harness import Net, check_in_numpy, copies, kinds

SAME = "SAME_UPPER", "SAME_LOWER"


class Draw(Net):
    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def several(self, count, low, high):
        return self.random.integers(low, high, count, endpoint=True).tolist()

    def convolution(self):
        rank, groups = self.pick(1, 2, 2, 3), self.pick(1, 1, 2, 3)
        channels, filters = self.several(2, 1, 4)
        kernel, how = (
            self.several(rank, 1, 3),
            {"group": groups, "strides": self.several(rank, 1, 3)},
        )
        x = self.input(self.pick(1, 2), groups * channels, *self.several(rank, 5, 7))
        if manner := self.pick("", "", "VALID", *SAME):
            how["auto_pad"] = manner
        else:
            how |= {"pads": self.several(2 * rank, 0, 2), "dilations": self.several(rank, 1, 2)}
        bias = self.pick([], [self.noise(groups * filters)])
        self.Conv(x, self.weights(groups * filters, channels, *kernel), *bias, **how)

    def transposed_convolution(self):
        rank, groups = self.pick(1, 2, 2, 3), self.pick(1, 1, 2, 3)
        (channels, filters), sizes = self.several(2, 1, 4), self.several(rank, 3, 5)
        kernel, strides = self.several(rank, 1, 4), self.several(rank, 1, 3)
        how = {"group": groups, "strides": strides, "dilations": self.several(rank, 1, 2)}
        how["output_padding"] = [int(self.random.integers(stride)) for stride in strides]
        manner = self.pick("pads", "shape", "VALID", *SAME)
        if manner == "pads":
            how["pads"] = self.several(2 * rank, 0, 1)
        elif manner == "shape":
            how["output_shape"] = [
                (n - 1) * s + self.pick(0, 1) for n, s in zip(sizes, strides, strict=True)
            ]
        else:
            how["auto_pad"], kernel = manner, np.maximum(kernel, strides)
        weights = self.weights(groups * channels, filters, *kernel)
        self.ConvTranspose(
            self.input(1, groups * channels, *sizes), weights, self.noise(groups * filters), **how
        )

    def pool(self):
        rank, kind = self.pick(1, 2, 2, 3), self.pick("MaxPool", "AveragePool")
        kernel = self.several(rank, 1, 4)
        how = {
            "kernel_shape": kernel,
            "strides": self.several(rank, 1, 3),
            "ceil_mode": self.pick(0, 1),
        }
        if manner := self.pick("", "", "", "VALID", *SAME):
            how |= {
                "auto_pad": manner,
                "ceil_mode": 0,
                "strides": [min(pair) for pair in zip(kernel, how["strides"], strict=True)],
            }
        else:
            how["pads"] = [int(self.random.integers(size)) for size in kernel * 2]
        if kind == "AveragePool":
            how["count_include_pad"] = self.pick(0, 1)
        getattr(self, kind)(self.input(self.pick(1, 2), 3, *self.several(rank, 4, 8)), **how)

    def resize(self):
        rank, mode = self.pick(1, 2, 2, 3), self.pick("nearest", "linear")
        rank = max(rank, 2) if mode == "linear" else rank
        placings = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
        placing = self.pick(*placings, *["half_pixel_symmetric"] * (self.opset >= 19))
        rounding = self.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
        if self.opset == 11 and mode == "nearest" and rounding.endswith("floor"):
            placing = "tf_half_pixel_for_nn"
        x, nothing = self.input(1, 2, *self.several(rank, 4, 7)), np.float32([])
        if placing == "align_corners" or self.pick(True, False):
            amounts = nothing if self.opset == 11 else "", [1, 2, *self.several(rank, 1, 13)]
        else:
            amounts = (
                np.float32([1, 1, *(self.pick(0.5, 0.6, 1, 1.5, 2, 3) for _ in range(rank))]),
            )
        self.Resize(
            x,
            nothing,
            *amounts,
            mode=mode,
            coordinate_transformation_mode=placing,
            nearest_mode=rounding,
        )

    def padding(self):
        rank = self.pick(1, 3, 4)
        mode = self.pick("constant", "reflect", "edge", *["wrap"] * (self.opset >= 19))
        pads = self.several(2 * rank, -1 if mode == "constant" else 0, 2)
        self.Pad(self.input(*self.several(rank, 3, 5)), pads, *self.pick([], [0.5]), mode=mode)

    def recurrent(self):
        kind, gates = self.pick(("RNN", 1), ("GRU", 3), ("GRU", 3), ("LSTM", 4), ("LSTM", 4))
        direction, ways = self.pick(("forward", 1), ("reverse", 1), ("bidirectional", 2))
        turns, batch, depth, units = self.several(4, 1, 4)
        how = {"hidden_size": units, "direction": direction} | self.pick({}, {"clip": 0.5})
        given = [self.input(turns, batch, depth), self.noise(ways, gates * units, depth)]
        given += [
            self.noise(ways, gates * units, units),
            self.pick("", self.noise(ways, 2 * gates * units)),
        ]
        given.append(self.pick("", np.int32([turns] * batch)))
        for _ in range(1 + (kind == "LSTM")):
            given.append(self.input(ways, batch, units) if self.pick(True, False) else "")
        if kind == "GRU":
            how["linear_before_reset"] = self.pick(0, 1)
            if self.pick(True, False):
                how |= {"activations": ["HardSigmoid", "Relu"] * ways}
                how |= {"activation_alpha": [0.3, 0.1][:ways], "activation_beta": [0.4, 0.6][:ways]}
        elif kind == "LSTM":
            given.append(self.pick("", self.noise(ways, 3 * units)))
        getattr(self, kind)(*given, outputs=2 + (kind == "LSTM"), **how)

    def product(self):
        rows, depth, columns = self.several(3, 1, 5)
        if self.pick(True, False):
            shapes = [
                (*self.pick((), (2,), (3, 1)), rows, depth),
                (*self.pick((), (1,), (2,)), depth, columns),
            ]
            shapes = [self.pick(shape, shape, (depth,)) for shape in shapes]
            kind, how = self.MatMul, {}
        else:
            flips = self.several(2, 0, 1)
            shapes = [(rows, depth)[:: 1 - 2 * flips[0]], (depth, columns)[:: 1 - 2 * flips[1]]]
            shapes += self.pick(
                [], [()], [(columns,)], [(1, columns)], [(rows, 1)], [(rows, columns)]
            )
            how = {
                "transA": flips[0],
                "transB": flips[1],
                "alpha": self.pick(1.0, 0.5),
                "beta": self.pick(1.0, -2.0),
            }
            kind = self.Gemm
        varying = self.pick({0}, {0}, {1}, {0, 1, 2})
        kind(
            *(self.input(*s) if i in varying else self.noise(*s) for i, s in enumerate(shapes)),
            **how,
        )

    def moves(self):
        """Each step keeps a sample beside the tensor, for its shape."""
        sample = np.zeros([self.pick(1, 2), *(self.pick(2, 4, 6) for _ in range(3))])
        x = self.input(*sample.shape)
        for _ in range(6):
            x, sample = self.move(x, sample) if sample.size < 3000 else (x, sample)
        self.Identity(x)

    def move(self, x, sample):
        shape, rank = sample.shape, sample.ndim
        axis, choice = int(self.random.integers(rank)), self.random.integers(14)
        size = shape[axis]
        if choice < 2:
            order = self.random.permutation(rank).tolist()
            return self.Transpose(x, perm=order), sample.transpose(order)
        if choice < 4:
            first = self.pick(*(n for n in range(1, 13) if sample.size % n == 0))
            second = math.gcd(sample.size // first, self.pick(2, 3, 4))
            split = *shape[:axis], math.gcd(size, 2), -1, *shape[axis + 1 :]
            new = self.pick((first, -1), (second, -1, first), *[split] * 2 * (rank < 5))
            return self.Reshape(x, new), sample.reshape(new)
        if choice == 4:
            start, step = int(self.random.integers(size)), self.pick(1, 1, 2, -1)
            sliced = self.Slice(x, [start], [99 * step], [axis - rank], [step])
            return sliced, sample.take(range(size)[start::step], axis)
        if choice == 5:
            picks = self.pick(self.several(3, -size, size - 1), [[0, size - 1]] * 2, [size // 2])
            return self.Gather(x, picks, axis=axis), sample.take(picks, axis)
        if choice == 6:
            return self.Concat(x, self.Tanh(x), axis=axis), np.concatenate([sample] * 2, axis)
        if choice == 7:
            own = [self.pick(1, n) for n in shape[self.pick(0, 1) :]]
            other = self.input(*own) if self.pick(True, False) else self.noise(*own)
            return self.pick(self.Add, self.Mul, self.Max)(
                *self.pick((x, other), (other, x))
            ), sample
        if choice == 8:
            axes = sorted({axis, int(self.random.integers(rank))})
            reduce, given = self.pick(self.ReduceMean, self.ReduceMax), {"axes": axes}
            mean = reduce(x, axes) if self.opset >= 18 else reduce(x, **given)
            return self.Sub(self.Add(x, x), mean), sample
        if choice == 9:
            return self.Softmax(x, axis=axis), sample
        if choice == 10:
            return self.MatMul(x, self.noise(shape[-1], 4)), np.zeros([*shape[:-1], 4])
        if choice == 11 and 3 <= rank <= 4:
            return self.Conv(x, self.noise(4, shape[1], *[1] * (rank - 2))), np.zeros(
                [shape[0], 4, *shape[2:]]
            )
        if choice == 12:
            rows = self.pick([[shape[0] - 1]], self.random.permutation(shape[0])[:2, None])
            return self.ScatterND(x, rows, self.input(len(rows), *shape[1:])), sample
        copies = [1 + (i == axis) for i in range(rank)]
        return self.Tile(x, copies), np.tile(sample, copies)


FAMILIES = "convolution transposed_convolution pool resize padding recurrent product moves".split()
OPSETS = 11, 13, 17, 19, 22


@pytest.mark.parametrize("family", FAMILIES)
def test_random_layers(family, tmp_path):
    for seed in range(int(os.environ.get("CONVKIT_TEST_ROUNDS", 150 if family == "moves" else 50))):
        net = Draw(OPSETS[seed % len(OPSETS)], seed)
        getattr(net, family)()
        print(family, seed)
        check_in_numpy(net.save(tmp_path / "m"))


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
def test_a_nearest_resize_breaks_ties_as_the_runtime_does(rounding, tmp_path):
    net = Net()
    for before, after, placing in product((7, 14), (6, 10, 22, 28), ("asymmetric", "half_pixel")):
        how = {"coordinate_transformation_mode": placing, "nearest_mode": rounding}
        net.Resize(net.input(1, 1, before), "", "", [1, 1, after], **how)
    check_in_numpy(net.save(tmp_path / "m"))


def convolved(net, x, channels, filters, kernel=3):
    return net.Conv(x, net.weights(filters, channels, kernel, kernel), pads=[kernel // 2] * 4)


def test_only_the_ends_are_transposed(tmp_path):
    net = Net()
    x = net.Div(net.Sub(net.input(1, 4, 6, 6), net.noise(4, 1, 1)), 2.0)
    y = convolved(net, net.Pad(x, [0, 0, 1, 1] * 2), 4, 4)
    y = net.Add(net.MaxPool(net.PRelu(y, net.noise(4, 1, 1)), kernel_shape=[3, 3]), x)
    y = net.Mul(y, net.Sigmoid(convolved(net, net.GlobalAveragePool(y), 4, 4, 1)))
    net.Softmax(net.Resize(y, "", np.float32([1, 1, 2, 2])), axis=1)
    graph = check_in_numpy(net.save(tmp_path / "m"))
    assert copies(graph) == 2 and kinds(graph).startswith("Copy") and kinds(graph).endswith("Copy")


def test_a_flatten_and_transposes_that_cancel_are_free(tmp_path):
    net = Net()
    y = convolved(net, net.Transpose(net.input(1, 5, 6, 3), perm=[0, 3, 1, 2]), 3, 4)
    net.Gemm(net.Flatten(net.Relu(y)), net.noise(7, 120), net.noise(7), transB=1)
    net.Sigmoid(net.Reshape(net.Transpose(convolved(net, y, 4, 2), perm=[0, 2, 3, 1]), [1, -1, 2]))
    assert copies(check_in_numpy(net.save(tmp_path / "m"))) == 0


@pytest.mark.parametrize("shuffle", ["channels", "pixels", "DCR", "CRD"])
def test_a_shuffle_is_one_copy(shuffle, tmp_path):
    net = Net()
    y = convolved(net, net.input(1, 1, 5, 6), 1, 12)
    if shuffle == "channels":
        y = net.Reshape(
            net.Transpose(net.Reshape(y, [1, 3, 4, 5, 6]), perm=[0, 2, 1, 3, 4]), [1, -1, 5, 6]
        )
    elif shuffle == "pixels":
        y = net.Transpose(net.Reshape(y, [1, 3, 2, 2, 5, 6]), perm=[0, 1, 4, 2, 5, 3])
        y = net.Reshape(y, [1, 3, 10, 12])
    else:
        y = net.DepthToSpace(y, blocksize=2, mode=shuffle)
    convolved(net, net.Relu(y), 12 if shuffle == "channels" else 3, 1)
    assert kinds(check_in_numpy(net.save(tmp_path / "m"))) == "Convolution Copy Convolution"


@pytest.mark.parametrize("kind", ["Conv", "ConvTranspose", "Gemm"])
def test_batch_normalisation_folds_into_the_layer_before(kind, tmp_path):
    net, sizes = Net(), () if kind == "Gemm" else (1, 1)
    y = getattr(net, kind)(net.input(1, 4, *sizes), net.noise(4, 4, *sizes), net.noise(4))
    net.Relu(net.BatchNormalization(y, *net.noise(3, 4), net.noise(4) + 1, epsilon=0.1))
    assert kinds(check_in_numpy(net.save(tmp_path / "m"))) == "Convolution"


def test_norms_in_a_row_and_beside_other_readers(tmp_path):
    net = Net()

    def norm(x):
        return net.LayerNormalization(x, net.noise(8), net.noise(8))

    x = norm(norm(net.input(1, 5, 8)))
    net.Add(x, net.MatMul(x, net.noise(8, 8)))
    assert kinds(check_in_numpy(net.save(tmp_path / "m"))) == "LayerNorm LayerNorm Convolution"
    x = net.input(1, 1, 6, 3)
    net.Gather(x, [0, 2, 0], axis=3), net.ReduceMean(x, [3])
    for _ in range(2):
        x = net.InstanceNormalization(x, net.noise(1), net.noise(1))
    check_in_numpy(net.save(tmp_path / "m"))


def test_corners_where_the_runtime_is_followed(tmp_path):
    net = Net()
    net.Resize(net.input(1, 4, 6, 6), "", np.float32([1, 1, 1.1, 1.1]), mode="linear")
    net.Add(net.input(6), net.ReduceSum(net.Slice(net.noise(6), [-9], [-99], [0], [-1])))
    check_in_numpy(net.save(tmp_path / "m"))


@pytest.mark.parametrize("manner", SAME)
def test_a_wide_stride_with_auto_pad_agrees_or_is_refused(manner, tmp_path):
    refused = 0
    for size in range(5, 10):
        net = Net()
        net.Conv(net.input(1, 1, size), net.noise(1, 1, 1), strides=[5], auto_pad=manner)
        try:
            importers.load(path := net.save(tmp_path / "m"))
        except Refusal:
            refused += 1
        else:
            check_in_numpy(path)
    assert refused == 2


def test_an_if_on_a_shape_folds_away(tmp_path):
    net, branches = Net(), {}
    x = net.input("batch", 3, "length")
    for name, scale in (("then_branch", 2.0), ("else_branch", 3.0)):
        inner = Net(prefix=name)
        inner.Mul(x, scale)
        branches[name] = inner.graph()
    net.If(net.Equal(net.Gather(net.Shape(x), 2), 4), **branches)
    for length in (4, 5):
        assert kinds(check_in_numpy(net.save(tmp_path / "m"), [(1, 3, length)])) == "Binary"


@pytest.mark.parametrize("is_counted", [True, False])
def test_a_loop_with_a_fixed_count_stays_a_loop(is_counted, tmp_path):
    net, body = Net(), Net(prefix="body")
    x, turn, goes_on = net.input(6, 1, 3), body.input(dtype="int64"), body.input(dtype="bool")
    count, state = body.input(dtype="int64"), body.input(1, 3)
    new = body.Tanh(body.Add(body.MatMul(state, body.noise(3, 3)), body.Gather(x, turn)))
    count = body.Add(count, 2)
    goes_on = body.Identity(goes_on) if is_counted else body.Less(count, 12)
    row = body.Mul(new, body.Cast(turn, to=onnx.TensorProto.FLOAT))
    inner = body.graph(goes_on, count, new, row)
    net.Loop(6 if is_counted else "", True, 0, net.input(1, 3), body=inner, outputs=3)
    assert "Loop" in kinds(check_in_numpy(net.save(tmp_path / "m")))


def test_a_scan_may_run_backwards_along_any_axis(tmp_path):
    net, body = Net(), Net(prefix="body")
    new = body.Sub(body.input(2, 3), body.input(2, 3))
    how = {"scan_input_axes": [1], "scan_input_directions": [1], "scan_output_axes": [-1]}
    inner = body.graph(new, body.Relu(new))
    net.Scan(net.input(2, 3), net.input(2, 5, 3), body=inner, num_scan_inputs=1, outputs=2, **how)
    check_in_numpy(net.save(tmp_path / "m"))


def test_a_models_own_functions_are_inlined(tmp_path):
    net, inner = Net(), Net(prefix="inner")
    result = inner.Mul("given", inner.Tanh("given"))
    net.Own(net.input(2, 3), domain="own")
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("own", 1)]
    function = helper.make_function("own", "Own", ["given"], [result], inner.nodes, opsets[:1])
    model = helper.make_model(
        net.graph(), opset_imports=opsets, functions=[function], ir_version=10
    )
    onnx.save(onnx.shape_inference.infer_shapes(model), tmp_path / "m", "protobuf")
    check_in_numpy(tmp_path / "m")
