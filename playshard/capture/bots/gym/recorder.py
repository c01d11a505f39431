"""Store the episodes of one environment that the user's own program plays."""

import atexit
import logging
import uuid
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, SupportsFloat

from playshard.arrays import Pixels
from playshard.capture.bots.episode_writer import EpisodeLayout, EpisodeWriter, writing_episode
from playshard.capture.bots.gym.actions import ActionChannels
from playshard.capture.bots.gym.pictures import as_rgb
from playshard.capture.bots.gym.pieces import join_pieces
from playshard.capture.bots.gym.state import InfoState, layout_of
from playshard.errors import PlayshardError
from playshard.locations import is_remote, locate
from playshard.recordings.drafts import prepare_root
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.recording import Tags
from playshard.schemas.state import GivenState

logger = logging.getLogger(__name__)

# A long episode is stored in pieces of this many frames, so that a crash loses one at most.
PIECE_FRAMES = 8192
# Up to this many are joined when it ends, which covers the 108,000 frames of an Atari game. The
# trainer waits while they are copied, and the disk must hold them twice.
MOST_JOINED = 16


@dataclass(frozen=True)
class RecorderSettings:
    """Where and how an environment's episodes are stored."""

    root: Path
    layout: EpisodeLayout
    actions: ActionChannels
    info: InfoState
    tags: Tags

    @classmethod
    def of(
        cls,
        env: Any,
        root: str | PathLike[str],
        fps: float | None,
        info: GivenState,
        game: str | None,
        map: str | None,
        people: bool,
    ) -> "RecorderSettings":
        """Check a wrapper's arguments, and make its folder."""
        tags, state = Tags.given(game, map, None), InfoState.of(info)
        actions = ActionChannels(env, tags.game)
        layout = replace(layout_of(env, actions, state, fps), people=people)
        prepare_root(folder := locate(root))
        return cls(folder.absolute(), layout, actions, state, tags)


class Recorder:
    """A writer of one environment's episodes, each from `see` over its steps to `end`."""

    def __init__(self, settings: RecorderSettings) -> None:
        self._settings = settings
        self._stack = ExitStack()
        self._writer: EpisodeWriter | None = None
        self._frame: Pixels | None = None  # the latest, which awaits its action
        self._info: Mapping[str, Any] = {}
        self._pieces: list[RecordingFolder] = []  # those of this episode that are stored
        self._stored = self._steps = self._first_step = 0
        atexit.register(self.end)  # Training scripts seldom close their environments.

    @property
    def is_playing(self) -> bool:
        return self._frame is not None

    def see(self, picture: Any, info: Mapping[str, Any]) -> None:
        """Take the picture and the `info` on which the next action will be chosen."""
        self._frame, self._info = as_rgb(picture, self._settings.layout.game).copy(), dict(info)

    def step(
        self, action: Any, reward: SupportsFloat, picture: Any, info: Mapping[str, Any]
    ) -> None:
        """Store the action on the latest frame, and take the picture and `info` that it led to.

        Without a picture, the latest one stays.
        """
        assert self._frame is not None
        settings = self._settings
        settings.info.values(info, info, reward)  # A wrong entry fails now, and not at the end.
        values = settings.actions.encode(action).tolist()
        values += settings.info.values(self._info, info, reward)
        if self._writer and len(self._writer) == PIECE_FRAMES:
            self._commit(self._writer)
        if self._writer is None:
            name = self._name(self._stored)
            self._writer = self._stack.enter_context(
                writing_episode(settings.root, name, uuid.uuid4().hex, settings.layout)
            )
        self._writer.show([self._frame])
        self._writer.note(values)
        self._steps += 1
        self.see(self._frame if picture is None else picture, info)

    def end(self, terminal: bool = False) -> None:
        """Store the episode, if it has a step, with the latest frame as its final observation."""
        frame, self._frame = self._frame, None
        writer, self._writer = self._writer, None
        with self._stack:
            if writer and frame is not None:
                if writer.is_between_steps:
                    state = self._settings.info.values(self._info, {}, 0)
                    writer.end([frame], [state], bool(terminal))
                # A later episode may well be a few black frames, and must not end a training.
                if not self._stored and len(writer) > self._settings.layout.fps:
                    writer.check_pictures(self._settings.layout.game)
                self._commit(writer)
        pieces, self._pieces = self._pieces, []
        if 1 < len(pieces) <= MOST_JOINED and not is_remote(self._settings.root):
            try:
                join_pieces(pieces, self._name(self._stored - len(pieces)))
            except (PlayshardError, OSError) as error:
                logger.warning(f"A long episode stays in {len(pieces)} pieces: {error}")

    def close(self) -> None:
        atexit.unregister(self.end)
        self.end()

    def _name(self, number: int) -> str:
        return f"{self._settings.layout.game}_{number:06}"

    def _commit(self, writer: EpisodeWriter) -> None:
        self._writer, origin = None, {"first_step": self._first_step}
        with self._stack:
            self._pieces.append(writer.commit(self._settings.tags, origin, not self._pieces))
        self._stored, self._first_step = self._stored + 1, self._steps
