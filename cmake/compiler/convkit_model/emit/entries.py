"""A model's C functions."""

from typing import NamedTuple

from .model import Model

RESET = "ops::reset_state(state, layout, initial_state)"
PARAMETERS = {
    "arena": "void* arena",
    "index": "int index",
    "state": "void* state",
    "executor": "convkit_executor* executor",
    "context": "void* context",
    "read_clock": "uint32_t (*read_clock)(void)",
    "ticks": "uint32_t* ticks",
}


class Entry(NamedTuple):
    result: str
    verb: str
    arguments: tuple[str, ...]
    body: str  # An expression, in emit/source.py's file.
    comment: str = ""  # In the header. It covers those after it that have none.

    def signature(self, name: str) -> str:
        return (
            f"{self.result} {name}_{self.verb}({', '.join(PARAMETERS[a] for a in self.arguments)})"
        )

    def call(self, name: str) -> str:
        return f"{name}_{self.verb}({', '.join(self.arguments)})"


def buffers_of(model: Model) -> tuple[str, ...]:
    return ("arena", "state") if model.layout.lifetimes.has_state else ("arena",)


def running(model: Model, calls: str = "steps", crew: str = "") -> str:
    """An expression that runs some calls. With no crew, that is on the calling thread."""
    rest = calls + f", ops::crew{{{crew}}}" * (model.options.workers is not None)
    if model.layout.lifetimes.has_state:
        return f"ops::step_calls(arena, state, layout, {rest})"
    return f"ops::run_calls(arena, {rest})"


def entries_of(model: Model) -> list[Entry]:
    """Any that takes an executor comes last."""
    buffers, options = buffers_of(model), model.options
    places = "Where a tensor lies in the arena, or null for a bad index."
    entries = [
        Entry("void*", "input", ("arena", "index"), "ops::tensor_at(arena, inputs, index)", places),
        Entry("const void*", "output", ("arena", "index"), "ops::tensor_at(arena, outputs, index)"),
    ]
    verb = "step" if "state" in buffers else "run"
    results = "Returns 0, or a convkit::status_code. It may overwrite the inputs."
    entries.append(Entry("int", verb, buffers, running(model), results))
    if "state" in buffers:
        entries.append(
            Entry("int", "reset", ("state",), RESET, f"Call it before the first {verb}.")
        )
    if options.self_test:
        comment = (
            "Runs a built-in input. Returns 0 if all is well, -1 for a wrong output, -2 if the\n"
            "   weights are not as they were built, or else a convkit::status_code."
        ) + " It resets the state." * ("state" in buffers)
        body = f"self_test({', '.join(buffers)})"
        entries.append(Entry("int", "self_test", buffers, body, comment))
    if options.profile:
        comment = (
            f"One {verb}, which sets ticks[i] to what the clock counted in layer i. The clock counts\n"
            "   up, and may wrap."
        )
        arguments = *buffers, "read_clock", "ticks"
        entries += [
            Entry("int", "profile", arguments, f"profile({', '.join(arguments)})", comment),
            Entry(
                "const char*",
                "layer_name",
                ("index",),
                "ops::name_at(layer_names, index)",
                "Its place in the file and its operators, or null for a bad index.",
            ),
        ]
    if options.workers is not None:
        shared, arguments = running(model, crew="executor, context"), ("executor", "context")
        comment = f"One {verb}, which the executor's workers share."
        entries.append(Entry("int", f"{verb}_with", buffers + arguments, shared, comment))
    return entries
