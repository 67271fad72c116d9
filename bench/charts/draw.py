"""Draws the charts of the manual from the files in build/results."""

import sys
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
from layer_results import PEERS, Race, fastest, read_race, suites_of
from network_results import Race as Networks
from network_results import lead_over_fastest, read_networks

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "build/results"
TITLES = {
    "native": "x86, timed",
    "n1": "Neoverse N1, modelled",
    "a55": "Cortex-A55, modelled",
    "v2": "Neoverse V2, modelled",
}


def plot_peers(races: dict[str, Race]) -> None:
    figure, (speeds, memories) = plt.subplots(2, len(races), figsize=(14, 6), layout="constrained")
    for (target, race), speed, memory in zip(races.items(), speeds, memories, strict=True):
        suites = suites_of(race)
        peers = [p for p in PEERS if any(fastest(layer, (p,)) for layer in race.values())]
        for place, name in enumerate([*peers, "convkit"]):
            leads, sizes = [], []
            for suite in suites:
                pairs = [
                    (layer["convkit"], other)
                    for (own, _), layer in race.items()
                    if own == suite and (other := fastest(layer, (name,)))
                ]
                leads.append(
                    geometric_mean([ours.cost / other.cost for ours, other in pairs])
                    if pairs
                    else 0
                )
                sizes.append(max((other.workspace for _, other in pairs), default=0) / 1024)
            xs = [i + 0.2 * place - 0.3 for i in range(len(suites))]
            colour = f"C{[*PEERS, 'convkit'].index(name)}"
            speed.bar(xs, leads, 0.2, label=name, color=colour)
            memory.bar(xs, sizes, 0.2, color=colour, log=True)
        speed.set(
            title=TITLES[target], ylabel="float speed, convkit = 1", xticks=[], ylim=(0, 1.35)
        )
        speed.legend(ncols=4, fontsize=7)
        memory.set_ylabel("largest workspace, KiB")
        memory.set_xticks(range(len(suites)), suites, rotation=30, ha="right")
    figure.savefig(ROOT / "docs/peers.png", dpi=80)


def plot_networks(networks: Networks) -> None:
    figure, axes = plt.subplots(figsize=(9, 7), layout="constrained")
    for kind in ("float32", "int8"):
        leads = {name: lead_over_fastest(it) for (name, own), it in networks.items() if own == kind}
        bars = {name: lead for name, lead in leads.items() if lead}
        axes.bar_label(axes.barh(list(bars), list(bars.values()), label=kind), fmt=" %.2f")
    axes.axvline(1, color="black", linewidth=1)
    axes.invert_yaxis()
    axes.set(xlabel="convkit's speed over the fastest of four runtimes, on one x86 core")
    axes.legend()
    figure.savefig(ROOT / "docs/networks.png", dpi=80)


def plot_budget(race: Race) -> None:
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    names = {str(size): f"budget_{size}" for size in (0, 16, 32, 64, 128, 256)} | {"512": "convkit"}
    for (suite, name), layer in race.items():
        if suite == "k3":
            speeds = [
                layer["budget_0"].cost / layer[contender].cost for contender in names.values()
            ]
            axes.plot(list(names), speeds, marker="o", label=name)
    axes.set(xlabel="max_workspace, KiB", ylabel="speed over no workspace")
    axes.legend(fontsize=7)
    figure.savefig(ROOT / "docs/budget.png", dpi=80)


if __name__ == "__main__":
    try:
        all_races = {target: read_race(RESULTS / f"layers/{target}.csv") for target in TITLES}
        network_leads = read_networks(RESULTS / "networks/native.csv")
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is missing; see `bench/run.sh charts --help`")
    plot_peers(all_races)
    plot_budget(all_races["native"])
    plot_networks(network_leads)
