"""`playshard latency`: measuring delays again, and storing those that are clear."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from playshard.errors import PlayshardError
from playshard.extract.hud.locate import find_hud
from playshard.media.reader import Video
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.profile import Profile
from playshard.schemas.recording import seat
from playshard.schemas.time import MILLISECOND, SECOND, Nanos
from playshard.timing.delay import DelayEstimate, measure_delay

REMEDY = (
    "Nothing was stored. Give --hud a profile whose gauges show the controls, "
    "or set a known delay with playshard tag --delay."
)


@dataclass(frozen=True)
class Measured:
    """One player's delay, and what showed it."""

    path: Path
    player: int
    delay: Nanos
    fps: float
    source: str

    def __str__(self) -> str:
        frames = self.delay * self.fps / SECOND
        return (
            f"{self.path} {seat(self.player)}: {self.delay / MILLISECOND:.0f} ms "
            f"({frames:.1f} frames), from {self.source}"
        )


def store_delays(path: Path, profile: Profile | None) -> Iterator[Measured | PlayshardError]:
    """Measure each player's delay, and store those that are proven, along with the profile.

    Yields each result, or an error that says what was lacking. Nothing is changed for an error.
    """
    try:
        stored = RecordingFolder.open(path)
        for index, player in enumerate(stored.recording.players):
            subject, recording = f"{path} {seat(index)}", stored.recording
            if not player.can_lag:
                cause = "its actions were read off the screen, so they have no delay"
                yield PlayshardError(subject, cause, "Build it as it is.")
                continue
            view = recording.view_of(index)
            if profile:
                hud = find_hud(Video(stored.video(view), threads=0), profile)
                recording = recording.with_view(view, hud=hud)
            found = measure_delay(RecordingFolder(path, recording), index)
            if found.delay is None:
                yield PlayshardError(
                    subject, f"the delay is not clear: {found.why}", _remedy(found)
                )
                continue
            stored = stored.update(
                recording.with_measured_delay(index, found.delay, stored.tables_digest())
            )
            yield Measured(path, index, found.delay, recording.views[view].fps, found.why)
    except PlayshardError as error:
        yield error


def _remedy(found: DelayEstimate) -> str:
    if found.suggestion is None:
        return REMEDY
    milliseconds = found.suggestion / MILLISECOND
    return f"The picture suggests {milliseconds:.0f} ms, which proves nothing. {REMEDY}"
