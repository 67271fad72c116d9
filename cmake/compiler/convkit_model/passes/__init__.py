"""The passes, in order. None may change an integer result, for any input."""

from collections.abc import Callable
from dataclasses import replace

from ..errors import own_fault
from ..ir import Graph, Node, verify
from ..ops.loop import Loop
from .chain_elementwise import chain_elementwise
from .drop_plain_copies import drop_plain_copies
from .drop_unread_channels import drop_unread_channels
from .find_activations import find_activations
from .find_layer_norms import find_layer_norms
from .fold_constant_channels import fold_constant_channels
from .fuse_activation import fuse_activation
from .fuse_bias import fuse_bias
from .fuse_cropping import fuse_cropping
from .fuse_dilation import fuse_dilation
from .fuse_padding import fuse_padding
from .fuse_residual import fuse_residual
from .fuse_scale import fuse_scale
from .hoist_products import hoist_products
from .merge_reshapes import merge_reshapes
from .merge_tables import merge_tables
from .remove_dead import remove_dead
from .slide_histories import slide_histories
from .tabulate_arithmetic import tabulate_arithmetic

# It returns the very graph that it was given, if it has nothing to do.
Pass = Callable[[Graph], Graph]
# It hears of each pass that changes something.
Watch = Callable[[str, Graph], None]

PASSES: list[Pass] = [
    remove_dead,
    hoist_products,
    slide_histories,
    find_layer_norms,
    find_activations,
    tabulate_arithmetic,
    fuse_padding,
    fuse_scale,
    fuse_bias,
    fuse_residual,
    fuse_activation,
    fuse_dilation,
    fuse_cropping,
    # These come late, since each can spoil a pattern of those above.
    merge_tables,
    drop_plain_copies,
    merge_reshapes,
    fold_constant_channels,
    drop_unread_channels,
]
# No other pass, and no stream, can see into what these make.
LAST_PASSES: list[Pass] = [chain_elementwise]


def checked(run: Pass, graph: Graph, watch: Watch) -> Graph:
    with own_fault(f"the pass {run.__name__}"):
        changed = run(graph)
        if changed is not graph:
            verify(changed)
            watch(run.__name__, changed)
    return changed


def settled(graph: Graph, passes: list[Pass], watch: Watch) -> Graph:
    """Runs a list until nothing changes, and then on each loop's body."""
    for _ in range(10 + 2 * len(graph.nodes)):
        start = graph
        for run in passes:
            graph = checked(run, graph, watch)
        if graph is start:
            break
    else:
        with own_fault("the passes"):
            raise RecursionError("they undo each other")

    def inside(node: Node) -> Node:
        if not isinstance(node.op, Loop):
            return node
        # Only a model's own states can slide.
        inner = [run for run in passes if run is not slide_histories]
        return replace(node, op=replace(node.op, body=settled(node.op.body, inner, watch)))

    return replace(graph, nodes=tuple(map(inside, graph.nodes)))


def simplify(graph: Graph, watch: Watch = lambda *_: None) -> Graph:
    return settled(graph, PASSES, watch)


def finish(graph: Graph, watch: Watch) -> Graph:
    return settled(graph, LAST_PASSES, watch)


def optimise(graph: Graph, watch: Watch = lambda *_: None) -> Graph:
    return finish(simplify(graph, watch), watch)
