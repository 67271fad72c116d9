"""An elementwise node takes in those that only it reads, and slices, to be one pass over memory."""

from typing import NamedTuple

from ..ir import Node, Shape, Value, View
from ..ir.view import merged_loops
from ..ops.chain import Chain, Elementwise, Stage
from ..ops.moves import Copy, Reshape
from .rewrite import Editor, rewrite

# These bound the stack, and the size of one function.
MOST_BLOCKS = 6
MOST_INPUTS = 8
MOST_STAGES = 32


class Read(NamedTuple):
    value: Value
    view: View


class Result(NamedTuple):
    """A stage, with what it reads in the place of its operands' indices."""

    stage: Stage
    operands: "tuple[Read | Result, ...]"


def expression(node: Node, shape: Shape, edit: Editor) -> Read | Result | None:
    """A node's output in another shape, if views of that shape can read its inputs."""
    op = node.op.chain(node) if isinstance(node.op, Elementwise) else node.op
    if isinstance(op, Chain):
        views, stages = op.views, op.stages
    elif isinstance(op, Copy) and (view := op.gathered) and has_lines(view):
        views, stages = (view,), ()
    else:
        return None
    terms = list[Read | Result]()
    for value, view in zip(node.inputs, views, strict=True):
        if not (fitted := view.reshaped(shape)):
            return None
        terms.append(Read(edit.root(value), fitted))
    for stage in stages:
        terms.append(Result(stage, tuple(terms[i] for i in stage.operands)))
    return terms[-1]


def has_lines(view: View) -> bool:
    """Otherwise a copy of its own is quicker, as that transposes whole squares."""
    return all(pitch in (0, 1) for _, pitch in merged_loops(view)[-1:])


def flattened(last: Result, replaced: dict[Value, Read | Result]) -> tuple[Chain, list[Value]]:
    """The chain and its inputs, with some expressions in the place of the values that they give."""
    reads, results = dict[Read, int](), dict[int, tuple[int, Stage]]()

    def index(term: Read | Result) -> int:
        """A stage's is negative for now, as the count of inputs is not known."""
        if isinstance(term, Read):
            if term.value in replaced:
                return index(replaced[term.value])
            return reads.setdefault(term, len(reads))
        if id(term) not in results:
            operands = tuple(map(index, term.operands))
            results[id(term)] = ~len(results), term.stage._replace(operands=operands)
        return results[id(term)][0]

    index(last)
    stages = (
        stage._replace(operands=tuple(i if i >= 0 else len(reads) + ~i for i in stage.operands))
        for _, stage in results.values()
    )
    return Chain(tuple(read.view for read in reads), tuple(stages)), [read.value for read in reads]


def is_private(root: Value, node: Node, edit: Editor) -> bool:
    """Whether only the node reads it, as it is or through reshapes."""
    links, reshapes = 0, set[Value]()
    for value in node.inputs:
        if edit.root(value) is root:
            links += 1
            while found := edit.maker(value, Reshape):
                reshapes.add(value)
                value = found[0].input
    return sum(edit.reads[value] for value in (root, *reshapes)) == links + len(reshapes)


@rewrite
def chain_elementwise(node: Node, edit: Editor) -> Value | None:
    shape = node.outputs[0].shape
    last = None if isinstance(node.op, Copy) else expression(node, shape, edit)
    if not isinstance(last, Result):
        return None
    chain, inputs = flattened(last, {})
    replaced, makers = dict[Value, Read | Result](), []
    for root in dict.fromkeys(inputs):
        maker = edit.makers.get(root)
        views = (view for value, view in zip(inputs, chain.views, strict=True) if value is root)
        is_whole = all(view.is_all_of(root.size) for view in views)
        if not maker or not is_whole or not is_private(root, node, edit):
            continue
        if term := expression(maker, shape, edit):
            longer, _ = flattened(last, replaced | {root: term})
            fits = longer.blocks_on_stack <= MOST_BLOCKS and len(longer.views) <= MOST_INPUTS
            if fits and len(longer.stages) <= MOST_STAGES:
                replaced[root] = term
                makers.append(maker)
    if not replaced:
        return None
    for maker in reversed(makers):
        edit.absorb(maker)
    chain, inputs = flattened(last, replaced)
    return edit.add(chain, *inputs)
