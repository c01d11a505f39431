"""Whether the picture responded to the controls, which tells a player's wait from a fault.

A still picture or a panel is play unless the log shows otherwise. The questions here are asked of
many stretches at once. A stretch is given by `first`, the frame on which it appeared, and
`following`, the frame after its last, which is the number of frames if it lasts to the end.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from playshard.analysis.meters.picture import FrameStats
from playshard.arrays import Flags, Indices, Times
from playshard.recordings.controls import Control
from playshard.schemas.time import MILLISECOND, SECOND, Nanos

# A picture in motion changes more than this share of itself from one frame to the next.
MOVING = 0.015
# Motion is sustained if it changes so twice within this long. One change is a cut or a redraw.
SUSTAINED: Nanos = 500 * MILLISECOND
# A game responds to a control within this long, even if the delay to the screen is not known.
RESPONSE: Nanos = 300 * MILLISECOND
# The use of the controls is compared with the picture in steps this long.
TICK: Nanos = 50 * MILLISECOND
# Where motion stops dead, it is enough that a control moves the picture for this share of its use
# elsewhere. Otherwise it must do so nearly always, since moves into a wall are common.
USUALLY, NEARLY_ALWAYS = 0.5, 0.85
# Less use of a control than this says nothing of what it does.
MIN_USE: Nanos = 500 * MILLISECOND
# A picture that stands this long, and through this many presses, is no hitch and no stray press.
LONG_FREEZE, IGNORED_PRESSES = 3 * SECOND, 4
# A game that ran on unseen comes back with this many times the difference of its other frames.
CATCH_UP = 2
# A panel opens within this long of its key, with a fade.
OPENING: Nanos = 700 * MILLISECOND
# A button opens panels if this share of its presses outside them did. Chance gives under a tenth.
OPENER_SHARE = 0.25
# The player works in a panel if it answers this many presses. A pause menu is left with fewer.
WORKING_PRESSES = 3


@dataclass(frozen=True)
class Responses:
    """One view's frames, beside its players' controls as timed by when they reach the screen."""

    stats: FrameStats
    times: Times
    controls: Sequence[Control]

    @cached_property
    def in_use(self) -> Flags:
        """The frames shortly before which any control was in use."""
        return self._used_between(self.times - RESPONSE, self.times)

    def acted_on(self, first: Indices, following: Indices, lead: Nanos) -> Flags:
        """Flag the stretches in which any control is used, from `lead` before their start on.

        The step that ends a stretch counts, with a tick to spare for a delay that is too long.
        """
        ended = self._time_of(following)
        return self._used_between(np.minimum(self.times[first] - lead, ended), ended + TICK)

    def stalled(self, first: Indices, following: Indices) -> Flags:
        """Flag the stills that interrupt motion, while a control that causes motion goes on."""
        amid_motion = self._moves(first, -SUSTAINED) & self._moves(following, SUSTAINED)
        is_wall = self._is_wall(first, following, new_since=following)
        ignored, _ = self._ignored(first, following, USUALLY)
        return amid_motion & ignored & ~is_wall & ~self.opened_and_closed(first, following)

    def ignored_for_long(self, first: Indices, following: Indices) -> Flags:
        """Flag the stills that last through several presses, which elsewhere move the picture."""
        ignored, presses = self._ignored(first, following, NEARLY_ALWAYS)
        is_long = self._time_of(following) - self.times[first] >= LONG_FREEZE
        is_wall = self._is_wall(first, following, new_since=first)
        return ignored & is_long & (presses >= IGNORED_PRESSES) & ~is_wall

    def ignored(self, first: Indices, following: Indices) -> Flags:
        """Flag the stretches in which a control is used that elsewhere moves the picture."""
        return self._ignored(first, following, NEARLY_ALWAYS)[0]

    def opened(self, first: Indices, following: Indices) -> Flags:
        """Flag the stretches that a logged button brought about.

        In busy play some press precedes anything. So the press must be a tap with no other button
        in use, or be of a button whose presses often lead to such a stretch.
        """
        began, ended = self.times[first], self._time_of(following)
        buttons = [control for control in self.controls if control.is_button]
        by_opener, tapped = np.zeros((2, len(first)), bool)
        buttons_used = np.zeros(len(first), int)
        for button in buttons:
            presses = _count(button.starts, began - OPENING, began + TICK)
            outside = len(button.starts) - _count(button.starts, began + TICK, ended + TICK).sum()
            if np.count_nonzero(presses) >= OPENER_SHARE * outside:
                by_opener |= presses > 0
            down = button.effort(np.column_stack([began - OPENING, began]))[:, 0] * OPENING
            tapped |= (presses == 1) & (down < RESPONSE)
            buttons_used += (presses > 0) | (down > 0)
        return np.asarray(by_opener | (tapped & (buttons_used == 1)))

    def opened_and_closed(self, first: Indices, following: Indices) -> Flags:
        """Flag the stretches that one press of a button began and another ended, as a map's."""
        ended = self._time_of(following)
        closed = _count(self._presses, ended - RESPONSE, ended + TICK) > 0
        return closed & self.opened(first, following)

    def worked_in(self, first: Indices, following: Indices) -> Flags:
        """Flag the stretches in which several presses each changed a picture that stood still."""
        presses, changes = self._presses, self._changes
        answered = _count(changes, presses, presses + RESPONSE)
        answered = presses[answered > _count(changes, presses - RESPONSE, presses) * 2]
        return _count(answered, self.times[first], self._time_of(following)) >= WORKING_PRESSES

    @cached_property
    def _changes(self) -> Times:
        return self.times[self.stats.any_change > 0]

    @cached_property
    def _presses(self) -> Times:
        starts = [control.starts for control in self.controls if control.is_button]
        return np.unique(np.concatenate([self.times[:0], *starts]))

    @cached_property
    def _ticks(self) -> Times:
        return np.arange(self.times[0], self.times[-1] + TICK + 1, TICK)

    @cached_property
    def _use(self) -> list[tuple[Times, Times]]:
        """For each control, the ticks in which it was in use, and those that a change followed."""
        ticks, changes = self._ticks[:-1], self._changes
        followed = _count(changes, ticks - TICK, ticks + RESPONSE) > 0
        used = (control.active(self._ticks) for control in self.controls)
        return [(ticks[flags], ticks[flags & followed]) for flags in used]

    def _used_between(self, start: Times, stop: Times) -> Flags:
        """Tell for each pair of times whether any control was in use between them."""
        used, bounds = np.zeros(len(start), bool), np.column_stack([start, stop])
        for control in self.controls:
            used |= control.active(bounds)[:, 0] | (_count(control.starts, start, stop) > 0)
        return used

    def _ignored(self, first: Indices, following: Indices, share: float) -> tuple[Flags, Indices]:
        """Flag the stretches well inside which effective controls were used, and count the presses.

        They are effective if this `share` of their use outside the stretch changed the picture.
        With too little use to tell, they count only if the picture never comes back.
        """
        began, ended = self.times[first], self._time_of(following)
        margin = np.minimum((ended - began) // 3, RESPONSE)
        start, stop = began + margin, ended - margin
        controls, used, followed, presses = np.zeros((4, len(first)), np.intp)
        for control, use in zip(self.controls, self._use, strict=True):
            inside = control.active(np.column_stack([start, stop]))[:, 0]
            controls += inside
            for total, ticks in zip((used, followed), use, strict=True):
                total += inside * (len(ticks) - _count(ticks, began, ended))
            if not control.aims:  # A pointer that the video lacks moves without any effect.
                presses += _count(control.starts, start, stop)
        is_effective = np.where(
            used * TICK >= MIN_USE, followed >= share * used, following == len(self.times)
        )
        return (controls > 0) & is_effective, presses

    def _moves(self, frames: Indices, reach: Nanos) -> Flags:
        """Tell whether motion is sustained from each frame on, or up to it if `reach` is negative.

        What lies beyond the recording's end counts as motion.
        """
        moving, time = self.stats.change > MOVING, self._time_of(frames)
        again = _count(self.times[moving], time + min(reach, 0), time + max(reach, 0) + 1) >= 2
        is_end = frames == len(self.times)
        return np.asarray(is_end | (again & moving[frames.clip(max=len(self.times) - 1)]))

    def _is_wall(self, first: Indices, following: Indices, new_since: Indices) -> Flags:
        """Flag the stills that a press ends, after which the picture moves on from where it stood.

        The control must not have been pressed before, from the frames `new_since` on.
        """
        since, ended = self._time_of(new_since), self._time_of(following)
        by_player = np.zeros(len(following), bool)
        for control in self.controls:
            is_new = _count(control.starts, since, ended - RESPONSE) <= 0
            by_player |= is_new & (_count(control.starts, ended - RESPONSE, ended + TICK) > 0)
        return by_player & (following < len(self.times)) & ~self._caught_up(first, following)

    def _caught_up(self, first: Indices, following: Indices) -> Flags:
        """Tell whether each still ends with a much larger step than the motion around it takes."""
        around = np.column_stack([first - 1, first, following + 1, following + 2])
        usual = self.stats.difference(around).mean(axis=2).max(axis=1)
        return np.asarray(self.stats.difference(following).mean(axis=1) > CATCH_UP * usual)

    def _time_of(self, frames: Indices) -> Times:
        return np.asarray(self.times[frames.clip(max=len(self.times) - 1)])


def _count(moments: Times, start: Times, stop: Times) -> Indices:
    """Count the sorted `moments` from each start up to, and without, its stop."""
    return np.searchsorted(moments, stop) - np.searchsorted(moments, start)
