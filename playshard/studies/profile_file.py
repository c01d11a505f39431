"""Writing a study's choices into a profile's file, and leaving the rest of the file as it is."""

from pathlib import Path

import tomlkit

from playshard.errors import UsageError
from playshard.extract.hud.profiles import profile_text, with_wrapped_text
from playshard.files import write_atomically
from playshard.schemas.profile import Profile
from playshard.settings import MAX_SETTINGS_BYTES, read_settings
from playshard.shards.profiles import check_describes_game

HEADING = "Made by playshard study. Boxes are [x, y, width, height]."
CHOSEN = ("game", "private", "keep", "words", "screens")


def read_if_there(path: Path) -> Profile | None:
    if not path.exists():
        return None
    profile = read_settings(Profile, path)
    check_describes_game(profile, path)
    return profile


def store_choices(path: Path, profile: Profile) -> None:
    """Set the fields that a study chooses. Those that have not changed keep their comments."""
    old = read_if_there(path) or Profile(size=profile.size)
    text = path.read_text("utf-8-sig") if path.exists() else profile_text(old, HEADING)
    document, fields = tomlkit.parse(text), profile.model_dump(mode="json", exclude_defaults=True)
    for name in (name for name in CHOSEN if getattr(old, name) != getattr(profile, name)):
        if name not in fields:
            del document[name]
        elif name == "words":
            document[name] = tomlkit.item(list(profile.words)).multiline(True)
        else:
            document[name] = with_wrapped_text(fields[name])
    data = tomlkit.dumps(document).encode()
    if len(data) > MAX_SETTINGS_BYTES:
        raise UsageError(path, "it would be larger than 4 MB", "Give it fewer words.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
