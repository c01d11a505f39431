"""The peer that labs write for themselves: OpenCV reads, each frame becomes a JPEG sample.

It reads no labels and paints nothing over, so it does less than `build`.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import webdataset

video, output = cv2.VideoCapture(sys.argv[1]), Path(sys.argv[2])
output.mkdir()
with webdataset.ShardWriter(str(output / "%06d.tar"), maxsize=256e6, verbose=0) as shards:
    for index, (_, frame) in enumerate(iter(lambda: video.grab() and video.retrieve(), False)):
        small = cv2.resize(frame, (320, 240), interpolation=cv2.INTER_AREA)
        _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 90])
        shards.write({"__key__": f"{index:08d}", "jpg": jpeg.tobytes(), "npy": np.zeros(3, "f4")})
