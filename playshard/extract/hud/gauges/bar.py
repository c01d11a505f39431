"""The bar gauge: patches of a bar go in, and how far it is filled on each frame comes out."""

import numpy as np

from playshard.arrays import Flags, Floats
from playshard.extract.hud.colours import dot, ycc
from playshard.extract.hud.gauges.interface import Gauge, Reading, scaled
from playshard.schemas.gauges import SCENERY, Bar
from playshard.schemas.geometry import Box

# The scenery behind a bar is taken from this far beside it, out of reach of the bar's chroma.
FLANK = 3
# With less contrast than this between filled and empty, a pixel's vote counts for less.
CLEAR_CONTRAST = 40.0
# A pixel this far from every mix of empty and filled keeps a quarter of its vote.
FOREIGN = 60.0
# Where no pixel across the bar keeps more than this share, it is covered and says nothing.
COVERED = 0.3
# Where the two flanks differ by this much in luma, the luma between them counts half.
TEXTURE = 12.0
# Even heavy compression leaves this share of a thin line's contrast.
TRACE = 0.15
# Blur spreads an edge over this many pixels to each side.
EDGE = 2
# An edge this close to an end is at the end: a pedal at rest reads 0 and a floored one 1.
SNAP = 0.45
# A bar is unreadable when this share of its length contradicts the best reading or says nothing.
MAX_DOUBT = 0.3


class BarGauge(Gauge):
    """Reads a bar by finding where it stops looking filled and starts looking empty."""

    names = ("bar",)
    spec: Bar

    def __init__(self, spec: Bar) -> None:
        super().__init__(spec)
        x, y, width, height = spec.box
        across = width if spec.upright else height
        empty = [spec.empty] * across if isinstance(spec.empty, str) else spec.empty
        self._through = np.array([colour == SCENERY for colour in empty])
        self._empty = np.stack([ycc("#000000" if c == SCENERY else c) for c in empty], axis=1)
        self._flank = flank = FLANK if self._through.any() else 0
        self.box = (
            Box(x - flank, y, width + 2 * flank, height)
            if spec.upright
            else Box(x, y - flank, width, height + 2 * flank)
        )

    def read(self, patches: Floats) -> Reading:
        spec = self.spec
        # As [3, across, along, frames], growing towards higher indices. Frames come last because
        # NumPy is fastest along the last axis, and the others are short.
        strip = patches.transpose((0, 3, 2, 1) if spec.upright else (0, 2, 3, 1))
        if spec.grows in ("up", "vertical", "left"):
            strip = strip[:, :, ::-1]
        if spec.centred:
            half = (strip.shape[2] - spec.gap) // 2
            plus, plus_score, plus_doubt = self._length(strip[:, :, -half:])
            minus, minus_score, minus_doubt = self._length(strip[:, :, :half][:, :, ::-1])
            share = (1 + np.where(plus_score >= minus_score, plus, -minus)) / 2
            doubt = (plus_doubt + minus_doubt) / 2 + np.minimum(plus, minus)
        else:
            share, _, doubt = self._length(strip)
        value = scaled(share, spec.range or (-1 if spec.centred else 0, 1))
        return Reading.where(
            (doubt < MAX_DOUBT) & ~self._switched_off(strip), value, 1 - doubt / MAX_DOUBT
        )

    def _length(self, strip: Floats) -> tuple[Floats, Floats, Floats]:
        """Measure a bar in `strip`, which is YCC `[3, across, along, frames]`.

        Returns three values for each frame: the filled share of its length, the score of that edge,
        and the share of its length that leaves the edge in doubt.
        """
        filled, weight = self._fullness(np.ascontiguousarray(strip))
        length, frames = filled.shape
        scores = np.zeros((length + 1, frames), np.float32)
        np.cumsum(weight * (filled - 0.5), axis=0, out=scores[1:])
        edge = scores.argmax(axis=0)

        place = np.arange(length)[:, None] - edge
        inside, outside = place < -EDGE, place >= EDGE
        near = ~(inside | outside)
        # How full the full part looks, and the empty part, with a lean towards the ideal.
        high = ((filled * inside).sum(0) + 1) / (inside.sum(0) + 1)
        low = (filled * outside).sum(0) / (outside.sum(0) + 1)
        partly = np.clip((filled - low) / np.maximum(high - low, 0.2), 0, 1)
        reach = edge + ((partly - (place < 0)) * weight * near).sum(0)
        reach = np.where(reach < SNAP, 0, np.where(reach > length - SNAP, length, reach))

        wrong = np.abs(filled - (place < 0)) * weight
        undecided = (scores > scores.max(axis=0) - 0.25).sum(0) - 1
        doubt = ((wrong * ~near).sum(0) + 2 * np.maximum(undecided - EDGE, 0)) / length
        return reach / length, scores.max(axis=0), doubt

    def _fullness(self, strip: Floats) -> tuple[Floats, Floats]:
        """Return how filled each place along the bar looks, and the weight of that estimate.

        Both are `[along, frames]`, from 0 to 1.
        """
        spec, flank = self.spec, self._flank
        inside, empty = strip[:, flank : strip.shape[1] - flank], self._empty[:, :, None, None]
        trust = np.ones(inside.shape[1:], np.float32)
        if flank:
            scenery = (strip[:, :1] + strip[:, -1:]) / 2
            if spec.overlap:
                scenery[:, :, : spec.overlap + 1] = scenery[:, :, spec.overlap + 1, None]
            empty = np.where(self._through[:, None, None], scenery, empty)
            # Where the two flanks differ in brightness, that of the scenery between is a guess.
            trust[self._through] = 1 / np.hypot(1, (strip[0, 0] - strip[0, -1]) / TEXTURE)
        step = (ycc(spec.fill)[:, None, None, None] - empty) * np.float32(spec.opacity)
        seen, step = inside - empty, np.broadcast_to(step, inside.shape).copy()
        seen[0] *= trust
        step[0] *= trust
        contrast = dot(step, step) + 1
        along = np.clip(dot(seen, step) / contrast, 0, 1)
        # A pixel that looks like no mix of empty and filled has something else drawn over it.
        foreign = np.maximum(dot(seen, seen) - along**2 * contrast, 0) / FOREIGN**2
        familiar = 1 / (1 + foreign) ** 2
        weight = contrast * familiar
        votes = along * weight
        filled = votes.sum(0) / weight.sum(0)
        if spec.overlap and len(votes) > 1:
            # A crossing bar covers one side of the root; this bar would cover both.
            root, half = slice(spec.overlap), len(votes) // 2
            sides = slice(half), slice(half, None)
            filled[root] = np.minimum(
                *(votes[s, root].sum(0) / weight[s, root].sum(0) for s in sides)
            )
        clear = np.minimum(contrast.mean(0) / CLEAR_CONTRAST**2, 1)
        # Where the game shows through, a cover cannot be told from odd scenery.
        return filled, clear if flank else clear * (familiar.max(0) > COVERED)

    def _switched_off(self, strip: Floats) -> Flags:
        """Return the frames without the bar: scenery shows even where an empty bar is drawn."""
        drawn = np.flatnonzero(~self._through)
        if not (self._flank and len(drawn)):
            return np.zeros(strip.shape[3], bool)
        scenery = (strip[:, 0, ::2] + strip[:, -1, ::2]) / 2
        seen = strip[:, self._flank + drawn[0], ::2] - scenery
        expected = self._empty[:, drawn[0], None, None] - scenery
        return np.asarray((dot(seen, seen) < TRACE**2 * dot(expected, expected)).mean(axis=0) > 0.8)
