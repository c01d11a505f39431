"""Proposing bar and lamp gauges: examples of a channel go in, and candidate gauges come out.

Both are made of pixels that switch colour when the value passes a level.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

import cv2
import numpy as np
from pydantic import ValidationError

from playshard.arrays import Flags, Floats
from playshard.extract.hud.colours import dot, hex_colour
from playshard.extract.hud.gauges.bar import FLANK
from playshard.extract.hud.gauges.lamp import LampGauge
from playshard.extract.hud.learn.examples import Examples, bounds
from playshard.schemas.channels import Kind
from playshard.schemas.gauges import SCENERY, Bar, Lamp
from playshard.schemas.geometry import Box

# The value explains at least this share of the variance of a gauge's pixels.
MIN_EXPLAINED = 0.3
# It also explains them at least this share as well as it does the best pixel.
NEAR_BEST = 0.6
# An empty row this far in colour from what lies beside the bar is drawn, not scenery.
DRAWN = 35.0
# A nudge of the box must cut the error by this factor, or it only fits noise.
WORTHWHILE = 0.98
# Scenery that shows through a lamp may be this much further from its colours in another video.
OTHER_SCENERY = 1.5


def _switches(examples: Examples) -> tuple[Flags, Floats]:
    """Find the pixels that switch colour when the value passes a level.

    Returns their mask, and the level at which each pixel switches, both `[height, width]`.
    """
    values, counts, pictures = examples.by_level
    below = np.cumsum(counts)[:-1, None, None] / counts.sum()
    sums = np.cumsum(pictures * (counts / counts.sum())[:, None, None], axis=1)
    step = (sums[:, -1:] - sums[:, :-1]) / (1 - below) - sums[:, :-1] / below
    explained = examples.share_of_variance(step**2 * below * (1 - below))
    best = explained.max(axis=0)
    strong = best > max(MIN_EXPLAINED, NEAR_BEST * best.max())
    if strong.any():
        _, parts = cv2.connectedComponents(cv2.dilate(strong.astype(np.uint8), np.ones((3, 3))))
        weights = np.bincount(parts[strong], best[strong])
        # The two halves of a bar may be apart; a lamp is one piece.
        least = 1 if examples.kind is Kind.BUTTON else 0.3
        strong &= (weights >= least * weights.max())[parts * strong]
    return strong, ((values[1:] + values[:-1]) / 2)[explained.argmax(axis=0)]


def lamps(examples: Examples) -> Iterator[Lamp]:
    """Yield a lamp gauge for the pixels that switch with the button, if there are any."""
    strong, _ = _switches(examples)
    if not strong.any():
        return
    box, lit, pixels = bounds(strong), examples.values > 0.5, examples.patches[:, :, strong]
    on, off = (hex_colour(np.median(pixels[:, when], axis=(1, 2))) for when in (lit, ~lit))
    if on != off:
        lamp = Lamp(gauge="lamp", box=box, on=on, off=off)
        gauge, patches = LampGauge(lamp), examples.patches[(..., *box.slices)]
        glow = gauge.glow(patches)
        between = (np.quantile(glow[lit], 0.03) + np.quantile(glow[~lit], 0.97)) / 2
        strangest = np.quantile(gauge.strangeness(patches), 0.995)
        yield lamp.replace(
            threshold=round(float(np.clip(between, 0.3, 0.85)), 2),
            tolerance=max(lamp.tolerance, round(float(OTHER_SCENERY * strangest))),
        )


def bars(examples: Examples) -> Iterator[Bar]:
    """Yield the bar gauge that reads the examples best, if any can be proposed."""
    strong, levels = _switches(examples)
    found: list[Bar] = []
    for upright in (False, True) if strong.any() else ():
        with suppress(ValidationError):
            found += _bars_along(examples, strong, levels, upright)
    if found:
        few = examples.few(500)
        # The plainest proposals come first, and a later one must be clearly better.
        best = min(enumerate(found), key=lambda one: few.error(one[1]) * 1.02 ** one[0])[1]
        yield _nudged(best, examples)


def _bars_along(examples: Examples, strong: Flags, levels: Floats, upright: bool) -> Iterator[Bar]:
    """Yield candidate bars, upright or level, over the switching pixels in `strong`."""
    patches = examples.patches
    if upright:  # As [across, along], like a level bar.
        strong, levels, patches = strong.T, levels.T, patches.swapaxes(2, 3)
    filled = strong.sum(axis=1)
    wide = np.flatnonzero(filled >= 0.6 * filled.max())
    rows = slice(int(wide[0]), int(wide[-1]) + 1)
    columns = np.flatnonzero(strong[rows].mean(axis=0) >= 0.5)
    if len(columns) < 4:
        return
    at = np.array(
        [np.quantile(levels[rows, c][strong[rows, c]], 0.5, method="lower") for c in columns]
    )
    # Where the log skips some values, many columns switch at once: their middle has that level.
    steps = np.unique(at)
    middles = np.array([columns[at == step].mean() + 0.5 for step in steps])
    first, second = np.triu_indices(len(steps), 1)
    if len(steps) < 3:
        return
    length = np.median((middles[second] - middles[first]) / (steps[second] - steps[first]))
    low, high = examples.kind.limits
    zero = np.median(middles - steps * length)
    start, end = sorted(round(float(zero + value * length)) for value in (low, high))
    box = Box(start, rows.start, end - start, rows.stop - rows.start)
    box = Box(box.y, box.x, box.height, box.width) if upright else box
    onwards, backwards = ("down", "up") if upright else ("right", "left")
    rising, falling = (onwards, backwards) if length > 0 else (backwards, onwards)

    above = examples.values[:, None] > at
    shapes: list[tuple[dict[str, object], Flags]]
    shapes = [({"grows": rising}, above), ({"grows": falling, "range": (high, low)}, ~above)]
    if low < 0:
        shapes[0][0]["range"] = (low, high)
        centred: dict[str, object] = {"grows": "vertical" if upright else "horizontal"}
        if rising in ("down", "left"):
            centred["range"] = (high, low)
        shapes.insert(0, (centred, above == (at > 0)))
    strip = patches[:, :, rows][..., columns]
    beside = patches[:, :, np.clip([rows.start - FLANK, rows.stop - 1 + FLANK], 0, len(strong) - 1)]
    beside = beside[..., columns].mean(axis=2)
    for shape, full in shapes:
        if full.any() and not full.all():
            for look, overlap in product(
                _colourings(strip, beside, full), (0, (len(wide) + 1) // 2)
            ):
                yield Bar.model_validate(
                    {"gauge": "bar", "box": box, "overlap": overlap, **shape, **look}
                )


def _colourings(strip: Floats, beside: Floats, full: Flags) -> Iterator[dict[str, object]]:
    """Yield candidate fill and empty colours for a bar, as fields of `Bar`.

    `strip` is the bar, `[3, frames, across, along]`, and `beside` the scenery next to it, `[3,
    frames, along]`. `full` says where it is filled, `[frames, along]`.
    """
    pixels = strip.transpose(0, 2, 1, 3)
    filled, behind = np.median(pixels[:, :, full], axis=1), beside[:, full]
    fill = np.median(filled, axis=1)
    empty = np.median(pixels[:, :, ~full], axis=2)
    apart = np.median(pixels[:, :, ~full] - beside[:, None, ~full], axis=2)
    rows = [
        hex_colour(colour) if gap > DRAWN**2 else SCENERY
        for colour, gap in zip(empty.T, dot(apart, apart), strict=True)
    ]
    mixed = SCENERY in rows and len(set(rows)) > 1
    if SCENERY in rows:
        yield {"fill": hex_colour(fill), "empty": rows if mixed else SCENERY}
        # How much of the scenery's brightness shows through the fill.
        through = np.cov(filled[0], behind[0])[0, 1] / (behind[0].var() + 25)
        if 0.15 < through < 0.8:
            pure = (filled.mean(axis=1) - through * behind.mean(axis=1)) / (1 - through)
            yield {"fill": hex_colour(pure), "opacity": round(float(1 - through), 2)}
    yield {"fill": hex_colour(fill), "empty": hex_colour(np.median(empty, axis=1))}


def _nudged(bar: Bar, examples: Examples) -> Bar:
    """Refine a bar by moving its two ends, and its middle gap, while the error falls."""
    error = examples.error(bar)
    moves = [(1, 0, 0), (0, 1, 0), (1, 1, 0), (1, -1, 0)] + [(0, 0, 2), (1, -1, 6)] * bar.centred
    for _ in range(40):
        tried = []
        for (start, end, gap), sign in product(moves, (1, -1)):
            x, y, width, height = bar.box
            longer = sign * (end - start)
            box = (
                Box(x, y + sign * start, width, height + longer)
                if bar.upright
                else Box(x + sign * start, y, width + longer, height)
            )
            with suppress(ValidationError):
                other = bar.replace(box=box, gap=bar.gap + sign * gap)
                tried.append((examples.error(other), other))
        best, other = min(tried, key=lambda one: one[0], default=(error, bar))
        if best >= WORTHWHILE * error:
            break
        error, bar = best, other
    return bar
