"""Asks the target's compiler what each convolution's plans need, through a file that is never run."""

import re
from typing import NamedTuple

from . import cpp
from .graph import ModelError, require
from .lower import Program
from .steps import Convolution

# How a layer may run. The last two keep its workspace small, for an arena with a limit.
QUICK, FRUGAL, STREAM = "quick", "frugal", "stream"
FRUGAL_OPTIONS = "constexpr auto frugal = convkit::options{}.max_workspace(2048);\n"

PREAMBLE = """#include <convkit/convkit.hpp>
#include <initializer_list>

struct report {
  char text[256]{};
  int end = 0;

  constexpr report(std::initializer_list<std::size_t> numbers, const char* name, convkit::status verdict) {
    add("convkit-plan");
    for (const std::size_t number : numbers) {
      add("|");
      for (unsigned long long power = 100000000000; power > 0; power /= 10) text[end++] = static_cast<char>('0' + number / power % 10);
    }
    for (const char* part : {"|", name, "|", verdict.message(), "|"}) add(part);
  }

  constexpr void add(const char* part) {
    while (*part != 0) text[end++] = *part++;
  }
};

#ifdef __ARM_ARCH_PROFILE
extern const char convkit_profile[];
constexpr char convkit_profile[] = {'c', 'o', 'n', 'v', 'k', 'i', 't', '@', __ARM_ARCH_PROFILE};
#endif

template <class Plan>
constexpr report of(std::size_t key, const Plan& p, std::size_t state = 0) {
  return {{key, convkit::detail::alignment, p.packed_bytes(), p.workspace_bytes(), state, p.output_size()}, p.name(), p.validate()};
}

template <class Plan>
constexpr report of_stream(std::size_t key, const Plan& p) {
  return of(key, p, p.state_bytes());
}

"""


class Plan(NamedTuple):
    alignment: int
    packed: int
    workspace: int
    state: int
    output: int  # The most elements that one call writes.
    name: str


Plans = dict[tuple[Convolution, str], Plan]


def questions(program: Program, is_limited: bool) -> dict[str, list[tuple[Convolution, str]]]:
    """Each distinct plan in C++, and who needs it."""
    found: dict[str, list[tuple[Convolution, str]]] = {}
    for conv in (step for step in program.steps if isinstance(step, Convolution)):
        for manner in [QUICK, FRUGAL, STREAM][
            : 1 + is_limited * (1 + (conv.inputs[0].shape[0] == 1))
        ]:
            kind = f"convkit::{'streaming_' * (manner == STREAM)}convolution<{cpp.type_of(conv.output.dtype)}>"
            plan = f"{kind}{{{cpp.layer(conv, manner == STREAM)}{', frugal' * (manner != QUICK)}}}"
            found.setdefault(plan, []).append((conv, manner))
    return found


def source(program: Program, is_limited: bool) -> str:
    lines = [
        PREAMBLE,
        FRUGAL_OPTIONS * is_limited,
        "extern const report convkit_reports[];\nconstexpr report convkit_reports[] = {\n",
    ]
    lines.append('    {{0, convkit::detail::alignment, 0, 0, 0, 0}, "", {}},\n')
    for key, (plan, askers) in enumerate(questions(program, is_limited).items(), 1):
        lines.append(f"    of{'_stream' * (askers[0][1] == STREAM)}({key}, {plan}),\n")
    return "".join(lines) + "};\n"


def arm_profile(compiled: bytes) -> int:
    """The value of __ARM_ARCH_PROFILE, or 0."""
    found = re.search(rb"convkit@([AMR])", compiled)
    return ord(found[1]) if found else 0


def answers(program: Program, is_limited: bool, compiled: bytes) -> tuple[int, Plans]:
    """The target's alignment, and the plans."""
    reports = {}
    for numbers, name, verdict in re.findall(
        rb"convkit-plan((?:\|\d{12}){6})\|([^|]*)\|([^|]*)\|", compiled
    ):
        key, alignment, packed, workspace, state, output = map(int, numbers.split(b"|")[1:])
        reports[key] = (
            Plan(alignment, packed, workspace, state, output, name.decode()),
            verdict.decode(),
        )
    asked = questions(program, is_limited)
    require(
        len(reports) == len(asked) + 1,
        "the compiled probe is not this model's",
    )
    plans: Plans = {}
    for key, askers in enumerate(asked.values(), 1):
        plan, verdict = reports[key]
        for conv, manner in askers:
            if verdict == "ok":
                plans[conv, manner] = plan
            elif manner == QUICK:
                raise ModelError(f"{conv.title}: {verdict}")
    return reports[0][0].alignment, plans
