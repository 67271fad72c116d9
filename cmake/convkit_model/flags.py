"""Gives a model the processor and the ABI of the targets that link it, in a CMake build."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from .graph import require

# These decide which instructions a program may hold, so all that share a model must agree on them.
PROCESSOR = re.compile(r"-m(?!llvm)|--target=")
# These are taken over too, where all have them.
MANNER = re.compile(
    r"--?specs=|--sysroot=|-ffixed-|-f(no-)?(short-enums|short-wchar|pic|PIC)$|-DCONVKIT_SCALAR"
    r"|-DCONVKIT_MACHINE=(application|x86|microcontroller|cortex_a\d+|neoverse_v2)$"
)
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
        return [word for word in words if PROCESSOR.match(word) or MANNER.match(word)]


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


def inherited(own: list[str], users: dict[str, list[str]]) -> list[str]:
    """The flags that follow the model's own."""
    special = [flag for flag in own if any(flag not in flags for flags in users.values())]
    if not users or any(flag.startswith(("-mcpu=", "-march=")) for flag in special):
        return []
    wishes = {
        name: {flag for flag in flags if PROCESSOR.match(flag) and flag not in own}
        for name, flags in users.items()
    }
    require(
        len(set(map(frozenset, wishes.values()))) == 1,
        "the targets that link it are built for different processors: "
        + ", ".join(
            f"{name} with {' '.join(sorted(flags)) or 'no flags'}" for name, flags in wishes.items()
        )
        + ". Add the model once for each, or give it its own -mcpu or -march with target_compile_options",
    )
    decided = {flag.partition("=")[0] for flag in special}
    common = [
        flag
        for flag in next(iter(users.values()))
        if all(flag in flags for flags in users.values()) and flag.partition("=")[0] not in decided
    ]
    return common + special


def response_files(model: str, listings: list[Path]) -> tuple[str, str]:
    """The compiler's last flags, and those that link the packer. C++ is the last listing."""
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
    # The probe is read as an object, and the weights are embedded by the assembler.
    last = [*inherited(own, users), "-fno-lto"]
    runtimes = [w for w in targets[model].words if re.match(r"-f|-pg?$|-stdlib=|--?coverage$", w)]
    return spelled(last), spelled([*runtimes, *own, *last])


def spelled(words: list[str]) -> str:
    return "".join(re.sub(r"""([\s\\'"])""", r"\\\1", word) + "\n" for word in words)
