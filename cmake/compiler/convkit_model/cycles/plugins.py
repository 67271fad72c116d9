"""Builds the QEMU plugin that traces a core."""

import re
import subprocess
from pathlib import Path

from ..errors import Obstacle, Refusal
from ..target.tools import require_tool

# Each version of the plugins' interface, with the first QEMU that has it.
INTERFACES: dict[int, tuple[int, ...]] = {1: (), 2: (9, 0), 3: (9, 1)}


class NoPlugin(Refusal):
    """Some builds of QEMU take none."""


def built_plugin(family: str, emulator: str, folder: Path) -> Path:
    said = subprocess.run([require_tool(emulator), "--version"], capture_output=True, text=True)
    release = tuple(map(int, re.findall(r"\d+", said.stdout.partition("version")[2])[:2]))
    version = max(version for version, first in INTERFACES.items() if release >= first)
    source, plugin = Path(__file__).with_name(family) / "plugin.c", folder / "plugin.so"
    command = (
        require_tool("cc"),
        "-O2",
        "-shared",
        "-fPIC",
        f"-DVERSION={version}",
    )
    if subprocess.run([*command, source, "-o", plugin], capture_output=True).returncode != 0:
        raise NoPlugin(Obstacle("this machine cannot build the cycle model's plugin for QEMU"))
    return plugin
