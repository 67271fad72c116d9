"""Asks the target's compiler about each convolution's plans, through a file that is never run."""

import re
from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from .. import cpp
from ..errors import Obstacles, require
from ..ir import Node
from ..ops.convolution import Convolution

FRUGAL_OPTIONS = "convkit::options{}.max_workspace(2048)"


class Manner(Enum):
    """How a convolution runs. The last two keep its workspace small, for an arena with a limit."""

    QUICK = "quick"
    FRUGAL = "frugal"
    ROWS = "by rows"


class Plan(NamedTuple):
    name: str
    packed: int
    workspace: int
    state: int
    output: int  # The most elements that one call writes.
    tag: int = 0  # Of the packed weights.
    # For the packer alone. formats.hpp says what they mean.
    weight_format: str = ""
    format_facts: tuple[int, ...] = ()
    layout_facts: tuple[int, ...] = ()


class Machine(NamedTuple):
    alignment: int
    small_code: int
    l1_bytes: int
    is_big_endian: int
    arm_profile: int  # The value of __ARM_ARCH_PROFILE, or 0.


Plans = dict[tuple[Node, Manner], Plan]


def included(header: str) -> str:
    """One of this folder's headers, whole, so that the user's build needs no path to it."""
    text = Path(__file__).with_name(header).read_text().replace("#pragma once\n", "")
    return re.sub(r'#include "(.*)"\n', lambda found: included(found[1]), text)


class Probe:
    def __init__(self, nodes: Sequence[Node], is_limited: bool) -> None:
        # Each distinct question in C++, and who asks it.
        self.questions: dict[str, list[tuple[Node, Manner]]] = {}
        for node in nodes:
            if isinstance(node.op, Convolution):
                for manner in [*Manner] if is_limited else [Manner.QUICK]:
                    if manner is not Manner.ROWS or node.op.rows(node, None):
                        self.ask(node, node.op, manner)

    def ask(self, node: Node, conv: Convolution, manner: Manner) -> None:
        options = "{}" if manner is Manner.QUICK else FRUGAL_OPTIONS
        layer = conv.layer(node, manner is Manner.ROWS)
        question = f"plan_report<{cpp.type_of(node.input.dtype)}>(KEY, {layer}, {options})"
        self.questions.setdefault(question, []).append((node, manner))

    def source(self) -> str:
        reports = ["machine_report()"]
        reports += [text.replace("KEY", str(key)) for key, text in enumerate(self.questions)]
        listed = "".join(f"    {report},\n" for report in reports)
        return f"""{included("probe.hpp")}
using namespace convkit_model;

extern const report convkit_reports[];
constexpr report convkit_reports[] = {{
{listed}}};
"""

    def answers(self, compiled: bytes) -> tuple[Machine, Plans]:
        def reports(kind: bytes) -> list[list[str]]:
            found = re.findall(rb"convkit-%s\|([ -~]*)\n" % kind, compiled)
            return [text.decode().split("|") for text in found]

        def numbers(text: str) -> tuple[int, ...]:
            return tuple(map(int, text.split()))

        machines, by_key = reports(b"machine"), {int(key): rest for key, *rest in reports(b"plan")}
        is_ours = machines and sorted(by_key) == [*range(len(self.questions))]
        require(is_ours, "the compiled probe is not this model's")
        plans: Plans = {}
        obstacles = Obstacles()
        for key, askers in enumerate(self.questions.values()):
            verdict, name, sizes, weight_format, *facts = by_key[key]
            packed, workspace, state, output, tag = numbers(sizes)
            for node, manner in askers:
                with obstacles.noted(str(node.origin)):
                    require(verdict == "ok" or manner is not Manner.QUICK, verdict)
                if verdict == "ok":
                    plans[node, manner] = Plan(
                        name,
                        packed,
                        workspace,
                        state,
                        output,
                        tag,
                        weight_format,
                        *map(numbers, facts),
                    )
        obstacles.refuse_any()
        return Machine(*numbers(machines[0][0])), plans
