"""Holding recordings of one game against each other.

Those whose logs fit show what the others would show if theirs did, and so do the other parts of one
recording. Only that tells a wrong log from footage in which there is nothing to see.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from playshard.arrays import Doubles
from playshard.timing.following import AS_WELL, NOTABLE, SILENCE, Finding, Following
from playshard.timing.jolts import Jolts, Lesson, Match
from playshard.timing.links import LinkName

# A right log shows about what is expected of its jolts, and nearly always over half of that. It is
# silent below the second share, unless it reaches the third within a frame.
HALF, SILENT, NEARLY = 0.5, 0.3, 0.6
# Silence raises a doubt, and proves a fault, where this many standard deviations are expected.
DOUBT, PROOF = 3.5, 4.5
# A run or an idle recording has few inputs, and all of them may come to nothing, as against a wall.
DOUBT_OF_RUN, PROOF_OF_RUN = 6.0, 7.0
# With this many, the recording's controls work as the model has it: its keys are bound alike.
ALIKE = 3.0
# Jolts confirm shift 0 with this many standard deviations. Chance may hit any other shift, so that
# needs the second number. Either must be this many times the runner-up.
CONFIRMS, PROVES_SHIFT, STANDS_OUT = 4.0, 5.0, 1.25
# Silent places of the picture raise a doubt, and prove a fault, where this many are expected.
DOUBT_OF_PICTURE, PROOF_OF_PICTURE = 6.0, 8.5
# Of the links of other recordings, the best ones were partly lucky: by about this many deviations.
LUCK = 1.5


def among_peers(findings: Sequence[Finding]) -> list[Finding]:
    """Of one game, with the same channels and rate. One alone is held against itself."""
    findings = _by_jolts(findings)
    rates = _rates(findings)
    return [_by_links(one, rates) for one in findings]


def _by_jolts(findings: Sequence[Finding]) -> list[Finding]:
    lessons = _lessons(findings)
    if (first := next(lessons, None)) is None:
        return list(findings)
    taught = reduce(add, lessons, first)
    return [_by_lesson(one, one.jolts, taught) if one.jolts else one for one in findings]


def _lessons(findings: Sequence[Finding]) -> Iterator[Lesson]:
    for found in findings:
        if found.jolts and found.fits_at is not None:
            yield found.jolts.lesson(found.fits_at)


def _by_lesson(found: Finding, jolts: Jolts, taught: Lesson) -> Finding:
    """`taught` includes the recording's own lesson, if it has one."""
    if found.fits_at is not None:
        taught -= jolts.lesson(found.fits_at)
    if found.aligned is None:
        found = _by_whole(found, jolts.match(taught.model()))
    elif found.following is Following.SHIFTED:  # A log of other play can have a peak by chance.
        match = jolts.match(taught.model(), found.shift)
        if _is_silent(match) and match.expected > PROOF:
            found = replace(found, following=Following.NOT_AT_ALL, shift=0)
    if found.aligned is False and found.following is not Following.SHIFTED:
        return found
    return _by_runs(found, jolts, taught)


def _by_whole(found: Finding, match: Match) -> Finding:
    best = match.seen.max()
    if -match.at_zero > max(best, ALIKE):  # This player has turned an axis round.
        return found
    stands_out = best > max(STANDS_OUT * match.runner_up, HALF * match.expected)
    scores, chance = (match.seen.clip(0) ** 2).tolist(), match.runner_up**2
    placed = replace(found, scores=scores, chance=chance)
    if stands_out and match.at_zero > max(CONFIRMS, np.sqrt(AS_WELL) * best):
        if found.raises_doubt:  # about a run
            return found
        return replace(placed, following=Following.AT_ONCE, shift=0, fits_at=0)
    # A slow game peaks late with a right log too, but then shift 0 shows what is expected.
    misses_zero = match.expected > DOUBT and match.at_zero < HALF * match.expected
    if stands_out and best > PROVES_SHIFT and misses_zero:
        return replace(placed, following=Following.SHIFTED, shift=match.shift, fits_at=match.shift)
    if not _is_silent(match) or match.expected < DOUBT:
        return found
    proof = PROOF_OF_RUN if found.following is Following.IDLE else PROOF
    following = Following.NOT_AT_ALL if match.expected > proof else Following.FAINTLY
    return replace(found, following=following)


def _by_runs(found: Finding, jolts: Jolts, others: Lesson) -> Finding:
    shift, silent = found.fits_at or 0, []
    taught = others + jolts.lesson(shift)
    for run in jolts.runs:
        model = (taught - jolts.lesson(shift, slice(*run))).model()
        match = jolts.match(model, shift, slice(*run))
        if _is_silent(match) and jolts.match(model, shift).at_zero > ALIKE:
            silent.append((match.expected, run))
    expected, stretch = max(silent, default=(0, None))
    if expected > PROOF_OF_RUN:
        return replace(found, following=Following.PARTLY, shift=0, stretch=stretch)
    if expected > DOUBT_OF_RUN and found.following is not Following.SHIFTED:
        return replace(found, following=Following.UNCLEAR, stretch=stretch)
    return found


def _is_silent(match: Match) -> bool:
    return match.at_zero < SILENT * match.expected and match.near_zero < NEARLY * match.expected


def _rates(findings: Sequence[Finding]) -> dict[LinkName, float]:
    """What aligned recordings show, in standard deviations for each root of a change."""
    totals = defaultdict[LinkName, Doubles](lambda: np.zeros(2))
    for peer in (one for one in findings if one.following is Following.AT_ONCE):
        for name, (deviations, changes) in peer.at_zero.items():
            totals[name] += deviations * np.sqrt(changes), changes
    rates = {}
    for name, (total, count) in totals.items():
        if abs(total) > (NOTABLE + LUCK / 2) * np.sqrt(count):
            rates[name] = float((total - np.sign(total) * LUCK * np.sqrt(count)) / count)
    return rates


def _by_links(found: Finding, rates: Mapping[LinkName, float]) -> Finding:
    if found.following not in (Following.LATER, Following.UNCLEAR, Following.FAINTLY):
        return found
    if found.following is Following.LATER and found.lead in rates:
        return replace(found, following=Following.SHIFTED)
    places = [name for name in found.at_zero if name in rates and not name.of_camera]
    rate, seen, changes = np.reshape([(rates[n], *found.at_zero[n]) for n in places], (-1, 3)).T
    expected = rate * np.sqrt(changes)
    size = np.linalg.norm(expected)
    if size < DOUBT_OF_PICTURE or expected @ seen > SILENCE * size**2:
        return found
    following = Following.NOT_AT_ALL if size > PROOF_OF_PICTURE else Following.FAINTLY
    return replace(found, following=following)
