"""What the package takes from the rest of the repository. hatch_build.py puts it in a wheel."""

import re
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "repository" if (PACKAGE / "repository").is_dir() else PACKAGE.parents[2]
HEADERS, BOARD, LICENCE = ROOT / "include", ROOT / "docs/examples/firmware", ROOT / "LICENSE"


def version() -> str:
    config = (HEADERS / "convkit/core/config.hpp").read_text()
    return ".".join(re.findall(r"#define CONVKIT_VERSION_[A-Z]{5} (\d+)", config))
