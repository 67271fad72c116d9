"""Puts the headers and the boards' start-up code in the package. carried.py finds them there."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CARRIED = "include", "docs/examples/firmware", "LICENSE"


class Carry(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An sdist has them already, and an editable install reads the checkout's.
        if not Path(self.root, "PKG-INFO").exists() and version != "editable":
            for path in CARRIED:
                source = Path(self.root).parents[1] / path
                build_data["force_include"][str(source)] = f"convkit_model/repository/{path}"
