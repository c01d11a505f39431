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

logger = logging.getLogger(__name__)


def study_recording(path: Path, hud: HudSettings | None) -> Iterator[PlayshardError]:
    if hud and isinstance(fault := attempt(partial(store_hud, settings=hud), path), PlayshardError):
        yield fault
    for outcome in (
        store_delays(path, None) if RecordingFolder.open(path).recording.channels else ()
    ):
        if isinstance(outcome, PlayshardError):
            logger.info(f"{outcome.subject}: {outcome.cause}. A build will try again.")
        else:
            logger.info(f"The delay to the screen in {outcome}.")
