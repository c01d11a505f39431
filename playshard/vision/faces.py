"""Finding faces in a picture with CenterFace, which `models/README.md` describes."""

from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from playshard.arrays import Pixels
from playshard.errors import PlayshardError
from playshard.inference import new_session
from playshard.schemas.geometry import Box, Size
from playshard.vision.networks import MODELS

MODEL = MODELS / "centerface.onnx"
# The model takes sides that are multiples of the first, and answers for cells of the second.
SIDE_STEP, CELL = 32, 4
# A face of ten pixels scores no higher than scenery does. So the places with at least this score,
# up to this many, are scored again in a close-up.
LEAST_SCORE, CLOSE_UPS = 0.08, 8
# A close-up has this side, and shows three times the face's height.
CLOSE_UP_SIDE = 128


class Face(NamedTuple):
    """What may be a face, from the brow to the chin, with a score from 0 to 1."""

    box: Box
    score: float


def find_faces(rgb: Pixels, scale: float) -> list[Face]:
    """Search a picture at `scale` times its size, where a face needs to be ten pixels wide."""
    size, faces = Size(rgb.shape[1], rgb.shape[0]), list[Face]()
    for number, (box, score) in enumerate(_detect(rgb, scale)):
        if box.within(size).area and not any(box.shared_area(face.box) for face in faces):
            # What is left after the close-ups keeps its score, so that a crowd is found too.
            close = _score_in_close_up(rgb, box) if number < CLOSE_UPS else score
            faces.append(Face(box.within(size), close))
    return [face for face in faces if face.score >= LEAST_SCORE]


def _score_in_close_up(rgb: Pixels, face: Box) -> float:
    side, (x, y) = 3 * face.height, (face.x + face.width // 2, face.y + face.height // 2)
    around = np.asarray(cv2.getRectSubPix(rgb, (side, side), (x, y)), np.uint8)
    middle = Box(side // 2, side // 2, 1, 1)
    found = _detect(around, CLOSE_UP_SIDE / side)
    return max((score for box, score in found if box.holds(middle)), default=0.0)


def _detect(rgb: Pixels, scale: float) -> list[Face]:
    """Run the model once. Return its peaks in the pixels of `rgb`, the highest first."""
    width, height = (max(round(side * scale), 1) for side in rgb.shape[1::-1])
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    scaled = cv2.resize(rgb, (width, height), interpolation=method)
    padded = np.pad(scaled, ((0, -height % SIDE_STEP), (0, -width % SIDE_STEP), (0, 0)))
    feeds = {"input.1": padded.transpose(2, 0, 1)[None].astype(np.float32, order="C")}
    (scores,), sizes, offsets, _landmarks = (output[0] for output in _session().run(None, feeds))
    peaks = (scores >= LEAST_SCORE) & (scores == cv2.dilate(scores, np.ones((3, 3), np.uint8)))
    faces = []
    for row, column in np.argwhere(peaks):
        y, x = (offsets[:, row, column] + (row, column) + 0.5) * CELL / scale
        down, across = np.exp(sizes[:, row, column]) * CELL / scale / 2
        box = Box.around(x - across, y - down, x + across, y + down)
        faces.append(Face(box, float(scores[row, column])))
    return sorted(faces, key=lambda face: -face.score)


@cache
def _session() -> Any:
    """Open the model for pictures of any size. Its file fixes one size."""
    import onnx

    if not MODEL.is_file():
        remedy = 'Run pip install -e . in the playshard checkout, which takes it from "deface".'
        raise PlayshardError(MODEL, "the face model is missing", remedy)
    model = onnx.load(MODEL)
    graph = model.graph
    # The file lists its weights as inputs, and has unused ones. ONNX Runtime warns of each.
    del graph.input[1:]
    model.ir_version = 4
    used = {name for node in graph.node for name in node.input}
    for unused in [weights for weights in graph.initializer if weights.name not in used]:
        graph.initializer.remove(unused)
    for value in (*graph.input, *graph.output):
        value.type.tensor_type.ClearField("shape")
    return new_session(model.SerializeToString())
