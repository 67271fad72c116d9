"""The end of a single-shot detector: its best boxes, less those that overlap a better one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import Array, Node, Number, Operator, Site, Type, Value
from ..numerics.fixed_point import single


def overlaps(box: Array, others: Array) -> Array:
    """Intersections over unions."""
    area, areas = (np.prod(ends[..., 2:] - ends[..., :2], -1) for ends in (box, others))
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = np.maximum(sides, 0).prod(1)
    return np.where((area > 0) & (areas > 0), shared / (area + areas - shared), 0)


@dataclass(frozen=True)
class Detect(Operator):
    """Its inputs are offsets, scores and anchors, with a row for each anchor. It gives boxes,
    classes, scores and their count, and then two tensors that are only room to work in.

    The fields are those of `ops::detector`.
    """

    classes: int
    most: int
    is_by_class: bool
    each: int
    least_score: float
    most_overlap: float
    scales: tuple[float, ...]

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        offsets, scores, anchors = (given.shape for given in inputs)
        count = anchors[0]
        require(
            offsets[0] == scores[0] == count and offsets[1] >= 4 and anchors[1] == 4,
            "its inputs need a row for each anchor, and four numbers for a box",
        )
        require(
            self.classes > 0 and scores[1] - self.classes in (0, 1),
            "it needs a score for each class, after at most one for the background",
        )
        require(min(self.most, self.each) > 0, "its limits on detections must be positive")
        require(0 < self.most_overlap <= 1, "its limit on overlap must be above 0, and at most 1")
        real, results = Number("float32"), self.most * (1 if self.is_by_class else self.each)
        shapes = (1, results, 4), (1, results), (1, results), (1,)
        kept = self.each if self.is_by_class else self.most
        room = Type(Number("int64"), (count,)), Type(real, (kept, 4))
        return [*(Type(real, shape) for shape in shapes), *room]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        offsets, scores, anchors = (value.reals.astype(single) for value in inputs)
        shifts, scores = offsets[:, :4] / np.array(self.scales, single), scores[:, -self.classes :]
        centres = shifts[:, :2] * anchors[:, 2:] + anchors[:, :2]
        halves = np.exp(shifts[:, 2:]) * anchors[:, 2:] / 2
        boxes = np.hstack([centres - halves, centres + halves])

        def best_first(values: Array) -> Array:
            return np.argsort(-values, kind="stable")

        def search(values: Array, most: int) -> list[int]:
            kept, left = list[int](), best_first(values)[: int(np.sum(values >= self.least_score))]
            while len(left) and len(kept) < most:
                kept.append(left[0])
                left = left[1:][overlaps(boxes[left[0]], boxes[left[1:]]) <= self.most_overlap]
            return kept

        outputs = [np.zeros(t.shape) for t in self.types([value.type for value in inputs])]
        if self.is_by_class:
            found = [(a, c) for c in range(self.classes) for a in search(scores[:, c], self.each)]
            placed = dict(enumerate(sorted(found, key=lambda pair: -scores[pair])[: self.most]))
            outputs[3][0] = len(placed)
        else:
            kept = search(scores.max(1), self.most)
            placed = {
                i * self.each + rank: (anchor, kind)
                for i, anchor in enumerate(kept)
                for rank, kind in enumerate(best_first(scores[anchor])[: self.each])
            }
            outputs[3][0] = len(kept)
        for i, (anchor, kind) in placed.items():
            outputs[0][0, i], outputs[1][0, i] = boxes[anchor], kind
            outputs[2][0, i] = scores[anchor, kind]
        return outputs

    def cost(self, node: Node) -> int:
        return node.inputs[1].size

    def calls(self, node: Node, site: Site) -> list[str]:
        def rows(value: Value, first: int) -> str:
            number = value.number
            scaling = cpp.real(1 if number.is_real else number.scale), number.zero_point
            fields = cpp.braced([site.source(value), value.shape[1], first, *scaling])
            return f"ops::anchor_rows<{cpp.type_of(value.dtype)}>{fields}"

        offsets, scores, anchors = node.inputs
        counts = anchors.shape[0], self.classes, self.most, cpp.boolean(self.is_by_class), self.each
        limits = cpp.real(self.least_score), cpp.real(self.most_overlap)
        fields = *counts, *limits, tuple(map(cpp.real, self.scales))
        arguments = [rows(offsets, 0), rows(scores, scores.shape[1] - self.classes)]
        arguments += [
            rows(anchors, 0),
            site.define("ops::detector", "detector", cpp.braced(fields)),
        ]
        arguments.append(cpp.braced(map(site.target, node.outputs)))
        return ["ops::detect(" + ",\n      ".join(arguments) + ")"]
