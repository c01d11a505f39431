"""The profiles that ship with playshard, and reading and writing profile files."""

import json
import textwrap
import zlib
from pathlib import Path
from typing import Any

from playshard.errors import UsageError
from playshard.extract.hud.gauges import open_gauge
from playshard.extract.hud.marks import Marks
from playshard.files import write_atomically
from playshard.schemas.profile import Profile
from playshard.schemas.stored import MAX_SETTINGS_BYTES

SHIPPED = Path(__file__).parent


def load_profile(name: str | Path) -> Profile:
    """A profile file, or a shipped profile by its name."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = Path(name) if Path(name).is_file() else shipped.get(str(name).lower())
    if path is None:
        remedy = f"Give a TOML file, or one of: {', '.join(shipped)}."
        raise UsageError(name, "there is no such profile", remedy)
    profile = Profile.from_toml(path)
    try:
        Marks([mark for mark in profile.marks or () if mark.picture])
        for spec in profile.gauges.values():
            open_gauge(spec)
    except UsageError as error:
        raise UsageError(path, f"{error.subject}: {error.cause}", error.remedy) from None
    return profile


def write_profile(path: Path, profile: Profile, heading: str) -> None:
    check_writable(path)
    text = profile_text(profile, f"{heading}\nBoxes are [x, y, width, height].").encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text + _seal(text))


def check_writable(path: Path) -> None:
    """A profile may be written again only while it is just as playshard left it."""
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
    return f"\n# Once edited, this is never overwritten: {zlib.crc32(text):08x}\n".encode()


def profile_text(profile: Profile, heading: str) -> str:
    """TOML for a person to edit: a box on one line, and the pictures at the end."""
    fields = {"format": profile.format, **profile.model_dump(mode="json", exclude_defaults=True)}
    marks, tables, pictures = fields.pop("marks", None), {}, {}
    if sync := fields.pop("sync", None):
        tables["sync"] = sync
    for group in ("channels", "state"):
        for name, spec in fields.pop(group, {}).items():
            title = f"{group}.{name if name.isascii() else json.dumps(name, ensure_ascii=False)}"
            if glyphs := spec.pop("glyphs", None):
                pictures[f"{title}.glyphs"] = glyphs
            tables[title] = {"gauge": spec["gauge"], **spec}
    if marks == []:
        fields["marks"] = []
    parts = ["\n".join(f"# {line}" for line in heading.splitlines()), _lines(fields)]
    parts += [f"[{title}]\n{_lines(table)}" for title, table in (tables | pictures).items()]
    parts += [f"[[marks]]\n{_lines(mark)}" for mark in marks or ()]
    return "\n\n".join(parts) + "\n"


def _lines(table: dict[str, Any]) -> str:
    return "\n".join(f"{name} = {_value(name, value)}" for name, value in table.items())


def _value(name: str, value: Any) -> str:
    if name == "picture":
        return "\n".join(['"""', *textwrap.wrap(value, 96, break_on_hyphens=False), '"""'])
    # JSON's strings, numbers and lists are TOML's too; its objects differ only in the sign.
    return json.dumps(value, ensure_ascii=False, separators=(", ", " = "))
