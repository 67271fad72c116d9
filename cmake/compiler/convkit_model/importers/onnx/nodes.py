"""Small questions about the file's own messages."""

from collections.abc import Iterator
from typing import Any

import onnx

from ...errors import plain
from ...ir import Origin

DOMAINS = "", "ai.onnx"
DTYPES = {code: name.lower() for name, code in onnx.TensorProto.DataType.items()}
DTYPES |= {onnx.TensorProto.FLOAT: "float32", onnx.TensorProto.DOUBLE: "float64"}
MARK = "convkit "


def dtype_of(code: int) -> str:
    return str(DTYPES.get(code, f"of type {code}"))


def kind_of(node: onnx.NodeProto) -> str:
    return plain(node.op_type if node.domain in DOMAINS else f"{node.domain}.{node.op_type}")


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {given.name: onnx.helper.get_attribute_value(given) for given in node.attribute}


def graphs_of(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [given.g for given in node.attribute if given.HasField("g")]


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """Itself, and those of its branches and loops."""
    yield graph
    for node in graph.node:
        for inner in graphs_of(node):
            yield from graphs_in(inner)


def names_read_in(graph: onnx.GraphProto) -> list[str]:
    return [
        name
        for inner in graphs_in(graph)
        for name in (
            *(end.name for end in inner.output),
            *(n for op in inner.node for n in op.input),
        )
    ]


def mark_origins(graph: onnx.GraphProto, outer: int | None = None) -> None:
    """Notes each node's place and kind in its doc string, where they outlast a conversion."""
    for index, node in enumerate(graph.node):
        place = index if outer is None else outer
        node.doc_string = f"{MARK}{place} {plain(node.op_type)}"
        for inner in graphs_of(node):
            mark_origins(inner, place)


def origins_of(graph: onnx.GraphProto) -> list[Origin]:
    """A node that the conversion made takes the place of the next one from the file."""
    found, place = list[Origin](), str(len(graph.node))
    for node in reversed(graph.node):
        kind = plain(node.op_type)
        if node.doc_string.startswith(MARK):
            _, place, kind = node.doc_string.split(" ")
        found.append(Origin(((int(place), kind),), plain(node.name or "".join(node.output[:1]))))
    return found[::-1]
