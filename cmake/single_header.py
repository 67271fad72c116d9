"""Prints all of convkit, except the thread pool, as one header."""

import re
from pathlib import Path


def inlined(path: Path, seen: set[Path]) -> str:
    if path in seen:
        return ""
    seen.add(path)
    return re.sub(
        r'^#include "(.*)"\n',
        lambda include: inlined((path.parent / include[1]).resolve(), seen),
        path.read_text().replace("#pragma once\n", ""),
        flags=re.MULTILINE,
    )


if __name__ == "__main__":
    root = Path(__file__).resolve().parent.parent
    licence = (root / "LICENSE").read_text()
    print(f"/*\n{licence}*/\n#pragma once\n{inlined(root / 'include/convkit/convkit.hpp', set())}")
