"""The arrays that a model keeps in flash. They have a file of their own, to keep the source readable."""

import hashlib
from collections import Counter
from pathlib import Path

import numpy as np

from .. import cpp
from ..ir import Array

# A compiler needs about 20 bytes of memory for each byte of a string.
MOST_SPELLED_BYTES = 8 << 20
EMBEDDED_ALIGNMENT = 128  # That of CONVKIT_EMBED.


class Constants:
    def __init__(
        self, model: str, alignment: int, packed_bytes: int, section: str | None = None
    ) -> None:
        """The section is for the weights. Tables stay with the code, since they are read at random."""
        self.model, self.alignment, self.section = model, alignment, section
        self.placed = f"[[gnu::section({cpp.quoted(section)})]] " if section else ""
        self.parts = ['#pragma GCC diagnostic ignored "-Woverlength-strings"\n']
        self.names: dict[tuple[str, bytes, bool], str] = {}  # Each array is stored once.
        self.weights: dict[str, Array] = {}  # By their addresses.
        self.uses = Counter[str]()
        self.embedded = bytearray() if packed_bytes > MOST_SPELLED_BYTES else None

    def unused(self, name: str) -> str:
        """That name, or a later one's if it has been taken."""
        self.uses[name] += 1
        return name if self.uses[name] == 1 else f"{name}_{self.uses[name]}"

    def array(self, name: str, values: Array, is_weights: bool = False) -> str:
        key = values.dtype.name, values.tobytes(), is_weights
        if key not in self.names:
            self.names[key] = self.unused(name)
            self.parts.append(self.placed * is_weights + cpp.array(self.names[key], values))
            if is_weights:
                self.weights[self.names[key]] = values
        return self.names[key]

    def packed(self, name: str, data: bytes) -> str:
        """Returns their address."""
        if self.embedded is None:
            declared = f"{self.placed}alignas({self.alignment}) constexpr unsigned char {name}[]"
            self.parts.append(f"{declared} =\n{cpp.long_string(data)};\n")
        else:
            name = f"{self.model}_packed_weights + {len(self.embedded)}"
            self.embedded += data + bytes(-len(data) % EMBEDDED_ALIGNMENT)
        self.weights[name] = np.frombuffer(data, np.uint8)
        return name

    def write(self, folder: Path, may_move: bool = False) -> None:
        """Files that may move need their folder on the include path."""
        with Path(folder, f"{self.model}_constants.hpp").open("w") as stream:
            stream.write(self.embedding(folder, may_move) if self.embedded else "")
            stream.writelines(["namespace {\n", *self.parts, "}  // namespace\n"])

    def embedding(self, folder: Path, may_move: bool) -> str:
        assert self.embedded
        path = Path(folder, f"{self.model}_weights.bin")
        path.write_bytes(self.embedded)
        macro = (
            f"CONVKIT_EMBED_IN({cpp.quoted(self.section)}, " if self.section else "CONVKIT_EMBED("
        )
        file = cpp.quoted(cpp.quoted(path.name if may_move else str(path)))
        return (
            "// A compiler's cache does not see an embedded file, so this stands for its contents.\n"
            f'static_assert(true, "{hashlib.sha256(self.embedded).hexdigest()}");\n'
            f"{macro}{self.model}_packed_weights, {file});\n"
        )
