"""The C++ of PROFILE: the same steps as a run's, each under a stopwatch."""

from collections.abc import Sequence

from .. import cpp
from .entries import PARAMETERS, buffers_of, running
from .model import Model


def profile_lines(model: Model, timed: Sequence[str]) -> list[str]:
    """`timed` has the calls of a run, which take `at` and `watch`."""
    buffers, count = buffers_of(model), len(model.layers)
    sizes = {"arena": model.layout.bytes, "state": model.state_bytes}
    regions = ", ".join(cpp.braced([name, sizes[name]]) for name in buffers)
    parameters = ", ".join(PARAMETERS[name] for name in (*buffers, "read_clock", "ticks"))
    signature = (
        "timed_steps([[maybe_unused]] ops::arena at, [[maybe_unused]] const ops::stopwatch& watch)"
    )
    return [
        "",
        cpp.listed("ops::layer_name", "layer_names", [*map(cpp.quoted, model.layers)]),
        f"constexpr std::uint32_t layer_at[] = {cpp.braced(model.layer_at or [0])};",
        *cpp.function(signature, timed or ["{}"]),
        f"int profile({parameters}) {{",
        f"  const ops::timed_calls calls{{timed_steps, {{read_clock, ticks, layer_at}}, {count}}};",
        f"  if (const int verdict = calls.verdict({regions}); verdict != 0) return verdict;",
        f"  return {running(model, 'calls')};",
        "}",
    ]
