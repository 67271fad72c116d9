"""Runs the user's compiler, and measures what it made."""

import copy
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from ..errors import refuse, require
from .tools import require_tool

# The sections that a linker puts in flash, in ELF, COFF and Mach-O objects.
STORED = r"\.(?:text|s?rodata|rdata|s?data|ARM\.ex|eh_frame|[px]data)\S*|__(?:text|const|cstring|literal\d+)"


def run(command: list[str], folder: str | None = None) -> None:
    """A compiler prints its own errors."""
    done = subprocess.run(command, cwd=folder)
    require(done.returncode == 0, f"the compiler failed: {shlex.join(command)}")


class Compiler:
    def __init__(self, text: str, include: Path) -> None:
        try:
            self.command = shlex.split(text)
        except ValueError as error:
            refuse(f"the compiler's command cannot be read: {error}")
        require(self.command, "the compiler's command is empty")
        require_tool(self.command[0])
        self.macros = macros = dict(re.findall(r"#define (\w+) (.*)", self.preprocess("", "-dM")))
        # They follow the user's words, the first of which may be a launcher.
        self.flags = [f"-I{include}", "-fno-lto"]
        if not any(word.startswith(("-std=", "--std=")) for word in self.command):
            self.flags.append("-std=c++17")
        else:
            is_new = int(macros.get("__cplusplus", "0").rstrip("L")) >= 201703
            require(is_new, "it needs C++17 or later: change the -std of the compiler's command")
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

    def ask(self, *words: str, text: str = "") -> str:
        done = subprocess.run(
            [*self.command, *words], input=text, stdout=subprocess.PIPE, text=True
        )
        require(done.returncode == 0, f"the compiler does not work: {shlex.join(self.command)}")
        return done.stdout

    def preprocess(self, text: str, *flags: str) -> str:
        return self.ask(*flags, "-E", "-x", "c++", "-", text=text)

    def has_header(self, name: str) -> bool:
        question = f"#if __has_include(<{name}>)\nconvkit_found\n#endif\n"
        return "convkit_found" in self.preprocess(question)

    @property
    def lacks_xsimd(self) -> bool:
        """Whether that alone leaves it without vectors."""
        wants = "__SSE2__" in self.macros and self.macros.get("CONVKIT_SCALAR", "0") == "0"
        return wants and not self.has_header("xsimd/xsimd.hpp")

    def run(self, *words: str) -> None:
        run([*self.command, *self.flags, *words])

    def compile(self, source: Path, built: Path) -> None:
        self.run("-c", str(source), "-o", str(built))

    def with_flags(self, *flags: str) -> "Compiler":
        other = copy.copy(self)
        other.flags = [*self.flags, *flags]
        return other

    def join(self, objects: list[Path], built: Path) -> None:
        """Into one object."""
        run([*self.command, "-r", "-nostdlib", *map(str, objects), "-o", str(built)])

    def objdump(self) -> str:
        return self.ask("-print-prog-name=objdump").strip()


def note_for(probe: Path) -> Path:
    return probe.with_name(probe.name.replace("_probe.cpp", "_command.json"))


def note_and_run(command: list[str]) -> None:
    """As a probe's launcher. It notes all but the files, for `compile_as_noted`."""
    words, kept, files = iter(command), [], {}
    for word in words:
        if word in ("-o", "-c", "-MT", "-MF"):
            files[word] = Path(next(words))
        elif word not in ("-MD", "-MMD"):
            kept.append(word)
    note_for(files["-c"]).write_text(json.dumps({"command": kept, "folder": str(Path.cwd())}))
    run(command)


def compile_as_noted(probe: Path, source: Path, built: Path) -> None:
    noted = json.loads(note_for(probe).read_text())
    run([*noted["command"], "-c", str(source), "-o", str(built)], noted["folder"])


def host_command() -> str:
    for name in ("c++", "g++", "clang++"):
        if shutil.which(name):
            return name
    refuse(
        "packing its weights needs a C++ compiler for this machine, and there is no c++, g++ or "
        "clang++: install one, or name it with CONVKIT_HOST_COMPILER in CMake or --host-compiler"
    )


def flash_bytes(objdump: str, built: str, section: str | None = None) -> int:
    """Of an object, an archive or an image. Zero if that objdump cannot tell, which must not fail a build."""
    try:
        listing = subprocess.run([objdump, "-h", built], capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return 0
    stored = f"{STORED}|{re.escape(section)}" if section else STORED
    sizes = re.findall(
        rf"^ *\d+ (?:{stored}) +([0-9a-f]+) ", listing.decode(errors="replace"), re.M
    )
    return sum(int(size, 16) for size in sizes)
