"""Whether a picture follows aligned actions: at once, at another shift, in part or not at all.

Every figure is held against what the same actions reach at the many shifts that are wrong.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from playshard.arrays import Doubles
from playshard.schemas.channels import Kind
from playshard.schemas.time import SECOND
from playshard.timing.jolts import Jolts
from playshard.timing.links import (
    PARTS,
    RUNS,
    Evidence,
    Link,
    LinkName,
    chance_of,
    in_deviations,
)
from playshard.timing.search import AFTERMATH, SHARP, STILL

# With fewer steps, or fewer in which a control changes, a few coincidences could decide.
MIN_STEPS, MIN_BUSY = 64, 15
# A link counts from this many standard deviations on, so that many idle ones drown no other.
NOTABLE = 2.0
# A run is judged by its own peak only if it has this many steps.
MIN_RUN_STEPS = 150
# A peak confirms shift 0 if it is this many times the best score far from it. Chance would have
# to hit that one shift.
CONFIRMS = 1.25
# Chance may hit any other, so there a peak must be this many times that score, and this high.
CAMERA_PROOF, PICTURE_PROOF = (2.0, 60.0), (3.0, 100.0)
# A run has few inputs, so its clear peak can be chance. The whole bears it out with this many.
BEARS_OUT = 1.5
# Shift 0 fits as well as the peak beside it if it has this share of its score: an input falls
# anywhere between two frames.
AS_WELL = 0.75
# A game's own response, such as a weapon's after its wind-up, may come this late.
SLOWEST_RESPONSE_SECONDS = 0.9
# A run has a shift of its own if that stands out by this many standard deviations.
OWN_SHIFT = 5.5
# A place may be hidden for a while, or flash by chance, so for the picture it must be this many.
OWN_SHIFT_OF_PICTURE = 9.5
# A link is silent if it shows less than this share of what is expected of it. With a right
# log it shows a third or more.
SILENCE = 0.25
# A silent run raises a doubt where the rest lets one expect the first number of standard
# deviations, and proves a fault at the second.
DOUBT_OF_RUN, PROOF_OF_RUN = 7.0, 10.0
# A game's delay wanders by a frame, and at a high rate by this much.
WANDERING_SECONDS = 0.045


class Following(Enum):
    AT_ONCE = auto()
    SHIFTED = auto()
    VARYING = auto()  # a stretch has a shift of its own
    PARTLY = auto()  # a stretch shows nothing of what the rest shows
    NOT_AT_ALL = auto()  # it shows nothing of what others of its game show
    # The rest do not tell.
    LATER = auto()  # the response is late, but the game may be slow
    FAINTLY = auto()  # it shows little of what others of its game show, which proves nothing yet
    UNCLEAR = auto()
    IDLE = auto()  # too few steps or inputs


FAULTS = Following.SHIFTED, Following.VARYING, Following.PARTLY, Following.NOT_AT_ALL


@dataclass(frozen=True)
class Finding:
    following: Following
    shift: int = 0  # of the response; where it varies, of the stretch
    stretch: tuple[int, int] | None = None  # the steps that disagree with the rest
    lead: LinkName | None = None  # the link that shows the response best
    # The score of each shift, with 0 in the middle, and the best one far from the peak.
    scores: Sequence[float] = ()
    chance: float = 0.0
    # For each link: its standard deviations at shift 0, and the changes that they come from.
    at_zero: Mapping[LinkName, tuple[float, int]] = field(default_factory=dict)
    fits_at: int | None = None  # a shift at which the whole, or a run, clearly fits
    jolts: Jolts | None = None

    @property
    def aligned(self) -> bool | None:
        """None where the footage does not tell."""
        if self.following in FAULTS:
            return False
        return True if self.following is Following.AT_ONCE else None

    @property
    def raises_doubt(self) -> bool:
        """It does not tell, but something speaks against the log."""
        in_part = self.following is Following.UNCLEAR and self.stretch is not None
        return in_part or self.following is Following.FAINTLY


@dataclass(frozen=True)
class _Peak:
    links: Sequence[Link]
    deviations: Doubles  # [links, shifts]
    fps: float

    @classmethod
    def of(cls, links: Sequence[Link], fps: float, run: slice = slice(None)) -> "_Peak":
        deviations = in_deviations(np.array([link.sums[run].sum(axis=0) for link in links]))
        # The camera may move either way. A place has its sign already.
        return cls(links, deviations if links[0].name.of_camera else deviations.clip(0), fps)

    @cached_property
    def scores(self) -> Doubles:
        return np.asarray(np.maximum(self.deviations**2 - NOTABLE**2, 0).sum(axis=0))

    @property
    def top(self) -> int:
        return int(self.scores.argmax())

    @property
    def shift(self) -> int:
        return self.top - len(self.scores) // 2

    @property
    def lead(self) -> Link:
        return self.links[int(np.abs(self.deviations[:, self.top]).argmax())]

    @property
    def chance(self) -> float:
        near = min(AFTERMATH * self.fps / SECOND, len(self.scores) / 4)
        return float(self.scores[np.abs(np.arange(len(self.scores)) - self.top) > near].max())

    @property
    def weights(self) -> Doubles:
        """Of each link in the peak."""
        own = self.deviations[:, self.top]
        return np.asarray(own * (np.abs(own) > NOTABLE))

    @cached_property
    def joint(self) -> Doubles:
        """The links that make the peak, as one: `[PARTS, shifts]`."""
        sums = np.array([link.sums for link in self.links])
        return np.tensordot(self.weights / chance_of(sums.sum(axis=1))[:, 0], sums, 1)

    @property
    def fits_zero(self) -> bool:
        return bool(self.scores[self.top - self.shift] >= AS_WELL * self.scores.max())

    @property
    def confirms(self) -> bool:
        stands_out = self.scores.max() > CONFIRMS * max(self.chance, NOTABLE**4)
        return abs(self.shift) <= 1 and self.fits_zero and bool(stands_out)

    @property
    def is_clear(self) -> bool:
        times, least = CAMERA_PROOF if self.lead.name.of_camera else PICTURE_PROOF
        return bool(self.scores.max() > max(times * self.chance, least))

    @property
    def is_indirect(self) -> bool:
        """What a button sets off may come late or not at all, as a shot does."""
        return not self.lead.name.of_camera and self.lead.name.channel.kind is Kind.BUTTON

    @property
    def may_be_slow_game(self) -> bool:
        """A mouse turns the view at once, and a gauge follows its stick or pedal at once."""
        if self.lead.aims or not 0 < self.shift < SLOWEST_RESPONSE_SECONDS * self.fps:
            return False
        width = int(np.count_nonzero(self.scores > self.scores.max() / 2))
        # Physics alone may take a frame.
        physics = self.lead.name.of_camera and self.shift == 1
        return self.is_indirect or physics or width > max(2, SHARP * self.fps / SECOND)


def follow(evidence: Evidence) -> Finding:
    """By the camera, and where that does not show the actions in place, by the picture too."""
    if evidence.steps < MIN_STEPS or not len(evidence.busy):
        return Finding(Following.IDLE)
    if len(evidence.busy) < MIN_BUSY:
        return Finding(Following.IDLE, jolts=Jolts.of(evidence))
    links = list(evidence.camera_links())
    found = _by_links(links, evidence)
    if found.following in (Following.UNCLEAR, Following.LATER) or _just_after(found, evidence):
        places = list(evidence.picture_links())
        second, links = _by_links(places, evidence), links + places
        # A player also reacts to the picture, so only a strong peak outvotes the camera.
        sooner = second.shift < found.shift and max(second.scores) > PICTURE_PROOF[1]
        if second.following is not Following.UNCLEAR and (
            found.following is Following.UNCLEAR or sooner
        ):
            found = second
    at_zero = {link.name: _at_zero(link) for link in links}
    return replace(found, at_zero=at_zero, jolts=Jolts.of(evidence))


def _just_after(found: Finding, evidence: Evidence) -> bool:
    """A car turns some frames after its wheel, whose gauge may show that the actions are right."""
    late = 0 < found.shift < SLOWEST_RESPONSE_SECONDS * evidence.fps
    return late and not (found.lead and found.lead.channel.kind is Kind.DELTA)


def _by_links(links: Sequence[Link], evidence: Evidence) -> Finding:
    whole = _Peak.of(links, evidence.fps)
    found = Finding(Following.UNCLEAR, scores=whole.scores.tolist(), chance=whole.chance)
    if whole.confirms or whole.is_clear:
        peak = whole
    else:  # Parts that disagree are each other's chance.
        peaks = (_Peak.of(links, evidence.fps, run) for run in _long_runs(evidence))
        if not (clear := [one for one in peaks if one.is_clear]):
            return found
        peak = max(clear, key=lambda one: one.scores.max())
    found = replace(found, lead=peak.lead.name)
    if not peak.confirms and peak.may_be_slow_game:
        return replace(found, following=Following.LATER, shift=peak.shift)
    if dissent := _own_shift(peak, evidence) or _silence(peak, evidence):
        following, shift, run = dissent
        return replace(found, following=following, shift=shift, stretch=evidence.span(run))
    if whole.confirms:
        return replace(found, following=Following.AT_ONCE, fits_at=0)
    agrees = abs(whole.shift - peak.shift) <= 1 and whole.scores.max() > BEARS_OUT * whole.chance
    if agrees and not whole.fits_zero:
        return replace(found, following=Following.SHIFTED, shift=whole.shift, fits_at=whole.shift)
    return replace(found, fits_at=0) if peak.confirms else found


def _own_shift(peak: _Peak, evidence: Evidence) -> tuple[Following, int, slice] | None:
    """A run in which the links that make the peak fit best elsewhere."""
    zero = peak.top - peak.shift
    needed = OWN_SHIFT if peak.lead.name.of_camera else OWN_SHIFT_OF_PICTURE
    for run in _long_runs(evidence):
        seen = in_deviations(peak.joint[run].sum(axis=0))
        best = int(seen.argmax())
        apart = abs(best - peak.top) > max(1, WANDERING_SECONDS * evidence.fps)
        if apart and seen[best] > max(needed, 2 * seen[peak.top]):
            if best == zero:
                return Following.VARYING, peak.shift, _beside(run)
            return Following.VARYING, best - zero, run
    return None


def _silence(peak: _Peak, evidence: Evidence) -> tuple[Following, int, slice] | None:
    """A run in which those links fit nowhere."""
    changes = peak.weights**2 @ np.array([link.changes for link in peak.links])
    near, doubt = slice(max(peak.top - 1, 0), peak.top + 2), None
    for run in _long_runs(evidence):
        own, rest = peak.joint[run].sum(axis=0), np.delete(peak.joint, run, axis=0).sum(axis=0)
        # Both fewer inputs and less motion lower what can be expected.
        share = changes[run].sum() / (np.delete(changes, run).sum() + STILL)
        scale = min(np.sqrt(share), (chance_of(own) / chance_of(rest)).item(), 1)
        seen, expected = in_deviations(own), in_deviations(rest)[peak.top] * scale
        if seen[peak.top] < SILENCE * expected and seen[near].max() < 2 * SILENCE * expected:
            if expected > PROOF_OF_RUN:
                return Following.PARTLY, 0, run
            if expected > DOUBT_OF_RUN:
                doubt = doubt or (Following.UNCLEAR, 0, run)
    return doubt


def _long_runs(evidence: Evidence) -> list[slice]:
    return [run for run in RUNS if np.ptp(evidence.span(run)) >= MIN_RUN_STEPS]


def _beside(run: slice) -> slice:
    return slice(0, run.start) if run.start else slice(run.stop, PARTS)


def _at_zero(link: Link) -> tuple[float, int]:
    deviations = in_deviations(link.sums.sum(axis=0))
    return float(deviations[len(deviations) // 2]), int(link.changes.sum())
