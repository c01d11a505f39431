"""A recipe: every setting of a build."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from playshard.errors import UsageError
from playshard.schemas.channels import Name
from playshard.schemas.geometry import WrittenSize
from playshard.schemas.recording import Label
from playshard.schemas.stored import Stored, field_errors

Codec = Literal["h264", "lossless", "npy"]

PRESETS = Path(__file__).parent / "presets"

# Over half an hour at 30 fps. A clip is decoded whole, so no trainer wants more.
MAX_CLIP_FRAMES = 65_536
MAX_FPS = 1000


def _bytes(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?\s*", value.lower())):
        raise ValueError("write the size as in 256MB")
    power = "kmgt".index(match[2]) + 1 if match[2] else 0
    return round(float(match[1]) * (1024 if match[3] else 1000) ** power)


def _caseless(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({name.casefold() for name in names}))


Names = Annotated[tuple[Label, ...], AfterValidator(_caseless)]


class Recipe(Stored):
    """Where rate, size, views or channels are left out, the recordings' own are used."""

    NOUN: ClassVar[str] = "recipe"

    fps: float | None = Field(None, ge=0.01, le=MAX_FPS)
    size: WrittenSize | None = None
    views: int | None = Field(None, ge=1)
    channels: tuple[Name, ...] = ()

    clip_frames: int = Field(128, ge=1, le=MAX_CLIP_FRAMES)
    shortest_clip: int = Field(16, ge=1)
    shard_size: Annotated[int, BeforeValidator(_bytes)] = Field(256_000_000, gt=0)
    codec: Codec = "h264"
    crf: int = Field(18, ge=1, le=51)

    # The frame offsets that the model trains on. It is for readers, and changes no clip.
    context: tuple[Annotated[int, Field(ge=0)], ...] = ()

    maps: Names = ()
    redact: Literal["auto", "off"] = "auto"
    # Paint over the gauges that actions were read from, so that a model cannot copy the answer.
    hide_gauges: bool = False

    @classmethod
    def chosen(cls, preset: str | None, file: Path | None) -> Self:
        """A shipped recipe by its name, a recipe file, or the defaults."""
        if preset and file:
            raise UsageError("--preset", "it cannot go with --recipe", "Give one of the two.")
        if preset:
            shipped = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
            if not (file := shipped.get(preset.lower())):
                raise UsageError(f"--preset {preset}", "unknown", f"Use {', '.join(shipped)}.")
        return cls.from_toml(file) if file else cls()

    def with_options(self, **options: Any) -> Self:
        """The recipe with each option that was given in place of its own setting."""
        try:
            return self.replace(**{k: v for k, v in options.items() if v not in (None, (), [])})
        except ValidationError as error:
            raise UsageError(
                "options", field_errors(error), "See playshard build --help."
            ) from None
