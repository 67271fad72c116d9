"""The rules that every graph keeps. They are checked after the import, and after each pass."""

from ..errors import Bug, own_fault
from .graph import Graph, Value


def expect(condition: object, rule: str) -> None:
    if not condition:
        raise Bug(rule)


def verify(graph: Graph) -> None:
    written: set[Value] = set()

    def write(value: Value) -> None:
        expect(value not in written and not value.is_constant, f"{value.name} is written twice")
        value.type.require_runnable(value.name)
        written.add(value)

    def read(value: Value) -> None:
        if value.data is None:
            expect(value in written, f"{value.name} is read before it is written")
        else:
            found = value.data.dtype.name, value.data.shape
            expect(found == (value.dtype, value.shape), f"{value.name} is not of its type")
            value.type.require_runnable(value.name)

    with own_fault("the sources"):
        for value in graph.sources:
            write(value)
    for node in graph.nodes:
        with own_fault(str(node.origin)):
            for value in node.inputs:
                read(value)
            types = node.op.types([value.type for value in node.inputs])
            expect(types == [value.type for value in node.outputs], "its outputs have other types")
            for value in node.outputs:
                write(value)
    with own_fault("the results"):
        for value in graph.results:
            read(value)
        for state in graph.states:
            expect(state.written.type == state.read.type, f"{state.read.name} changes its type")
            read(Value(state.read.name, state.read.type, state.initial))
