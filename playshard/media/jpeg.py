"""Encoding single RGB pictures as JPEG, for web pages and for trainers that read no video."""

import cv2

from playshard.arrays import Pixels


def encode_jpeg(rgb: Pixels, quality: int) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
