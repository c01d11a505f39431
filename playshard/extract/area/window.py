"""Whether the place of a profile in a video is the game's window.

It need not be. A profile may be of an input overlay that lies on the game, and a game on a wider
screen may keep its HUD in the middle.
"""

import cv2
import numpy as np

from playshard.arrays import Floats, Times
from playshard.extract.area.samples import open_sides, sampled
from playshard.media.frame_stats import CHANGED
from playshard.media.reader import Video
from playshard.schemas.geometry import Box
from playshard.schemas.profile import Hud

# A placement is exact to about this many pixels, so a narrower margin is none.
SLACK = 2
# Across a window's edge the picture differs this many times as much as beside it, and by this
# many grey levels at least.
SHARPER, LEAST_STEP = 2.0, 3.0
# Or next to nothing moves outside it: the share of pixels that change from sample to sample.
STILL = 0.01
# An overlay covers less of the picture than the first share. Above the second it is opaque, and
# so has less than this share of the motion of the game around it.
LARGEST_OVERLAY, LARGE_OVERLAY, CALMER = 1 / 3, 0.12, 0.5


def window_of(video: Video, times: Times, hud: Hud) -> Box | None:
    """None where the game is all of the picture, or may be."""
    box = _place(video, hud)
    if hud.profile.overlay or box.size == video.size or min(box.size) < 8 * SLACK:
        return None
    moves, steps = np.zeros(video.size[::-1], np.float32), []
    before = None
    for luma in sampled(video, times):
        if before is not None:
            moves += cv2.absdiff(luma, before) > CHANGED
        before = luma
        steps.append([_steps(*side) for side in open_sides(luma.astype(np.float32), box)])
    moves /= max(len(steps) - 1, 1)
    edges = [
        across > max(SHARPER * beside, LEAST_STEP) or outside[SLACK : 8 * SLACK].mean() < STILL
        for (across, beside), (_, outside) in zip(
            np.mean(steps, axis=0), open_sides(moves, box), strict=True
        )
    ]
    # One side may border on something that looks like the game.
    has_edges = sum(edges) >= max(len(edges) - 1, min(len(edges), 2))
    return box if has_edges and _is_a_screen(hud, box, moves) else None


def _place(video: Video, hud: Hud) -> Box:
    place, (width, height) = hud.placement, video.size
    left, top = round(place.x), round(place.y)
    right = round(place.x + place.scale_x * hud.profile.size.width)
    bottom = round(place.y + place.scale_y * hud.profile.size.height)
    return Box.around(
        left if left > SLACK else 0,
        top if top > SLACK else 0,
        right if right < width - SLACK else width,
        bottom if bottom < height - SLACK else height,
    ).within(video.size)


def _steps(inside: Floats, outside: Floats) -> tuple[float, float]:
    """The mean difference across a side, and over the same distance just within it."""
    across = np.abs(inside[1] - outside[1]).mean()
    return float(across), float(np.abs(inside[5] - inside[2]).mean())


def _is_a_screen(hud: Hud, box: Box, moves: Floats) -> bool:
    """Whether the profile is of a game's whole screen and not of an overlay."""
    if hud.profile.private or hud.profile.minimap:
        return True
    scenery = moves.copy()
    for gauge in hud.profile.gauges.values():
        covered = hud.placement.cover(gauge.box.grown(2))
        scenery[max(covered.y, 0) : covered.bottom, max(covered.x, 0) : covered.right] = 0
    inside = float(scenery[box.slices].sum())
    outside = float(scenery.sum()) - inside
    share = box.area / moves.size
    as_lively = inside / share >= CALMER * outside / (1 - share)
    return inside > outside or share > (LARGE_OVERLAY if as_lively else LARGEST_OVERLAY)
