"""The post-process of the Object Detection API's single-shot detectors."""

import math
from typing import Any

from flatbuffers import flexbuffers

from ...errors import refuse, require
from ...ir import Value
from ...ops.detect import Detect
from .layer import Layer
from .table import BYTES, REAL, imports

COUNTS = "num_classes", "max_detections", "max_classes_per_detection", "detections_per_class"
REALS = "nms_score_threshold", "nms_iou_threshold", "y_scale", "x_scale", "h_scale", "w_scale"
DEFAULTS = {"use_regular_nms": False, "detections_per_class": 100}


def options_of(layer: Layer) -> dict[str, Any]:
    try:
        given = dict(flexbuffers.Loads(layer.custom_options))
    except Exception:  # The package checks nothing, so damage may raise anything.
        refuse("its options are damaged")
    # Those with an underscore are notes for the converter.
    found = DEFAULTS | {name: value for name, value in given.items() if name[:1] != "_"}
    require(
        found.keys() <= {*COUNTS, *REALS, *DEFAULTS}, "it has an option that convkit does not know"
    )
    for name in (*COUNTS, *REALS, *DEFAULTS):
        is_number = isinstance(found.get(name), int if name in COUNTS else int | float)
        require(is_number and not math.isnan(found[name]), f"its option {name} is missing")
    return found


@imports("CUSTOM TFLite_Detection_PostProcess", types=(*REAL, *BYTES))
def detection(layer: Layer) -> list[Value]:
    options, (offsets, scores, anchors) = options_of(layer), map(layer.input, range(3))
    ranks = [len(value.shape) for value in (offsets, scores, anchors)]
    suits = ranks == [3, 3, 2] and offsets.shape[0] == scores.shape[0] == 1
    require(suits, "its inputs need a batch of 1, and a row for each anchor")
    classes, most, classes_each, boxes_each = (options[name] for name in COUNTS)
    least_score, most_overlap, *scales = (float(options[name]) for name in REALS)
    is_by_class = bool(options["use_regular_nms"])
    require(not is_by_class or classes_each == 1, "regular suppression gives a box one class")
    each = boxes_each if is_by_class else classes_each
    op = Detect(classes, most, is_by_class, each, least_score, most_overlap, tuple(scales))
    rows = (layer.reshaped(value, value.shape[1:]) for value in (offsets, scores))
    return layer.add_many(op, *rows, anchors)[:4]
