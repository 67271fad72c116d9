"""The C++ that hands each call of a model with DISPATCH to the best of its builds."""

from collections.abc import Sequence

from .entries import entries_of
from .model import Model


def front(name: str, builds: Sequence[Model], tests: Sequence[str]) -> str:
    """The first build has no test, and later ones are better."""
    lines = [
        f"// {builds[0].file} as convkit compiled it. Do not edit.",
        f'#include "{name}.h"',
        "",
    ]
    lines += ['#include "convkit/machine/detect.hpp"', ""]
    lines += [f'#include "{build.name}.h"' for build in builds]
    for entry in entries_of(builds[0]):
        lines += ["", f"{entry.signature(name)} {{"]
        for build, test in reversed([*zip(builds, tests, strict=True)]):
            call = f"return {entry.call(build.name)};"
            lines.append(f"  if (convkit::detail::has_{test}()) {call}" if test else f"  {call}")
        lines.append("}")
    return "\n".join(lines) + "\n"


def picker(tests: Sequence[str]) -> str:
    """A program whose status is the index of the build that the front would pick."""
    picks = (
        f"  if (convkit::detail::has_{test}()) return {i};\n"
        for i, test in enumerate(tests)
        if test
    )
    return f'#include "convkit/machine/detect.hpp"\nint main() {{\n{"".join([*picks][::-1])}}}\n'
