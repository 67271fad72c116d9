"""Tables and progress, by rich. No text is read as markup, since names come from the model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import rich.progress
from rich import box
from rich.console import Console
from rich.table import Table

from ..progress import Progress

PIPE_WIDTH = 400


def console() -> Console:
    plain = Console(markup=False, highlight=False, emoji=False)
    if not plain.is_terminal:
        plain.width = PIPE_WIDTH
    return plain


def print_table(
    console: Console, headings: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1
) -> None:
    """The first so many columns are words. A narrow terminal wraps them, but breaks none."""
    table = Table(box=box.SIMPLE_HEAD, show_header=bool(headings), show_edge=False, pad_edge=False)
    columns = [*zip(headings or [""] * left, *rows, strict=True)]
    least = [max(map(len, " ".join(cells).split()), default=0) for cells in columns]
    most = [max(map(len, cells)) for cells in columns]
    gap = 3 if sum(most) + 3 * len(most) <= console.width else 1
    table.padding = 0, gap // 2, 0, gap // 2
    spare = max(console.width - sum(least) - gap * len(least), 0)
    for index, cells in enumerate(columns):
        more = min(most[index] - least[index], spare)
        table.add_column(
            cells[0], justify="left" if index < left else "right", width=least[index] + more
        )
        spare -= more
    for row in rows:
        table.add_row(*row)
    console.print(table, "", sep="\n")


class Spinners(Progress):
    """A line for each piece of work that is under way."""

    def __init__(self, name: str, display: rich.progress.Progress) -> None:
        super().__init__(name)
        self.display = display

    @contextmanager
    def doing(self, work: str) -> Iterator[None]:
        task = self.display.add_task(f"{self.name}: {work}", total=None)
        try:
            yield
        finally:
            self.display.remove_task(task)


@contextmanager
def progress_for(name: str) -> Iterator[Progress]:
    """A log gets plain lines."""
    errors = Console(stderr=True)
    if not errors.is_terminal:
        yield Progress(name)
        return
    columns = (
        rich.progress.SpinnerColumn(),
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.TimeElapsedColumn(),
    )
    with rich.progress.Progress(
        *columns, console=errors, transient=True, redirect_stdout=False
    ) as display:
        yield Spinners(name, display)
