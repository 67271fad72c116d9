"""Reads the results of `bench/run.sh networks`."""

from pathlib import Path

from tables import rows_of

Leads = dict[tuple[str, str, str], float]  # By network, type and peer.


def read_leads(path: Path) -> Leads:
    times = {
        (row["network"], row["type"], row["contender"]): float(row["microseconds"])
        for row in rows_of(path)
    }
    return {
        (network, kind, peer): time / times[network, kind, "convkit"]
        for (network, kind, peer), time in times.items()
        if peer != "convkit"
    }
