"""Finding and reading text by RapidOCR or EasyOCR: RGB pictures go in, boxes and text come out."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from playshard.arrays import Floats, Pixels
from playshard.errors import PlayshardError, import_extra
from playshard.inference import import_runtime
from playshard.schemas.geometry import Box, Size

OcrName = Literal["rapidocr", "easyocr"]


class Words(NamedTuple):
    """The text that OCR read in one line, with its confidence from 0 to 1."""

    text: str
    confidence: float


class Ocr(Protocol):
    """An OCR engine, which takes RGB pictures and loads its models when it is first used."""

    def find(self, picture: Pixels) -> list[Box]:
        """Return the box of each line of text in a picture, which is searched at its given size."""
        ...

    def read(self, lines: Sequence[Pixels]) -> list[Words]:
        """Return the text in each of these pictures, which show one line each."""
        ...


@cache
def open_ocr(name: OcrName = "rapidocr", threads: int = 0) -> Ocr:
    """Return the named OCR engine, made once for each process. `threads=0` uses all cores."""
    return EasyOcr() if name == "easyocr" else RapidOcr(threads)


def find_and_read(ocr: Ocr, picture: Pixels) -> list[tuple[Box, Words]]:
    """Return the box and the text of every line in an RGB picture."""
    boxes = ocr.find(picture)
    return list(zip(boxes, ocr.read([picture[box.slices] for box in boxes]), strict=True))


class RapidOcr:
    """The default OCR engine, which needs neither PyTorch nor a download."""

    def __init__(self, threads: int) -> None:
        self._threads = threads

    @cached_property
    def _engine(self) -> Any:
        import_runtime()
        from rapidocr import RapidOCR

        return RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.use_cls": False,
                "EngineConfig.onnxruntime.intra_op_num_threads": self._threads or -1,
                # Neither enlarge pictures nor pad short lines: the caller chooses the cost.
                "Global.use_preprocess_img": False,
                "Global.use_vertical_padding": False,
                "Det.limit_side_len": 32,
                "Det.limit_type": "min",
                "Rec.rec_img_shape": [3, 48, 48],
                "Rec.rec_batch_num": 1,
            }
        )

    @cached_property
    def _reader(self) -> Any:
        self.read([np.zeros((8, 8, 3), np.uint8)])  # The engine loads it when it first reads.
        return self._engine.text_rec

    def find(self, picture: Pixels) -> list[Box]:
        return _inside(self.find_corners(picture), picture)

    def find_corners(self, picture: Pixels) -> list[Floats]:
        """Return the corners of each line, which may be tilted, clockwise from the top left."""
        bgr = np.ascontiguousarray(picture[..., ::-1])
        found = self._engine(bgr, use_det=True, use_cls=False, use_rec=False)
        return [] if getattr(found, "boxes", None) is None else list(found.boxes)

    def read(self, lines: Sequence[Pixels]) -> list[Words]:
        engine, words = self._engine, []
        for line in lines:
            found = engine(line[..., ::-1], use_det=False, use_cls=False, use_rec=True)
            texts = getattr(found, "txts", None)
            words.append(Words(texts[0], float(found.scores[0])) if texts else Words("", 0))
        return words

    def weigh(self, line: Pixels, least: float) -> list[dict[str, float]]:
        """Return the probability of each character in each thin slice of a line, from the left.

        A character can take several slices, and "" is the room between two. Only probabilities
        above `least` are given.
        """
        reader, (height, width, _) = self._reader, line.shape
        given = reader.resize_norm_img(line[..., ::-1], max(width / height, 1))
        characters = ["", *reader.postprocess_op.character[1:]]
        return [
            {characters[index]: float(row[index]) for index in np.flatnonzero(row > least)}
            for row in reader.session(given[None])[0]
        ]


class EasyOcr:
    """The optional OCR engine, which needs PyTorch and downloads its models."""

    def __init__(self) -> None:
        self._module = import_extra("easyocr", "easyocr")

    @cached_property
    def _reader(self) -> Any:
        try:
            return self._module.Reader(["en"], verbose=False, quantize=False)
        except OSError as error:
            remedy = "Put them into ~/.EasyOCR/model, or use --ocr rapidocr, which needs none."
            cause = f"its models could not be downloaded ({error})"
            raise PlayshardError("EasyOCR", cause, remedy) from None

    def find(self, picture: Pixels) -> list[Box]:
        (level,), (tilted,) = self._reader.detect(picture, min_size=6)
        corners = [[(left, top), (right, bottom)] for left, right, top, bottom in level]
        return _inside([*corners, *tilted], picture)

    def read(self, lines: Sequence[Pixels]) -> list[Words]:
        found = [self._reader.recognize(line) for line in lines]
        return [Words(one[0][1], float(one[0][2])) if one else Words("", 0) for one in found]


def _inside(outlines: Any, picture: Pixels) -> list[Box]:
    """Turn outlines into boxes clipped to the picture, and drop the empty ones."""
    size = Size(picture.shape[1], picture.shape[0])
    boxes = (Box.around(*np.min(o, axis=0), *np.max(o, axis=0)).within(size) for o in outlines)
    return [box for box in boxes if box.area]
