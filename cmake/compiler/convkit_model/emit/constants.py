"""The arrays that a model keeps in flash. They have a file of their own, to keep the source readable."""

import hashlib
from collections import Counter
from pathlib import Path

from .. import cpp
from ..ir import Array

# A compiler needs about 20 bytes of memory for each byte of a string.
MOST_SPELLED_BYTES = 8 << 20
EMBEDDED_ALIGNMENT = 128  # That of CONVKIT_EMBED.


class Constants:
    def __init__(self, model: str, alignment: int, packed_bytes: int) -> None:
        self.model, self.alignment = model, alignment
        self.parts = ['#pragma GCC diagnostic ignored "-Woverlength-strings"\n']
        self.names: dict[tuple[str, bytes], str] = {}  # Each array is stored once.
        self.uses = Counter[str]()
        self.embedded = bytearray() if packed_bytes > MOST_SPELLED_BYTES else None

    def unused(self, name: str) -> str:
        """That name, or a later one's if it has been taken."""
        self.uses[name] += 1
        return name if self.uses[name] == 1 else f"{name}_{self.uses[name]}"

    def array(self, name: str, values: Array) -> str:
        key = values.dtype.name, values.tobytes()
        if key not in self.names:
            self.names[key] = self.unused(name)
            self.parts.append(cpp.array(self.names[key], values))
        return self.names[key]

    def packed(self, name: str, data: bytes) -> str:
        """Returns their address."""
        if self.embedded is None:
            declared = f"alignas({self.alignment}) constexpr unsigned char {name}[]"
            self.parts.append(f"{declared} =\n{cpp.long_string(data)};\n")
            return name
        offset = len(self.embedded)
        self.embedded += data + bytes(-len(data) % EMBEDDED_ALIGNMENT)
        return f"{self.model}_packed_weights + {offset}"

    def write(self, folder: Path) -> None:
        with Path(folder, f"{self.model}_constants.hpp").open("w") as stream:
            stream.write(self.embedding(folder) if self.embedded else "")
            stream.writelines(["namespace {\n", *self.parts, "}  // namespace\n"])

    def embedding(self, folder: Path) -> str:
        assert self.embedded
        path = Path(folder, f"{self.model}_weights.bin")
        path.write_bytes(self.embedded)
        return (
            "// A compiler's cache does not see an embedded file, so this stands for its contents.\n"
            f'static_assert(true, "{hashlib.sha256(self.embedded).hexdigest()}");\n'
            f"CONVKIT_EMBED({self.model}_packed_weights, {cpp.quoted(cpp.quoted(str(path)))});\n"
        )
