"""Writes a compiled model's files, and the table that describes it."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from . import cpp
from .calls import Calls
from .graph import C_TYPES, Tensor
from .lower import Program
from .memory import Layout, chain_rows
from .probe import FRUGAL_OPTIONS, QUICK, STREAM, Plan, Plans
from .steps import Convolution, Step

PACKED_ALIGNMENT = 128

PACKER_MAIN = """
template <class Weight>
std::vector<Weight> next_weights(std::istream& from, std::size_t count) {{
  std::vector<Weight> weights(count);
  from.read(reinterpret_cast<char*>(weights.data()), static_cast<std::streamsize>(count * sizeof(Weight)));
  return weights;
}}

bool report(const char* layer, convkit::status result) {{
  if (!result.ok()) std::fprintf(stderr, "convkit: %s: %s\\n", layer, result.message());
  return result.ok();
}}

void explain_illegal_instruction(int /*signal*/) {{
  std::fputs("convkit: this machine cannot run the model's instructions, and so cannot pack its weights. "
             "Build it as a cross build, by setting CMAKE_SYSTEM_NAME, or for a processor that this machine has\\n", stderr);
  std::_Exit(1);
}}

alignas({alignment}) char packed[{size}];

}}  // namespace

// Its arguments name the weights to read, and the file to write.
int main(int /*count*/, char** arguments) {{
  std::signal(SIGILL, explain_illegal_instruction);
  std::ifstream from(arguments[1], std::ios::binary);
{calls}
  std::ofstream to(arguments[2], std::ios::binary);
  return from && to.write(packed, sizeof packed).flush() ? 0 : 1;
}}
"""


def wrapped(call: str) -> str:
    return call.replace(", at.", ",\n      at.").replace(", ops::into", ",\n    ops::into")


@dataclass
class Model:
    name: str
    origin: str  # The file's name, made plain.
    program: Program
    plans: Plans
    layout: Layout
    arm_profile: int

    def tensor_macros(self, role: str, tensors: list[Tensor]) -> list[str]:
        lines = [f"#define {self.name.upper()}_{role}_COUNT {len(tensors)}"]
        for i, t in enumerate(tensors):
            scale = 1.0 if t.is_real or not len(t.scales) else t.scale
            values = {
                "BYTES": t.bytes,
                "TYPE": C_TYPES[t.dtype],
                "RANK": len(t.shape),
                "SHAPE": cpp.braced(t.shape or [1]),
                "SCALE": cpp.real(scale),
                "ZERO_POINT": f"({t.zero_point})" if t.zero_point < 0 else t.zero_point,
            }
            lines += [
                f"/* {t.name} */",
                *(
                    f"#define {self.name.upper()}_{role}{i}_{key} {value}"
                    for key, value in values.items()
                ),
            ]
        return lines

    def header(self) -> str:
        name, upper = self.name, self.name.upper()
        macros = "\n".join(
            [
                *self.tensor_macros("INPUT", self.program.inputs),
                "",
                *self.tensor_macros("OUTPUT", self.program.outputs),
            ]
        )
        return f"""/* {self.origin} as convkit compiled it. Do not edit. */
#ifndef {upper}_MODEL_H
#define {upper}_MODEL_H

#include <stdint.h>

/* A linker would take ARMv4T code, from a compiler that was not told the core, without a word. */
#if defined(__arm__) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE != {self.arm_profile}
#error "convkit: the model was built for another kind of Arm core: give it this file's -mcpu"
#endif

/* All the RAM but the stack. It may start at any address, and hold anything. */
#define {upper}_ARENA_BYTES {self.layout.bytes}

{macros}

#ifdef __cplusplus
extern "C" {{
#endif

/* Where a tensor lies in the arena, or null for a bad index. */
void* {name}_input(void* arena, int index);
const void* {name}_output(void* arena, int index);

/* Returns 0, or a convkit::status_code. It may overwrite the inputs. */
int {name}_run(void* arena);

#ifdef __cplusplus
}}
#endif

#endif
"""

    def write(self, folder: Path, packs_natively: bool) -> None:
        calls, packing = Calls(self.layout), Calls(self.layout)
        weights, size, pack_calls = [], 0, []
        for n, (first, last) in enumerate(self.layout.stages):
            chain, statements = self.program.steps[first:last], []
            for index, step in enumerate(chain, first):
                calls.name = packing.name = name = f"step{index}"
                calls.lines.append(f"\n// {step.title}")
                if isinstance(step, Convolution):
                    plan = self.plans[step, self.layout.manners[step]]
                    calls.lines.append(calls.plan(step))
                    calls.lines.append(
                        f"static_assert({name}.workspace_bytes() == {plan.workspace} && {name}.packed_bytes() == {plan.packed}, SAME_FLAGS);"
                    )
                    if packs_natively:
                        packing.lines.append(calls.plan(step))
                        weights.append(step.weights.values.tobytes())
                        loaded = f"next_weights<{cpp.type_of(step.weights.dtype)}>(from, {step.weights.size})"
                        call = f"{name}.pack({packing.pack_arguments(step, loaded)}, {{packed + {size}, {plan.packed}}})"
                        pack_calls.append(
                            f"  if (!report({cpp.quoted(f'{self.origin}: {step.title}')}, {call})) return 1;"
                        )
                        calls.define(
                            "convkit::const_packed_weights",
                            "packed",
                            f"{{{self.name}_packed_weights + {size}, {plan.packed}}}",
                        )
                        size += -(-plan.packed // PACKED_ALIGNMENT) * PACKED_ALIGNMENT
                    else:
                        arguments = calls.pack_arguments(
                            step, calls.constant("weights", step.weights.values)
                        )
                        calls.define("auto", "packed", f"{name}.packed({arguments})")
                statements += calls.whole(step) if len(chain) == 1 else [calls.link(chain, step)]
            if len(chain) > 1:
                source, rows = chain[0].inputs[0], chain_rows(chain)
                assert rows
                statements = [
                    f"ops::run_rows({calls.source(source)}, {source.size // rows[0]}, {', '.join(statements)})"
                ]
            checked = [
                f"  if (const auto done = {wrapped(call)}; !done.ok()) return done;"
                for call in statements[:-1]
            ]
            calls.lines += [
                f"convkit::status stage{n}(ops::arena at) {{",
                *checked,
                f"  return {wrapped(statements[-1])};",
                "}",
            ]

        (folder / f"{self.name}.h").write_text(self.header())
        (folder / f"{self.name}_constants.hpp").write_text("".join(calls.constants))
        sizes = {"weights": sum(map(self.flash_of, self.program.steps)), "arena": self.layout.bytes}
        (folder / f"{self.name}_sizes.json").write_text(json.dumps(sizes))
        embedding = ""
        if packs_natively:
            includes = "".join(
                f"#include <{header}>\n"
                for header in (
                    "convkit/convkit.hpp",
                    "csignal",
                    "cstdio",
                    "cstdlib",
                    "fstream",
                    "vector",
                )
            )
            main = PACKER_MAIN.format(
                alignment=PACKED_ALIGNMENT, size=max(size, 1), calls="\n".join(pack_calls)
            )
            body = self.options() + "".join(packing.constants) + "\n".join(packing.lines)
            packer = f"{includes}\nnamespace {{\n\n{body}\n{main}"
            embedding = self.write_packer(folder, packer, b"".join(weights))
        (folder / f"{self.name}.cpp").write_text(self.source(calls.lines, embedding))

    def write_packer(self, folder: Path, source: str, weights: bytes) -> str:
        """Returns the C++ that embeds what it will pack."""
        (folder / f"{self.name}_weights.bin").write_bytes(weights)
        (folder / f"{self.name}_packer.cpp").write_text(source)
        path = cpp.quoted(cpp.quoted(str(folder.resolve() / f"{self.name}_packed.bin")))
        digest = hashlib.sha256(source.encode() + weights).hexdigest()
        return (
            "// A compiler's cache does not see an embedded file, so this stands for its contents.\n"
            f'static_assert(true, "{digest}");\n'
            f"CONVKIT_EMBED({self.name}_packed_weights, {path});\n"
        )

    def options(self) -> str:
        return FRUGAL_OPTIONS * any(
            manner != QUICK
            for step, manner in self.layout.manners.items()
            if isinstance(step, Convolution)
        )

    def source(self, lines: list[str], embedding: str) -> str:
        name, count = self.name, len(self.layout.stages)
        inputs, outputs = (
            cpp.braced(self.layout.offsets[t.storage] for t in ends)
            for ends in (self.program.inputs, self.program.outputs)
        )
        stages = (
            f"constexpr ops::call stages[] = {cpp.braced(f'stage{n}' for n in range(count))};"
            if count
            else "constexpr convkit::span<const ops::call> stages;"
        )
        body = "\n".join(lines)
        return f"""// {self.origin} as convkit compiled it. Do not edit.
#include "{name}.h"

#include <convkit/operators.hpp>

#define SAME_FLAGS "convkit: build this file with the flags that it was generated for"
{embedding}
namespace {{

namespace ops = convkit::detail::operators;
#include "{name}_constants.hpp"
{self.options()}{body}

{stages}
constexpr std::size_t inputs[] = {inputs};
constexpr std::size_t outputs[] = {outputs};

}}  // namespace

void* {name}_input(void* arena, int index) {{ return ops::tensor_at(arena, inputs, index); }}
const void* {name}_output(void* arena, int index) {{ return ops::tensor_at(arena, outputs, index); }}
int {name}_run(void* arena) {{ return ops::run_calls(arena, stages); }}
"""

    def plan_of(self, step: Step) -> Plan | None:
        return (
            self.plans[step, self.layout.manners[step]] if isinstance(step, Convolution) else None
        )

    def flash_of(self, step: Step) -> int:
        plan = self.plan_of(step)
        return (plan.packed if plan else 0) + sum(
            t.bytes for t in step.inputs if t.data is not None
        )

    def table(self) -> str:
        rows = [("Layer", "Output", "Algorithm", "Weights", "RAM")]
        for stage, in_use in zip(self.layout.stages, self.layout.in_use, strict=True):
            for step in self.program.steps[stage[0] : stage[1]]:
                plan, by_rows = self.plan_of(step), self.layout.manners.get(step) == STREAM
                algorithm = ", ".join(
                    filter(None, [plan.name if plan else "", "by rows" * by_rows])
                )
                shape = "x".join(map(str, step.output.shape))
                rows.append((step.label, shape, algorithm, str(self.flash_of(step)), str(in_use)))
        widths = [max(len(row[i]) for row in rows) for i in range(5)]
        return "\n".join(
            "  ".join(f"{cell:{'<' if i < 3 else '>'}{widths[i]}}" for i, cell in enumerate(row))
            for row in rows
        )
