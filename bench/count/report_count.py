"""Prints a model's cycles by function, and the share that is outside its convolutions.

That is the library's other operators, the steps that call them, and all plain copies.
"""

import re
import sys
from pathlib import Path


def is_outside(function: str, convolutions: set[str]) -> bool:
    if step := re.search(r"namespace\)::(\w+)\(", function):
        return step[1] not in convolutions
    name = re.split(r"[<(]", function.removeprefix("void "))[0]
    return bool(re.search(r"operators::(?!fixed_band_calls)|copy_block|^mem", name))


if __name__ == "__main__":
    profile, source = (Path(argument).read_text() for argument in sys.argv[1:])
    convolutions = set(re.findall(r"status (\w+)\(.*\n.*node\d+\.run\(", source))
    rows = re.findall(r"^ *(\d+) +\S+% +\d+ (.*)$", profile, re.M)
    outside = sum(int(cycles) for cycles, function in rows if is_outside(function, convolutions))
    print(f"outside {outside / sum(int(cycles) for cycles, _ in rows):.1%}\n\n{profile}")
