"""Whether a picture follows aligned actions: at once, at another shift, in part or not at all.

Every figure is held against what the same actions reach at the many shifts that are wrong.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from playshard.arrays import Doubles, Floats
from playshard.extract.timing.links import PARTS, Evidence, Link, LinkName
from playshard.extract.timing.search import AFTERMATH, SHARP, STILL
from playshard.schemas.channels import Kind
from playshard.schemas.time import SECOND

# With fewer steps, or fewer in which a control changes, a few coincidences could decide.
MIN_STEPS, MIN_BUSY = 64, 15
# A link counts from this many standard deviations on, so that many idle ones drown no other.
NOTABLE = 2.0
# A peak takes up this share of the shifts on either side. The others show what chance does.
PEAK_SHARE = 0.03
# A run, which is a half or a third, is judged on its own only if it has this many steps.
# A shorter half can still raise a doubt.
MIN_RUN_STEPS = 150
HALVES = slice(0, PARTS // 2), slice(PARTS // 2, PARTS)
# A peak confirms shift 0 if it is this many times the best score far from it. Chance would have
# to hit that one shift.
CONFIRMS = 1.25
# Chance may hit any other, so there a peak must be this many times that score, and this high.
CAMERA_PROOF, PICTURE_PROOF = (2.0, 60.0), (3.0, 100.0)
# Shift 0 fits as well as the peak beside it if it has this share of its score: an input falls
# anywhere between two frames.
AS_WELL = 0.75
# A game's own response, such as a weapon's after its wind-up, may come this late.
SLOWEST_RESPONSE_SECONDS = 0.9
# A run has a shift of its own if that stands out by this many standard deviations.
OWN_SHIFT = 5.5
# Footage is silent if it shows less than this share of what is expected of it. With a right log it
# shows a third or more.
SILENCE = 0.25
# Silence raises a doubt where this many standard deviations are expected. It proves a fault where
# the rest of the recording lets one expect the second number, or other recordings the third.
DOUBT, EXPECTED_OF_RUN, EXPECTED_OF_PEER = 4.0, 6.0, 8.5
# Other recordings raise a doubt where they let one expect this much, and less than this share of it
# shows. Short right episodes of a random bot come close to both.
DOUBT_OF_PEER, FAINT = 6.0, 0.125
# A place may be hidden for a while, or flash by chance, so the picture's runs need this much more.
PICTURE_CAUTION = 1.7
# Of the links of other recordings, the best ones were partly lucky: by about this many deviations.
LUCK = 1.5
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
    at_best: Mapping[LinkName, float] = field(default_factory=dict)  # the same at the best score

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
        deviations = _deviations(np.array([link.sums[run].sum(axis=0) for link in links]))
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
    if evidence.steps < MIN_STEPS or len(evidence.busy) < MIN_BUSY:
        return Finding(Following.IDLE)
    links = list(evidence.camera_links())
    found = _by_links(links, evidence)
    if found.following in (Following.UNCLEAR, Following.LATER) or _just_after(found, evidence):
        places = list(evidence.picture_links())
        second, links = _by_links(places, evidence), links + places
        if second.following is not Following.UNCLEAR and (
            found.following is Following.UNCLEAR or second.shift < found.shift
        ):
            found = second
    return replace(found, at_zero={link.name: _at_zero(link) for link in links})


def _just_after(found: Finding, evidence: Evidence) -> bool:
    """A car turns some frames after its wheel, whose gauge may show that the actions are right."""
    late = 0 < found.shift < SLOWEST_RESPONSE_SECONDS * evidence.fps
    return late and not (found.lead and found.lead.channel.kind is Kind.DELTA)


def _by_links(links: Sequence[Link], evidence: Evidence) -> Finding:
    whole = _Peak.of(links, evidence.fps)
    at_best = dict(zip((link.name for link in links), whole.deviations[:, whole.top], strict=True))
    scores = whole.scores.tolist()
    found = Finding(Following.UNCLEAR, scores=scores, chance=whole.chance, at_best=at_best)
    if whole.confirms or whole.is_clear:
        peak = whole
    else:  # Parts that disagree are each other's chance.
        peaks = (_Peak.of(links, evidence.fps, run) for run in _runs(evidence))
        if not (clear := [one for one in peaks if one.is_clear]):
            return found
        peak = max(clear, key=lambda one: one.scores.max())
    found = replace(found, lead=peak.lead.name)
    if not peak.confirms and peak.may_be_slow_game:
        return replace(found, following=Following.LATER, shift=peak.shift)
    if dissent := _dissent(peak, evidence):
        following, shift, run = dissent
        return replace(found, following=following, shift=shift, stretch=evidence.span(run))
    if whole.confirms:
        return replace(found, following=Following.AT_ONCE)
    if abs(whole.shift - peak.shift) <= 1 and not whole.fits_zero:
        return replace(found, following=Following.SHIFTED, shift=whole.shift)
    return found


def _dissent(peak: _Peak, evidence: Evidence) -> tuple[Following, int, slice] | None:
    """A run in which the links that make the peak fit best elsewhere, or nowhere."""
    weights = peak.deviations[:, peak.top] * (np.abs(peak.deviations[:, peak.top]) > NOTABLE)
    sums = np.array([link.sums for link in peak.links])
    joint = np.tensordot(weights / _deviation(sums.sum(axis=1))[:, 0], sums, 1)
    changes = weights**2 @ np.array([link.changes for link in peak.links])
    zero, near = peak.top - peak.shift, slice(max(peak.top - 1, 0), peak.top + 2)
    caution, doubt = 1 if peak.lead.name.of_camera else PICTURE_CAUTION, None
    for run in _runs(evidence):
        own = joint[run].sum(axis=0)
        seen, best = _deviations(own), int(own.argmax())
        apart = abs(best - peak.top) > max(1, WANDERING_SECONDS * evidence.fps)
        if apart and seen[best] > max(caution * OWN_SHIFT, 2 * seen[peak.top]):
            if best == zero:
                return Following.VARYING, peak.shift, _beside(run)
            return Following.VARYING, best - zero, run
    for run in _runs(evidence) + [half for half in HALVES if half not in _runs(evidence)]:
        own, rest = joint[run].sum(axis=0), np.delete(joint, run, axis=0).sum(axis=0)
        # Both fewer inputs and less motion lower what can be expected.
        share = changes[run].sum() / (np.delete(changes, run).sum() + STILL)
        scale = min(np.sqrt(share), (_deviation(own) / _deviation(rest)).item(), 1)
        seen, expected = _deviations(own), _deviations(rest)[peak.top] * scale
        if seen[peak.top] < SILENCE * expected and seen[near].max() < 2 * SILENCE * expected:
            if expected > caution * EXPECTED_OF_RUN and run in _runs(evidence):
                return Following.PARTLY, 0, run
            if expected > caution * DOUBT:
                doubt = doubt or (Following.UNCLEAR, 0, run)
    return doubt


def _runs(evidence: Evidence) -> list[slice]:
    sizes = PARTS // 2, PARTS // 3
    runs = (slice(start, start + size) for size in sizes for start in range(0, PARTS, size))
    return [run for run in runs if np.ptp(evidence.span(run)) >= MIN_RUN_STEPS]


def _beside(run: slice) -> slice:
    return slice(0, run.start) if run.start else slice(run.stop, PARTS)


def among_peers(findings: Sequence[Finding]) -> list[Finding]:
    """Of one game. Those that are in place show what the others would show if they were."""
    totals = defaultdict[LinkName, Doubles](lambda: np.zeros(2))
    for peer in (one for one in findings if one.following is Following.AT_ONCE):
        for name, (deviations, changes) in peer.at_zero.items():
            totals[name] += deviations * np.sqrt(changes), changes
    # In standard deviations for each root of a change.
    rates = {}
    for name, (total, count) in totals.items():
        if abs(total) > (NOTABLE + LUCK / 2) * np.sqrt(count):
            rates[name] = float((total - np.sign(total) * LUCK * np.sqrt(count)) / count)
    return [_beside_peers(one, rates) for one in findings]


def _beside_peers(found: Finding, rates: Mapping[LinkName, float]) -> Finding:
    if found.following not in (Following.LATER, Following.UNCLEAR):
        return found
    pairs = [(rates[name], *own) for name, own in found.at_zero.items() if name in rates]
    rate, seen, changes = np.reshape(pairs, (-1, 3)).T
    expected = rate * np.sqrt(changes)
    size = np.linalg.norm(expected)
    if found.following is Following.LATER and found.lead in rates:
        return replace(found, following=Following.SHIFTED)
    # A peak that is too weak alone is no chance if it is of the links that the others have.
    best = expected @ [found.at_best.get(name, 0) for name in found.at_zero if name in rates]
    shift = int(np.argmax(found.scores)) - len(found.scores) // 2
    if not found.lead and abs(shift) > 1 and best > max(OWN_SHIFT * size, 2 * expected @ seen):
        return replace(found, following=Following.SHIFTED, shift=shift)
    if size > EXPECTED_OF_PEER and expected @ seen < SILENCE * size**2:
        return replace(found, following=Following.NOT_AT_ALL)
    if size > DOUBT_OF_PEER and expected @ seen < FAINT * size**2:
        return replace(found, following=Following.FAINTLY)
    return found


def _at_zero(link: Link) -> tuple[float, int]:
    deviations = _deviations(link.sums.sum(axis=0))
    return float(deviations[len(deviations) // 2]), int(link.changes.sum())


def _deviation(sums: Floats | Doubles) -> Doubles:
    """The standard deviation along the last axis, which a peak does not raise."""
    count, peak = sums.shape[-1], np.abs(sums).argmax(axis=-1, keepdims=True)
    far = np.abs(np.arange(count) - peak) > PEAK_SHARE * count
    return np.asarray(np.sqrt(np.mean(sums**2, axis=-1, where=far, keepdims=True)) + STILL)


def _deviations(sums: Floats | Doubles) -> Doubles:
    return np.asarray(sums / _deviation(sums), np.float64)
