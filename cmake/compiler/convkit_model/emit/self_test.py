"""The C++ of SELF_TEST. Noise can leave an output constant, so it sums the weights too."""

from collections.abc import Iterable

import numpy as np

from .. import cpp
from ..ir import Array
from ..trial import Trial
from .constants import Constants
from .entries import PARAMETERS, RESET, buffers_of, running
from .model import Model


def checksum(arrays: Iterable[Array], is_big_endian: bool) -> int:
    """As in operator/self_test.hpp."""
    total = sum_of_sums = 0
    for array in arrays:
        dtype = array.dtype.newbyteorder(">" if is_big_endian else "<")
        stored = array.astype(dtype).ravel().view(np.uint8)
        sums = stored.cumsum(dtype=np.uint32)
        sum_of_sums += total * stored.size + int(sums.sum(dtype=np.uint32))
        total += int(sums[-1])
    return (sum_of_sums * 256 + total) % 2**32


def self_test_lines(model: Model, trial: Trial, constants: Constants) -> list[str]:
    ends, buffers, weights = model.layout.lifetimes, buffers_of(model), constants.weights
    total = checksum(map(cpp.as_spelled, weights.values()), bool(model.machine.is_big_endian))
    stored = [(address, array.nbytes) for address, array in weights.items()]
    fills = [
        f"    noise.fill<{cpp.type_of(value.dtype)}>(ops::tensor_at(arena, inputs, {i}), "
        f"{value.size}, {lowest}, {how_many});"
        for i, (value, (lowest, how_many)) in enumerate(zip(ends.inputs, trial.noise, strict=True))
    ]
    checks = [
        f"  if (!ops::is_within(ops::tensor_at(arena, outputs, {i}), {pitch}, "
        f"{constants.array('lows', lows)}, {constants.array('highs', highs)})) return ops::wrong_output;"
        for i, (pitch, lows, highs) in enumerate(trial.outputs)
    ]
    refusals = [(f"{name} == nullptr", "null_buffer") for name in buffers]
    if ends.has_state:
        memory, state = f"{{arena, {model.layout.bytes}}}", f"{{state, {model.state_bytes}}}"
        refusals.append(
            (f"convkit::detail::region{memory}.overlaps({state})", "overlapping_buffers")
        )
    return [
        "",
        cpp.listed("ops::stored_bytes", "all_weights", stored),
        f"int self_test({', '.join(PARAMETERS[name] for name in buffers)}) {{",
        *(
            f"  if ({condition}) return static_cast<int>(convkit::status_code::{code});"
            for condition, code in refusals
        ),
        f"  if (ops::checksum(all_weights) != {total}U) return ops::wrong_weights;",
        *[f"  {RESET};"] * ends.has_state,
        "  ops::noise noise;",
        f"  for (int step = 0; step < {trial.steps}; ++step) {{",
        *fills,
        f"    if (const int code = {running(model)}; code != 0) return code;",
        "  }",
        *checks,
        f"  return {RESET if ends.has_state else 0};",
        "}",
    ]
