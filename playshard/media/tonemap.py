"""HDR pictures brought to the brightness and colours of an ordinary screen.

FFmpeg's scaler can do this too, but takes seconds to set up for each file that is opened.
Light is linear here, and 1 is the white of paper or a HUD.
"""

from functools import cache

import av
import numpy as np

from playshard.arrays import Floats, Pixels

# FFmpeg's numbers for the two HDR transfer curves, and for the wide gamut that goes with them.
PQ, HLG = 16, 18
BT2020 = 9

# Reference white of ITU-R BT.2408, and the peak for which games and phones usually grade.
WHITE_NITS, PEAK_NITS = 203, 1000
# Light below this share of white is left as it is; all above is squeezed into what remains.
KNEE = 0.3
SCREEN_GAMMA = 2.4
HLG_GAMMA = 1.2

BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)

LEVELS = 1 << 16
# A strip of this many pixels stays in the processor's cache through all the steps.
STRIP_PIXELS = 1 << 14


def tone_map(frame: av.VideoFrame, transfer: int, primaries: int) -> av.VideoFrame:
    """From `rgb48le` in one of the HDR curves to 8-bit `gbrp`."""
    signal = np.asarray(frame.to_ndarray(), np.uint16)
    shown = np.empty(signal.shape, np.uint8)
    rows = max(STRIP_PIXELS // frame.width, 1)
    for top in range(0, frame.height, rows):
        light = _linear(transfer).take(signal[top : top + rows])
        if transfer == HLG:
            light *= ((light @ BT2020_LUMINANCE) ** (HLG_GAMMA - 1))[..., None]
            light *= PEAK_NITS / WHITE_NITS
        if primaries == BT2020:
            light = light @ BT2020_TO_BT709.T
        light *= (_gain(light) * (LEVELS - 1))[..., None]
        shown[top : top + rows] = _encoded().take(light.clip(0, LEVELS - 1).astype(np.uint16))
    return av.VideoFrame.from_ndarray(shown, format="gbrp")


def _gain(light: Floats) -> Floats:
    """One factor for a pixel's three colours, which keeps its hue. The peak comes out as white."""
    brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(KNEE)
    bend = 1 / (1 - KNEE) - 1 / (PEAK_NITS / WHITE_NITS - KNEE)
    over = brightest - KNEE
    return np.asarray(np.minimum(KNEE + over / (1 + bend * over), 1) / brightest, np.float32)


@cache
def _linear(transfer: int) -> Floats:
    """The light of each signal level, by ITU-R BT.2100. HLG's is that of the scene, up to 1."""
    signal = np.linspace(0, 1, LEVELS)
    if transfer == HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper).astype(np.float32)
    root = signal ** (1 / 78.84375)
    ratio = (root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)
    return np.asarray(10_000 / WHITE_NITS * ratio ** (1 / 0.1593017578125), np.float32)


@cache
def _encoded() -> Pixels:
    return np.rint(255 * np.linspace(0, 1, LEVELS) ** (1 / SCREEN_GAMMA)).astype(np.uint8)
