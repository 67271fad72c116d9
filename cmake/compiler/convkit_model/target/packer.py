"""Packs the target's weights on this machine, with a program made of the library's own packer."""

import signal
import subprocess
from pathlib import Path

from .. import cpp
from ..errors import Obstacles, require
from ..ir import Array, Node
from ..ops.convolution import Convolution
from .probe import Machine, Plan, included
from .toolchain import Compiler

Chosen = dict[Node, tuple[Convolution, Plan]]


def source(machine: Machine, chosen: Chosen) -> str:
    arrays: list[str] = []

    def constant(purpose: str, values: Array) -> str:
        arrays.append(cpp.array(f"{purpose}{len(arrays)}", values))
        return f"{purpose}{len(arrays) - 1}"

    def job(node: Node, conv: Convolution, plan: Plan) -> str:
        number, result = conv.library_types(node.input.number)
        arguments = ", ".join([number, *map(str, plan.format_facts)])
        order = f"{plan.weight_format}<{arguments}>"
        fields = (
            f"pack_as<{number}, {result}, {order}, {cpp.boolean(plan.sums_halves)}>",
            conv.layer(node),
            conv.quantization(node, constant),
            str(conv.stored_bias().itemsize),
            cpp.braced(plan.layout_facts),
        )
        return f"// {node.origin}\n{{" + ",\n ".join(fields) + "},\n"

    jobs = "".join(job(node, *choice) for node, choice in chosen.items())
    return f"""#include <convkit/machine.hpp>

// All that packing takes from the target's machine.
struct packer_machine : convkit::machines::application {{
  static constexpr int alignment = {machine.alignment};
  static constexpr bool small_code = {cpp.boolean(machine.small_code)};
  static constexpr long l1_bytes = {machine.l1_bytes};
}};
#undef CONVKIT_MACHINE
#define CONVKIT_MACHINE packer_machine
#undef CONVKIT_SCALAR
#define CONVKIT_SCALAR 1

{included("packer.hpp")}
using namespace convkit_model;

{"".join(arrays)}
constexpr job jobs[] = {{
{jobs}}};

int main(int /*count*/, char** arguments) {{
  return pack_all(jobs, {cpp.boolean(machine.is_big_endian)}, arguments[1], arguments[2]);
}}
"""


def pack(compiler: Compiler, stem: Path, machine: Machine, chosen: Chosen) -> dict[Node, bytes]:
    """Each plan's `packed()`. The files that it writes start with the stem."""
    if not chosen:
        return {}
    code, program, plain, packed = (
        Path(f"{stem}_{name}") for name in ("packer.cpp", "packer.exe", "plain.bin", "packed.bin")
    )
    code.write_text(source(machine, chosen))
    with plain.open("wb") as stream:
        for conv, _ in chosen.values():
            stream.write(conv.weights.stored.tobytes() + conv.stored_bias().tobytes())
    # A constant expression fuses no multiply with an add. Optimising pays only for many weights.
    level = "-O1" if plain.stat().st_size > 4 << 20 else "-O0"
    compiler.run(level, "-ffp-contract=off", "-fno-fast-math", "-w", str(code), "-o", str(program))
    done = subprocess.run([program, plain, packed], stdout=subprocess.PIPE, text=True)
    require(
        done.returncode != -signal.SIGILL, "this machine cannot run what the host's compiler makes"
    )
    require(done.returncode != 1, f"the packer could not write {packed}")
    done.check_returncode()

    obstacles = Obstacles()
    for node, verdict in zip(chosen, done.stdout.splitlines(), strict=True):
        with obstacles.noted(str(node.origin)):
            require(verdict == "ok", verdict)
    obstacles.refuse_any()
    with packed.open("rb") as stream:
        found = {node: stream.read(plan.packed) for node, (_, plan) in chosen.items()}
    for file in (program, plain, packed):
        file.unlink()
    return found
