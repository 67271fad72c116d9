"""Gives a model the processor and the ABI of the targets that link it, in a CMake build."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import require

# What a model takes from the targets that link it.
TAKEN = re.compile(
    r"-m(?!llvm)|--(target|specs|sysroot)=|-ffixed-|-f(no-)?(short-enums|short-wchar|pic|PIC)$"
    r"|-DCONVKIT_(SCALAR|MACHINE=(application|x86|microcontroller|cortex_a\d+|neoverse_v2)$)"
)
# Without an operating system, the compiler's default for these may suit no program.
CORE = re.compile(r"-m(cpu|arch|fpu|float-abi|abi)=|--target=")
JOINED = {"-target": "--target=", "--sysroot": "--sysroot=", "--specs": "--specs=", "-D": "-D"}
FORWARDS = {"-mllvm", "-Xclang", "-Xassembler", "-Xlinker", "-Xpreprocessor"}


@dataclass
class Target:
    programs: list[str]
    words: list[str] = field(default_factory=list)

    @property
    def flags(self) -> list[str]:
        pairs = zip(["", *self.words], self.words, strict=False)
        words = (JOINED.get(last, "") + word for last, word in pairs if last not in FORWARDS)
        return [*filter(TAKEN.match, (re.sub("^-specs=", "--specs=", word) for word in words))]


def read_targets(listing: Path) -> dict[str, Target]:
    """See convkit-model-flags.cmake."""
    targets = {}
    for line in listing.read_text("utf-8", "surrogateescape").splitlines():
        fields = line.split("\t", 4)
        if len(fields) < 5:  # The rest of a definition that has several lines.
            continue
        name, programs, command, options, definitions = fields
        target = targets[name] = Target(
            programs.split(";") if programs else [], shlex.split(command)
        )
        for option in filter(None, options.split(";")):
            target.words += shlex.split(option[6:]) if option.startswith("SHELL:") else [option]
        target.words += [
            f"-D{text}" for text in definitions.split(";") if text.startswith("CONVKIT_")
        ]
    return targets


def inherited(own: list[str], users: dict[str, list[str]], is_hosted: bool) -> list[str]:
    """The flags that follow the model's own: those that all its users have, once each."""
    special = [flag for flag in own if any(flag not in flags for flags in users.values())]
    if not users or any(flag.startswith(("-mcpu=", "-march=")) for flag in special):
        return []
    cores = {
        name: " ".join(sorted({*filter(CORE.match, flags)} - {*own}))
        for name, flags in users.items()
    }
    if len({*cores.values()}) > 1:
        conflict = "the targets that link it are built for different processors: " + ", ".join(
            f"{name} with {core or 'no flags'}" for name, core in cores.items()
        )
        require(
            is_hosted,
            f"{conflict}. Add the model once for each, or give it its own -mcpu or -march",
        )
        print(f"convkit: the model takes only the flags that they share, since {conflict}")
    decided = {flag.partition("=")[0] for flag in special}
    latest_first = dict.fromkeys(reversed(next(iter(users.values()))))
    taken = [
        flag
        for flag in reversed(latest_first)
        if all(flag in flags for flags in users.values())
        and flag not in own
        and flag.partition("=")[0] not in decided
    ]
    return taken + [flag for flag in special if flag.startswith("-m")]


def response_file(model: str, listings: list[Path], is_hosted: bool) -> str:
    """The compiler's last flags. C++ is the last listing."""
    languages = [read_targets(listing) for listing in listings]
    targets = languages[-1]
    own = targets[model].flags

    def flags_of(name: str) -> list[str]:
        return [flag for language in languages for flag in language[name].flags]

    # A library that has no flags of its own stands for its programs.
    users = {
        name: flags_of(name)
        for user, target in targets.items()
        for program in target.programs
        for name in [program if set(flags_of(user)) <= set(own) else user]
    }
    # The probe is read as an object, and the assembler embeds large weights.
    last = [*inherited(own, users, is_hosted), "-fno-lto"]
    return "".join(re.sub(r"""([\s\\'"])""", r"\\\1", word) + "\n" for word in last)
