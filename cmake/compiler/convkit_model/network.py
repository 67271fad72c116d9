"""A model's file as the graphs that targets may build, which are made once for them all."""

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


class Network:
    def __init__(self, file: Path, options: Options, watch: Callable[[str, Graph], None]) -> None:
        """`watch` sees the graph after the import, and after each pass that changes it."""
        self.file, self.options, self.watch = file, options, watch
        self.first_tag = ""

    def state_tag(self, own: str) -> str:
        """The first build's serves them all, so that a state may move between processors."""
        self.first_tag = self.first_tag or own
        return self.first_tag

    @cached_property
    def optimised(self) -> tuple[Graph, int | None]:
        """The graph, and any stream's delay."""
        graph, delay = importers.load(self.file, self.options.shapes), None
        self.watch("the import", graph)
        if self.options.stream is not None:
            graph, delay = streamed(passes.simplify(graph, self.watch), self.options.stream)
            self.watch("streaming", graph)
        return passes.optimise(graph, self.watch), delay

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
