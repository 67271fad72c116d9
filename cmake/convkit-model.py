#!/usr/bin/env python3
"""Compiles a .tflite or .onnx model into C++ that calls convkit. See --help."""

import sys
from importlib.util import find_spec
from pathlib import Path

sys.dont_write_bytecode = True
if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit(f"convkit: compiling a model needs Python 3.10 or later, and not {sys.executable}")
if not find_spec("numpy"):
    sys.exit(
        "convkit: compiling a model needs NumPy, and the package that reads its file. Install them "
        f'with: {sys.executable} -m pip install "tflite>=2.18" "onnx>=1.18"'
    )

folder = Path(__file__).resolve().parent
sys.path.insert(0, str(folder / "compiler"))
from convkit_model.command.script import main  # noqa: E402

# Installing rewrites this path.
sys.exit(main(folder / "../include"))
