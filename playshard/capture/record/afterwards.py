"""What is learned from a recording once it has ended. It is whole before this begins."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from playshard.errors import PlayshardError
from playshard.executors.interface import attempt
from playshard.extract.hud.run import HudSettings, store_hud
from playshard.recordings.folder import RecordingFolder
from playshard.timing.latency import store_delays
from playshard.timing.pointer import with_pointers

logger = logging.getLogger(__name__)


def study_recording(path: Path, hud: HudSettings | None) -> Iterator[PlayshardError]:
    if hud and isinstance(fault := attempt(partial(store_hud, settings=hud), path), PlayshardError):
        yield fault
    if isinstance(fault := attempt(_store_pointer, path), PlayshardError):
        logger.info(f"{fault.subject}: {fault.cause}. A build will look for the pointer again.")
    for outcome in (
        store_delays(path, None) if RecordingFolder.open(path).recording.channels else ()
    ):
        if isinstance(outcome, PlayshardError):
            logger.info(f"{outcome.subject}: {outcome.cause}. A build will try again.")
        else:
            logger.info(f"The delay to the screen in {outcome}.")


def _store_pointer(path: Path) -> None:
    """Store whether the game drew a cursor of its own while it hid the system's."""
    folder = RecordingFolder.open(path)
    if folder.update(with_pointers(folder).recording).recording.players[0].cursors_in_video:
        logger.info("The game draws its own pointer, so a build adds none to it.")
