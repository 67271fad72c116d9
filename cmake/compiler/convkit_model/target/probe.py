"""Asks the target's compiler about each convolution's plans, through a file that is never run."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .. import cpp
from ..errors import Obstacles, require
from ..ir import Node
from ..ops.convolution import Convolution

# Under a limit on the arena, a convolution has plans within each of these. None is the default.
WORKSPACE_BUDGETS = None, 2048, 256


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
    tag: int = 0  # Of the packed weights.
    # For the packer alone. formats.hpp says what they mean.
    weight_format: str = ""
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
        if self.lacks_extras:
            return "convkit::detail::without_extras({})" + calls
        return calls and "convkit::options{}" + calls


class Machine(NamedTuple):
    alignment: int
    small_code: int
    l1_bytes: int
    weights_may_grow: int
    has_byte_rows: int  # Whether a float layer of one pixel is quicker with int8 weights.
    is_big_endian: int
    arm_profile: int  # The value of __ARM_ARCH_PROFILE, or 0.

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
    name, sizes, weight_format, *facts = fields
    packed, workspace, cycles, tag, max_workspace, max_packed, lacks_extras = numbers(sizes)
    described = name, packed, workspace, cycles, in_bands, max_workspace, max_packed
    return Plan(*described, bool(lacks_extras), tag, weight_format, *map(numbers, facts))


class Probe:
    def __init__(self, nodes: Sequence[Node], limits_arena: bool, limits_flash: bool) -> None:
        budgets = WORKSPACE_BUDGETS if limits_arena else WORKSPACE_BUDGETS[:1]
        self.budgets, self.limits_flash = [budget or -1 for budget in budgets], limits_flash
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
        flash, is_lean = cpp.boolean(self.limits_flash), cpp.boolean(conv.lacks_extras(source))
        arguments = f"{planner}, {types[0]}, {flash}, convkit::automatic, {types[1]}"
        question = f"plan_reports<{arguments}>(KEY, {layer}, budgets, {is_lean})"
        self.questions.setdefault(question, []).append((node, in_bands))

    def source(self) -> str:
        reports = ["machine_report()"]
        reports += [text.replace("KEY", str(key)) for key, text in enumerate(self.questions)]
        listed = "".join(
            f"[[gnu::used]] constexpr auto answer{i} = {text};\n" for i, text in enumerate(reports)
        )
        return f"""{included("probe.hpp")}
using namespace convkit_model;

[[maybe_unused]] constexpr wide budgets[] = {cpp.braced(self.budgets)};
{listed}"""

    def answers(self, compiled: bytes) -> tuple[Machine, Plans]:
        def reports(kind: bytes) -> list[list[str]]:
            found = re.findall(rb"convkit-%s\|([ -~]*)\n" % kind, compiled)
            return [text.decode().split("|") for text in found]

        machines, by_key = reports(b"machine"), dict[int, list[list[str]]]()
        for key, *rest in reports(b"plan"):
            by_key.setdefault(int(key), []).append(rest)
        is_ours = machines and sorted(by_key) == [*range(len(self.questions))]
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
        return Machine(*numbers(machines[0][0])), plans
