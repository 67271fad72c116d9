"""Prints convkit's lead on each layer of a race, and each suite's means."""

import sys
from collections.abc import Callable
from pathlib import Path

from layer_results import PEERS, Layer, Race, fastest, read_race, suites_of
from tables import cell, mean_cell, print_table

Ratio = Callable[[Layer], float | None]

# The Arm peers handle these so badly that they would carry their suites' means.
OUTLIERS = {"resnet18.conv1", "deeplab.atrous6", "convnext.dw7_96", "quartznet.dw33x1"}


def lead(ours: str, *prefixes: str) -> Ratio:
    """Over the fastest contender of the same number type whose name has one of the prefixes."""

    def ratio(layer: Layer) -> float | None:
        other = fastest(layer, prefixes, "int8" in ours)
        return other.cost / layer[ours].cost if other and ours in layer else None

    return ratio


LEADS = {"float": lead("convkit", *PEERS), "int8": lead("convkit_int8", *PEERS)}
FAST_MATH = {"float with fast_math": lead("fast_math", *PEERS)}
DETAILS = {
    "float over oneDNN": lead("convkit", "onednn"),
    "float over XNNPACK": lead("convkit", "xnnpack"),
    "float over ncnn": lead("convkit", "ncnn"),
    "NCHW over NHWC": lead("nchw", "convkit"),
    "two threads over one": lead("two_threads", "convkit"),
    "bfloat16 over float direct": lead("bfloat16_direct", "float_direct"),
    "half with fast_math over half": lead("half_fast", "half_direct"),
    "dispatch over native": lead("dispatched", "convkit"),
    "int8 dispatch over native": lead("dispatched_int8", "convkit_int8"),
}


def print_layers(race: Race) -> None:
    rows = []
    for (suite, name), layer in race.items():
        ours, peer = layer.get("convkit"), fastest(layer, PEERS)
        memory = f"{ours.workspace // 1024} / {peer.workspace // 1024}" if ours and peer else "-"
        leads = [cell(ratio(layer)) for ratio in LEADS.values()]
        rows.append([suite, name, f"`{ours.kernel}`" if ours else "-", *leads, memory])
    print_table(["Suite", "Layer", "Float algorithm", *LEADS, "KiB, ours / peer's"], rows)


def print_means(title: str, race: Race, ratios: dict[str, Ratio]) -> None:
    suites = suites_of(race)
    groups = [[layer for (own, _), layer in race.items() if own == suite] for suite in suites]
    groups.append([layer for (suite, _), layer in race.items() if suite != "other"])
    rows = [
        [name, *(mean_cell(map(ratio, group)) for group in groups)]
        for name, ratio in ratios.items()
    ]
    if known := [row for row in rows if set(row[1:]) != {"-"}]:
        print_table([title, *suites, "all but other"], known)


if __name__ == "__main__":
    whole = read_race(Path(sys.argv[1]))
    if not whole:
        sys.exit("no SUITE/LAYER/CONTENDER matches")
    print_layers(whole)
    typical = {key: layer for key, layer in whole.items() if key[1] not in OUTLIERS}
    print_means("Lead, without the outliers", typical, LEADS | FAST_MATH)
    print_means("Ratio, with every layer", whole, LEADS | DETAILS)
