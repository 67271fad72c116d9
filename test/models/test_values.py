"""Each operator's NumPy value is the interpreter's, before the passes and after them."""

import pytest
import test_operators as drawings
from harness import Sketch, check_in_numpy, litert, micro, schema
from test_networks import CONVERTED, needs_litert
from test_primitives import PRIMITIVES


@pytest.mark.parametrize(
    ("draw", "dtype"),
    drawings.ALL_BUT_CONVOLUTIONS
    + PRIMITIVES
    + [(drawings.convolutions_and_what_they_absorb, dtype) for dtype in drawings.TYPES],
)
def test_operators(draw, dtype, tmp_path):
    s = Sketch(dtype)
    judge = draw(s)
    check_in_numpy(s.save(tmp_path / "m"), judge)


@pytest.mark.parametrize("path", sorted(CONVERTED.glob("*.tflite")), ids=lambda path: path.stem)
def test_networks(path):
    check_in_numpy(path, litert if needs_litert(path.stem) else micro)


def test_a_gate_that_is_spelled_out_becomes_one_table(tmp_path):
    s, shape = Sketch("int8"), [1, 300]
    x = s.apply("ADD", [s.input(shape), s.constant([])], shape, schema.AddOptionsT())
    x = s.apply("RELU", [x], shape)
    s.apply("MUL", [s.constant([1]), x], shape, schema.MulOptionsT())
    (node,) = check_in_numpy(s.save(tmp_path / "m"), micro).nodes
    assert node.origin.label == "0 ADD + RELU + MUL"


def test_a_zero_point_may_be_repeated(tmp_path):
    s = Sketch("int8")
    s.apply("ADD", [s.input([1, 99], zero=3), s.constant([])], [1, 99], schema.AddOptionsT())
    plain = s.save(tmp_path / "plain")
    s.graph.tensors[0].quantization.zeroPoint = [3, 3]
    check_in_numpy(s.save(tmp_path / "m"), lambda _, *rest: micro(plain, *rest))
