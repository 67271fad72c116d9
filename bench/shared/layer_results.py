"""Reads the results of `bench/run.sh layers`."""

import sys
from pathlib import Path
from typing import NamedTuple

from tables import DATA, rows_of

CORES = {"n1": "neoverse-n1", "a55": "cortex-a55", "a53": "cortex-a53", "v2": "neoverse-v2"}
PEERS = ("onednn", "xnnpack", "ncnn", "acl")
TYPE_SUFFIXES = {"f32": "", "s8": "_int8", "u8": "_int8_unsigned"}


class Result(NamedTuple):
    cost: float
    workspace: int
    kernel: str = ""


Layer = dict[str, Result]  # By contender.
Race = dict[tuple[str, str], Layer]  # By suite and layer.


def read_race(path: Path) -> Race:
    """For a modelled target, the costs are its cycles, and the peers are the recorded ones."""
    core = CORES.get(path.stem)
    regions = rows_of(path.with_stem(path.stem + "-cycles")) if core else []
    cycles = {row["region"]: row["cycles"] for row in regions}
    race: Race = {}
    for row in rows_of(path):
        region = f"{row['suite']}/{row['layer']}/{row['contender']}"
        if row["check"] != "ok" and not row["contender"].startswith(PEERS):
            sys.exit(f"{region} gave a wrong result")
        race.setdefault((row["suite"], row["layer"]), {})[row["contender"]] = Result(
            float(cycles.get(region, row["cost"])), int(row["workspace_bytes"]), row["kernel"]
        )
    for row in rows_of(DATA / "arm_peers.csv"):
        if row["core"] == core and (row["suite"], row["layer"]) in race:
            race[row["suite"], row["layer"]][row["peer"] + TYPE_SUFFIXES[row["type"]]] = Result(
                float(row["cycles"]), int(row["workspace_bytes"])
            )
    return race


def suites_of(race: Race) -> list[str]:
    return list(dict.fromkeys(suite for suite, _ in race))


def fastest(layer: Layer, prefixes: tuple[str, ...], is_int8: bool = False) -> Result | None:
    found = [
        result
        for name, result in layer.items()
        if name.startswith(prefixes) and ("int8" in name) == is_int8
    ]
    return min(found, key=lambda result: result.cost) if found else None
