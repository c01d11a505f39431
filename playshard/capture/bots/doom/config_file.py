"""Read the settings in a scenario's .cfg file that ViZDoom has no function to ask for."""

import re
from collections.abc import Collection
from pathlib import Path

# What the engine gives beside the picture, or does besides playing. No recording holds any of it.
SWITCHES = (
    *(
        f"{name}_buffer_enabled"
        for name in ("depth", "labels", "automap", "audio", "notifications")
    ),
    *("objects_info_enabled", "sectors_info_enabled", "sound_enabled", "window_visible"),
)
# The settings that we make ourselves, with the values that ask for nothing else.
OVERRIDDEN = {
    "screen_format": ("rgb24", "crcgcb"),
    "mode": ("player",),
    "ticrate": ("35",),
    "seed": (),
}


class ConfigFile:
    """The lines `key = value` of one file. Neither case nor a key's underscores count."""

    def __init__(self, path: Path) -> None:
        text = path.read_text("latin-1").lower()
        pairs = re.findall(r"^[ \t]*(\w+)[ \t]*=[ \t]*(\w+)", text, re.MULTILINE)
        self._values = {key.replace("_", ""): value for key, value in pairs}

    @property
    def has_status_bar(self) -> bool:
        return self._is_on("render_hud") and not self._is_on("render_minimal_hud")

    def not_honoured(self) -> list[str]:
        """Return the names of the settings that the file makes, and that have no effect here."""
        others = [key for key, ours in OVERRIDDEN.items() if not self._is_unset_or(key, ours)]
        return [*filter(self._is_on, SWITCHES), *others]

    def _is_on(self, key: str) -> bool:
        return self._values.get(key.replace("_", "")) in ("true", "1")

    def _is_unset_or(self, key: str, values: Collection[str]) -> bool:
        return self._values.get(key.replace("_", "")) in (None, *values)
