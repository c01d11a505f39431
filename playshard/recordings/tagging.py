"""The `tag` command, which sets the game, map, player and delay of stored recordings."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from playshard.errors import PlayshardError, UsageError
from playshard.folders import DESCRIPTION
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.search import find_recordings
from playshard.schemas.recording import Recording, Tags


def retag(paths: Iterable[Path], tags: Tags, view: str) -> Iterator[Path | PlayshardError]:
    """Set tags on the recordings in `paths` and those made from them, and yield each path.

    `view` selects the player. A recording that fails yields its error.
    """
    if tags == Tags():
        raise UsageError("tag", "nothing to set", "Give --game, --map, --player or --delay.")
    tagged, roots = set(), set()
    for path in find_recordings(paths):
        try:
            folder = RecordingFolder.open(path)
            player = folder.player_at(view)
        except UsageError:
            raise
        except PlayshardError as error:
            yield error
            continue
        if tags.delay is not None and not folder.recording.players[player].can_lag:
            cause = "its actions are those that its frames show, so they have no delay"
            yield PlayshardError(path, cause, "Tag it without --delay.")
            continue
        yield folder.update(tags.apply(folder.recording, player)).path
        tagged.add(folder.recording.id)
        roots.add(path.parent)
    yield from _retag_derived(roots, tagged, tags)


def _retag_derived(roots: Iterable[Path], tagged: set[str], tags: Tags) -> Iterator[Path]:
    """Pass the tags on to the recordings in `roots` that were made from those in `tagged`."""
    derived = []
    for file in sorted((f for root in roots for f in root.glob(f"[!.]*/{DESCRIPTION}")), key=str):
        with suppress(PlayshardError):
            folder = RecordingFolder.open(file.parent)
            if (
                tagged.intersection(_sources(folder.recording))
                and folder.recording.id not in tagged
            ):
                derived.append(folder)
    # Single views first: a synced recording may be made from one of those.
    for folder in sorted(derived, key=lambda folder: len(folder.recording.views)):
        recording = folder.recording
        for player, part in enumerate(_sources(recording)):
            if part in tagged:
                recording = tags.apply(recording, player)
        tagged.add(recording.id)
        yield folder.update(recording).path


def _sources(recording: Recording) -> Sequence[str]:
    """Return for each player the id of the recording that their labels were made from."""
    return [part.id for part in recording.parts] or recording.replaces[:1]
