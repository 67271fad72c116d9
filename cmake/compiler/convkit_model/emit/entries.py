"""A model's C functions."""

from typing import NamedTuple

from .model import Model

PARAMETERS = {
    "arena": "void* arena",
    "index": "int index",
    "state": "void* state",
    "executor": "convkit_executor* executor",
    "context": "void* context",
}


class Entry(NamedTuple):
    result: str
    verb: str
    arguments: tuple[str, ...]
    body: str  # An expression, in emit/source.py's file.

    def signature(self, name: str) -> str:
        return (
            f"{self.result} {name}_{self.verb}({', '.join(PARAMETERS[a] for a in self.arguments)})"
        )

    def call(self, name: str) -> str:
        return f"{name}_{self.verb}({', '.join(self.arguments)})"


def entries_of(model: Model) -> list[Entry]:
    """Those that find tensors come first, and any that takes an executor last."""
    entries = [
        Entry("void*", "input", ("arena", "index"), "ops::tensor_at(arena, inputs, index)"),
        Entry("const void*", "output", ("arena", "index"), "ops::tensor_at(arena, outputs, index)"),
    ]
    run = Entry("int", "run", ("arena",), "ops::run_calls(arena, steps{})")
    if model.layout.lifetimes.has_state:
        entries.append(
            Entry("int", "reset", ("state",), "ops::reset_state(state, layout, initial_state)")
        )
        run = Entry(
            "int", "step", ("arena", "state"), "ops::step_calls(arena, state, layout, steps{})"
        )
    if model.workers is None:
        return [*entries, run._replace(body=run.body.format(""))]
    shared = run.body.format(", ops::crew{executor, context}")
    return [
        *entries,
        run._replace(body=run.body.format(", ops::crew{}")),
        Entry("int", f"{run.verb}_with", (*run.arguments, "executor", "context"), shared),
    ]
