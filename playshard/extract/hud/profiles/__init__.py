"""Reading and writing HUD profiles as TOML files, and finding those that ship with playshard."""

import textwrap
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit

from playshard.errors import MissingPathError, PlayshardError, UsageError
from playshard.extract.hud.gauges import open_gauge
from playshard.extract.hud.gauges.interface import Gauge
from playshard.extract.hud.marks import Marks
from playshard.extract.hud.outline import Outline
from playshard.files import write_atomically
from playshard.schemas.profile import Profile
from playshard.settings import MAX_SETTINGS_BYTES, read_settings

SHIPPED = Path(__file__).parent


def load_profile(name: str | Path, own_gauges: Sequence[type[Gauge]] = ()) -> Profile:
    """Read and check a profile, given as a file or as the name of a shipped one."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = Path(name) if Path(name).is_file() else shipped.get(str(name).lower())
    if path is None and Path(name).suffix:
        raise MissingPathError(name)
    if path is None:
        remedy = f"Give a TOML file, or one of: {', '.join(shipped)}."
        raise UsageError(name, "there is no such profile", remedy)
    profile = read_settings(Profile, path)
    try:
        Marks([mark for mark in profile.marks or () if mark.picture])
        Outline(profile.outline)
        for spec in profile.gauges.values():
            open_gauge(spec, own_gauges)
    except PlayshardError as error:
        raise UsageError(path, f"{error.subject}: {error.cause}", error.remedy) from None
    return profile


def write_profile(path: Path, profile: Profile, heading: str) -> None:
    """Write a profile as TOML, with `heading` as a comment and a checksum at the end."""
    check_writable(path)
    text = profile_text(profile, f"{heading}\nBoxes are [x, y, width, height].").encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text + _seal(text))


def check_writable(path: Path) -> None:
    """Raise unless `path` is new, or is a profile that playshard wrote and nobody edited."""
    if path.exists():
        data = (
            path.read_bytes()
            if path.is_file() and path.stat().st_size < MAX_SETTINGS_BYTES
            else b""
        )
        cut = len(data) - len(_seal(b""))
        if data[cut:] != _seal(data[:cut]):
            cause = "it exists, and playshard did not write it or it was edited since"
            raise UsageError(path, cause, "Choose another name.")


def _seal(text: bytes) -> bytes:
    """Return a profile's last line, whose checksum shows whether `text` was edited."""
    return f"\n# Once edited, this is never overwritten: {zlib.crc32(text):08x}\n".encode()


def profile_text(profile: Profile, heading: str) -> str:
    """Format a profile as TOML to edit: a box on one line, and a picture or weights on many."""
    fields = {"format": profile.format, **profile.model_dump(mode="json", exclude_defaults=True)}
    for group in ("channels", "state"):
        for name, spec in fields.get(group, {}).items():
            fields[group][name] = {"gauge": spec["gauge"], **spec}
    comment = "".join(f"# {line}\n" for line in heading.splitlines())
    return f"{comment}\n{tomlkit.dumps(with_wrapped_text(fields))}"


def with_wrapped_text(value: Any, name: str = "") -> Any:
    """Return nested fields with each picture, and each list of weights or edges, on many lines."""
    if isinstance(value, dict):
        return {key: with_wrapped_text(part, key) for key, part in value.items()}
    if isinstance(value, list):
        return [with_wrapped_text(part) for part in value]
    if name in ("picture", "weights", "edges") and isinstance(value, str):
        lines = textwrap.wrap(value, 96, break_on_hyphens=False)
        return tomlkit.string("\n".join(["", *lines, ""]), multiline=True)
    return value
