"""Variables, which a model reaches through handles. Those that a step both reads and assigns are
its state."""

from ...errors import plain, require
from ...ir import Number, State, Type, Value
from ...ops.moves import reshaped
from .file import Options, Subgraph
from .layer import Layer
from .table import EVERY, imports

Key = tuple[object, object]


def key_of(options: dict[str, object]) -> Key:
    return options.get("Container") or b"", options.get("SharedName") or b""


class Variables:
    def __init__(self, main: Subgraph) -> None:
        keys = {
            handle: key_of([*op.options, Options("", [])][0].values)
            for op in main.operators
            if op.kind == "VAR_HANDLE"
            for handle in op.outputs
        }
        assigning = (op for op in main.operators if op.kind == "ASSIGN_VARIABLE")
        self.assigned = {keys.get(handle) for op in assigning for handle in op.inputs if handle}
        self.keys: dict[Value, Key] = {}  # Of the handles.
        self.initial: dict[Key, Value] = {}
        self.reads: dict[Key, Value] = {}  # What a step starts with.
        self.current: dict[Key, Value] = {}
        self.is_first_call = False

    def key(self, layer: Layer) -> Key:
        handle = layer.unchecked(0)
        require(handle in self.keys, "must be the handle of a variable", handle.name)
        require(self.is_first_call or not layer.importer.caller, "a loop cannot use a variable")
        return self.keys[handle]

    def states(self) -> list[State]:
        return [
            State(read, self.current[key], self.initial[key].stored.reshape(read.shape))
            for key, read in self.reads.items()
        ]


@imports("CALL_ONCE", types=(), fields=1)
def first_call(layer: Layer) -> list[Value]:
    variables = layer.shared.variables
    require(not variables.current, "it must come before any variable is used")
    variables.is_first_call = True
    try:
        layer.importer.call(layer.shared.graph(layer.option("InitSubgraphIndex")), [])
    finally:
        variables.initial |= variables.current
        variables.is_first_call, variables.current = False, {}
    return []


@imports("VAR_HANDLE", types=(), fields=2)
def handle(layer: Layer) -> Value:
    name = layer.options.get("SharedName") or b"unnamed"
    value = Value(plain(name.decode(errors="replace")), Type(Number("resource"), ()))
    layer.shared.variables.keys[value] = key_of(layer.options)
    return value


@imports("READ_VARIABLE", types=EVERY, subject=1, takes_short_zero_points=True)
def read(layer: Layer) -> Value:
    variables, name = layer.shared.variables, layer.unchecked(0).name
    key, number = variables.key(layer), layer.outputs[0].type.number
    if key not in variables.current:
        require(key in variables.initial, "is read before it has a value", name)
        first = variables.initial[key]
        require(first.dtype == number.dtype, "it changes the type")
        variables.current[key] = first
        if key in variables.assigned and not variables.is_first_call:
            state = variables.reads[key] = variables.current[key] = Value(
                name, Type(number, first.shape)
            )
            state.type.require_runnable(name)
    return variables.current[key]


@imports("ASSIGN_VARIABLE", types=EVERY, subject=1, takes_short_zero_points=True)
def assign(layer: Layer) -> list[Value]:
    """Of the stored values, whatever their scale."""
    variables, value = layer.shared.variables, layer.unchecked(1)
    key = variables.key(layer)
    require(value.is_constant or not variables.is_first_call, "must be a constant", value.name)
    if state := variables.reads.get(key):
        require(value.shape == state.shape, "it changes its variable's shape")
        value = reshaped(layer.builder, value, number=state.number)
    variables.current[key] = value
    return []
