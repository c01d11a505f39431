"""Opening the labeller that a user names: a file or a class goes in, and a `Chosen` comes out."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import Field, ValidationError

from playshard.errors import UsageError
from playshard.extract.labeller.interface import Labeller
from playshard.extract.labeller.passes import OwnPass, Pass, TrainedPass
from playshard.schemas.channels import Channel, Name, ReadKind
from playshard.schemas.geometry import Size
from playshard.schemas.labeller import MAX_CHANNELS
from playshard.schemas.stored import Model, field_errors
from playshard.usercode import FIX_IT, digest_of, load_object

# The limits for a model of the user's own. A chunk of its frames is held in memory.
MAX_SIDE, MAX_CONTEXT = 2048, 512


@dataclass(frozen=True)
class Chosen:
    """A labeller of either kind, trained or the user's own, ready to start on a video."""

    digest: str  # changes with the model
    channels: tuple[Channel, ...]
    fps: float | None
    start: Callable[[], Pass]
    game: str | None = None
    delay_known: bool = True


class _Settings(Model):
    """The attributes that a user's own labeller must have, for validation."""

    channels: dict[Name, ReadKind] = Field(min_length=1, max_length=MAX_CHANNELS)
    width: int = Field(ge=2, le=MAX_SIDE)
    height: int = Field(ge=2, le=MAX_SIDE)
    fps: float | None = Field(gt=0)
    context: int = Field(ge=0, le=MAX_CONTEXT)


def names_code(text: str) -> bool:
    """Return whether the text is `module:name`, and neither a file, a drive nor a URL."""
    return bool(re.fullmatch(r"([\w.]{2,}|.+\.py):\w+", text)) and not Path(text).exists()


def from_file(path: Path) -> Chosen:
    """Open a labeller that `labeller train` wrote."""
    # Only this needs the onnx package, whose import would delay every other command.
    from playshard.extract.labeller.model_file import read_labeller

    labeller = read_labeller(path)
    known = labeller.description
    channels = tuple(Channel(name=one.name, kind=one.kind) for one in known.channels)
    start = partial(TrainedPass, labeller)
    return Chosen(labeller.digest, channels, known.fps, start, known.game, known.delay_known)


def from_code(given: object) -> Chosen:
    """Open and check a user's own `Labeller`, given as an instance, a class or `module:name`."""
    own = load_object(given, Labeller)
    fields = {name: getattr(own, name, None) for name in ("channels", "fps", "context")}
    sides = own.size if isinstance(own.size, tuple | list) and len(own.size) == 2 else (None, None)
    try:
        settings = _Settings.model_validate(fields | {"width": sides[0], "height": sides[1]})
    except ValidationError as error:
        raise UsageError(f"--labeller {type(own).__name__}", field_errors(error), FIX_IT) from None
    channels = tuple(Channel(name=name, kind=kind) for name, kind in settings.channels.items())
    start = partial(OwnPass, own, channels, Size(settings.width, settings.height), settings.context)
    return Chosen(digest_of(own), channels, settings.fps, start)
