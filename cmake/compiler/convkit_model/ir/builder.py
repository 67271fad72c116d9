"""Makes nodes, for importers and passes alike, and folds those that have only constants."""

from .evaluate import outputs_of
from .graph import Node, Origin, Value
from .operator import Operator
from .types import require_size


class Builder:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.origin = Origin((), "")  # Of the nodes to come.
        self.name = ""  # Of their outputs.

    def add(self, op: Operator, *inputs: Value) -> Value:
        (output,) = self.add_many(op, *inputs)
        return output

    def add_many(self, op: Operator, *inputs: Value) -> list[Value]:
        given = [value.type for value in inputs]
        types = op.types(given)
        for one in types:
            require_size(one.shape)
        if all(value.is_constant for value in inputs) and op.folds(given):
            return outputs_of(op, inputs, self.name)
        outputs = [Value(self.name, one) for one in types]
        for value in (*inputs, *outputs):
            value.type.require_runnable(value.name)
        self.append(Node(op, inputs, tuple(outputs), self.origin))
        return outputs

    def append(self, node: Node) -> None:
        self.nodes.append(node)
