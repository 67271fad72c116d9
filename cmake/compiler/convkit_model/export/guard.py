"""The lines that open an exported source, and stop it from being built for another target."""

from .. import cpp
from ..device.boards import is_cortex_m
from ..device.devices import PROCESSORS
from ..emit.model import Model
from ..job import Job

CHOICES = "CONVKIT_MACHINE", "CONVKIT_SCALAR"


def target_of(job: Job) -> str:
    flags = " ".join(word for word in job.compiler.command if word.startswith("-m"))
    return f"{job.core} ({flags})" if job.core else flags or job.compiler.command[0]


def guard(job: Job, name: str, model: Model) -> str:
    macros = job.compiler.macros
    conditions = [f"defined({it})" for it in (*PROCESSORS, "__riscv", "__wasm__") if it in macros]
    if is_cortex_m(macros):
        is_v8 = int(macros["__ARM_ARCH"]) >= 8
        conditions += ["__ARM_ARCH_PROFILE == 'M'", f"__ARM_ARCH {'>=' if is_v8 else '<'} 8"]
    other = cpp.quoted(
        f"convkit: {name} was exported for {target_of(job)}, but is being built for another core, "
        "or with other floating-point flags. Give it those, or export it again with "
        "--target or --compiler"
    )
    lines = [
        f"#if !({' && '.join(conditions) or 1})",
        f"#error {other}",
        "#elif __cplusplus < 201703L || (!defined(__clang__) && __GNUC__ < 10)",
        f'#error "convkit: {name} needs C++17, and GCC 10 or clang 11 or later"',
    ]
    if "xsimd" in model.machine.backend:
        lines += [
            "#elif !__has_include(<xsimd/xsimd.hpp>)",
            f'#error "convkit: {name} needs xsimd"',
        ]
    lines.append("#endif")
    for choice in (it for it in CHOICES if it in macros):
        lines += [f"#undef {choice}", f"#define {choice} {macros[choice]}"]
    lines += [
        '#include "convkit/simd/target.hpp"',
        f'static_assert(__builtin_strcmp(convkit::backend(), "{model.machine.backend}") == 0,',
        f"              {other});",
    ]
    return "\n".join(lines) + "\n\n"
