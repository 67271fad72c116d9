"""Prints a results file of bench/run.sh as Markdown tables of convkit's lead over its peers."""

import csv
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

PEERS = Path(__file__).parent / "peers"
CORES = {"n1": "neoverse-n1", "a55": "cortex-a55", "a53": "cortex-a53", "v2": "neoverse-v2"}
PEER_NAMES = ("onednn", "xnnpack", "ncnn", "acl")


@dataclass
class Result:
    cost: float
    workspace: int
    kernel: str = ""


Layer = dict[str, Result]  # By contender.
Race = dict[tuple[str, str], Layer]  # By suite and layer.
Ratio = Callable[[Layer], float | None]


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def load(path: Path) -> Race:
    """Adds modelled cycles and recorded Arm peers, or the times of the peers from PyPI."""
    core = CORES.get(path.stem)
    extra = path.with_stem(path.stem + ("-cycles" if core else "-peers"))
    rows = rows_of(path) + (rows_of(extra) if not core and extra.exists() else [])
    cycles = {row["region"]: row["cycles"] for row in rows_of(extra)} if core else {}
    race: Race = {}
    for row in rows:
        region = f"{row['suite']}/{row['layer']}/{row['contender']}"
        if row["check"] != "ok" and not row["contender"].startswith(PEER_NAMES):
            sys.exit(f"{region} gave a wrong result")
        name = row["contender"] + ("_inexact" if row["check"] == "wrong" else "")
        result = Result(
            float(cycles.get(region, row["cost"])), int(row["workspace_bytes"]), row["kernel"]
        )
        race.setdefault((row["suite"], row["layer"]), {})[name] = result
    for row in rows_of(PEERS / "arm.csv"):
        if row["core"] == core and (row["suite"], row["layer"]) in race:
            name = row["peer"] + {"f32": "", "s8": "_int8", "u8": "_int8_unsigned"}[row["type"]]
            race[row["suite"], row["layer"]][name] = Result(
                float(row["cycles"]), int(row["workspace_bytes"])
            )
    return race


def fastest(layer: Layer, prefixes: tuple[str, ...], int8: bool = False) -> Result | None:
    found = [
        result
        for name, result in layer.items()
        if name.startswith(prefixes) and ("int8" in name) == int8
    ]
    return min(found, key=lambda result: result.cost) if found else None


def lead(ours: str, *theirs: str, int8: bool = False) -> Ratio:
    def ratio(layer: Layer) -> float | None:
        mine, other = fastest(layer, (ours,), "int8" in ours), fastest(layer, theirs, int8)
        return other.cost / mine.cost if mine and other else None

    return ratio


HEADLINE = {
    "float": lead("convkit", *PEER_NAMES),
    "int8": lead("convkit_int8", *PEER_NAMES, int8=True),
}
DETAILS = {
    "float over oneDNN": lead("convkit", "onednn"),
    "float with fast_math": lead("fast_math", *PEER_NAMES),
    "bfloat16 over float direct": lead("bfloat16_direct", "policy_plain_direct"),
    "int8 over XNNPACK": lead("convkit_int8", "xnnpack", int8=True),
    "4-output Winograd over oneDNN": lead("policy_winograd4", "onednn"),
    "4-output Winograd over ACL's": lead("policy_winograd4", "acl-winograd"),
    "direct or gemm over oneDNN": lead("policy_plain", "onednn"),
    "automatic over best named policy": lead("convkit", "policy_"),
    "dispatch over native": lead("dispatched", "convkit"),
    "int8 dispatch over native": lead("dispatched_int8", "convkit_int8", int8=True),
    "NCHW over NHWC": lead("nchw", "convkit"),
    "two threads over one": lead("two_threads", "convkit"),
    "int8 over float direct": lead("convkit_int8", "policy_plain_direct"),
    "native half over half": lead("half_fast", "half_direct"),
}


def table(header: list[str], rows: list[list[str]]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(cells) + " |")
    print()


def mean(values: list[float | None]) -> str:
    known = [value for value in values if value]
    return f"{geometric_mean(known):.2f}" if known else "-"


def report_race(race: Race) -> None:
    rows = []
    for (suite, name), layer in race.items():
        ours, peer = layer.get("convkit"), fastest(layer, PEER_NAMES)
        memory = f"{ours.workspace // 1024} / {peer.workspace // 1024}" if ours and peer else "-"
        leads = [mean([ratio(layer)]) for ratio in HEADLINE.values()]
        rows.append([suite, name, f"`{ours.kernel}`" if ours else "-", *leads, memory])
    table(["Suite", "Layer", "Float algorithm", *HEADLINE, "KiB, ours / peer's"], rows)

    suites = list(dict.fromkeys(suite for suite, _ in race))
    groups = [[layer for (own, _), layer in race.items() if own == suite] for suite in suites]
    groups.append([layer for (suite, _), layer in race.items() if suite != "other"])
    means = [
        [title, *(mean([ratio(layer) for layer in group]) for group in groups)]
        for title, ratio in (HEADLINE | DETAILS).items()
    ]
    table(["Lead", *suites, "all but other"], [row for row in means if set(row[1:]) != {"-"}])


def report_firmware(path: Path) -> None:
    core = "cortex-" + path.stem.split("-")[0]
    peer = {
        row["name"]: int(row["instructions"])
        for row in rows_of(PEERS / "cmsis-nn.csv")
        if row["core"] == core
    }
    rows = rows_of(path)
    if not rows or any(row["check"] != "ok" for row in rows):
        sys.exit("the firmware gave no result or a wrong one")
    leads = {
        row["layer"]: peer[row["layer"].removesuffix(":in_place")] / int(row["instructions"])
        for row in rows
    }
    table([*rows[0], "lead"], [[*row.values(), mean([leads[row["layer"]]])] for row in rows])
    for title, kind in (("int8", ""), ("int8 in place", "in_place"), ("float", "f32")):
        print(title, mean([lead for name, lead in leads.items() if name.partition(":")[2] == kind]))


def report_vectors(path: Path) -> None:
    rows = zip(rows_of(path), rows_of(path.with_stem(path.stem + "-scalar")), strict=True)
    gains = {
        ours["region"]: int(scalar["instructions"]) / int(ours["instructions"])
        for ours, scalar in rows
    }
    table(["Layer", "Gain over scalar"], [[name, mean([gain])] for name, gain in gains.items()])
    for kind in ("float", "int8"):
        print(kind, mean([gain for name, gain in gains.items() if name.split("/")[1] == kind]))


def report_variants(path: Path) -> None:
    costs: dict[str, dict[str, float]] = {}  # By layer and variant.
    for row in rows_of(path):
        layer, variant, _ = row["region"].split("/")
        costs.setdefault(layer, {})[variant] = float(row.get("cycles") or row["instructions"])
    names = [name for name in next(iter(costs.values())) if " over " in name]
    speeds: dict[str, list[float | None]] = {
        layer: [cost[name.split()[-1]] / cost[name] for name in names]
        for layer, cost in costs.items()
    }
    rows = [[layer, *(mean([speed]) for speed in row)] for layer, row in speeds.items()]
    means = [mean([*column]) for column in zip(*speeds.values(), strict=True)]
    table(["Layer", *names], [*rows, ["Mean", *means]])


def network_leads(path: Path) -> dict[tuple[str, str, str], float]:
    """By network, type and peer."""
    rows = rows_of(path)
    ours = {
        row["network"]: float(row["microseconds"]) for row in rows if row["contender"] == "convkit"
    }
    return {
        (row["network"], row["type"], row["contender"]): float(row["microseconds"])
        / ours[row["network"]]
        for row in rows
        if row["contender"] != "convkit"
    }


def report_networks(path: Path) -> None:
    leads = network_leads(path)
    table(
        ["Network", "Type", "Peer", "Lead"], [[*key, mean([lead])] for key, lead in leads.items()]
    )
    for kind in ("float32", "int8"):
        small = [
            lead
            for (name, own, _), lead in leads.items()
            if own == kind and not name.startswith("resnet18")
        ]
        print(f"{kind} over LiteRT, without ResNet-18:", mean([*small]))


if __name__ == "__main__":
    results = Path(sys.argv[1])
    if results.stem == "networks":
        report_networks(results)
    elif results.stem.startswith("variants"):
        report_variants(results)
    elif results.stem in ("rvv", "wasm"):
        report_vectors(results)
    elif results.stem.startswith("m"):
        report_firmware(results)
    else:
        report_race(load(results))
