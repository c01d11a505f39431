"""Find and edit OBS's own settings files, for the little that its websocket cannot do."""

import json
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from playshard.files import write_atomically
from playshard.settings import MAX_SETTINGS_BYTES

# The files that say which profile and scene collection OBS opens: global.ini until version 30, and
# user.ini after that.
STARTUP_FILES = ("global.ini", "user.ini")


@dataclass(frozen=True)
class Installation:
    """A running OBS: its process, and the folder of its settings."""

    pid: int
    folder: str  # where its settings are

    def has_ended(self) -> bool:
        try:
            return bool(psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            return True


def find_installation(port: int) -> Installation | None:
    """Return the OBS process that listens on this port, with its settings folder, or None.

    The folder is found by the log that OBS keeps open, which also works for a portable OBS or a
    Flatpak.
    """
    for process in psutil.process_iter(["name"]):
        if not (process.info["name"] or "").lower().startswith("obs"):
            continue
        with suppress(psutil.Error):
            if any(link.laddr.port == port for link in process.net_connections("tcp")):
                for file in (Path(file.path) for file in process.open_files()):
                    if file.parent.parts[-2:] == ("obs-studio", "logs"):
                        return Installation(process.pid, str(file.parent.parent))
    return None


def choose_at_startup(folder: Path, ours: str, profile: str, collection: str, studio: bool) -> None:
    """Edit the files of an OBS that has ended, so that it next opens the user's own set-up.

    Wherever they name `ours`, they get `profile` and `collection` instead. `studio` turns studio
    mode back on.
    """
    profiles = {_profile_name(path): path.name for path in folder.glob("basic/profiles/*")}
    collections = {_collection_name(file): file.stem for file in folder.glob("basic/scenes/*.json")}
    for file in (folder / name for name in STARTUP_FILES if (folder / name).exists()):
        if file.stat().st_size > MAX_SETTINGS_BYTES:
            continue  # It is damaged, and is left as it is.
        text = before = _text(file)
        if _value(text, "Profile") == ours:
            text = _replaced(text, "Profile", ours, profile)
            text = _replaced(
                text, "ProfileDir", profiles.get(ours, ours), profiles.get(profile, profile)
            )
        if _value(text, "SceneCollection") == ours:
            text = _replaced(text, "SceneCollection", ours, collection)
            stem = collections.get(collection, collection)
            text = _replaced(text, "SceneCollectionFile", ours, stem)
            if studio:
                text = _replaced(text, "PreviewProgramMode", "false", "true")
        if text != before:
            write_atomically(file, text.encode(errors="surrogateescape"))


def remove_traces(folder: Path, ours: str) -> None:
    """Delete the files of the scene collection and the profile named `ours`.

    No request removes a scene collection, and OBS 29 leaves a removed profile's folder.
    """
    for file in folder.glob(f"basic/scenes/{ours}.json*"):
        file.unlink()
    for path in folder.glob(f"basic/profiles/{ours}*"):
        if _profile_name(path) in (ours, None):
            shutil.rmtree(path)


def _profile_name(folder: Path) -> str | None:
    file = folder / "basic.ini"
    return _value(_text(file), "Name") if file.exists() else None


def _text(file: Path) -> str:
    return file.read_bytes().decode(errors="surrogateescape")


def _value(text: str, key: str) -> str | None:
    found = re.search(rf"^{key}=([^\r\n]*)", text, re.MULTILINE)
    return found[1].replace("\\\\", "\\") if found else None


def _replaced(text: str, key: str, old: str, new: str) -> str:
    """Change a key's value in INI text from `old` to `new`, keeping any ending such as `.json`."""
    return text.replace(f"\n{key}={old}", f"\n{key}=" + new.replace("\\", "\\\\"))


def _collection_name(file: Path) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(file.read_bytes())["name"])
    return file.stem
