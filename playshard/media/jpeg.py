"""Single pictures as JPEG: for web pages, for trainers that read no video, and for tables."""

import cv2
import numpy as np

from playshard.arrays import Pixels


def encode_jpeg(pixels: Pixels, quality: int) -> bytes:
    """Encode an RGB picture, or a grey one that has two axes."""
    stored = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def decode_grey_jpeg(data: bytes) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8)
