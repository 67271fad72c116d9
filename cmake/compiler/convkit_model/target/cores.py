"""The targets that `--target` names, each as a compiler's command."""

import os
import platform

from .toolchain import host_command

CORTEX_M = "arm-none-eabi-g++ -O2 -mthumb"
AARCH64 = "aarch64-linux-gnu-g++ -O2"
CORES = {
    "cortex-m0": f"{CORTEX_M} -mcpu=cortex-m0",
    "cortex-m0plus": f"{CORTEX_M} -mcpu=cortex-m0plus",
    "cortex-m3": f"{CORTEX_M} -mcpu=cortex-m3",
    "cortex-m4": f"{CORTEX_M} -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard",
    "cortex-m7": f"{CORTEX_M} -mcpu=cortex-m7 -mfpu=fpv5-sp-d16 -mfloat-abi=hard",
    "cortex-m33": f"{CORTEX_M} -mcpu=cortex-m33 -mfpu=fpv5-sp-d16 -mfloat-abi=hard",
    "cortex-m55": f"{CORTEX_M} -mcpu=cortex-m55 -mfloat-abi=hard",
    "cortex-a53": f"{AARCH64} -mcpu=cortex-a53 -DCONVKIT_MACHINE=cortex_a53",
    "cortex-a55": f"{AARCH64} -mcpu=cortex-a55 -DCONVKIT_MACHINE=cortex_a55",
    "cortex-a72": f"{AARCH64} -mcpu=cortex-a72",
    "cortex-a76": f"{AARCH64} -mcpu=cortex-a76 -DCONVKIT_MACHINE=cortex_a76",
    "neoverse-n1": f"{AARCH64} -mcpu=neoverse-n1",
    "neoverse-v2": f"{AARCH64} -march=armv8.6-a+fp16 -DCONVKIT_MACHINE=neoverse_v2",
}
NATIVE = "native"
TARGETS = NATIVE, *CORES


def native_flag() -> str:
    return "-mcpu=native" if platform.machine().lower() in ("aarch64", "arm64") else "-march=native"


def command_for(target: str, is_dispatched: bool = False) -> str:
    """DISPATCH starts from this machine's baseline."""
    if target == NATIVE:
        return f"{os.environ.get('CXX') or host_command()} -O2 {native_flag() * (not is_dispatched)}".strip()
    return CORES[target]
