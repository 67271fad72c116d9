"""Asks the target's compiler about each convolution's plans, through a file that is never run."""

import re
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from .. import cpp
from ..errors import Obstacles, require
from ..ir import Node
from ..ops.convolution import Convolution
from ..options import Options

# Under a limit on the arena, a convolution has plans within each of these. None is the default.
WORKSPACE_BUDGETS = None, 2048, 256


class Form(IntEnum):
    """Of a model's graph. probe.hpp says which a target wants."""

    PLAIN = 0
    UNSIGNED = 1
    HALVES = 2


class Plan(NamedTuple):
    name: str
    packed: int
    workspace: int
    cycles: int  # An estimate.
    in_bands: bool = False
    # The options that it was made with, or -1.
    max_workspace: int = -1
    max_packed: int = -1
    lacks_extras: bool = False
    fast_math: bool = False
    workers: int = 1
    tag: int = 0  # Of the packed weights.
    # For the packer alone. formats.hpp says what they mean.
    weight_format: str = ""
    sums_halves: bool = False
    format_facts: tuple[int, ...] = ()
    layout_facts: tuple[int, ...] = ()

    @property
    def has_tiles(self) -> bool:
        return self.name.startswith("winograd")

    @property
    def options(self) -> str:
        """Its `convkit::options`, or nothing for the default."""
        limits = {"max_workspace": self.max_workspace, "max_packed": self.max_packed}
        calls = "".join(f".{call}({limit})" for call, limit in limits.items() if limit >= 0)
        calls += ".fast_math()" * self.fast_math + f".workers({self.workers})" * (self.workers > 1)
        if self.lacks_extras:
            return "convkit::detail::without_extras({})" + calls
        return calls and "convkit::options{}" + calls


class Machine(NamedTuple):
    backend: str
    alignment: int
    small_code: int
    l1_bytes: int
    weights_may_grow: int
    has_byte_rows: int  # Whether a float layer of one pixel is quicker with int8 weights.
    is_big_endian: int
    arm_profile: int  # The value of __ARM_ARCH_PROFILE, or 0.
    is_hosted: int
    form: int

    def keeps_narrow_weights(self, node: Node) -> bool:
        return not self.weights_may_grow or (is_byte_row(node) and bool(self.has_byte_rows))


def is_byte_row(node: Node) -> bool:
    conv = node.op
    is_scaled = isinstance(conv, Convolution) and conv.has_scaled_weights and conv.groups == 1
    return is_scaled and node.output.size == node.output.shape[-1]


# Those of each convolution. The first is the one that it has in a model with no limits.
Plans = dict[Node, list[Plan]]


def included(header: str) -> str:
    """One of this folder's headers, whole, so that the user's build needs no path to it."""
    text = Path(__file__).with_name(header).read_text().replace("#pragma once\n", "")
    return re.sub(r'#include "(.*)"\n', lambda found: included(found[1]), text)


def numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split()))


def plan_of(fields: list[str], in_bands: bool) -> Plan:
    name, sizes, weight_format, in_half, *facts = fields
    packed, workspace, cycles, tag, *limits, is_lean, is_fast, workers = numbers(sizes)
    asked = limits[0], limits[1], bool(is_lean), bool(is_fast), workers
    packing = tag, weight_format, numbers(in_half) == (1,), numbers(facts[0]), numbers(facts[1])
    return Plan(name, packed, workspace, cycles, in_bands, *asked, *packing)


def reports_in(compiled: bytes, kind: bytes) -> list[list[str]]:
    found = re.findall(rb"convkit-%s\|([ -~]*)\n" % kind, compiled)
    return [text.decode().split("|") for text in found]


def machine_in(compiled: bytes) -> Machine:
    machines = reports_in(compiled, b"machine")
    require(machines, "the compiled probe is not this model's")
    backend, facts = machines[0]
    return Machine(backend, *numbers(facts))


class Probe:
    def __init__(self, nodes: Sequence[Node], options: Options) -> None:
        limits_arena, self.options = options.max_arena is not None, options
        budgets = WORKSPACE_BUDGETS if limits_arena else WORKSPACE_BUDGETS[:1]
        self.budgets = [budget or -1 for budget in budgets]
        # Each distinct question in C++, and who asks it, for a whole layer or for bands.
        self.questions: dict[str, list[tuple[Node, bool]]] = {}
        for node in nodes:
            if isinstance(node.op, Convolution):
                self.ask(node, node.op, False)
                if limits_arena and node.op.reaches(node):
                    self.ask(node, node.op, True)

    def ask(self, node: Node, conv: Convolution, in_bands: bool) -> None:
        planner = "band_planner" if in_bands else "whole_planner"
        source = node.input.number
        wide, narrow = conv.for_library(False), conv.for_library(True)
        layer, types = wide.layer(node), narrow.library_types(source)
        if conv.has_narrow_weights:
            keeps = f"keeps_narrow_weights({cpp.boolean(is_byte_row(node))})"
            layer = f"{keeps} ? {narrow.layer(node)} : {layer}"
            types = (f"std::conditional_t<{keeps}, {types[0]}, float>",) * 2
        options = self.options
        flash = cpp.boolean(options.max_flash is not None)
        choices = conv.lacks_extras(source), options.fast_math and conv.result.is_real
        wishes = cpp.braced([*map(cpp.boolean, choices), options.workers or 1])
        arguments = f"{planner}, {types[0]}, {flash}, convkit::automatic, {types[1]}"
        question = f"plan_reports<{arguments}>(KEY, {layer}, budgets, {wishes})"
        self.questions.setdefault(question, []).append((node, in_bands))

    def source(self) -> str:
        asked = (text.replace("KEY", str(key)) for key, text in enumerate(self.questions))
        lines = [f"[[maybe_unused]] constexpr wide budgets[] = {cpp.braced(self.budgets)};"]
        lines += [
            f"[[gnu::used]] constexpr auto answer{i} = {text};" for i, text in enumerate(asked)
        ]
        return "\n".join(lines)

    def answers(self, compiled: bytes) -> Plans:
        by_key = dict[int, list[list[str]]]()
        for key, *rest in reports_in(compiled, b"plan"):
            by_key.setdefault(int(key), []).append(rest)
        is_ours = sorted(by_key) == [*range(len(self.questions))]
        require(is_ours, "the compiled probe is not this model's")
        plans: Plans = {}
        obstacles = Obstacles()
        for index, askers in enumerate(self.questions.values()):
            for node, in_bands in askers:
                with obstacles.noted(str(node.origin)):
                    require(in_bands or by_key[index][0][0] == "ok", by_key[index][0][0])
                found = (plan_of(rest, in_bands) for ok, *rest in by_key[index] if ok == "ok")
                plans.setdefault(node, []).extend(found)
        obstacles.refuse_any()
        return plans


def source_of(probes: dict[Form, Probe]) -> str:
    """The target compiles the questions of one form: the one that it wants, or else the plain."""
    others = "".join(
        f"#elif CONVKIT_MODEL_FORM == {form.value}\n{probe.source()}\n"
        for form, probe in probes.items()
        if form != Form.PLAIN
    )
    return f"""{included("probe.hpp")}
using namespace convkit_model;

[[gnu::used]] constexpr auto about_machine = machine_report();
#if 0
{others}#else
{probes[Form.PLAIN].source()}
#endif
"""
