"""Reads the results of `bench/run.sh networks`."""

from pathlib import Path
from typing import NamedTuple

from tables import rows_of


class Result(NamedTuple):
    lead: float
    error: float  # From convkit's output, as a share of the largest value in that.
    counts: bool  # Whether it has the same precision.


Race = dict[tuple[str, str], dict[str, Result]]  # By network and type, and then by contender.


def read_networks(path: Path) -> Race:
    race: Race = {}
    ours = 0.0
    for row in rows_of(path):
        time = float(row["microseconds"])
        if row["contender"] == "convkit":
            ours = time
            continue
        result = Result(time / ours, float(row["error"]), row["counts"] == "1")
        race.setdefault((row["network"], row["type"]), {})[row["contender"]] = result
    return race


def lead_over_fastest(results: dict[str, Result]) -> float | None:
    leads = (
        it.lead for name, it in results.items() if it.counts and not name.startswith("convkit")
    )
    return min(leads, default=None)
