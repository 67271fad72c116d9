"""The C++ of a model: a function for each step, and the list of them."""

from .. import cpp
from ..memory.steps import Buffer, Step
from ..target.probe import FRUGAL_OPTIONS, Manner
from .constants import Constants
from .model import Model
from .site import NodeSite


def chain_call(step: Step, sites: list[NodeSite]) -> str:
    links = []
    for site, rows in zip(sites, step.rows, strict=True):
        node = site.node
        site.lines.append(f"\n// {node.origin}")
        output = site.target(node.output, None if site is sites[-1] else Buffer(node, "rows"))
        links.append(
            f"ops::into({node.op.link(node, site)}, {output}, {node.output.size // rows.written})"
        )
    image = sites[0].node.input
    return f"ops::run_rows({sites[0].source(image)}, {image.size // step.rows[0].read}, {', '.join(links)})"


def step_lines(model: Model, constants: Constants, index: int, step: Step) -> list[str]:
    nodes, lines = model.nodes_of(step), list[str]()
    sites = [
        NodeSite(model, constants, lines, f"node{time}", node, nodes[0])
        for time, node in enumerate(nodes, step.first)
    ]
    if step.rows:
        calls = [chain_call(step, sites)]
    else:
        lines.append(f"\n// {nodes[0].origin}")
        calls = nodes[0].op.calls(nodes[0], sites[0])
    *earlier, last = (
        call.replace(", at.", ",\n      at.").replace(", ops::into", ",\n    ops::into")
        for call in calls
    )
    return [
        *lines,
        f"convkit::status step{index}(ops::arena at) {{",
        *(f"  if (const auto done = {call}; !done.ok()) return done;" for call in earlier),
        f"  return {last};",
        "}",
    ]


def source(model: Model, constants: Constants) -> str:
    name, layout = model.name, model.layout
    lines = ["namespace ops = convkit::detail::operators;"]
    if any(manner is not Manner.QUICK for manner in layout.manners.values()):
        lines.append(f"constexpr auto frugal = {FRUGAL_OPTIONS};")
    for index, step in enumerate(layout.steps):
        lines += step_lines(model, constants, index, step)
    steps = cpp.braced(f"step{index}" for index in range(len(layout.steps)))
    lines.append(
        f"\nconstexpr ops::call steps[] = {steps};"
        if layout.steps
        else "\nconstexpr convkit::span<const ops::call> steps;"
    )
    for role, ends in (("inputs", layout.lifetimes.inputs), ("outputs", layout.lifetimes.outputs)):
        lines.append(
            f"constexpr std::size_t {role}[] = {cpp.braced(layout.span(end)[0] for end in ends)};"
        )
    body = "\n".join(lines)
    return f"""// {model.file} as convkit compiled it. Do not edit.
#include "{name}.h"

#include <convkit/operators.hpp>

#include "{name}_constants.hpp"

#define SAME_FLAGS "convkit: build this file with the flags that it was generated for"

namespace {{

{body}

}}  // namespace

void* {name}_input(void* arena, int index) {{ return ops::tensor_at(arena, inputs, index); }}
const void* {name}_output(void* arena, int index) {{ return ops::tensor_at(arena, outputs, index); }}
int {name}_run(void* arena) {{ return ops::run_calls(arena, steps); }}
"""
