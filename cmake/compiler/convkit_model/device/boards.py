"""QEMU's Cortex-M boards. docs/examples/firmware has their start-up code."""

from collections.abc import Mapping
from typing import NamedTuple

from ..errors import refuse

QEMU = "qemu-system-arm"
QUIET = (
    "-display none -monitor none -serial none -nic none -semihosting-config enable=on,target=native"
)
SPARE_BYTES = 1 << 20  # For a program's own code and stack.


class Board(NamedTuple):
    name: str
    timer: int
    flash_origin: int
    flash_bytes: int
    ram_origin: int
    ram_bytes: int

    @property
    def emulator(self) -> list[str]:
        return [QEMU, "-M", self.name, *QUIET.split()]

    @property
    def link_flags(self) -> list[str]:
        """They come before the linker's script."""
        memories = (f"--defsym={name}={getattr(self, name):#x}" for name in self._fields[2:])
        return ["-nostartfiles", f"-Wl,{','.join(memories)},--gc-sections,-z,noexecstack"]


CORTEX_M4 = Board("mps2-an386", 0x40028018, 0x21000000, 16 << 20, 0x20000000, 4 << 20)
# Its core runs the code of any other, too.
CORTEX_M55 = Board("mps3-an547", 0x49302018, 0x60000000, 256 << 20, 0x70000000, 256 << 20)


def is_cortex_m(macros: Mapping[str, str]) -> bool:
    return macros.get("__ARM_ARCH_PROFILE") in ("77", "'M'") and "__ARMEB__" not in macros


def board_for(macros: Mapping[str, str], is_m7: bool, flash: int, ram: int) -> Board:
    suits_m4 = int(macros["__ARM_ARCH"]) < 8 and not is_m7
    for board in [CORTEX_M4] * suits_m4 + [CORTEX_M55]:
        if flash + SPARE_BYTES <= board.flash_bytes and ram + SPARE_BYTES <= board.ram_bytes:
            return board
    refuse("it is too large for any of QEMU's boards")
