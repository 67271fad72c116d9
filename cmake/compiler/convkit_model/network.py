"""A model's file as the graphs that targets may build, which are made once for them all."""

import copy
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from . import importers, passes
from .ir import Graph
from .memory.lifetimes import Lifetimes
from .options import Options
from .passes.stream import streamed
from .passes.twins import in_halves, unsigned
from .target.probe import Form, Probe
from .trial import Trial, trial_of


class Network:
    def __init__(self, file: Path, options: Options, watch: Callable[[str, Graph], None]) -> None:
        """`watch` sees the graph after the import, and after each pass that changes it."""
        options.check()
        self.file, self.options, self.watch = file, options, watch
        self.first_tag = ""

    def squeezed(self, arena: int, share: float) -> "Network":
        """It shares the graphs that have been made so far."""
        other = copy.copy(self)
        other.options = self.options._replace(max_arena=arena, squeeze=share)
        vars(other).pop("probes", None)
        return other

    def state_tag(self, own: str) -> str:
        """The first build's serves them all, so that a state may move between processors."""
        self.first_tag = self.first_tag or own
        return self.first_tag

    def read(self) -> None:
        """Makes the graphs now, and not when they are first needed."""
        _ = self.forms

    def load(self) -> Graph:
        """The file's own graph, which is not kept."""
        return importers.load(self.file, self.options.shapes)

    @cached_property
    def simplified(self) -> tuple[Graph, int | None]:
        """The graph, before its elementwise layers become chains, and any stream's delay."""
        graph, delay = self.load(), None
        self.watch("the import", graph)
        if self.options.stream is not None:
            graph, delay = streamed(passes.simplify(graph, self.watch), self.options.stream)
            self.watch("streaming", graph)
        return passes.simplify(graph, self.watch), delay

    @cached_property
    def optimised(self) -> tuple[Graph, int | None]:
        graph, delay = self.simplified
        return passes.finish(graph, self.watch), delay

    @cached_property
    def forms(self) -> dict[Form, Lifetimes]:
        """The plain one, and any that differ from it."""
        graph, _ = self.optimised
        changes = {Form.UNSIGNED: unsigned} | (
            {Form.HALVES: in_halves} if self.options.fast_math else {}
        )
        twins = {form: passes.checked(run, graph, self.watch) for form, run in changes.items()}
        graphs = {Form.PLAIN: graph} | {f: twin for f, twin in twins.items() if twin is not graph}
        return {form: Lifetimes(each) for form, each in graphs.items()}

    @cached_property
    def probes(self) -> dict[Form, Probe]:
        return {form: Probe(each.nodes, self.options) for form, each in self.forms.items()}

    @cached_property
    def trial(self) -> Trial:
        graph, delay = self.simplified  # So that the floats within a chain are shaken too.
        return trial_of(graph, delay or 0, self.options.fast_math)
