"""Turns an int8 model folder that is one chain of convolutions into a C++ header."""

import ast
import csv
import struct
import sys
from pathlib import Path

CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
TYPES = {"|i1": ("b", "std::int8_t"), "<i4": ("i", "std::int32_t"), "<f4": ("f", "float")}


def read_npy(path: Path) -> tuple[tuple[int, ...], str, list[float]]:
    """Return the shape, the C++ type and the values."""
    header, _, data = path.read_bytes()[10:].partition(b"\n")
    fields = ast.literal_eval(header.decode())
    code, name = TYPES[fields["descr"]]
    return fields["shape"], name, [value for (value,) in struct.iter_unpack("<" + code, data)]


def array(name: str, path: Path) -> str:
    _, kind, values = read_npy(path)
    literals = (f"{value.hex()}F" if kind == "float" else str(value) for value in values)
    return f"inline constexpr {kind} {name}[] = {{{','.join(literals)}}};"


def convolution(name: str, op: dict[str, str], folder: Path) -> list[str]:
    shape = read_npy(folder / f"{op['input']}.npy")[0]
    height, width = shape[1:3] if len(shape) == 4 else (1, 1)
    filters = read_npy(folder / f"{op['bias']}.npy")[0][0]
    order = "hwio" if op["op"] == "DEPTHWISE_CONV_2D" else "ohwi"
    activation = {"RELU": "relu()", "NONE": "activation()"}[op["activation"]]
    layer = (
        f".input(1, {height}, {width}, {shape[-1]})"
        ".filters({filters}, {kernel_h}, {kernel_w}).stride({stride_h}, {stride_w})"
        ".dilation({dilation_h}, {dilation_w}).groups({groups})"
        ".pad({pad_top}, {pad_left}, {pad_bottom}, {pad_right})"
        f".weight_layout(convkit::{order}).activation(convkit::{activation})"
    ).format(filters=filters, **op)
    scales = ".input(float({input_scale}), {input_zero_point}).weights(scales)"
    if op["op"] == "FULLY_CONNECTED":  # TensorFlow Lite rounds this product to float.
        scales = ".input(1, {input_zero_point}).weights(float({input_scale}) * scales[0])"
    scales = (scales + ".output(float({output_scale}), {output_zero_point})").format(**op)
    return [
        f"namespace {name} {{",
        *(array(part, folder / f"{op[part]}.npy") for part in ("weights", "bias", "scales")),
        f"inline constexpr auto layer = convkit::layer{{}}{layer};",
        "struct step {",
        "  static constexpr convkit::fixed_convolution<std::int8_t, layer> conv{};",
        "  static constexpr auto packed =",
        f"      conv.packed(weights, bias, convkit::quantization{{}}{scales});",
        "};",
        "}",
    ]


def header(folder: Path) -> str:
    with (folder / "ops.csv").open(encoding="utf-8-sig", newline="") as file:
        ops = [op for op in csv.DictReader(file, skipinitialspace=True) if op["op"] in CONVOLUTIONS]
    lines = ["#pragma once", "#include <convkit/convkit.hpp>", "namespace model {"]
    lines += [array(name, folder / f"{name}.npy") for name in ("inputs", "logits")]
    for index, op in enumerate(ops):
        lines += convolution(f"op{index}", op, folder)
    features = ", ".join(f"op{index}::step" for index in range(len(ops) - 1))
    lines += [
        f"template <template <class...> class List> using features = List<{features}>;",
        f"using classifier = op{len(ops) - 1}::step;",
        "}\n",
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    try:
        Path(sys.argv[2]).write_text(header(Path(sys.argv[1])))
    except (OSError, KeyError, ValueError, IndexError) as error:
        sys.exit(f"usage: model_to_header.py MODEL_FOLDER HEADER\nnot a model folder: {error!r}")
