"""Judging a recording whose own check is undecided by others of its game that are aligned."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from playshard.arrays import Doubles, Floats
from playshard.timing.check import (
    AT_SHIFT,
    DOUBT,
    PROOF,
    SILENT,
    CameraTrack,
    Finding,
    Following,
    peak_offset,
    silent_part,
)
from playshard.timing.evidence import Evidence
from playshard.timing.signals import standardized

# A fit of `DOUBT` standard deviations places a recording at shift 0. To place it at another takes
# this many, since there are hundreds of those.
ACCUSES = 5.6


def among_peers(findings: Sequence[Finding]) -> list[Finding]:
    """Hold the undecided findings against the aligned ones, all of one game, rate and channels.

    Only that tells a wrong log from a slow game, or from footage in which there is nothing to see.
    """
    aligned = [one for one in findings if one.aligned]
    return [
        _by_peers(one, aligned) if aligned and one.aligned is None and not one.raises_doubt else one
        for one in findings
    ]


def _by_peers(found: Finding, aligned: Sequence[Finding]) -> Finding:
    if found.track is None:
        return found
    cameras = [one for one in aligned if one.evidence is not Evidence.GAUGE]
    if cameras and found.track.seen.any():
        return _by_peers_cameras(found, found.track, cameras)
    gauges = [one.shown for one in aligned if one.evidence is Evidence.GAUGE]
    if gauges and found.following is Following.UNPROVEN and found.evidence is Evidence.GAUGE:
        return replace(found, following=Following.SHIFTED) if found.shift else found
    if gauges and found.following is Following.UNCLEAR:
        channel = max(gauges[0], key=gauges[0].__getitem__)
        usual = float(np.median([shown.get(channel, 0) for shown in gauges]))
        if found.shown.get(channel, 1) < SILENT * usual:
            return replace(found, following=Following.NOT_AT_ALL, evidence=Evidence.GAUGE)
    return found


def _by_peers_cameras(found: Finding, track: CameraTrack, aligned: Sequence[Finding]) -> Finding:
    """Judge a recording by what the controls do to the camera in those that are aligned."""
    peers = [one.track for one in aligned if one.track]
    evidence = (
        Evidence.AIM if all(one.evidence is Evidence.AIM for one in aligned) else Evidence.CAMERA
    )
    effects = np.mean([_effects(peer) for peer in peers], axis=0)
    effects *= np.abs(effects) >= np.abs(effects).max() / 2
    fits = _fit(track, effects)
    top, best = int(fits.argmax()), float(fits.max())
    others = fits[np.abs(np.arange(len(fits)) - top) > 2]
    noise, shift = float(others.std()) + 1e-9, top - track.reach
    usual = min(_fit(peer, effects)[peer.reach] for peer in peers)
    stands_out = best > max(DOUBT * noise, 1.5 * np.abs(others).max()) and 0 < top < len(fits) - 1
    if stands_out or not shift:
        acted, seen = _strongest(track, effects, shift)
        if dissent := silent_part(acted, seen, np.arange(len(seen)), evidence is Evidence.AIM):
            return replace(dissent, evidence=evidence)
    if stands_out and best > usual / 2:
        is_between = abs(peak_offset(*fits[top - 1 : top + 2])) > AT_SHIFT
        if is_between or (shift and best < ACCUSES * noise):
            return found
        scores = ((fits.clip(0) / noise) ** 2).tolist()
        following = Following.SHIFTED if shift else Following.AT_ONCE
        return Finding(following, evidence, shift, None, scores, float(others.max() / noise) ** 2)
    # A player who has turned an axis round fits as well, with the other sign.
    at_zero = np.abs(fits[track.reach - 1 : track.reach + 2]).max()
    if (
        found.following is Following.UNCLEAR
        and at_zero < SILENT * usual + noise
        and usual > DOUBT * noise
    ):
        following = Following.NOT_AT_ALL if usual > PROOF * noise else Following.FAINTLY
        return replace(found, following=following, evidence=evidence)
    return found


def _effects(track: CameraTrack) -> Doubles:
    """Return each channel's correlation with each way of the camera, as `[channels, ways]`."""
    return np.asarray(standardized(track.acted).T @ standardized(track.seen), np.float64)


def _strongest(track: CameraTrack, effects: Doubles, shift: int) -> tuple[Floats, Floats]:
    """Return what is foreseen at a shift and what is seen, for the most affected way."""
    way = np.linalg.norm(effects, axis=0).argmax()
    foreseen = np.roll(standardized(track.acted) @ effects[:, way], shift)
    return standardized(foreseen), standardized(track.seen[:, way])


def _fit(track: CameraTrack, effects: Doubles) -> Doubles:
    """Return at each shift how well the camera does what these effects foresee of it."""
    foreseen = standardized(track.acted) @ effects
    seen = standardized(track.seen) * np.linalg.norm(effects, axis=0)
    seen, foreseen = (
        seen / (np.linalg.norm(seen) + 1e-9),
        foreseen / (np.linalg.norm(foreseen) + 1e-9),
    )
    around = np.fft.irfft(
        (np.fft.rfft(seen, axis=0) * np.fft.rfft(foreseen, axis=0).conj()).sum(axis=1),
        len(seen),
    )
    return around[np.arange(-track.reach, track.reach + 1)]
