"""A recording at a dataset's rate: for each step its frames, actions and state."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Indices, Times
from playshard.recordings.controls import rest_position
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import POINTER, Channel, Kind, has_pointer
from playshard.schemas.manifest import Shape
from playshard.schemas.pointer import POINTER_SHOWN, PointerMode
from playshard.schemas.reasons import Reason
from playshard.schemas.recording import DelaySource, Player, Timing
from playshard.schemas.tables import NO_ROWS, Frames, Series
from playshard.shards.align.actions import before_shown, bridged, delayed, over_steps
from playshard.shards.align.pointer import SERIES, PointerSteps
from playshard.shards.align.resample import Picks, Timeline
from playshard.shards.align.state import final_frames, state_over_steps
from playshard.timing.repeats import Repeats

# What is left of a label's confidence where the delay to the screen is not known.
UNKNOWN_DELAY_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Steps:
    """All steps of a recording. `actions[t]` is what was done after seeing the frames of step t."""

    fps: float  # the dataset's, or else the recording's own
    frames: list[Frames]  # each view's table
    frame: Indices  # [steps, views] rows of those tables
    time: Times  # [steps] from the recording's first frame
    cut: Flags  # [steps] play was interrupted just before this step
    final: Flags  # [steps] it shows an episode's final observation, on which nobody acted
    actions: Floats  # [steps, players, channels]
    confidence: Floats  # [steps, players, channels]
    state: Floats  # [steps, players, values]
    resting: Flags  # [steps] no control is in use, also of those that the dataset lacks
    faults: dict[Reason, Flags]  # steps that cannot be used; the first reason that applies counts
    pointers: dict[int, PointerSteps]  # by player, across the video

    @cached_property
    def inserted(self) -> Flags:
        """The steps that show the same frame of the first view as the step before."""
        return np.asarray(np.diff(self.frame[:, 0], prepend=-1) == 0)


def align(
    folder: RecordingFolder,
    shape: Shape,
    asked: Collection[str] = (),
    repeats: Sequence[Repeats] = (),
    pointer: PointerMode = "auto",
    channels: Sequence[Channel] = (),
) -> Steps:
    """Resample a recording to the shape's rate, and put each action on the step that it follows.

    A private state value is unknown unless it is `asked` for. `repeats` count as lost frames.
    `channels` are the recording's own under the shape's names, where those differ.
    """
    recording = folder.recording
    frames = [folder.frames(index) for index in range(len(recording.views))]
    fresh = [
        repeats[index].fresh(table) if repeats else (table, np.arange(len(table)))
        for index, table in enumerate(frames)
    ]
    marks = folder.thin_log(0) if recording.has_episodes else {}
    finals = [final_frames(recording, marks, table.time) for table, _ in fresh]
    # A program's steps may take any time, so a gap between two of them is no lost frame.
    uneven = {"held": True} if shape.fps is None and not recording.people else {}
    lines = [
        Timeline(view.replace(**uneven), table, shape.fps, final)
        for view, (table, _), final in zip(recording.views, fresh, finals, strict=True)
    ]
    beats = lines[0].beats()
    picks = [[line.pick(beat) for beat in beats] for line in lines]
    frame = np.column_stack(
        [
            rows[np.concatenate([part.frame for part in view])]
            for view, (_, rows) in zip(picks, fresh, strict=True)
        ]
    )
    count = len(frame)
    final = finals[0][np.concatenate([part.frame for part in picks[0]])]

    actions = np.empty((count, shape.players, len(shape.channels)), np.float32)
    confidence = np.empty_like(actions)
    state = np.empty((count, shape.players, len(shape.state)), np.float32)
    without_hud, resting = np.zeros(count, bool), np.full(count, bool(recording.channels))
    channels = channels or recording.channels
    further = [channel for channel in channels if channel not in shape.channels]
    own = {new.name: old.name for new, old in zip(channels, recording.channels, strict=True)}
    pointers = {}
    for p, player in enumerate(recording.players):
        view = recording.view_of(p)
        bounds = [part.bounds for part in picks[view]]
        log = folder.thin_log(p, *bounds)
        line, seen = lines[view], frames[view].time[frame[:, view]]
        on_screen = partial(_on_screen, player=player, line=line, frames=frames[view].time)
        if has_pointer(recording.channels):
            timed = {name: on_screen(log[name], SERIES[name]) for name in SERIES if name in log}
            pointers[p] = PointerSteps.of(timed, bounds, player, pointer)
        for c, channel in enumerate([*shape.channels, *further]):
            if channel.name not in own:  # It is another game's, in a union.
                actions[:, p, c] = confidence[:, p, c] = 0
                continue
            logged = log.get(own[channel.name], NO_ROWS)
            if p in pointers and channel in POINTER:
                action, trust = pointers[p].column(channel), pointers[p].confidence
            else:
                action, trust = _over_all(
                    on_screen(logged, channel.kind), channel.kind, picks[view]
                )
            if channel.name != POINTER_SHOWN:  # It says what the game does.
                resting &= ~channel.kind.is_active(action) | ~channel.kind.is_active(
                    action - rest_position(channel.kind, logged)
                )
            if c >= len(shape.channels):
                continue
            actions[:, p, c], confidence[:, p, c] = action, trust
            if player.timing is Timing.SHOWN:
                # A menu's last frame is followed by a readable one, but is no picture of play.
                without_hud |= np.isnan(bridged(logged, channel.kind).at(seen))
        if recording.delay_source(p) is DelaySource.UNKNOWN:
            confidence[:, p] *= UNKNOWN_DELAY_CONFIDENCE
        for s, name in enumerate(shape.state):
            if name in recording.private_state and name not in asked:
                state[:, p, s] = np.nan
            else:
                times = frames[view].time
                state[:, p, s] = state_over_steps(recording, player, log, name, times, bounds, seen)
    actions[final] = confidence[final] = 0

    cut = np.concatenate([np.arange(len(beat) - 1) == 0 for beat in beats])
    present = np.all([np.concatenate([part.present for part in view]) for view in picks], axis=0)
    unknown = np.asarray(np.isnan(actions).any(axis=(1, 2)))
    last = np.append(cut[1:], True) & ~np.append(True, unknown[:-1])
    faults = {
        Reason.LOST: ~present,
        Reason.LAST: unknown & last & ~without_hud,
        Reason.UNKNOWN: unknown | without_hud,
    }
    time = np.concatenate([part.bounds[:-1] for part in picks[0]]) - frames[0].time[0]
    resting &= ~unknown
    fps = shape.fps or recording.views[0].fps
    return Steps(
        fps, frames, frame, time, cut, final, actions, confidence, state, resting, faults, pointers
    )


def _on_screen(series: Series, kind: Kind, player: Player, line: Timeline, frames: Times) -> Series:
    """Move a logged series to the times at which it reaches the screen, and bridge its gaps."""
    if player.timing is Timing.SHOWN:
        series = before_shown(series, kind, line.times, line.period)
    return bridged(delayed(series, player.delay, frames), kind)


def _over_all(series: Series, kind: Kind, stretches: list[Picks]) -> Doubles:
    """Return a row of actions and a row of confidence, for the steps of all stretches."""
    return np.concatenate([over_steps(series, kind, part.bounds) for part in stretches], axis=1)
