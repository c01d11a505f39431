"""The types of a dataset's manifest, and the schemas of its index and its table of recordings."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, StringConstraints

from playshard.errors import UsageError
from playshard.schemas.annotations import Annotation, AnnotationName, Sidecar
from playshard.schemas.channels import Channel, Name
from playshard.schemas.geometry import Size
from playshard.schemas.profile import Profile
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import DelaySource, LabelSource
from playshard.schemas.span import Span
from playshard.schemas.stored import Model, Stored

CARD = "README.md"
SHARD_NAME = r"^([a-z]+)-(\d{6,})\.tar$"
# Cut at another rate, other footage can get the key of an excluded clip. If that is excluded too,
# its name ends in this.
AGAIN = "+"

SCORES = (
    "confidence",
    "idle",
    "painted",
    "painted_peak",
    "brightness",
    "plainness",
    "motion",
    "dropped",
    "not_playing",
)

# One row per clip, by recording and then by time.
INDEX_SCHEMA = pa.schema(
    {
        "key": pa.string(),
        "shard": pa.string(),
        "offset": pa.int64(),  # of the clip's first tar header
        "size": pa.int64(),  # of all its members, with headers and padding
        "crc32": pa.uint32(),  # of those bytes
        "frames": pa.int32(),
        "fps": pa.float64(),  # null in what an earlier release built, which has the manifest's
        "inserted": pa.list_(pa.int32()),  # its frames that repeat the one before, to fill a step
        "continues": pa.bool_(),  # its first frame follows the last one of the row before
        "recording": pa.string(),
        "start": pa.float64(),
        "source": pa.string(),
        "labels": pa.string(),  # a `LabelSource`; null without actions
        "game": pa.string(),
        "map": pa.string(),
        "players": pa.list_(pa.string()),
        "split": pa.string(),
        "redaction": pa.string(),
        "delay": pa.string(),  # how it is known, for the player of whom it is known worst
        # The clip in runs: each view's screen in the first run, then in the second, and so on.
        "screens": pa.list_(pa.string()),  # null where no profile has screens
        "screen_frames": pa.list_(pa.int32()),  # the length of each run
        "inputs": pa.string(),  # a keyed digest of all that its bytes were made from
        # From 0 to 1: a peak, or else the mean over the clip. Null where nothing looked.
        **dict.fromkeys(SCORES, pa.float32()),
    }
)

# One row per recording that was built, so that a later build can tell what is new or changed.
SOURCES_SCHEMA = pa.schema(
    {
        "recording": pa.string(),
        "fingerprint": pa.string(),  # of the recording, the recipe and the methods
        "method": pa.string(),  # the versions of those
        "profile": pa.string(),  # a digest of its game's profile, if it had one
        "drops": pa.string(),  # a digest of what was left out for other recordings' sake
        "excluded": pa.list_(pa.string()),  # the exclusions that have cost it clips
        "players": pa.list_(pa.string()),
        "frames": pa.int64(),
        "repeated": pa.int64(),
        "unseen": pa.int64(),  # the frames of screens that its profile lacks
        "left_out": pa.map_(pa.string(), pa.int64()),
        "people": pa.bool_(),
        "kept_boxes": pa.list_(pa.list_(pa.int32(), 5)),  # view and box: text that a profile keeps
        "examples": pa.map_(pa.string(), pa.binary()),  # tiny JPEGs of left-out frames, by reason
    }
)


# One row of either table.
TableRow: TypeAlias = dict[str, Any]


class Shape(Model):
    """The rate, size, views, players, channels, state and camera that a dataset's clips share."""

    fps: float | None  # None where each clip has the rate of its recording
    size: Size
    views: int = Field(ge=0, le=1024)
    players: int
    channels: tuple[Channel, ...]
    state: tuple[Name, ...]
    camera: bool = Field(False, exclude_if=lambda camera: not camera)  # clips have poses

    def fps_of(self, clip: TableRow) -> float:
        """Return the rate of the clip that has this row of the index."""
        return self.fps or float(clip["fps"])

    def seconds_of(self, index: pa.Table) -> pa.ChunkedArray:
        """Return the length of each clip of an index."""
        return pc.divide(index["frames"].cast(pa.float64()), self.fps or index["fps"])

    @property
    def shown_fps(self) -> str:
        """The rate as it is written for people."""
        return f"{self.fps:g}" if self.fps else "varying"


class StoredFile(Model):
    """The size in bytes and the checksum of one of a dataset's files."""

    size: int
    sha256: str


class Shard(StoredFile):
    """One tar file of clips. Its name is its split and its number."""

    name: Annotated[str, StringConstraints(pattern=SHARD_NAME)]
    clips: int
    frames: int

    @property
    def split(self) -> str:
        return self.name.partition("-")[0]

    @property
    def number(self) -> int:
        return int(self.name.partition("-")[2].removesuffix(".tar"))


class Exclusion(Model):
    """A clip or a recording that was excluded, and that no build may bring back."""

    name: str  # the clip's key or the recording's pseudonym
    trace: str
    footage: tuple[str, ...]  # of each view
    # For a clip: its first and last millisecond in each view's video.
    spans: tuple[tuple[int, int], ...] = ()
    # The clip is only set aside: readers skip it, and the next commit of clips removes its bytes.
    in_shards: bool = Field(False, exclude_if=lambda in_shards: not in_shards)

    @property
    def key(self) -> str:
        """Return the clip's key or the recording's pseudonym, without any `AGAIN` at its end."""
        return self.name.rstrip(AGAIN)

    @property
    def clip_spans(self) -> list[Span]:
        """Return where the clip lies in each view. A whole recording has no such spans."""
        reason = Reason.EXCLUDED.value
        return [
            Span.of_milliseconds(view, *ends, reason, self.name)
            for view, ends in enumerate(self.spans)
        ]

    def covers(self, other: "Exclusion") -> bool:
        """Tell whether this takes out all the footage that another exclusion does."""
        if self.trace != other.trace:
            return False
        if not self.spans:
            return True
        own, theirs = self.clip_spans, other.clip_spans
        return len(own) == len(theirs) and all(map(Span.covers, own, theirs))


class Totals(Model):
    """A dataset's counts.

    `frames` plus the frames left out equals `source_frames` plus `repeated`.
    """

    recordings: int
    clips: int
    frames: int
    source_frames: int
    # Frames shown again: across a short loss, in a still picture, or to reach a higher rate.
    repeated: int


class Manifest(Shape, Stored):
    """A dataset's `manifest.json`: its shape, recipe, totals, exclusions and files."""

    NOUN: ClassVar[str] = "dataset"

    format: int = 3
    recipe: Recipe
    # What the build used of each game's profile. A later build uses them too.
    profiles: tuple[Profile, ...] = Field((), repr=False, exclude_if=lambda some: not some)
    # Tells whether a later build has the same pseudonym key, and nothing about the key.
    key_id: str
    # Keyed hashes of the players whom no build may bring back.
    forgotten: tuple[str, ...] = ()
    excluded: tuple[Exclusion, ...] = ()
    totals: Totals
    left_out: dict[str, int]
    files: dict[Annotated[str, StringConstraints(pattern=r"^\w+\.\w+$")], StoredFile]
    shards: tuple[Shard, ...] = Field(repr=False)
    annotations: dict[AnnotationName, Annotation] = Field({}, exclude_if=lambda some: not some)
    sidecars: tuple[Sidecar, ...] = Field((), repr=False, exclude_if=lambda some: not some)

    def check_key(self, key_id: str, dataset: object) -> None:
        """Raise unless the dataset was built with the pseudonym key that has this id."""
        if key_id != self.key_id:
            remedy = (
                "Set PLAYSHARD_KEY to that key, which is in the config folder of whoever built it."
            )
            raise UsageError(dataset, "it was built with another pseudonym key", remedy)

    @property
    def withdrawals(self) -> set[str]:
        """Return the hashes of the forgotten players, and the names of what is excluded."""
        return {*self.forgotten, *(one.name for one in self.excluded)}

    @property
    def set_aside(self) -> list[str]:
        """Return the keys of the clips that are excluded, but still in the index and the shards."""
        return [one.key for one in self.excluded if one.in_shards]

    def not_set_aside(self, keys: pa.ChunkedArray) -> pa.ChunkedArray:
        """Return for each of these keys whether its clip is not set aside."""
        return pc.invert(pc.is_in(keys, pa.array(self.set_aside, pa.string())))

    @property
    def file_names(self) -> list[str]:
        """Return the names of all the dataset's files except the manifest itself."""
        return [*(s.name for s in self.shards), *(s.name for s in self.sidecars), *self.files]

    @property
    def shape(self) -> Shape:
        return Shape(**{name: getattr(self, name) for name in Shape.model_fields})


def with_scores(index: pa.Table, names: Iterable[str]) -> pa.Table:
    """Return the index with all standard columns, and then its further scores and `names`.

    The further scores are in alphabetical order. A column that the index lacks is null.
    """
    further = sorted({*index.column_names, *names} - set(INDEX_SCHEMA.names))
    schema = pa.schema([*INDEX_SCHEMA, *(pa.field(name, pa.float32()) for name in further)])
    columns = [
        index[field.name] if field.name in index.column_names else pa.nulls(len(index), field.type)
        for field in schema
    ]
    return pa.table(columns, names=schema.names).cast(schema)


def frames_of_unknown_delay(index: pa.Table) -> int:
    """Count the frames of the clips whose delay from input to screen is unknown."""
    return _frames_with(index, "delay", DelaySource.UNKNOWN)


def model_labelled_frames(index: pa.Table) -> int:
    """Count the frames of the clips whose actions a model estimated."""
    return _frames_with(index, "labels", LabelSource.MODEL)


def _frames_with(index: pa.Table, column: str, value: str) -> int:
    chosen = index.filter(pc.field(column) == str(value))
    return int(pc.sum(chosen["frames"]).as_py() or 0)
