"""Shows a graph as text, with a line for each node."""

import textwrap
from dataclasses import fields, is_dataclass

import numpy as np

from .graph import Graph, Value
from .types import Number, Type


def shown(item: object) -> str:
    """A field of an operator, without defaults or long arrays."""
    if isinstance(item, Value):
        return f"<{item.type}>"
    if isinstance(item, Graph):
        return "{\n" + textwrap.indent(printed(item), "    ") + "\n}"
    if isinstance(item, Number | Type):
        return f"<{item}>"
    if isinstance(item, np.ndarray):
        return f"<[{'x'.join(map(str, item.shape))}] {item.dtype}>"
    if is_dataclass(item):
        pairs = ((field, getattr(item, field.name)) for field in fields(item))
        parts = (
            f"{field.name}={shown(value)}"
            for field, value in pairs
            if isinstance(value, np.ndarray) or value != field.default
        )
        return f"{type(item).__name__}({', '.join(parts)})"
    if isinstance(item, tuple):
        return f"({', '.join(map(shown, item))})" if len(item) <= 8 else f"<{len(item)} items>"
    return f"{item:g}" if isinstance(item, float) else str(item)


def printed(graph: Graph) -> str:
    numbers: dict[Value, int] = {}

    def name(value: Value) -> str:
        return shown(value) if value.is_constant else f"%{numbers.setdefault(value, len(numbers))}"

    def typed(value: Value) -> str:
        return f"{name(value)} {shown(value.type)}"

    lines = [f"input {typed(value)}  # {value.name}" for value in graph.inputs]
    lines += [f"state {typed(state.read)}  # {state.read.name}" for state in graph.states]
    for node in graph.nodes:
        outputs, inputs = ", ".join(map(typed, node.outputs)), ", ".join(map(name, node.inputs))
        lines.append(f"{outputs} = {shown(node.op)} of {inputs}  # {node.origin}")
    lines += [f"state {name(state.read)} <- {name(state.written)}" for state in graph.states]
    lines += [f"output {name(value)}  # {value.name}" for value in graph.outputs]
    return "\n".join(lines)
