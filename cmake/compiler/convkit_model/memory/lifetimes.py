"""When each tensor of the arena is written and read."""

from ..ir import Graph, Reach, Value
from .schedule import Schedule


class Lifetimes(Schedule):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        # The homes that come to life at each time.
        self.fresh = [[v for v in node.outputs if self.home(v) is v] for node in self.nodes]
        for repeat in self.loops:
            self.fresh[repeat.times.start] += repeat.sequences
        self.born = dict.fromkeys(self.inputs, -1)
        self.born |= {home: time for time, homes in enumerate(self.fresh) for home in homes}
        self.uses: dict[Value, int] = {}  # The last of each.
        for time, used in enumerate([*(n.inputs + n.outputs for n in self.nodes), self.outputs]):
            loop = self.loop_at(time)
            for home in map(self.home, filter(self.is_in_arena, used)):
                outlasts = loop and (self.born[home] not in loop.times or home in loop.sequences)
                self.uses[home] = loop.times[-1] if loop and outlasts else time

    def dies(self, home: Value) -> int:
        return self.uses.get(home, 0)

    def reaches(self, time: int) -> list[Reach] | None:
        """None unless the node may run in bands."""
        node = self.nodes[time]
        is_plain = node.outputs[0] in self.fresh[time] and not self.loop_at(time)
        return node.op.reaches(node) if is_plain else None

    def donor(self, time: int) -> Value | None:
        """An input that dies in a node, and whose bytes its first output can take."""
        node, loop = self.nodes[time], self.loop_at(time)
        if node.outputs[0] not in self.fresh[time]:
            return None
        for home in (self.home(node.inputs[i]) for i in node.op.overwritable(node)):
            is_spent = self.is_in_arena(home) and self.dies(home) == time
            if is_spent and self.overwrites(node, home):
                if not loop or self.born[home] in loop.times:
                    return home
        return None
