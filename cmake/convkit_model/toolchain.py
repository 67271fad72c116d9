"""Runs the user's compiler, and measures what it made."""

import re
import shlex
import subprocess
from pathlib import Path

from .graph import ModelError, require

# The sections that a linker puts in flash, in ELF, COFF and Mach-O objects.
STORED = r"\.(?:text|s?rodata|rdata|s?data|ARM\.ex|eh_frame|[px]data)\S*|__(?:text|const|cstring|literal\d+)"


class Compiler:
    def __init__(self, text: str, include: Path) -> None:
        try:
            self.command = shlex.split(text)
        except ValueError as error:
            raise ModelError(f"--compiler is not a command: {error}") from error
        require(self.command, "--compiler is empty")
        macros = self.ask("-dM", "-E", "-x", "c++", "-")
        # They follow the user's words, the first of which may be a launcher.
        self.flags = [f"-I{include}", "-fno-lto"]
        if not any(word.startswith(("-std=", "--std=")) for word in self.command):
            self.flags.append("-std=c++17")
        if "__clang__" in macros:
            self.flags.append("-fconstexpr-steps=2147483647")
        else:
            self.flags += [
                "-fconstexpr-ops-limit=1099511627776",
                "-fconstexpr-loop-limit=2147483647",
            ]
        # Exceptions would link the unwinder. With clang, xsimd 8.1 needs them.
        needs_throw = "__clang__" in macros and "__SSE2__" in macros
        self.flags.append("-fignore-exceptions" if needs_throw else "-fno-exceptions")

    def ask(self, *words: str) -> str:
        command = [*self.command, *words]
        return subprocess.run(
            command, input="", stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    def run(self, *words: str) -> None:
        subprocess.run([*self.command, *self.flags, *words], check=True)

    def objdump(self) -> str:
        return self.ask("-print-prog-name=objdump").strip()


def flash_bytes(objdump: str, built: str) -> int:
    """Of an object or an archive. Zero if that objdump cannot tell, which must not fail a build."""
    try:
        listing = subprocess.run([objdump, "-h", built], capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return 0
    sizes = re.findall(
        rf"^ *\d+ (?:{STORED}) +([0-9a-f]+) ", listing.decode(errors="replace"), re.M
    )
    return sum(int(size, 16) for size in sizes)
