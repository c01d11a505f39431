"""Choosing each game's profile for a build: one that is given, the dataset's, or a shipped one."""

import logging
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from playshard.errors import MissingPathError, UsageError
from playshard.schemas.profile import Profile
from playshard.settings import read_settings

logger = logging.getLogger(__name__)

# Each file is named after its game. They have screens and words, but no boxes.
SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
# Given in place of a file, it turns off all the profiles that are not given.
NONE = "none"


def game_key(game: str | None) -> str:
    """Return what two spellings of a game's name share. It is empty for no game."""
    return (game or "").casefold()


def profile_of(game: str | None, profiles: Iterable[Profile]) -> Profile | None:
    """Return the game's profile among these, unless it has none or one that says nothing."""
    own = next((one for one in profiles if game_key(one.game) == game_key(game)), None)
    return own if own and (own.screens or own.words or own.keep or own.private) else None


def shipped_profile(game: str | None) -> Profile | None:
    return _read_shipped(game_key(game)) if game_key(game) in SHIPPED else None


@cache
def _read_shipped(name: str) -> Profile:
    return read_settings(Profile, SHIPPED[name])


def read_profiles(files: Sequence[Path]) -> dict[Path, Profile | None]:
    """Read the profiles that were given as files or shipped names. `NONE` gives None."""
    profiles, by_game = dict[Path, Profile | None](), dict[str, Path]()
    for file in files:
        profiles[file] = profile = _read(file)
        if profile and (other := by_game.setdefault(game_key(profile.game), file)) != file:
            raise UsageError(file, f"{other} is for the same game", "Give one for each game.")
    return profiles


def _read(file: Path) -> Profile | None:
    if not (file.is_file() or file.suffix):
        if (shipped := shipped_profile(str(file))) or game_key(str(file)) == NONE:
            return shipped
        remedy = f"Give a TOML file, {NONE}, or one of: {', '.join(SHIPPED)}."
        raise UsageError(file, "there is no such profile", remedy)
    if not file.exists():
        raise MissingPathError(file)
    profile = read_settings(Profile, file)
    check_describes_game(profile, file)
    return profile.for_building()


def check_describes_game(profile: Profile, file: Path) -> None:
    if profile.overlay:
        remedy = "Give the game a profile of its own, with playshard study and another file."
        raise UsageError(file, "it describes an overlay, and not a game's screen", remedy)


def choose_profiles(
    given: dict[Path, Profile | None], stored: Sequence[Profile], games: Iterable[str | None]
) -> tuple[Profile, ...]:
    """Return the profiles of a dataset that has `stored` ones, and gets recordings of `games`.

    One that is turned off is stored empty, so that a later build does not take the shipped one.
    """
    present = set(map(game_key, games))
    shipped = filter(None, map(shipped_profile, present))
    chosen = {game_key(one.game): one for one in (*shipped, *stored)}
    if None in given.values():
        chosen = {key: Profile(game=one.game, size=one.size) for key, one in chosen.items()}
    for file, profile in given.items():
        if profile and (key := game_key(profile.game)) in present | chosen.keys():
            chosen[key] = profile
        elif profile:
            wanted = f"the game {profile.game}" if profile.game else "recordings with no game"
            logger.warning(
                f"{file}: it is for {wanted}, and so applies to none of these recordings. "
                "playshard tag --game sets theirs."
            )
    return tuple(profile for _, profile in sorted(chosen.items()))
