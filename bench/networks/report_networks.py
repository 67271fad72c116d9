"""Prints convkit's lead on each network, and the medians over the fastest peer."""

import sys
from pathlib import Path
from statistics import median

from network_results import Result, lead_over_fastest, read_networks
from tables import cell, print_table


def shown(result: Result | None) -> str:
    """One that does not count is in brackets, with its error."""
    if not result:
        return "-"
    return (
        cell(result.lead) if result.counts else f"({cell(result.lead)}, off by {result.error:.0%})"
    )


if __name__ == "__main__":
    race = read_networks(Path(sys.argv[1]))
    names = list(dict.fromkeys(name for results in race.values() for name in results))
    rows = [
        [*key, *(shown(results.get(name)) for name in names), cell(lead_over_fastest(results))]
        for key, results in race.items()
    ]
    print_table(["Network", "Type", *names, "The fastest"], rows)
    for kind in dict.fromkeys(kind for _, kind in race):
        found = (lead_over_fastest(results) for (_, own), results in race.items() if own == kind)
        if leads := [lead for lead in found if lead]:
            print(
                f"{kind} over the fastest peer: a median of {median(leads):.2f}, and at least {min(leads):.2f}"
            )
