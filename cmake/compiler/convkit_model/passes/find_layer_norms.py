"""The many operators that converters make of a layer normalisation become one.

Each converter spells it in its own way, so this does the algebra. A value is a polynomial in a
tensor x, its lines' mean m and variance v, and r = 1 / sqrt(v + epsilon).
"""

from typing import NamedTuple

import numpy as np

from ..ir import Array, Graph, Node, Value, View
from ..ops.binary import Binary
from ..ops.functions import Function
from ..ops.lines import LayerNorm
from ..ops.moves import Reshape, reshaped
from ..ops.plain import Plain
from ..ops.reduce import Mean
from .rewrite import Editor, rewrite

# From the powers of x, m, v and r, to a coefficient for each place in a line, or for them all.
Polynomial = dict[tuple[int, ...], Array]
ONE, X, M, V, R = (tuple(int(i == n) for i in range(4)) for n in range(-1, 4))
XR, MR, XX, MM = (1, 0, 0, 1), (0, 1, 0, 1), (2, 0, 0, 0), (0, 2, 0, 0)
UNIT = np.ones(1)
MOST_TERMS = 8


def total(*terms: tuple[tuple[int, ...], Array]) -> Polynomial:
    found: Polynomial = {}
    for powers, factor in terms:
        found[powers] = found.get(powers, 0) + factor
    return {powers: factor for powers, factor in found.items() if factor.any()}


def product(a: Polynomial, b: Polynomial) -> Polynomial:
    pairs = ((p, f, q, g) for p, f in a.items() for q, g in b.items())
    return total(*((tuple(np.add(p, q).tolist()), f * g) for p, f, q, g in pairs))


def difference(a: Polynomial, b: Polynomial) -> Polynomial:
    return total(*a.items(), *((powers, -factor) for powers, factor in b.items()))


def mean(a: Polynomial) -> Polynomial | None:
    if any(powers[0] > 2 or factor.size > 1 for powers, factor in a.items()):
        return None
    of_powers: list[Polynomial] = [{ONE: UNIT}, {M: UNIT}, {V: UNIT, MM: UNIT}]
    means = (product(of_powers[x], {(0, *rest): factor}) for (x, *rest), factor in a.items())
    return total(*(term for one in means for term in one.items()))


class Norm(NamedTuple):
    source: Value
    op: LayerNorm
    parts: list[Node]


class Algebra:
    """Follows one tensor. Each value has its size, or one element for each of its lines."""

    def __init__(self, source: Value, length: int) -> None:
        self.source, self.length = source, length
        self.known: dict[Value, Polynomial] = {source: {X: UNIT}}
        self.epsilon: float | None = None
        self.parts: list[Node] = []

    def operand(self, value: Value, output: Value) -> Polynomial | None:
        """Lines may span several axes."""
        spread = View.dense(value.shape).broadcast(output.shape)
        if value.size == output.size and not value.is_constant:
            return self.known.get(value)
        if value.is_constant and value.size == 1:
            return total((ONE, value.reals.ravel()))
        lines = (
            spread.reshaped((output.size // self.length, self.length))
            if output.size == self.source.size
            else None
        )
        if not lines:
            return None
        if value.is_constant:
            is_line = lines.shape[0] == 1 or lines.pitches[0] == 0
            return total((ONE, lines.of(value.reals)[0])) if is_line else None
        is_for_each_line = lines.pitches[1] == 0 and value.size == lines.shape[0]
        return self.known.get(value) if is_for_each_line else None

    def root(self, a: Polynomial, power: int) -> Polynomial | None:
        epsilon = a.get(ONE, 0 * UNIT)
        if not {V} <= a.keys() <= {V, ONE} or a[V].tolist() != [1] or epsilon.size > 1:
            return None
        if self.epsilon not in (None, epsilon.item()):
            return None
        self.epsilon = epsilon.item()
        return {(0, 0, 0, power): UNIT}

    def of_two(self, op: Binary | Plain, a: Polynomial, b: Polynomial) -> Polynomial | None:
        if op.kind == "divide":
            is_root = list(b) == [(0, 0, 0, -1)] and b[0, 0, 0, -1].tolist() == [1]
            return product(a, {R: UNIT}) if is_root else None
        found = {
            "add": total(*a.items(), *b.items()),
            "subtract": difference(a, b),
            "multiply": product(a, b),
            "squared_difference": product(difference(a, b), difference(a, b)),
        }.get(op.kind)
        if not isinstance(op, Binary) or not op.bounds:
            return found
        is_variance = found and list(found) == [V] and found[V].tolist() == [1]
        return found if is_variance and op.bounds == (0, np.inf) else None

    def after(self, node: Node) -> Polynomial | None:
        op, output = node.op, node.outputs[0]
        if isinstance(op, Reshape):
            return self.known[node.input]
        if isinstance(op, Mean):
            lines = self.source.size // self.length
            is_along_lines = op.divides and node.input.shape == (lines, self.length, 1)
            return mean(self.known[node.input]) if is_along_lines else None
        if not isinstance(op, Function | Binary | Plain):
            return None
        given = [p for v in node.inputs if (p := self.operand(v, output)) is not None]
        is_known = output.size in (self.source.size // self.length, self.source.size)
        if len(given) < len(node.inputs) or not is_known:
            return None
        if isinstance(op, Function) and op.kind in ("inverse_root", "sqrt"):
            return self.root(given[0], 1 if op.kind == "inverse_root" else -1)
        if isinstance(op, Function) and op.kind == "square":
            return product(given[0], given[0])
        return self.of_two(op, *given) if isinstance(op, Binary | Plain) else None

    def norm(self, node: Node) -> Norm | None:
        """Takes in a node, and says whether its output is a normalisation."""
        if self.known.keys().isdisjoint(node.inputs):
            return None
        if (found := self.after(node)) is None or len(found) > MOST_TERMS:
            return None
        self.known[node.output] = found
        self.parts.append(node)
        if isinstance(node.op, Reshape):
            return None
        if not {XR, MR} <= found.keys() <= {XR, MR, ONE} or (found[XR] + found[MR]).any():
            return None
        gains, offsets = (
            np.broadcast_to(found.get(powers, 0), self.length).astype(np.float32)
            for powers in (XR, ONE)
        )
        return Norm(self.source, LayerNorm(self.epsilon or 0, gains, offsets), [*self.parts])


def find_layer_norms(graph: Graph) -> Graph:
    roots, algebras = dict[Value, Value](), dict[tuple[Value, int], Algebra]()
    for node in graph.nodes:
        if isinstance(node.op, Reshape):
            roots[node.output] = roots.get(node.input, node.input)
        elif isinstance(node.op, Mean) and node.input.number.is_real and node.input.shape[2] == 1:
            key = roots.get(node.input, node.input), node.input.shape[1]
            if key[1] > 1:
                algebras[key] = Algebra(*key)
    norms = dict[Value, Norm]()
    for algebra in algebras.values():
        found = {node.output: norm for node in graph.nodes if (norm := algebra.norm(node))}
        norms = found | norms
    # One whose readers all extend it would be made only to be dropped.
    readers = [node for node in graph.nodes if node.outputs[0] not in norms]
    needed = {*graph.results, *(value for node in readers for value in node.inputs)}

    @rewrite
    def rule(node: Node, edit: Editor) -> Value | None:
        if node.outputs[0] not in needed or not (norm := norms.get(node.outputs[0])):
            return None
        if (maker := edit.makers.get(edit.current(norm.source))) and maker not in edit.positions:
            return None  # It has become part of a norm before this one.
        for part in reversed(norm.parts):
            edit.absorb(part)
        shape, length = node.output.shape, len(norm.op.gains)
        lines = shape if shape[-1] == length else (norm.source.size // length, length)
        return edit.add(norm.op, reshaped(edit, edit.current(norm.source), lines))

    return rule(graph) if norms else graph
