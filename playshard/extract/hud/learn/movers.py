"""Proposing gauges whose shape moves: examples go in, and sticks, needles and wheels come out."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from pydantic import ValidationError

from playshard.arrays import Floats
from playshard.extract.hud.colours import distance, dot, hex_colour, to_png
from playshard.extract.hud.gauges.stick import StickGauge
from playshard.extract.hud.learn.examples import Examples, bounds
from playshard.schemas.gauges import Dial, Stick
from playshard.schemas.geometry import Box

# A moving shape visits each pixel seldom, so it explains less than a bar does.
NEAR_BEST = 0.35
# A pixel is of the mover's colour within this distance.
ALIKE = 60.0
TRIAL_FRAMES = 80


def movers(examples: Examples) -> Iterator[Stick | Dial]:
    """Yield candidate stick, needle and wheel gauges for the examples."""
    colours = _colours(examples)
    for propose in (_stick, _needle):
        for colour in colours:
            with suppress(ValidationError, np.linalg.LinAlgError):
                yield from propose(examples, colour)
    with suppress(ValidationError):
        yield from _wheel(examples)


def _colours(examples: Examples) -> list[str]:
    """Guess the moving shape's colour, from what appears only at high and only at low values."""
    colours = []
    usual = np.median(examples.few(100).patches, axis=1)
    low, high = np.quantile(examples.values, [0.1, 0.9])
    for extreme in (examples.values >= high, examples.values <= low):
        patches = examples.patches[:, extreme]
        change = patches.mean(axis=1) - usual
        y, x = np.unravel_index(
            (dot(change, change) * examples.explained).argmax(), usual.shape[1:]
        )
        pixel = patches[:, :, y, x]
        along = dot(pixel, change[:, y, x, None])
        colours.append(hex_colour(np.median(pixel[:, along >= np.quantile(along, 0.85)], axis=1)))
    return list(dict.fromkeys(colours))


def _line(values: Floats, measured: Floats) -> tuple[float, float]:
    """Fit `measured` to `values` and return (slope, intercept), ignoring outliers and NaN."""
    use = ~np.isnan(measured)
    if use.sum() < 3 or not np.ptp(values[use]):
        return 0.0, 0.0
    for _ in range(4):
        slope, intercept = np.polyfit(values[use], measured[use], 1)
        miss = np.abs(measured - slope * values - intercept)
        closer = miss <= 3 * np.nanmedian(miss) + 0.3
        use = closer if np.ptp(values[closer]) else use
    return float(slope), float(intercept)


def _stick(examples: Examples, colour: str) -> Iterator[Stick]:
    """Yield a stick gauge for each axis along which a dot of this colour follows the value."""
    whole, trial = Box(0, 0, *examples.size), examples.few(TRIAL_FRAMES)

    def track(diameter: float, frames: Examples) -> tuple[Floats, Floats, Floats]:
        spec = Stick(gauge="stick", box=whole, axis="x", colour=colour, dot=diameter, travel=1)
        return StickGauge(spec).find(frames.patches)

    diameters = np.unique(np.rint(np.geomspace(4, max(min(examples.size) / 2, 5), 10)))
    diameter = float(max(diameters, key=lambda size: float(np.median(track(size, trial)[2]))))
    frames = examples.few(4 * TRIAL_FRAMES)
    right, up, _ = track(diameter, frames)
    for axis, moving in (("x", right), ("y", up)):
        travel, rest = _line(frames.values, moving)
        if abs(travel) > 2:
            x = whole.width / 2 + (rest if axis == "x" else float(np.median(right)))
            y = whole.height / 2 - (rest if axis == "y" else float(np.median(up)))
            # The other axis may have been left at rest, or held to one side.
            reach = abs(travel) + diameter + 2
            box = Box.around(x - reach, y - reach, x + reach, y + reach)
            rest = x - box.x - box.width / 2 if axis == "x" else box.y + box.height / 2 - y
            fields = {"axis": axis, "travel": round(travel, 2), "rest": round(rest, 2)}
            yield Stick.model_validate(
                {"gauge": "stick", "box": box, "colour": colour, "dot": diameter, **fields}
            )


def _needle(examples: Examples, colour: str) -> Iterator[Dial]:
    """Yield a dial gauge for a needle of this colour, if one turns with the value.

    The hub is the centre of the circle along which the needle's middle runs.
    """
    values, _, pictures = examples.by_level
    ink = np.maximum(1 - distance(pictures, colour) / (2 * ALIKE), 0)
    ink = np.maximum(ink - np.median(ink, axis=0) - 0.15, 0)
    seen = ink.sum(axis=(1, 2)) > 1
    if seen.sum() < 5:
        return
    ink, values = ink[seen], values[seen]
    ys, xs = np.indices(ink.shape[1:]) + 0.5
    x, y = ((ink * place).sum(axis=(1, 2)) / ink.sum(axis=(1, 2)) for place in (xs, ys))
    circle = np.column_stack([2 * x, 2 * y, np.ones(len(x))])
    hub_x, hub_y, _ = np.linalg.lstsq(circle, x**2 + y**2)[0]
    radius = np.quantile(np.hypot(xs - hub_x, ys - hub_y)[ink.max(axis=0) > 0.1 * ink.max()], 0.98)
    if 4 < radius < max(examples.size):
        slope, zero = _line(values, np.degrees(np.unwrap(np.arctan2(x - hub_x, hub_y - y))))
        box = Box.around(
            *map(round, (hub_x - radius, hub_y - radius, hub_x + radius, hub_y + radius))
        )
        yield _calibrated(
            examples, Dial(gauge="dial", box=box, colour=colour, angles=(-1, 1)), slope, zero
        )


def _wheel(examples: Examples) -> Iterator[Dial]:
    """Yield a dial gauge that matches a picture of the whole wheel, if the channel is an axis."""
    if examples.kind.limits[0] < 0:
        box = bounds(examples.explained >= NEAR_BEST * examples.explained.max())
        values, _, pictures = examples.by_level
        picture = to_png(pictures[0, np.abs(values).argmin()][box.slices])
        wheel = Dial(gauge="dial", box=box, picture=picture, angles=(-180, 180))
        frames = examples.few(4 * TRIAL_FRAMES)
        yield _calibrated(examples, wheel, *_line(frames.values, 180 * frames.read(wheel)))


def _calibrated(examples: Examples, dial: Dial, slope: float, zero: float) -> Dial:
    """Set a dial's end angles to `zero + slope * value`, then correct them by what it reads."""
    ends, frames = np.array(examples.kind.limits), examples.few(4 * TRIAL_FRAMES)
    usual = None if ends[0] < 0 else examples.kind.limits
    dial = dial.replace(angles=tuple(np.round(zero + slope * ends, 1)), range=usual)
    inner = (frames.values > ends[0] + 0.05) & (frames.values < ends[1] - 0.05)
    gain, bias = _line(frames.values[inner], frames.read(dial)[inner])
    return dial.replace(angles=tuple(np.round(zero + slope * (bias + gain * ends), 1)))
