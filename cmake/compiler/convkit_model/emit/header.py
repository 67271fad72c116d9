"""The C header, which is all that a model's users see."""

import re
from collections.abc import Sequence

from .. import cpp
from ..ir import Value
from .entries import entries_of
from .model import Model


def index_macros(prefix: str, count: int, names: Sequence[tuple[str, int]]) -> list[str]:
    """A name that would be another's, or the count's, gains its index."""
    macros = {"COUNT": count}
    for name, index in names:
        word = "_".join(re.findall("[A-Z0-9]+", name.upper()))
        while not word or word in macros:
            word = f"{word}_{index}".lstrip("_")
        macros[word] = index
    return [f"#define {prefix}_{word} {value}" for word, value in macros.items()]


def tensor_macros(prefix: str, tensors: Sequence[Value], names: Sequence[tuple[str, int]]) -> str:
    lines = index_macros(prefix, len(tensors), names)
    for i, tensor in enumerate(tensors):
        number = tensor.number
        macros = {
            "BYTES": tensor.type.bytes,
            "TYPE": cpp.type_of(tensor.dtype).removeprefix("std::"),
            "RANK": len(tensor.shape),
            "SHAPE": cpp.braced(tensor.shape or [1]),
            "SCALE": cpp.real(number.scale if number.is_quantised else 1),
            "ZERO_POINT": f"({number.zero_point})" if number.zero_point < 0 else number.zero_point,
        }
        lines.append(f"/* {tensor.name} */")
        lines += [f"#define {prefix}{i}_{key} {value}" for key, value in macros.items()]
    return "\n".join(lines)


def sizes(model: Model, upper: str) -> str:
    lines = [
        "/* The RAM that it works in. It may start at any address, and hold anything. */",
        f"#define {upper}_ARENA_BYTES {model.layout.bytes}",
    ]
    if model.layout.lifetimes.has_state:
        lines.append(
            "/* What one signal keeps between steps. It may lie anywhere, and be copied. */"
        )
        lines.append(f"#define {upper}_STATE_BYTES {model.state.bytes}")
    if model.delay is not None:
        lines.append("/* So many rows of output come before the model's first. */")
        lines.append(f"#define {upper}_DELAY {model.delay}")
    if model.options.workers is not None:
        lines.append("/* The most parts that may run at once. */")
        lines.append(f"#define {upper}_WORKERS {model.options.workers}")
    if model.options.profile:
        lines.append("/* A profile has so many layers' ticks. */")
        lines.append(f"#define {upper}_LAYER_COUNT {len(model.layers)}")
    return "\n".join(lines)


EXECUTOR = """
/* It calls task(job, part, worker) once for each part below `parts`, with a worker below `workers`
   that no other call has at the time, and returns when all are done. */
#ifndef CONVKIT_EXECUTOR
#define CONVKIT_EXECUTOR
typedef void convkit_task(void* job, size_t part, size_t worker);
typedef void convkit_executor(void* context, size_t parts, size_t workers, convkit_task* task,
                              void* job);
#endif
"""


def calls(model: Model, name: str) -> str:
    lines = (
        f"\n/* {entry.comment} */\n" * bool(entry.comment) + f"{entry.signature(name)};\n"
        for entry in entries_of(model)
    )
    types = EXECUTOR * (model.options.workers is not None)
    return types + "".join(lines).rstrip()


def overload(model: Model, name: str) -> str:
    """For the library's own executors."""
    if model.options.workers is None:
        return ""
    shared = entries_of(model)[-1]
    buffers = shared._replace(arguments=shared.arguments[:-2])
    return f"""

extern "C++" {{
template <class Executor>
{buffers.signature(name)[:-1]}, Executor&& executor) {{
  auto* given = &executor;
  using pointer = decltype(given);
  return {buffers.call(name)[:-1]},
      [](void* context, size_t parts, size_t workers, convkit_task* task, void* job) {{
        (**static_cast<pointer*>(context))(
            parts, workers, [=](size_t part, size_t worker) {{ task(job, part, worker); }});
      }},
      &given);
}}
}}"""


def header(model: Model, name: str) -> str:
    upper, ends = name.upper(), model.layout.lifetimes
    return f"""/* {model.file} as convkit compiled it. Do not edit. */
#ifndef {upper}_MODEL_H
#define {upper}_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A linker would take ARMv4T code, from a compiler that was not told the core, without a word. */
#if defined(__arm__) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE != {model.machine.arm_profile}
#error "convkit: the model was built for another kind of Arm core: give it this file's -mcpu"
#endif

{sizes(model, upper)}

{tensor_macros(f"{upper}_INPUT", ends.inputs, ends.graph.input_names)}

{tensor_macros(f"{upper}_OUTPUT", ends.outputs, ends.graph.output_names)}

#ifdef __cplusplus
extern "C" {{
#endif
{calls(model, name)}

#ifdef __cplusplus
}}{overload(model, name)}
#endif

#endif
"""
