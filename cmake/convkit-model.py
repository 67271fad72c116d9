#!/usr/bin/env python3
"""Compiles a .tflite model into C++ that calls convkit. See --help."""

import sys
from pathlib import Path

sys.dont_write_bytecode = True
if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit(f"convkit: compiling a model needs Python 3.10 or later, and not {sys.executable}")
try:
    import tflite

    version = getattr(tflite, "__version__", "0")
    if [int(part) for part in version.split(".")[:2]] < [2, 18]:
        raise ImportError(f"this is version {version}")
except ImportError as error:
    sys.exit(
        f"convkit: reading a .tflite file needs the tflite package, 2.18 or later ({error}). "
        f'Install it with: {sys.executable} -m pip install "tflite>=2.18"'
    )

folder = Path(__file__).resolve().parent
sys.path.insert(0, str(folder / "compiler"))
from convkit_model.command import main  # noqa: E402

# Installing rewrites this path.
sys.exit(main(folder / "../include"))
