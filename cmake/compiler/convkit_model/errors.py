"""Why a model is refused. Any other exception is a bug in the compiler."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, NoReturn


def plain(text: str) -> str:
    """A name from a file, with nothing that could end a comment or move a terminal's cursor."""
    return re.sub(r"[^A-Za-z0-9_./:;-]", "_", text)[:80]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Obstacle(NamedTuple):
    cause: str
    tensor: str = ""  # If there is one, the cause is a sentence about it that lacks its subject.
    layer: str = ""

    def __str__(self) -> str:
        subject = f"the tensor {self.tensor} " if self.tensor else ""
        return f"{self.layer}{': ' * bool(self.layer)}{subject}{self.cause}"


class Refusal(Exception):
    def __init__(self, *obstacles: Obstacle) -> None:
        self.obstacles = list(dict.fromkeys(obstacles))

    def __str__(self) -> str:
        if len(self.obstacles) == 1:
            return str(self.obstacles[0])
        by_cause: dict[tuple[str, bool], list[Obstacle]] = {}
        for obstacle in self.obstacles:
            by_cause.setdefault((obstacle.cause, bool(obstacle.tensor)), []).append(obstacle)
        return "\n".join(["it cannot be compiled, because:", *map(paragraph, by_cause.values())])


def paragraph(alike: list[Obstacle]) -> str:
    if len(alike) == 1:
        return f"- {alike[0]}"
    places = (" in ".join(filter(None, (one.tensor, one.layer))) for one in alike)
    unbroken = ", ".join(place.replace(" ", "\0") for place in places)
    lines = textwrap.wrap(unbroken, 96, break_long_words=False, break_on_hyphens=False)
    heading = f"- {'a tensor ' * bool(alike[0].tensor)}{alike[0].cause}, in {len(alike)} places:"
    return "\n    ".join([heading, *lines]).replace("\0", " ")


def refuse(cause: str, tensor: str = "") -> NoReturn:
    raise Refusal(Obstacle(cause, tensor))


def require(condition: object, cause: str, tensor: str = "") -> None:
    if not condition:
        refuse(cause, tensor)


class Obstacles:
    """Gathers refusals, so that the user hears of them all at once."""

    def __init__(self) -> None:
        self.found: list[Obstacle] = []

    @contextmanager
    def noted(self, layer: str = "") -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.found += [obstacle._replace(layer=layer) for obstacle in refusal.obstacles]

    def refuse_any(self) -> None:
        if self.found:
            raise Refusal(*self.found)


class Bug(Exception):
    """The compiler has broken one of its own rules."""


@contextmanager
def own_fault(what: str) -> Iterator[None]:
    """For work on a graph that has been accepted, where even a refusal is a bug."""
    try:
        yield
    except Exception as error:
        raise Bug(f"{what}: {error}") from error
