"""The host packs a target's weights into the very bytes that `packed()` gives there."""

import shutil
from operator import itemgetter

import pytest
from convkit_model import cpp, passes
from convkit_model.emit import constants
from convkit_model.errors import Refusal
from convkit_model.ir import Number, Value
from convkit_model.ops.binary import Binary
from convkit_model.ops.common import Axis
from convkit_model.ops.convolution import Convolution
from convkit_model.ops.unary import HardSwish
from convkit_model.options import Options
from convkit_model.passes.twins import in_halves
from convkit_model.target import packer, toolchain
from convkit_model.target.probe import Form, Probe, machine_in, source_of
from convkit_model.target.toolchain import Compiler
from harness import ROOT, noise
from random_graphs import DTYPES, Drawing
from test_graph import check_compiled

HOST = Compiler("g++", ROOT / "include")
ALL_FORMATS = {"as_matrix", "as_depthwise", "as_grouped", "as_winograd"}
# Each compiler, and the weight formats that these layers must reach on it.
TARGETS = {
    "arm-none-eabi-g++ -mcpu=cortex-m4 -mbig-endian": {"as_matrix", "as_depthwise"},
    "arm-none-eabi-g++ -mcpu=cortex-m55 -mfloat-abi=hard": {"as_matrix", "as_depthwise"},
    "aarch64-linux-gnu-g++ -march=armv8.6-a": ALL_FORMATS,
    "g++ -march=icelake-server": ALL_FORMATS,
}


def graph_of_layers(dtype):
    d, same = Drawing(dtype), Axis(3, before=1, after=1)
    x, image = d.input((1, 24, 24, 10)), d.input((1, 24, 24, 3))
    outputs = [
        d.add(Binary("add", d.number()), d.convolve(x), x),
        d.convolve(d.input((1, 8, 8, 60)), same, same, groups=60),
        d.convolve(image, Axis(3, 2), Axis(3, 2), 2),
    ]
    if dtype in ("int8", "float32"):
        outputs += [
            d.add(HardSwish(d.number()), d.convolve(d.input((1, 32, 32, 16)), same, same, 17)),
            d.convolve(x, same, same, groups=5),
            d.convolve(image, Axis(4, 2), Axis(4, 2), 5, transposed=True),
            d.convolve(image, Axis(3, 2), Axis(1, 2), 3, transposed=True),
            d.convolve(d.input((1, 1, 50, 4)), Axis(), Axis(5), 9),
        ]
    return passes.optimise(d.graph(*outputs))


def layers(dtype):
    return list(graph_of_layers(dtype).nodes)


def packed_on_host(target, nodes, folder, policy="automatic", may_grow=False, **options):
    """A signal's layer is packed for bands. With `may_grow`, each has its largest weights."""
    probe = Probe(nodes, Options(max_flash=1 if may_grow else None, **options))
    for node in (node for node in nodes if node.input.shape[1] == 1):
        probe.ask(node, node.op, True)
    (folder / "probe.cpp").write_text(
        source_of({Form.PLAIN: probe}).replace("convkit::automatic", f"convkit::{policy}")
    )
    target.run("-c", str(folder / "probe.cpp"), "-o", str(folder / "probe.o"))
    compiled = (folder / "probe.o").read_bytes()
    machine, plans = machine_in(compiled), probe.answers(compiled)
    pick = (lambda found: max(found, key=lambda p: p.packed)) if may_grow else itemgetter(-1)
    chosen = {node: (node.op, pick(found)) for node, found in plans.items()}
    return chosen, packer.pack(HOST, folder / "net", machine, chosen)


def packed_by_the_compiler(target, chosen, folder, policy="automatic"):
    lines = ["#include <convkit/operators.hpp>"]

    def constant(purpose, values):
        lines.append(cpp.array(f"{purpose}{len(lines)}", values))
        return f"{purpose}{len(lines) - 1}"

    for i, (node, (conv, planned)) in enumerate(chosen.items()):
        number = cpp.type_of(node.input.dtype)
        arguments = [constant("weights", conv.weights.stored), constant("bias", conv.stored_bias())]
        arguments += [] if conv.result.is_real else [conv.quantization(node, constant)]
        kind = "detail::operators::band_convolution" if planned.in_bands else "fixed_convolution"
        plan = f"{kind}<{number}, layer{i}, convkit::{policy}, {number}, options{i}>"
        lines += [
            f"constexpr convkit::options options{i}{{{planned.options}}};",
            f"constexpr auto layer{i} = {conv.layer(node)};",
            f"[[gnu::used]] constexpr auto packed{i} = convkit::{plan}{{}}.packed({', '.join(arguments)});",
        ]
    (folder / "packed.cpp").write_text("\n".join(lines))
    target.run("-c", str(folder / "packed.cpp"), "-o", str(folder / "packed.o"))
    return (folder / "packed.o").read_bytes()


@pytest.mark.parametrize("command", TARGETS)
def test_the_bytes_are_those_of_packed(command, tmp_path):
    target, nodes = Compiler(command, ROOT / "include"), sum(map(layers, DTYPES), [])
    chosen, ours = packed_on_host(target, nodes, tmp_path)
    theirs = packed_by_the_compiler(target, chosen, tmp_path)
    assert [(n.input.dtype, *chosen[n][1][:1]) for n in nodes if ours[n] not in theirs] == []
    assert {plan.weight_format for _, plan in chosen.values()} >= TARGETS[command]


def test_the_formats_of_fast_math(tmp_path):
    drawn = graph_of_layers("float32")
    nodes = [node for node in in_halves(drawn).nodes if isinstance(node.op, Convolution)]
    target = Compiler("aarch64-linux-gnu-g++ -mcpu=cortex-a76", ROOT / "include")
    chosen, ours = packed_on_host(target, nodes, tmp_path, fast_math=True)
    theirs = packed_by_the_compiler(target, chosen, tmp_path)
    assert all(ours[n] in theirs for n in nodes)
    in_half = {plan.weight_format for _, plan in chosen.values() if plan.sums_halves}
    assert in_half >= {"as_matrix", "as_depthwise", "as_winograd"}


def test_the_paired_formats(tmp_path):
    d, same = Drawing("int8"), Axis(3, before=1, after=1)
    dense, tiled = d.input((1, 1, 1, 30)), d.input((1, 8, 8, 16))
    nodes = layers("int8")
    nodes += d.graph(d.convolve(dense), d.convolve(tiled, same, same, 6)).nodes
    target = Compiler("arm-none-eabi-g++ -mcpu=cortex-m4", ROOT / "include")
    chosen, ours = packed_on_host(target, nodes, tmp_path, may_grow=True)
    theirs = packed_by_the_compiler(target, chosen, tmp_path)
    assert all(ours[n] in theirs for n in nodes)
    names = {"paired gemm", "paired dense", "depthwise on planes"}
    assert {plan.name for _, plan in chosen.values()} >= names
    assert "as_paired_winograd" in {plan.weight_format for _, plan in chosen.values()}


def test_the_format_of_last_resort(tmp_path):
    target, nodes = Compiler("aarch64-linux-gnu-g++", ROOT / "include"), layers("uint8")
    chosen, ours = packed_on_host(target, nodes, tmp_path, "reference")
    theirs = packed_by_the_compiler(target, chosen, tmp_path, "reference")
    assert all(ours[n] in theirs and chosen[n][1].weight_format == "as_plain" for n in nodes)


def test_each_layer_that_the_packer_refuses_is_named(tmp_path):
    d = Drawing("int8")
    d.convolve(d.convolve(d.convolve(d.input((1, 2, 2, 64)))))
    weights = Value.constant(
        noise(d.random, (64, 1, 1, 64), "int8"), Number("int8", (1e-3,), (40,))
    )
    for node in d.nodes[1:]:
        object.__setattr__(node.op, "weights", weights)
    target = Compiler("arm-none-eabi-g++ -mcpu=cortex-m55 -mfloat-abi=hard", ROOT / "include")
    with pytest.raises(Refusal, match=r"zero points.*, in 2 places:\n +layer 1 .*, layer 2 "):
        packed_on_host(target, d.nodes, tmp_path)


def test_large_weights_are_embedded_where_a_compilers_cache_sees_them_change(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "MOST_SPELLED_BYTES", 0)
    folder = tmp_path / 'a "folder" \\ é'
    d = Drawing("float32")
    check_compiled(d.graph(d.convolve(d.convolve(d.input((1, 1, 1, 3))))), folder, monkeypatch)
    assert "CONVKIT_EMBED" in (folder / "net_constants.hpp").read_text()

    def text_for(data):
        file = constants.Constants("net", 8, len(data))
        file.packed("weights", data)
        file.write(tmp_path)
        return (tmp_path / "net_constants.hpp").read_text()

    assert text_for(b"one") != text_for(b"two")


def test_a_missing_host_compiler_is_named(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    with pytest.raises(Refusal, match="needs a C\\+\\+ compiler for this machine.*--host-compiler"):
        toolchain.host_command()
