"""Says what to install, for a program or a library that is missing."""

import re
import shutil
from pathlib import Path

from ..errors import refuse

ARM_BARE_METAL = "gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib libnewlib-arm-none-eabi"
# Debian's and Ubuntu's packages, by the pattern of a program's name.
PACKAGES = {
    r"arm-none-eabi-.*": ARM_BARE_METAL,
    r"(\w+-linux-gnu\w*)-[gc].*": r"g++-\1",
    r"[cg]\+\+|g?cc": "g++",
    r"clang(?:\+\+)?(-\d+|)": r"clang\1",
    r"qemu-system-arm": "qemu-system-arm",
    r"qemu-\w+": "qemu-user",
    r"llvm-.*": "llvm-19",
    r"cmake": "cmake make",
}


def advice(packages: str) -> str:
    return f"On Debian or Ubuntu: sudo apt install {packages}"


NO_XSIMD = (
    "the compiler does not find xsimd, without which x86 gets slow scalar code. "
    f"{advice('libxsimd-dev')}. Or add -isystem and its folder to --compiler, "
    "or -DCONVKIT_SCALAR=1 to go without"
)


def require_tool(program: str) -> str:
    if not shutil.which(program):
        matches = ((re.fullmatch(key, Path(program).name), it) for key, it in PACKAGES.items())
        known = [f". {advice(found.expand(packages))}" for found, packages in matches if found]
        refuse(f"it needs the program {program!r}, which was not found{''.join(known[:1])}")
    return program
