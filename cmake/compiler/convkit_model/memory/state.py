"""Where each tensor lies in a model's state. operator/state.hpp has the header before them."""

from ..ir import Value
from .schedule import Schedule

HEADER_BYTES = 8
HEAD_BYTES = 4  # Before each ring.


class StateLayout:
    def __init__(self, schedule: Schedule, alignment: int) -> None:
        self.offsets: dict[Value, int] = {}
        self.tensor_bytes = 0
        for home in schedule.states:
            size, start = home.type.bytes, self.tensor_bytes
            if new := schedule.windows.get(home):
                old = size - new
                size, start = size + old * (new < old), start + HEAD_BYTES
            self.offsets[home] = start + -start % alignment
            self.tensor_bytes = self.offsets[home] + size
        self.bytes = HEADER_BYTES + alignment - 1 + self.tensor_bytes
