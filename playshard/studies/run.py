"""Recordings of one game in, its profile out."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from playshard.analysis.screens.recognize import screen_names, screens_on_frames
from playshard.errors import PlayshardError, UsageError
from playshard.executors import Workers
from playshard.progress import progress
from playshard.recordings.entry import Entry
from playshard.recordings.search import find_recordings
from playshard.schemas.profile import MAX_PHRASES, Profile
from playshard.schemas.reasons import Reason
from playshard.schemas.screens import PLAY, UNSEEN, Screen
from playshard.schemas.time import SECOND
from playshard.shards.builder.gather import read_descriptions
from playshard.shards.profiles import game_key
from playshard.studies.phrases import Phrase, PhraseTally
from playshard.studies.profile_file import read_if_there, store_choices
from playshard.studies.screens import Moment, ScreenTally, with_new_screens
from playshard.studies.views import StudiedView, analysed, game_size, measure, views_of

logger = logging.getLogger(__name__)

# A message quotes this many phrases.
NAMED = 5


@dataclass(frozen=True)
class Study:
    """What was found in a game's recordings, and the profile that was written of it."""

    path: Path
    profile: Profile
    views: Sequence[StudiedView]
    screens: dict[str, ScreenTally]  # the profile's, and the unseen ones
    phrases: list[Phrase] = field(repr=False)
    other_paint: Counter[str]  # as in `PhraseTally`
    failures: list[PlayshardError]

    @property
    def frames(self) -> int:
        return sum(tally.frames for tally in self.screens.values())

    def seconds_of(self, moment: Moment) -> float:
        """Return how long after its view's first frame a moment is."""
        view = self.views[moment.view]
        times = view.entry.open().frames(view.index).time
        return int(times[moment.frame] - times[0]) / SECOND


def study(
    sources: Sequence[Path],
    path: Path,
    drop_at: Sequence[float],
    keep_at: Sequence[float],
    no_people: bool,
    workers: Workers,
) -> Study:
    """Add to the profile at `path` what the recordings show, or write a new one there."""
    earlier = read_if_there(path)
    entries, failures = _entries(sources, workers)
    game = _game_of(entries, earlier, path)
    dropped = [_frame_at(entries[0], seconds, "--drop-at") for seconds in drop_at]
    kept = [_frame_at(entries[0], seconds, "--keep-at") for seconds in keep_at]

    entries = analysed(entries, workers)
    profile = (earlier or Profile(size=game_size(entries[0]))).replace(game=game)
    views = _usable_views(entries, profile, failures, workers)
    if (dropped or kept) and views[0].entry.id != entries[0].id:
        raise next(one for one in failures if one.subject == str(entries[0].path))

    profile = profile.replace(screens=with_new_screens(profile, views, dropped))
    tallies, text = _count(views, profile)
    screens = {
        name: screen.replace(keep=not tallies[name].is_filtered)
        for name, screen in profile.screens.items()
        if name != PLAY and not (earlier and name in earlier.screens)
    }
    screens |= _chosen(views[0], profile, dropped, kept)
    phrases = text.phrases(profile.words)
    words = sorted(one.text for one in phrases[:MAX_PHRASES]) if no_people else profile.words
    profile = profile.replace(screens=profile.screens | screens, words=words)
    store_choices(path, profile)
    if no_people and (doubtful := [repr(one.text) for one in phrases if one.is_like_name][:NAMED]):
        logger.warning(
            f"{path}: some of its words look like names, such as {', '.join(doubtful)}. "
            "If any is a person's, take it out with --review."
        )
    return Study(path, profile, views, tallies, phrases, text.other_paint, failures)


def _entries(sources: Sequence[Path], workers: Workers) -> tuple[list[Entry], list[PlayshardError]]:
    """Return each recording with frames once, the first that was given before the others."""
    found, failures = read_descriptions(sources, workers)
    first = next(find_recordings(sources))
    entries = {entry.id: entry for entry in found if entry.frames}
    entries |= {entry.id: entry for entry in found if entry.frames and entry.name == first.name}
    if not entries:
        raise next(iter(failures), UsageError(first, "it has no frames", "Give other recordings."))
    return sorted(entries.values(), key=lambda entry: entry.name != first.name), failures


def _game_of(entries: Sequence[Entry], earlier: Profile | None, path: Path) -> str | None:
    """Return the one game that the recordings and the profile are of, or None if none says."""
    named = earlier.game if earlier else None
    games = {game_key(one.game): one.game for one in entries if one.game}
    if len(games) > 1:
        cause = f"they are of several games ({', '.join(sorted(games.values())[:5])})"
        raise UsageError("recordings", cause, "Study each game into a profile of its own.")
    if named and games and game_key(named) not in games:
        cause = f"it is for {named}, and the recordings are of {min(games.values())}"
        raise UsageError(path, cause, "Give another file, or correct them with tag --game.")
    game = named or next(iter(games.values()), None)
    if game and not all(entry.game for entry in entries):
        logger.warning(f"{path}: a build applies it only to recordings with tag --game {game}.")
    return game


def _frame_at(entry: Entry, seconds: float, option: str) -> int:
    times = entry.open().frames(0).time
    length = int(times[-1] - times[0]) / SECOND
    if not 0 <= seconds <= length:
        cause = f"the first recording, {entry.path}, is {length:.1f} s long"
        raise UsageError(f"{option} {seconds:g}", cause, "Give seconds from its start.")
    return int(np.searchsorted(times, times[0] + round(seconds * SECOND), "right")) - 1


def _usable_views(
    entries: Sequence[Entry], profile: Profile, failures: list[PlayshardError], workers: Workers
) -> list[StudiedView]:
    """Measure the views, add those that cannot be studied to `failures`, and return the others."""
    outcomes = list(views_of(entries, profile.size))
    views = [one for one in outcomes if isinstance(one, StudiedView)]
    failures += [one for one in outcomes if isinstance(one, PlayshardError)]
    failures += measure(views, workers)
    if not (views := [view for view in views if view.is_measured]):
        raise failures[0]
    return views


def _count(
    views: Sequence[StudiedView], profile: Profile
) -> tuple[dict[str, ScreenTally], PhraseTally]:
    names = screen_names(profile.screens)
    text = PhraseTally({one.name for view in views for one in view.entry.players if one.name})
    tallies = {name: ScreenTally() for name in names}
    with progress("Counting", sum(view.entry.frames for view in views)) as advance:
        for number, view in enumerate(views):
            shown, left_out = screens_on_frames(view.open(), profile), view.left_out()
            typing = left_out.get(Reason.TYPING, shown[:0])
            # A chat's box is no screen to learn.
            shown[typing[shown[typing] == names.index(UNSEEN)]] = names.index(PLAY)
            for place, name in enumerate(names):
                tallies[name].add(number, np.flatnonzero(shown == place), left_out)
            if view.entry.form.people:
                text.add(number, view, names, shown, typing)
            advance(view.entry.frames)
    return tallies, text


def _chosen(
    view: StudiedView, profile: Profile, dropped: Sequence[int], kept: Sequence[int]
) -> dict[str, Screen]:
    """Return the screens that show on these frames, as the user wants them."""
    if not (dropped or kept):
        return {}
    names, shown = screen_names(profile.screens), screens_on_frames(view.open(), profile)
    to_drop, to_keep = ({names[shown[frame]] for frame in frames} for frames in (dropped, kept))
    for name in to_drop & to_keep:
        cause = f"both are at the screen {name}"
        raise UsageError("--drop-at and --keep-at", cause, "Give one of them another time.")
    if to_drop - profile.screens.keys():
        cause = "what shows then is not steady enough to be known again"
        raise UsageError("--drop-at", cause, "Give a time at which that screen stands for longer.")
    if PLAY in to_drop:
        logger.warning(
            "--drop-at: no menu or panel was found at that time, so it leaves out play itself. "
            "--keep-at with the same time undoes that."
        )
    return {
        name: screen.replace(keep=name in to_keep)
        for name, screen in profile.screens.items()
        if name in to_drop | to_keep
    }
