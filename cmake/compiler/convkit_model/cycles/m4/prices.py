"""The cycles of each Cortex-M4 instruction, with no wait states. bench/shared/m4cycles has their source."""

import re
from functools import cache
from typing import NamedTuple

import capstone

REFILL = 2  # The manual's P, which is 1 to 3.
FIXED = {"ldrd|strd": 3, "[su]div": 7, "tb[bh]": 4, "vdiv|vsqrt": 14, "v(n?ml|fn?m)[as]": 3}

DECODER = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB)
DECODER.detail = True


class Instruction(NamedTuple):
    size: int
    name: str  # Without a condition, a width or a type.
    operands: str
    written: frozenset[str]

    def is_a(self, prefix: str) -> bool:
        return re.match(prefix, self.name) is not None


# Stands before the first instruction after a change of flow, which overlaps with nothing.
REFILLED = Instruction(0, "", "", frozenset())


@cache
def decode(code: bytes) -> Instruction:
    for found in DECODER.disasm(code, 0):
        written = frozenset(map(found.reg_name, found.regs_access()[1]))
        return Instruction(len(code), found.insn_name(), found.op_str, written)
    raise ValueError(f"the bytes {code.hex(' ')} are no instruction of Cortex-M4")


def waits_for_address(access: Instruction, previous: Instruction) -> bool:
    """Whether the instruction before computes or loads a part of this one's address."""
    if previous.is_a("v?(str|stm|push|ldm|pop)|ldrd"):
        return False
    address = access.operands.partition("[")[2].partition("]")[0]
    return not previous.written.isdisjoint(re.findall(r"\w+", address))


def single_access(access: Instruction, previous: Instruction) -> int:
    waits = waits_for_address(access, previous)
    follows_load = previous.is_a("v?ldr(?!d)")
    if access.operands.startswith(("d", "pc")):
        return 3 + (waits and not follows_load)
    is_buffered = access.is_a("str") and not re.search(r"\[\w+, [a-z]", access.operands)
    return (1 if is_buffered or follows_load else 2) + waits


def price(instruction: Instruction, previous: Instruction) -> int:
    """Cycles without any refill, and with aligned data."""
    if instruction.name == "it":
        return 0 if previous.size == 2 else 1
    if instruction.is_a("v?(ldm|stm|push|pop)"):
        registers = instruction.operands.partition("{")[2].split(", ")
        return 1 + sum(2 if register.startswith("d") else 1 for register in registers)
    if instruction.is_a("vmov"):
        return 2 if instruction.operands.count(",") > 1 else 1
    for prefix, cycles in FIXED.items():
        if instruction.is_a(prefix):
            return cycles + waits_for_address(instruction, previous)
    return single_access(instruction, previous) if instruction.is_a("v?(ldr|str)") else 1
