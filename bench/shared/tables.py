"""Reads CSV, and prints Markdown tables of ratios."""

import csv
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean

DATA = Path(__file__).parents[1] / "data"


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(cells) + " |")
    print()


def cell(ratio: float | None) -> str:
    return f"{ratio:.2f}" if ratio else "-"


def mean_cell(ratios: Iterable[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio]
    return cell(geometric_mean(known) if known else None)
