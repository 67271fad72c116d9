"""A report's figures in words, for the terminal and the page alike."""

from .figures import Layer, Report

HEADINGS = "Layer", "Output", "Algorithm", "Multiply-adds", "Weights", "RAM"


def cost_heading(report: Report) -> str:
    return "Time, us" if report.cost_unit == "nanoseconds" else str(report.cost_unit).capitalize()


def figure(report: Report, cost: int) -> str:
    return f"{cost / 1000:,.2f}" if report.cost_unit == "nanoseconds" else f"{cost:,}"


def with_unit(report: Report, cost: int) -> str:
    unit = "microseconds" if report.cost_unit == "nanoseconds" else report.cost_unit
    return f"{figure(report, cost)} {unit}"


def headings(report: Report) -> list[str]:
    return [*HEADINGS, *[cost_heading(report)] * bool(report.cost_unit)]


def cells(report: Report, layer: Layer) -> list[str]:
    counts = layer.multiply_adds, layer.weight_bytes, layer.ram_bytes
    costs = [] if layer.cost is None else [figure(report, layer.cost)]
    return [layer.name, layer.output, layer.algorithm, *(f"{n:,}" for n in counts), *costs]


def summary(report: Report) -> list[tuple[str, str, str]]:
    """Each is a topic, its figure, and what that is made of."""
    totals = report.totals
    flash = f"{totals.weight_bytes:,} of weights, {totals.code_bytes:,} of code and tables"
    parts = {
        "arena": totals.arena_bytes,
        "state": totals.state_bytes,
        "stack at worst": totals.stack_bytes,
    }
    ram = ", ".join(f"{size:,} of {name}" for name, size in parts.items() if size)
    lines = [
        ("Flash", f"{totals.flash_bytes:,} bytes", flash),
        ("RAM", f"{totals.ram_bytes:,} bytes", ram),
    ]
    if totals.cost is not None:
        work = f"{sum(layer.multiply_adds for layer in report.layers):,} multiply-adds"
        lines.append(
            ("A step" if totals.state_bytes else "A run", with_unit(report, totals.cost), work)
        )
    return lines


def offers(report: Report) -> list[tuple[str, str, str]]:
    """Likewise, for each smaller arena and its price."""
    totals, lines = report.totals, []
    for other in report.smaller:
        prices = [f"{other.flash_bytes - totals.flash_bytes:+,} bytes of flash"]
        if other.stack_bytes is not None and totals.stack_bytes is not None:
            prices.append(f"{other.stack_bytes - totals.stack_bytes:+,} of stack")
        if other.cost and totals.cost:
            unit = "time" if report.cost_unit == "nanoseconds" else report.cost_unit
            prices.insert(0, f"{other.cost / totals.cost - 1:+.1%} {unit}")
        topic = "Least RAM" if other is report.smaller[-1] else "Less RAM"
        lines.append((topic, f"MAX_ARENA {other.arena_bytes}", ", ".join(prices)))
    return lines
