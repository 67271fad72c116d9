"""The C header, which is all that a model's users see."""

from collections.abc import Sequence

from .. import cpp
from ..ir import Value
from .model import Model


def tensor_macros(prefix: str, tensors: Sequence[Value]) -> str:
    lines = [f"#define {prefix}_COUNT {len(tensors)}"]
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


def header(model: Model) -> str:
    name, upper, ends = model.name, model.name.upper(), model.layout.lifetimes
    return f"""/* {model.file} as convkit compiled it. Do not edit. */
#ifndef {upper}_MODEL_H
#define {upper}_MODEL_H

#include <stdint.h>

/* A linker would take ARMv4T code, from a compiler that was not told the core, without a word. */
#if defined(__arm__) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE != {model.machine.arm_profile}
#error "convkit: the model was built for another kind of Arm core: give it this file's -mcpu"
#endif

/* All the RAM but the stack. It may start at any address, and hold anything. */
#define {upper}_ARENA_BYTES {model.layout.bytes}

{tensor_macros(f"{upper}_INPUT", ends.inputs)}

{tensor_macros(f"{upper}_OUTPUT", ends.outputs)}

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
