"""Names and a webcam drawn over the packaged race, and how much of them a dataset still shows."""

from itertools import islice

import cv2
import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont

import playshard
from playshard.media.reader import Video
from playshard.media.writer import h264
from playshard.schemas.geometry import Box, Size
from tests.racing import video
from tests.support import write_video

WEBCAM = Box(452, 190, 176, 132)


def race(frames):
    return [picture.rgb() for _, picture in islice(Video(video("corkscrew")).frames(), frames)]


def draw_text(pixels, text, corner, size, degrees=0):
    """In place, in Pillow's own font, which the detector was not trained on. Returns the box."""
    image, font = Image.fromarray(pixels), ImageFont.load_default(size)
    layer = Image.new("RGBA", image.size)
    ImageDraw.Draw(layer).text(corner, text, "white", font, stroke_width=1, stroke_fill="black")
    layer = layer.rotate(-degrees, Image.Resampling.BICUBIC, center=corner)
    image.paste(layer, mask=layer)
    pixels[:] = image
    return Box.around(*layer.getbbox())


def draw_webcam(pixels, frame):
    """A public-domain portrait, which sways a little."""
    left = 40 + round(12 * np.sin(frame / 9))
    view = skimage.data.astronaut()[:270, left : left + 360]
    pixels[WEBCAM.slices] = cv2.resize(view, WEBCAM[2:], interpolation=cv2.INTER_AREA)
    return WEBCAM


def save(folder, pictures):
    """A video with a log beside it."""
    folder.mkdir(exist_ok=True)
    rows = "".join(f"{frame},{frame % 7 / 7}\n" for frame in range(len(pictures)))
    (folder / "v.csv").write_text(f"frame,throttle\n{rows}")
    return write_video(folder / "v.mp4", pictures, encoding=h264(Size(*pictures[0].shape[1::-1])))


def built(path, folder, player=None, **recipe):
    """The frames of a lossless dataset of one video, which is then in `folder / "set"`."""
    assert not playshard.import_recordings(path, folder / "r", player=player).failures
    result = playshard.build(folder / "r", folder / "set", codec="lossless", workers=0, **recipe)
    assert not result.failures
    return frames_of(folder / "set")


def frames_of(dataset):
    return np.concatenate([sample["frames"][:, 0] for sample in playshard.load(dataset)])


def is_hidden(before, after, box):
    """Whether under a fifth of the box's strokes is left."""
    grey = (cv2.cvtColor(picture[box.slices], cv2.COLOR_RGB2GRAY) for picture in (before, after))
    old, new = (np.diff(crop.astype(float), axis=1).ravel() for crop in grey)
    return old @ new < 0.2 * (old @ old)
