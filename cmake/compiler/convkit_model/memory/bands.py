"""Paces nodes that run in turns, a band of rows each. operator/bands.hpp is what runs them."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..ir import Array, Node, Reach, Value
from .lifetimes import Lifetimes

# No node takes many more rounds than this, so a long signal's least band has several rows.
MOST_ROUNDS = 1024


class Member(NamedTuple):
    """A node of a step in bands. `banded_layer` says what its fields mean."""

    rows: int
    kept: int  # The latest rows of its output that are in memory, which may be all.
    start: int
    stop: int
    lead: int
    step: int
    period: int
    calls: int

    def done(self, rounds: Array) -> Array:
        """The rows that it has written after each."""
        written = (self.lead + (rounds - self.start) * self.step) // self.period
        return np.asarray(np.minimum(np.maximum(written, 0), self.rows))


class Reads(NamedTuple):
    """What one node reads of a tensor, in each of the rounds in which it does. In elements."""

    rounds: Array
    firsts: Array
    lasts: Array
    pace: Fraction


class Bands(NamedTuple):
    members: tuple[Member, ...]
    bytes: int  # Of all that they write, less what the overlap saves.
    moved: int  # The bytes that are copied to make room.
    # An input that the last member's output overwrites, and how far behind it that output starts.
    overwritten: Value | None
    gap: int


def paced(rows: int, row: int, pace: Fraction, demands: list[Reads]) -> tuple[Member, Array, Array]:
    """The latest member that meets the demands, its rounds, and its rows before and after each."""
    pace = min(max(pace, Fraction(rows, MOST_ROUNDS)), Fraction(rows))
    # The C++ counts in 32 bits.
    most_period = max(2**28 // rows, 1)
    if pace.denominator > most_period:
        pace = Fraction(math.ceil(pace * most_period), most_period)
    step, period = pace.numerator, pace.denominator
    leads = (int((-(-d.lasts // row) * period - d.rounds * step).max()) for d in demands)
    lead = max(leads, default=step)
    start, stop = (-((lead - count * period) // step) for count in (1, rows))
    done = np.minimum((lead + np.arange(start - 1, stop + 1) * step) // period, rows)
    done[0] = 0
    (busy,) = np.nonzero(done[1:] > done[:-1])
    edges = np.append(0, done[busy + 1])
    member = Member(rows, rows, start, stop, lead + start * step, step, period, len(busy))
    return member, busy + start, edges


class Pacer:
    def __init__(self, lifetimes: Lifetimes, alignment: int) -> None:
        self.lifetimes, self.alignment = lifetimes, alignment
        self.reaches = {node: lifetimes.reaches(time) for time, node in enumerate(lifetimes.nodes)}

    def paces(self, last: int, longest: int) -> list[Fraction]:
        """In rows of the last node for each round, from one that gives all the others single rows."""
        nodes = self.lifetimes.nodes[max(last - longest, 0) : last]
        counts = [reaches[0].rows for node in nodes if (reaches := self.reaches[node])]
        if not self.reaches[nodes[-1]]:
            return []
        rows, rounds = counts[-1], min(max(counts), MOST_ROUNDS)
        if rows > rounds:
            least = [Fraction(-(-rows // rounds))]
        else:
            parts = {1, 2, 3, 4, 6, 8, 16, 32, 64, 128, 256}
            least = [Fraction(1, n) for n in parts if (n - 1) * rows < rounds]
        even = {-(-rows // count) for count in (2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256)}
        return sorted({*least, *(Fraction(height) for height in even if height > min(least))})

    def growing(self, last: int, longest: int, pace: Fraction) -> Iterator[Bands]:
        """Of the node before `last`, and then with ever more of those before it."""
        lifetimes = self.lifetimes
        members: tuple[Member, ...] = ()
        reads: dict[Value, list[Reads]] = {}
        gaps: dict[Value, int] = {}
        size = slid = 0
        for node in lifetimes.nodes[max(last - longest, 0) : last][::-1]:
            reaches = self.reaches[node]
            if not reaches or (members and node.output not in reads):
                return
            output, rows, demands = node.output, reaches[0].rows, reads.pop(node.output, [])
            gaps.pop(output, None)
            row, row_bytes = output.size // rows, output.type.bytes // rows
            own_pace = max((d.pace / row for d in demands), default=pace)
            member, rounds, edges = paced(rows, row, own_pace, demands)
            if demands and lifetimes.dies(output) < last:
                held = (int((member.done(d.rounds) - d.firsts // row).max()) for d in demands)
                kept = max(int((edges[1:] - edges[:-1]).max()), *held)
                member = member._replace(kept=kept)
                slid += max(kept * member.calls - rows, 0) * row_bytes * (kept < rows)
            if not members:
                result, result_row = output, row_bytes
            size += member.kept * row_bytes
            members = member, *members

            for home, read in self.reads_of(node, reaches, member, rounds, edges):
                reads.setdefault(home, []).append(read)
                if lifetimes.dies(home) < last:
                    # The last member has the last turn of a round.
                    written = members[-1].done(read.rounds - (len(members) > 1)) * result_row
                    ahead = written - read.firsts * (home.type.bytes // home.size)
                    gaps[home] = max(gaps.get(home, 0), int(ahead.max()))
            saving, overwritten, gap = self.best_overlap(result, gaps)
            moved = slid + (overwritten.type.bytes if overwritten else 0)
            yield Bands(members, size - saving, moved, overwritten, gap)

    def reads_of(
        self, node: Node, reaches: list[Reach], member: Member, rounds: Array, edges: Array
    ) -> Iterator[tuple[Value, Reads]]:
        for value, reach in zip(node.inputs, reaches, strict=True):
            if not self.lifetimes.is_in_arena(value):
                continue
            firsts, lasts = reach.of(edges[:-1], edges[1:])
            slope = reach.slope if member.rows > 1 else value.size
            pace = Fraction(slope * member.step, member.period)
            some = firsts < lasts
            yield self.lifetimes.home(value), Reads(rounds[some], firsts[some], lasts[some], pace)

    def best_overlap(self, result: Value, gaps: dict[Value, int]) -> tuple[int, Value | None, int]:
        """The bytes that it saves, the input, and the gap."""
        best: tuple[int, Value | None, int] = 0, None, 0
        for home, least in gaps.items():
            gap = -(-least // self.alignment) * self.alignment
            saving = min(result.type.bytes - gap, home.type.bytes)
            if saving > best[0]:
                best = saving, home, gap
        return best
