"""Searching for the lag at which the camera, or some place of the picture, follows the controls.

The delay of a recording and the report's verdicts both come from these searches.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from playshard.arrays import Doubles, Floats, Times
from playshard.recordings.controls import Control
from playshard.runs import lasting
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.timing.evidence import NOTABLE, Evidence, Response, far_from
from playshard.timing.signals import (
    Signal,
    StepsToSearch,
    changed,
    effort_change,
    level_change,
    push_change,
    rise,
    softened,
    softened_columns,
    standardized,
    without_outliers,
    without_slow_part,
)

# Only the controls that change most often are tried against the camera, and against the picture.
CAMERA_CONTROLS, PICTURE_CONTROLS = 10, 5
# A lag's score adds up this many of its best correlations, since a gauge covers several cells.
POOLED, POOLED_OF_CAMERA = 8, 3
# A place that follows a held control this closely may be a gauge, or a figure that the keys move.
GAUGE_CORRELATION = 0.6
# A control is held, and not tapped, once it has been in use for this long.
HELD: Nanos = 250 * MILLISECOND
# A camera is prompt if two steps hold this share of its turn.
PROMPT = 0.6
# The largest values of each place are cut down, so that no one flash can match one press.
OUTLIERS = 12
# Slower turns than this say little about a lag, and are taken out of a mouse's and the camera's.
SLOW_TURN: Nanos = 1200 * MILLISECOND


def camera_responses(searched: StepsToSearch, motion: Floats, lags: Times) -> Iterator[Response]:
    """Yield how the camera responds to the controls.

    `motion` has a row for each step. Its columns are slides, and last the picture's growth.
    """
    controls, motion = searched.controls[:CAMERA_CONTROLS], softened_columns(motion)
    width = max(round(SLOW_TURN / searched.period), 3) | 1

    def turns(control: Control, bounds: Times) -> Doubles:
        return without_slow_part(softened(control.push(bounds)), width)

    def prepared(ways: Floats | Doubles) -> Floats:
        return standardized(ways[searched.steps])

    starts = prepared(rise(motion, 0))
    if aiming := [control for control in controls if control.aims]:
        seen = without_slow_part(motion[:, :-1].T, width).T
        aims = [
            _match(Evidence.AIM, searched, turns, aiming, prepared(seen), lags),
            _match(Evidence.AIM, searched, push_change, aiming, starts, lags),
        ]
        # A camera that is damped, or gathers speed, has its peak after the first effect.
        is_prompt = aims[0].prompt_share >= PROMPT
        for aim in aims:
            yield aim if is_prompt else replace(aim, evidence=Evidence.CAMERA, is_first=False)
    if others := [control for control in controls if not control.aims]:
        yield _match(Evidence.CAMERA, searched, push_change, others, starts, lags)


def picture_responses(
    searched: StepsToSearch, change: Floats, motion: Floats | None, lags: Times
) -> Iterator[Response]:
    """Yield how places of the picture respond to each control.

    `change` is `[steps, places]` with signs, and `motion` is its size in whichever direction.
    """
    kinds: list[tuple[Signal, Floats]] = [(level_change, change)]
    if motion is not None:
        kinds += [(Control.travel, motion), (effort_change, rise(motion, 0))]
    for signal, places in kinds:
        if not (places := places[searched.steps][:, places.any(axis=0)]).size:
            continue
        prepared = lru_cache(None)(partial(without_outliers, places))
        for control in searched.controls[:PICTURE_CONTROLS]:
            changes = changed(searched.times, [control]).sum()
            # A control that changes often moves finely. Its few large moves must not decide.
            outliers = max(OUTLIERS, 2 ** int(np.log2(changes / 2)))
            found = _match(Evidence.PICTURE, searched, signal, [control], prepared(outliers), lags)
            is_close = found.correlation >= GAUGE_CORRELATION or found.copies_fine_moves
            is_gauge = (
                signal is level_change
                and is_close
                and found.is_first
                and _is_held(control, searched)
            )
            yield replace(found, evidence=Evidence.GAUGE) if is_gauge else found


def _match(
    evidence: Evidence,
    searched: StepsToSearch,
    signal: Signal,
    controls: Sequence[Control],
    seen: Floats,
    lags: Times,
) -> Response:
    """Correlate each control with each place at each lag, and pool the best at the best lag.

    `seen` is `[steps, places]`, and standardized.
    """
    acted = [searched.acted(signal, control, lags) for control in controls]
    fits = np.stack([own @ seen for own in acted], axis=1)  # [lags, controls, places]
    squares = fits.reshape(len(lags), -1) ** 2
    count = min(POOLED if evidence is Evidence.PICTURE else POOLED_OF_CAMERA, squares.shape[1])
    scores = np.partition(squares, -count)[:, -count:].sum(axis=1)
    top = int(scores.argmax())

    # The controls are weighed by what they do to the best place, such as left against right.
    place = np.abs(fits[top]).max(axis=0).argmax()
    effects = fits[top, :, place]
    order = [
        i
        for i in np.argsort(-np.abs(effects))
        if abs(effects[i]) >= NOTABLE * np.abs(effects).max()
    ]
    weights = {controls[i]: float(effects[i]) for i in order}
    pooled = _pooled(np.sum([effects[i] * acted[i][top] for i in order], axis=0), seen)

    sizes = np.abs(fits[:, order[0]])
    least = max(NOTABLE * sizes[top].max(), 1.5 * sizes[far_from(lags[top], lags)].max(initial=0))
    own_lags = lags[sizes.argmax(axis=0)[sizes.max(axis=0) > least]]
    is_first = not (own_lags <= lags[top] - searched.spread).any()
    return Response(
        evidence, searched, signal, weights, pooled, lags, scores - np.median(scores), is_first
    )


def _pooled(acted: Floats, seen: Floats) -> Floats:
    """Return the sum of the places that follow a signal best, weighed by how well they do.

    Among thousands of places some fit by chance, so each third of the steps is given the places
    that the other two choose.
    """
    energy = np.cumsum(acted**2)
    edges = np.searchsorted(energy, energy[-1] * np.array([1, 2]) / 3)
    whole, pooled = acted @ seen, []
    for own, places in zip(np.split(acted, edges), np.split(seen, edges), strict=True):
        fits = whole - own @ places
        best = np.argsort(-np.abs(fits))[:POOLED]
        pooled.append(places[:, best] @ (fits[best] * np.abs(fits[best])))
    return standardized(np.concatenate(pooled))


def _is_held(control: Control, searched: StepsToSearch) -> bool:
    """Tell whether a control is often held. A flash that a tap answers looks like a tap's lamp."""
    active = control.active(searched.times)
    held = lasting(active, searched.times, HELD)
    return not control.is_movement and bool(held.sum() > active.sum() / 4)
