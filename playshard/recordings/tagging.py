"""The `tag` command, which stores what the user says of a recording, such as its game or delay."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from playshard.errors import PlayshardError, UsageError
from playshard.folders import DESCRIPTION
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.keeping import Keep, with_requests
from playshard.recordings.search import find_recordings
from playshard.schemas.recording import Recording, Tags


def retag(
    paths: Iterable[Path], tags: Tags, view: str, keep: Sequence[Keep | None] = ()
) -> Iterator[Path | PlayshardError]:
    """Set tags on the recordings in `paths` and those made from them, and yield each path.

    `view` selects the player and the view. A recording that fails yields its error.
    """
    if tags == Tags() and not keep:
        remedy = "Give --game, --map, --player, --delay, --keep or --no-people."
        raise UsageError("tag", "nothing to set", remedy)
    tagged, roots = {}, set()
    for path in find_recordings(paths):
        try:
            folder = RecordingFolder.open(path)
            player = folder.player_at(view)
            kept = with_requests(folder, folder.recording.view_of(player), keep) if keep else None
        except UsageError:
            raise
        except PlayshardError as error:
            yield error
            continue
        if tags.delay is not None and not folder.recording.players[player].can_lag:
            cause = "its actions are those that its frames show, so they have no delay"
            yield PlayshardError(path, cause, "Tag it without --delay.")
            continue
        tagged[folder.recording.id] = own = tags.replace(keep=kept)
        yield folder.change(partial(own.apply, player=player)).path
        roots.add(path.parent)
    yield from _retag_derived(roots, tagged)


def _retag_derived(roots: Iterable[Path], given: Mapping[str, Tags]) -> Iterator[Path]:
    """Pass the tags that were given to recordings, by id, on to those in `roots` made from them."""
    tagged, derived = dict(given), []
    for file in sorted((f for root in roots for f in root.glob(f"[!.]*/{DESCRIPTION}")), key=str):
        with suppress(PlayshardError):
            folder = RecordingFolder.open(file.parent)
            if tagged.keys() & _sources(folder.recording) and folder.recording.id not in tagged:
                derived.append(folder)
    # Single views first: a synced recording may be made from one of those.
    for folder in sorted(derived, key=lambda folder: len(folder.recording.views)):
        for player, part in enumerate(_sources(folder.recording)):
            if part in tagged:
                folder.change(partial(tagged[part].apply, player=player))
                tagged[folder.recording.id] = tagged[part]
        yield folder.path


def _sources(recording: Recording) -> Sequence[str]:
    """Return for each player the id of the recording that their labels were made from."""
    return [part.id for part in recording.parts] or recording.replaces[:1]
