"""The C++ of a model: a function for each step, and the list of them."""

import hashlib
from collections.abc import Callable, Iterable

from .. import cpp
from ..ir import Node, Value
from ..memory.bands import Bands
from .constants import Constants
from .entries import entries_of
from .model import Model
from .profile import profile_lines
from .self_test import self_test_lines
from .site import BandSite, NodeSite, RowsSite

# The least operations of a layer, other than a convolution, that workers share.
LEAST_SHARED = 100_000


TAP = """
extern "C" void convkit_tap(int number, const void* first, std::size_t bytes);
template <class T>
convkit::status tap(int number, convkit::span<T> values) {
  convkit_tap(number, values.data(), values.size() * sizeof(T));
  return {};
}
"""


def taps(model: Model, values: Iterable[Value], spelled: Callable[[Value], str]) -> list[str]:
    return [f"tap({model.taps[v]}, {spelled(v)})" for v in values if v in model.taps]


def band_function(time: int, calls: list[str]) -> list[str]:
    return cpp.function(f"band{time}(const ops::band& turn, [[maybe_unused]] ops::arena at)", calls)


def band_call(
    model: Model, constants: Constants, lines: list[str], index: int, bands: Bands
) -> str:
    """It adds a function for each member, and the table of them. The call is left open."""
    layout, step = model.layout, model.layout.steps[index]
    earliest, table = min(member.start for member in bands.members), []
    for time, (node, m) in enumerate(
        zip(model.nodes_of(step), bands.members, strict=True), step.first
    ):
        lines.append(f"\n// {node.origin}")
        site = BandSite(model, constants, lines, f"node{time}", node, index)
        calls = node.op.band_calls(node, site) + taps(model, node.outputs, site.target)
        lines += band_function(time, calls)
        output = layout.offset(node.output, index), node.output.type.bytes // m.rows, m.rows, m.kept
        pace = m.start - earliest, m.stop - earliest, m.lead, m.step, m.period
        table.append(f"    {cpp.braced([f'band{time}', *output, *pace])},")
    lines += [f"\nconstexpr ops::banded_layer step{index}_layers[] = {{", *table, "};"]
    rounds, lift = max(member.stop for member in bands.members) + 1 - earliest, []
    if home := bands.overwritten:
        lift = [layout.offset(home, max(index - 1, 0)), layout.offset(home, index), home.type.bytes]
    return f"ops::run_bands(at, step{index}_layers, {rounds}, {cpp.braced(lift)}"


def shared_rows(model: Model, node: Node, time: int) -> int:
    """The rows of its output, if the workers are to share them. Or else 0."""
    lifetimes = model.layout.lifetimes
    if (
        (model.options.workers or 1) == 1
        or node in model.chosen
        or node.op.cost(node) < LEAST_SHARED
    ):
        return 0
    reaches, donor = lifetimes.reaches(time), lifetimes.donor(time)
    # Narrower outputs would overwrite the inputs of other rows.
    is_safe = not donor or donor.type.bytes == node.output.type.bytes
    return reaches[0].rows if reaches and is_safe and reaches[0].rows > 1 else 0


def rows_call(model: Model, constants: Constants, lines: list[str], index: int, rows: int) -> str:
    step = model.layout.steps[index]
    (node,) = model.nodes_of(step)
    site = RowsSite(model, constants, lines, f"node{step.first}", node, index)
    lines += band_function(step.first, node.op.band_calls(node, site))
    output = f"{model.layout.offset(node.output, index)}, {node.output.type.bytes // rows}, {rows}"
    return f"ops::in_rows(at, {model.options.workers}, band{step.first}, {output})"


def lone_calls(model: Model, constants: Constants, lines: list[str], index: int) -> list[str]:
    step, lifetimes = model.layout.steps[index], model.layout.lifetimes
    (node,) = model.nodes_of(step)
    lines.append(f"\n// {node.origin}")
    site = NodeSite(model, constants, lines, f"node{step.first}", node, index)
    if rows := shared_rows(model, node, step.first):
        calls = [rows_call(model, constants, lines, index, rows)]
    else:
        calls = node.op.calls(node, site)
    later = {value for loop in lifetimes.loops for value in loop.finals}
    return calls + taps(model, (v for v in node.outputs if v not in later), site.source)


def run_lines(model: Model, constants: Constants) -> tuple[list[str], list[str]]:
    """The functions, and `steps`, which lists those of a run. Then the same calls under `watch`."""
    lines, names, timed, layout = list[str](), list[str](), list[str](), model.layout
    for index, step in enumerate(layout.steps):
        loop = layout.lifetimes.loop_at(step.first)
        names.append(f"step{index}")
        if step.bands:
            call = band_call(model, constants, lines, index, step.bands)
            calls = [f"{call})"]
            timed.append(f"{call}, watch.from({step.first}))")
        else:
            calls = lone_calls(model, constants, lines, index)
            timed += [f"watch.time({step.first}, step{index}, at)"] * (not loop)
        turn = ", [[maybe_unused]] ops::isize turn" * bool(loop)
        lines += cpp.function(f"step{index}(ops::arena at{turn})", calls)
        if loop and step.last == loop.times.stop:
            body, names[-len(loop.times) :] = names[-len(loop.times) :], [f"loop{index}"]
            lines.append(f"\nconstexpr ops::looped_call body{index}[] = {cpp.braced(body)};")
            call = f"ops::run_loop(at, body{index}, {loop.turns}"
            site = NodeSite(model, constants, lines, f"loop{index}", model.nodes_of(step)[0], index)
            results = taps(model, loop.sequences + loop.finals, site.source)
            lines += cpp.function(f"loop{index}(ops::arena at)", [f"{call})", *results])
            timed.append(f"{call}, watch.from({loop.times.start}))")
    return [*lines, "", cpp.listed("ops::call", "steps", names)], timed


def state_lines(
    model: Model, constants: Constants, code: list[str], tag_for: Callable[[str], str]
) -> list[str]:
    initial = []
    for home, state in model.layout.lifetimes.states.items():
        first, *others = set(state.initial.tobytes())
        values = constants.array("initial", state.initial) if others else "nullptr"
        if others or first:
            initial.append(
                (model.state.offsets[home], home.type.bytes, values, first * (not others))
            )
    identity = hashlib.sha256("".join([model.name, *code]).encode())
    for packed in model.packed.values():
        identity.update(packed)
    fields = f"0x{tag_for(identity.hexdigest()[:8])}U", model.state.tensor_bytes, model.layout.bytes
    return [
        cpp.listed("ops::initial_bytes", "initial_state", initial),
        f"constexpr ops::state_layout layout = {cpp.braced(fields)};",
        f"static_assert(layout.bytes() == {model.state.bytes}, SAME_FLAGS);",
    ]


def source(model: Model, constants: Constants, tag_for: Callable[[str], str]) -> str:
    """`tag_for` takes a hash of this build, and gives the tag of its states."""
    name, layout = model.name, model.layout
    lines, timed = run_lines(model, constants)
    for role, ends in (("inputs", layout.lifetimes.inputs), ("outputs", layout.lifetimes.outputs)):
        lines.append(cpp.listed("std::size_t", role, [layout.offset(end, 0) for end in ends]))
    if layout.lifetimes.has_state:
        lines += state_lines(model, constants, lines, tag_for)
    if model.trial:
        lines += self_test_lines(model, model.trial, constants)
    if model.options.profile:
        lines += profile_lines(model, timed)
    entries = "\n".join(f"{it.signature(name)} {{ return {it.body}; }}" for it in entries_of(model))
    body = "\n".join(lines)
    return f"""// {model.file} as convkit compiled it. Do not edit.
{model.preamble}#include "{name}.h"

#include "convkit/operators.hpp"
#include "{name}_constants.hpp"

#define SAME_FLAGS "convkit: build this file with the flags that it was generated for"
{TAP * bool(model.taps)}
namespace {{

namespace ops = convkit::detail::operators;
{body}

}}  // namespace

{entries}
"""
