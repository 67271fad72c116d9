"""What runner.cpp is to do, and the records that it leaves."""

import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from ..ir import Array, Value

ANSWER = -1  # The number of any record that is not a tap's.
TIMED_INSTRUCTIONS = 2_000_000


class Order(IntEnum):
    RESET = 0
    WRITE_INPUT = 1
    READ_OUTPUT = 2
    RUN = 3
    MEASURE_STACK = 4
    TIME_RUN = 5
    TIME_LAYERS = 6
    MARK_RUN = 7
    MARK_LAYERS = 8  # It answers with each region's layer.
    TIME_INSTRUCTIONS = 9


class Script(bytearray):
    """It starts by resetting any state."""

    def __init__(self) -> None:
        self.order(Order.RESET)

    def order(self, what: Order, index: int = 0, size: int = 0) -> "Script":
        self.extend(struct.pack("<3i", what, index, size))
        return self

    def run(self, frame: Sequence[Array], how: Order = Order.RUN) -> "Script":
        for index, values in enumerate(frame):
            self.order(Order.WRITE_INPUT, index, values.nbytes).extend(values.tobytes())
        return self.order(how)

    def read(self, outputs: Sequence[Value]) -> "Script":
        for index, value in enumerate(outputs):
            self.order(Order.READ_OUTPUT, index, value.type.bytes)
        return self


class Record(NamedTuple):
    number: int
    data: memoryview


def records_in(data: bytes) -> Iterator[Record]:
    view, first = memoryview(data), 0
    while first < len(data):
        number, size = struct.unpack_from("<iI", data, first)
        first += 8 + size
        yield Record(number, view[first - size : first])


def figures_in(records: Sequence[Record]) -> list[int]:
    return [int.from_bytes(record.data, "little") for record in records]
