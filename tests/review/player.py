"""Reading the page's player in a browser."""

import io
from base64 import b64decode

import numpy as np
from PIL import Image

from tests.support import number_of

HOSTILE = "<script>alert(1)</script>"


def at_frame(page, frame):
    page.wait_for_selector(f"#player[data-frame='{frame}']")


def pixels_of(url):
    return np.asarray(Image.open(io.BytesIO(b64decode(url.partition(",")[2]))))


def numbers_on_screen(page):
    urls = page.eval_on_selector_all("canvas", "all => all.map(canvas => canvas.toDataURL())")
    return [number_of(pixels_of(url)) for url in urls]


def shown(page, channel, player=0):
    selector = f"[data-channel='{channel}'][data-player='{player}']"
    return float(page.get_attribute(selector, "data-value"))
