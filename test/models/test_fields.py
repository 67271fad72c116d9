"""Each field of a file is honoured, is refused with the cause, or cannot change a result."""

import re

import numpy as np
import pytest
from convkit_model import importers, passes
from convkit_model.errors import Refusal
from convkit_model.importers.tflite.runtimes import kind_of
from convkit_model.importers.tflite.table import operator_table
from harness import ROOT, Compiled, Sketch, litert, micro, schema
from test_operators import RELU, SAME, WIDE_SHARES, conv, copies, pool, softmax

INT32, INT64 = schema.TensorType.INT32, schema.TensorType.INT64
SHAPE = [1, 4, 4, 2]


def imported(s, folder):
    return passes.optimise(importers.load(s.save(folder / "m")))


def assert_refused(s, folder, cause):
    with pytest.raises(Refusal, match=re.escape(cause)):
        imported(s, folder)


@pytest.mark.parametrize("unset", ["deprecatedBuiltinCode", "builtinCode"])
def test_either_field_can_name_an_operator(unset, tmp_path):
    s = Sketch("float32")
    x = s.input([1])
    s.apply("MUL", [x, x], [1])
    setattr(s.model.operatorCodes[0], unset, 0)
    assert Compiled(s.save(tmp_path / "m"), tmp_path)([3]) == [9]


def test_the_stated_bias_type_decides_the_rounding(tmp_path):
    s, shape = Sketch("int16"), [1, 8, 8, 8]
    x = s.input(shape)
    for stated in (INT32, INT64):
        for per_filter in (False, True):
            options = schema.FullyConnectedOptionsT(quantizedBiasType=stated)
            inputs = [x, *s.parameters(x, [8, 8], 0, per_filter, None)]
            s.apply("FULLY_CONNECTED", inputs, [64, 8], options)
        conv(s, x, shape, 1, 8, bias=None)
        s.graph.operators[-1].builtinOptions.quantizedBiasType = stated
        inputs = [s.integers(shape), s.parameters(x, [8, 1, 1, 8], bias=None)[0], x]
        options = schema.TransposeConvOptionsT(SAME, 1, 1, quantizedBiasType=stated)
        s.apply("TRANSPOSE_CONV", inputs, shape, options)
    Compiled(s.save(tmp_path / "m"), tmp_path).check(micro)


def test_pot_scale_int16_changes_nothing(tmp_path):
    s = Sketch("int16")
    terms = [s.input([500], scale=2.0**-n) for n in (10, 12)]
    for kind, options in (("ADD", schema.AddOptionsT), ("SUB", schema.SubOptionsT)):
        for is_set in (False, True):
            s.apply(kind, terms, [500], options(potScaleInt16=is_set), scale=2.0**-10)
    Compiled(s.save(tmp_path / "m"), tmp_path).check(micro)


def layer(dtype="int8"):
    """A model of one convolution, and its parts by name."""
    s = Sketch(dtype)
    conv(s, s.input(SHAPE), SHAPE, 1, 2)
    op, tensors = s.graph.operators[0], s.graph.tensors
    parts = dict(zip(("input", "weights", "bias", "output"), tensors, strict=True))
    parts |= {f"{name} steps": tensor.quantization for name, tensor in parts.items()}
    return s, parts | {"model": s.model, "operator": op, "options": op.builtinOptions}


@pytest.mark.parametrize(
    ("part", "fields", "cause"),
    [
        ("model", {"version": 4}, "version 4"),
        ("model", {"metadata": [schema.MetadataT("COMPRESSION_METADATA")]}, "compressed weights"),
        ("weights", {"externalBuffer": 1, "buffer": 0}, "t1 has its values in another file"),
        ("weights", {"sparsity": schema.SparsityParametersT()}, "t1 is sparse"),
        ("weights", {"isVariable": True}, "t1 is a variable"),
        *(
            (f"{name} steps", {"detailsType": kind, "details": details}, "custom or blockwise")
            for name, kind, details in (
                ("input", 1, schema.CustomQuantizationT()),
                ("weights", 2, schema.BlockwiseQuantizationT()),
                ("output", 3, schema.MultiAxisQuantizationT()),
            )
        ),
        ("bias steps", {"scale": [0.5, 0.5]}, "its bias must have the input's scale"),
        ("bias steps", {"zeroPoint": [0, 100000]}, "its bias must have the input's scale"),
        ("options", {"padding": 2}, "neither SAME nor VALID"),
        ("options", {"quantizedBiasType": INT64}, "quantized_bias_type"),
        ("options", {"quantizedBiasType": schema.TensorType.INT8}, "quantized_bias_type"),
        ("operator", {"builtinOptionsType": 0, "builtinOptions": None}, "is missing"),
        (
            "operator",
            {
                "builtinOptionsType": schema.BuiltinOptions.Pool2DOptions,
                "builtinOptions": schema.Pool2DOptionsT(SAME, 1, 1),
            },
            "another operator's options (Pool2DOptions)",
        ),
        (
            "operator",
            {
                "builtinOptions2Type": schema.BuiltinOptions2.StablehloConcatenateOptions,
                "builtinOptions2": schema.StablehloConcatenateOptionsT(1),
            },
            "builtin_options_2",
        ),
    ],
)
def test_fields_that_are_refused(part, fields, cause, tmp_path):
    s, parts = layer()
    vars(parts[part]).update(fields)
    assert_refused(s, tmp_path, cause)


@pytest.mark.parametrize(
    ("part", "fields", "cause"),
    [
        ("options", {"quantizedBiasType": INT32}, "quantized_bias_type"),
        ("input steps", {"zeroPoint": [1]}, "t0 must have a zero point of 0"),
        ("weights steps", {"zeroPoint": [1, 1]}, "must have a zero point of 0"),
    ],
)
def test_fields_that_are_refused_in_16_bits(part, fields, cause, tmp_path):
    s, parts = layer("int16")
    vars(parts[part]).update(fields)
    assert_refused(s, tmp_path, cause)


@pytest.mark.parametrize(
    "table",
    "Model SubGraph Tensor QuantizationParameters Buffer Operator OperatorCode Conv2DOptions".split(),
)
def test_a_field_from_a_later_schema_is_refused(table, tmp_path, monkeypatch):
    def start(builder):
        builder.StartObject(21)
        builder.PrependInt32Slot(20, 1, 0)

    monkeypatch.setattr(schema, f"{table}Start", start)
    assert_refused(layer()[0], tmp_path, f"sets field 20 of {table}, which convkit does not know")


def test_options_that_are_refused(tmp_path):
    dense = schema.FullyConnectedOptionsT(quantSpec=[1])
    depthwise = schema.DepthwiseConv2DOptionsT(SAME, 1, 1, 2)
    for kind, operand, options, cause in (
        ("FULLY_CONNECTED", [2, 2], dense, "field 5 of FullyConnectedOptions"),
        ("DEPTHWISE_CONV_2D", [1, 1, 1, 2], depthwise, "depth multiplier"),
        ("ADD", SHAPE, schema.MulOptionsT(RELU), "another operator's options"),
        ("PRELU", SHAPE, schema.AddOptionsT(RELU), "another operator's options"),
        ("PACK", SHAPE, schema.PackOptionsT(3), "miscounts"),
        ("RESIZE_BILINEAR", None, schema.ResizeBilinearOptionsT(True, True), "align_corners"),
    ):
        s = Sketch("float32")
        second = s.constant(operand) if operand else s.integers([3, 3])
        s.apply(kind, [s.input(SHAPE), second], [], options)
        assert_refused(s, tmp_path, cause)


def test_fields_that_cannot_change_a_result_are_accepted(tmp_path):
    s, parts = layer()
    s.apply("RELU", s.graph.outputs, SHAPE, schema.PadOptionsT())
    plain = s.save(tmp_path / "plain")
    s.model.description = "A model."
    s.model.metadata = [schema.MetadataT("min_runtime_version")]
    s.model.externalBuffers, s.model.externalBufferGroups = [], []
    s.model.operatorCodes[0].version = 3
    s.graph.debugMetadataIndex = parts["operator"].debugMetadataIndex = 0
    parts["operator"].mutatingVariableInputs, parts["operator"].customOptions = [False] * 3, [1]
    parts["input"].hasRank = parts["output"].isVariable = True
    parts["input steps"].min, parts["input steps"].max = [-1], [1]
    parts["bias"].quantization = None
    s.graph.tensors[s.tensor([4])].externalBuffer = 1
    Compiled(s.save(tmp_path / "m"), tmp_path).check(lambda _, *rest: litert(plain, *rest))


def every_mover(s):
    copies(s)
    x = s.input(SHAPE)
    same, size = s.like(x), s.integers([4, 4])
    for kind in ("MAX", "AVERAGE"):
        pool(s, kind, x, SHAPE, 2, 1, SAME)
    for kind in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
        s.apply(kind, [x, size], SHAPE, **same)
    s.apply("EXPAND_DIMS", [x, s.integers(0)], [1, *SHAPE], **same)
    s.apply("SQUEEZE", [x], SHAPE[1:], **same)
    s.apply("PADV2", [x, s.integers([[0, 0]] * 4), s.constant([], **same)], SHAPE, **same)
    s.apply("GATHER", [s.constant([4], **same), s.integers([2, 0])], [2], **same)


@pytest.mark.parametrize("change", ["type", "scale", "zero point", "no scale"])
def test_operators_that_move_values_cannot_convert_them(change, tmp_path):
    whole = Sketch("int8")
    every_mover(whole)
    assert imported(whole, tmp_path).nodes
    # A concatenation rescales its inputs.
    movers = (op for op in whole.graph.operators if kind_of(whole.model, op) != "CONCATENATION")
    for index in (op.outputs[0] for op in movers):
        s = Sketch("int8")
        every_mover(s)
        tensor = s.graph.tensors[index]
        if change == "type":
            tensor.type, tensor.quantization.zeroPoint = schema.TensorType.UINT8, [0]
        elif change == "scale":
            tensor.quantization.scale[0] *= 1.005
        elif change == "zero point":
            tensor.quantization.zeroPoint[0] += 1
        else:
            tensor.quantization = None
        with pytest.raises(Refusal, match=rf"convert.* t{index} \(|t{index} needs one positive"):
            imported(s, tmp_path)


def test_constants_with_a_scale_for_each_filter_must_take_them_along(tmp_path):
    def transposed(axis):
        s, scales = Sketch("int8"), [0.1, 0.7]
        weights = s.tensor([2, 2], scale=scales, zero=0, data=[[1, 2], [3, 4]])
        moved = s.apply(
            "TRANSPOSE", [weights, s.integers([1, 0])], [2, 2], scale=scales, zero=0, axis=axis
        )
        s.apply("DEQUANTIZE", [moved], [2, 2], dtype="float32")
        s.input([1])
        return s

    values = imported(transposed(1), tmp_path).outputs[0].stored
    assert values == pytest.approx(np.array([[0.1, 2.1], [0.2, 2.8]]))
    assert_refused(transposed(0), tmp_path, "it cannot convert")


@pytest.mark.parametrize(
    ("dtype", "output", "cause"),
    [
        ("int8", {"scale": 1 / 200, "zero": -128}, "a scale of 1/256 and a zero point of -128"),
        ("int8", WIDE_SHARES | {"zero": 0}, "a scale of 1/65536 and a zero point of -32768"),
        ("int16", WIDE_SHARES, "a scale of 1/32768 and a zero point of 0"),
        ("int16", {"dtype": "int8"}, "differ in type"),
    ],
)
def test_softmax_has_a_fixed_output_scale(dtype, output, cause, tmp_path):
    s = Sketch(dtype)
    softmax(s, s.input([1, 4]), **output)
    assert_refused(s, tmp_path, cause)


def test_a_signature_names_the_inputs_and_the_outputs(tmp_path):
    s = Sketch("float32")
    inputs = [s.input([1]) for _ in range(4)]
    outputs = [s.apply("RELU", [x], [1]) for x in inputs[:2]]

    def named(names, tensors):
        return [schema.TensorMapT(*pair) for pair in zip(names, tensors, strict=True)]

    ends = named(["count", "a-b", "A_b", "*/ é"], inputs[::-1]), named(["scores", "x:0"], outputs)
    s.model.signatureDefs = [schema.SignatureDefT(*ends, "serve")]
    macros = Compiled(s.save(tmp_path / "m"), tmp_path).macros
    assert {key: value for key, value in macros.items() if re.match("(IN|OUT)PUT_", key)} == {
        "INPUT_COUNT": "4",
        "INPUT_COUNT_3": "3",
        "INPUT_A_B": "2",
        "INPUT_A_B_1": "1",
        "INPUT_0": "0",
        "OUTPUT_COUNT": "2",
        "OUTPUT_SCORES": "0",
        "OUTPUT_X_0": "1",
    }


def test_the_manual_has_the_compilers_own_table_of_operators():
    manual = (ROOT / "docs/models.md").read_text()
    assert f"\n\n{operator_table()}\n\n" in manual, "paste in what --operators prints"
