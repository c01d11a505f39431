"""Keyed pseudonyms: stable across builds, and impossible to guess from a list of names."""

import hmac
import os
import secrets
import unicodedata
from dataclasses import dataclass, field

from filelock import FileLock
from platformdirs import user_config_path

from playshard.errors import UsageError
from playshard.files import rename
from playshard.schemas.recording import Recording

# 80 bits: no collision among billions of players.
DIGITS = 20


@dataclass(frozen=True)
class Pseudonyms:
    """The user's secret key, and the names that are derived from it."""

    key: bytes = field(repr=False)

    @classmethod
    def of_user(cls) -> "Pseudonyms":
        """Take the key from `PLAYSHARD_KEY`, or else the config folder, where it is made once."""
        if key := os.environ.get("PLAYSHARD_KEY", "").strip():
            return cls(os.fsencode(key))
        folder = user_config_path("playshard", appauthor=False, ensure_exists=True)
        path = folder / "key"
        with FileLock(folder / "key.lock"):
            if not path.exists():
                descriptor = os.open(folder / "key.new", os.O_WRONLY | os.O_CREAT, 0o600)
                with os.fdopen(descriptor, "w") as file:
                    file.write(secrets.token_hex(32) + "\n")
                    file.flush()
                    os.fsync(descriptor)
                rename(folder / "key.new", path)
        if not (stored := path.read_bytes().strip()):
            raise UsageError(path, "the key is empty", "Restore it, or delete it to get a new one.")
        return cls(stored)

    def digest(self, purpose: str, text: str) -> str:
        return hmac.new(self.key, f"{purpose}\0{text}".encode(), "sha256").hexdigest()[:DIGITS]

    @property
    def key_id(self) -> str:
        return self.digest("key", "")

    def player(self, name: str) -> str:
        return self.digest("player", unicodedata.normalize("NFKC", name).strip().casefold())

    def tombstone(self, pseudonym: str) -> str:
        """Return the mark of a forgotten player, which older copies of their clips do not match."""
        return self.digest("forgotten", pseudonym)

    def recording(self, recording_id: str) -> str:
        return self.digest("recording", recording_id)

    def trace(self, pseudonym: str) -> str:
        """Return a recording's name in the lineage, where it stays even when it is forgotten."""
        return self.digest("trace", pseudonym)

    def draw(self, group: str) -> str:
        """Return the keyed name of some footage, a map or a player, which decides its split."""
        return self.digest("split", group)

    def players(self, recording: Recording) -> list[str]:
        """Return each player's pseudonym. One without a name is a new person in each recording."""
        return [
            self.player(player.name) if player.name else self.digest("seat", f"{recording.id}{i}")
            for i, player in enumerate(recording.players)
        ]
