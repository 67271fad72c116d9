"""ONNX's own test cases: each passes, or is refused with its cause."""

from convkit_model.ir import Graph
from harness import ROOT, library_of
from onnx_cases import assert_passes, debian_cases, outcomes


def side_by_side(graphs):
    parts = (
        [item for graph in graphs for item in getattr(graph, part)]
        for part in ("inputs", "outputs", "nodes")
    )
    return Graph(*map(tuple, parts))


def test_debians_cases(tmp_path, monkeypatch):
    passed, refused = outcomes(debian_cases(), tmp_path)
    manual = " ".join((ROOT / "docs/onnx.md").read_text().split())
    assert f"| 1.12, Debian's `libonnx-testdata` | {len(passed)} | {len(refused)} |" in manual

    # Expanded cases only spell others out, and would double the time.
    chosen = [one for one in passed if not one[0].name.endswith("_expanded")]
    for first in range(0, len(chosen), 150):
        some, folder = chosen[first : first + 150], tmp_path / str(first)
        library = library_of(side_by_side([graph for _, graph, _ in some]), folder, monkeypatch)
        outputs = iter(library([array for *_, inputs in some for array in inputs]))
        for case, graph, _ in some:
            assert_passes(case, [next(outputs) for _ in graph.outputs])
