"""Load a build's recipe from a preset that ships, or from the user's file."""

from pathlib import Path

from playshard.errors import UsageError
from playshard.schemas.recipe import Recipe
from playshard.settings import read_settings

PRESETS = Path(__file__).parent / "presets"


def load_recipe(preset: str | None, file: Path | None = None) -> Recipe:
    """Load the preset of this name or the recipe file. With neither, return the defaults."""
    if preset and file:
        raise UsageError("--preset", "it cannot go with --recipe", "Give one of the two.")
    if preset:
        shipped = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
        if not (file := shipped.get(preset.lower())):
            raise UsageError(f"--preset {preset}", "unknown", f"Use {', '.join(shipped)}.")
    return read_settings(Recipe, file) if file else Recipe()
