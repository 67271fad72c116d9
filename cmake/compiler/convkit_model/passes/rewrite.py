"""Makes a pass from a rule, which looks at one node and may give what replaces its outputs."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import TypeVar

from ..ir import Builder, Graph, Node, Operator, Value
from ..ops.moves import Reshape, reshaped

Op = TypeVar("Op", bound=Operator)


class Editor(Builder):
    """Holds the new graph so far, which ends just before the node at hand."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.makers: dict[Value, Node] = {}
        self.positions: dict[Node, int] = {}  # Of the nodes that are still needed.
        self.renamed: dict[Value, Value] = {}
        self.reads = Counter([*graph.results, *(v for node in graph.nodes for v in node.inputs)])

    def maker(self, value: Value, kind: type[Op]) -> tuple[Node, Op] | None:
        """The node that computes a value's bytes, and its operator, if that is of the kind.

        It looks through reshapes, so the node's output may have another shape and scale.
        """
        node = self.makers.get(value)
        while node and isinstance(node.op, Reshape) and kind is not Reshape:
            node = self.makers.get(node.input)
        return (node, node.op) if node and isinstance(node.op, kind) else None

    def private_maker(self, value: Value, kind: type[Op]) -> tuple[Node, Op] | None:
        """The same, if nothing else reads the value, so that the node goes when its reader does."""
        while self.reads[value] == 1 and (reshape := self.maker(value, Reshape)):
            value = reshape[0].input
        return self.maker(value, kind) if self.reads[value] == 1 else None

    def current(self, value: Value) -> Value:
        """What has taken the place of one of the old graph's values."""
        return self.renamed.get(value, value)

    def root(self, value: Value) -> Value:
        """The value whose bytes it is, before any reshapes."""
        while reshape := self.maker(value, Reshape):
            value = reshape[0].input
        return value

    def absorb(self, earlier: Node) -> None:
        """The nodes to come stand for that one's layers too, in the build's report."""
        self.origin = earlier.origin.joined(self.origin)

    def append(self, node: Node) -> None:
        self.reads.update(node.inputs)
        self.keep(node)

    def keep(self, node: Node) -> None:
        self.positions[node] = len(self.nodes)
        self.nodes.append(node)
        self.makers.update(dict.fromkeys(node.outputs, node))

    def release(self, node: Node) -> None:
        """Drops a node's reads, and so any node that only it needed."""
        unread = [*node.inputs]
        while unread:
            value = unread.pop()
            self.reads[value] -= 1
            maker = self.makers.get(value)
            if maker and not any(self.reads[output] for output in maker.outputs):
                del self.positions[maker]
                unread += maker.inputs


Rule = Callable[[Node, Editor], Value | Sequence[Value | None] | None]


def rewrite(rule: Rule) -> Callable[[Graph], Graph]:
    """A rule adds no node unless it gives a result. That needs the stored values of the node's
    output, and is reshaped to its type. An output that nothing reads may get None."""

    @wraps(rule)
    def run(graph: Graph) -> Graph:
        edit = Editor(graph)
        renamed = edit.renamed

        def current(values: Sequence[Value]) -> tuple[Value, ...]:
            return tuple(map(edit.current, values))

        for original in graph.nodes:
            node = replace(original, inputs=current(original.inputs))
            edit.origin, edit.name = node.origin, node.outputs[0].name
            found = rule(node, edit)
            if found is None:
                edit.keep(node)
                continue
            results = [found] if isinstance(found, Value) else found
            for old, new in zip(node.outputs, results, strict=True):
                if new:
                    renamed[old] = reshaped(edit, new, old.shape, old.number)
                    edit.reads[renamed[old]] += edit.reads[old]
            edit.release(node)
        if not renamed:
            return graph
        states = (state._replace(written=current([state.written])[0]) for state in graph.states)
        nodes, outputs = tuple(edit.positions), current(graph.outputs)
        marks = tuple(m._replace(value=edit.root(edit.current(m.value))) for m in graph.marks)
        return replace(graph, outputs=outputs, nodes=nodes, states=tuple(states), marks=marks)

    return run
