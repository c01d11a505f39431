"""Search a finished dataset for names and faces, without trusting how it was built."""

import json
import re
import shlex
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from math import ceil
from pathlib import Path

import numpy as np
from PIL import Image

from playshard.arrays import Pixels
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.folders import DESCRIPTION, INDEX, MANIFEST, SOURCES
from playshard.media.drawing import Canvas, accent
from playshard.privacy.check import Watchlist, leaks_in
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.privacy.redact import Spared
from playshard.progress import progress
from playshard.results import Result
from playshard.schemas.annotations import table_name
from playshard.schemas.geometry import Box
from playshard.schemas.manifest import CARD, TableRow
from playshard.schemas.recording import seat
from playshard.shards import members
from playshard.shards.dataset import Dataset
from playshard.shards.profiles import profile_of

# A picture is read every EVERY_SECONDS, so that a brief notice is met. Where that would be more
# than USUAL_PICTURES in all, fewer are read, but never under FEWEST in a clip.
EVERY_SECONDS, USUAL_PICTURES, FEWEST = 0.5, 2000, 3
# Shorter names occur in compressed video by chance.
MIN_BYTES_IN_VIDEO = 7
# A name in an annotation's text is sought among this many words in a row.
NAME_WORDS = 4
PAINT_REMEDY = "Do not share this dataset. Build it again with --redact auto --replace."
RENAME_REMEDY = "Give the recording another game or map with playshard tag, and build again."
BYTES_REMEDY = "Do not share this dataset. Remove the clip with playshard exclude."


@dataclass(frozen=True, kw_only=True)
class VerifyResult(Result):
    """The faults that `verify` found, and how much the check for privacy looked at."""

    # What the check for privacy looked at.
    clips_read: int = 0
    pictures_read: int = 0
    pictures: int = 0  # that the dataset has, in all views
    engine_clips: int = 0  # in which only the names of players were sought


@dataclass(frozen=True)
class _PrivacyCheck:
    """One clip to search, with the names to look for and the frames to read."""

    dataset: Dataset
    row: TableRow
    names: tuple[str, ...]
    pseudonyms: Pseudonyms
    frames: list[int]
    people: bool
    kept_boxes: list[list[int]]
    texts: dict[str, TableRow]  # for each annotation that is text, where the clip's lies
    pictures: Path  # the folder for the frames that show a leak

    def is_player(self, text: str) -> bool:
        """Return whether some consecutive words of the text are the name of a clip's player."""
        ends = sorted({place for word in re.finditer(r"\w+", text) for place in word.span()})
        pieces = (text[start:end] for start, end in combinations(ends[:40], 2))
        return any(self.pseudonyms.player(piece) in self.row["players"] for piece in pieces)


def verify_privacy(path: Path, names: Sequence[str] = (), workers: Workers = None) -> VerifyResult:
    """Search a dataset's pictures and texts for names and faces, with at most one fault a clip.

    `names` are further names to look for. With the dataset's key, its own players need not be
    named.
    """
    dataset, key = Dataset.open(path), Pseudonyms.of_user()
    manifest, rows = dataset.manifest, dataset.table(INDEX).to_pylist()
    sources = {row["recording"]: row for row in dataset.table(SOURCES).to_pylist()}
    light = dataset.light()
    pictures = manifest.totals.frames * manifest.views
    slowest = min(map(manifest.fps_of, rows), default=1)
    step = max(EVERY_SECONDS * slowest, pictures / USUAL_PICTURES)
    texts = {
        name: dataset.table(table_name(name)).to_pylist()
        for name, annotation in manifest.annotations.items()
        if annotation.form.kind == "text"
    }
    # Only its owner can read this folder, and it is outside the dataset, which may be shared.
    checks, shown = [], Path(tempfile.mkdtemp(prefix="playshard-leaks-"))
    for number, row in enumerate(rows):
        source = sources.get(row["recording"], {})
        # Format 1 does not say who played, and there only `generate` made footage of no people.
        people = row["source"] != "generate" if source.get("people") is None else source["people"]
        kept = source.get("kept_boxes") or []
        own = {name: table[number] for name, table in texts.items() if table[number]["shard"]}
        checks.append(
            _PrivacyCheck(
                light, row, tuple(names), key, frames_to_read(row, step), people, kept, own, shown
            )
        )
    faults = list(_faults_in_files(dataset, rows, names))
    with progress("Looking for names", len(rows), "clips") as advance:
        for _, fault in run_jobs(_check_clip, checks, workers):
            faults += [fault] if fault else []
            advance(1)
    with suppress(OSError):
        shown.rmdir()  # It stays if it has pictures.
    if not faults and manifest.recipe.redact == "off" and any(check.people for check in checks):
        faults.append(
            PlayshardError(path, "it has footage of people and --redact off", PAINT_REMEDY)
        )
    if key.key_id != manifest.key_id:
        cause = "it was built with another pseudonym key, so its players' names cannot be sought"
        faults.append(
            PlayshardError(path, cause, "Set PLAYSHARD_KEY to the key of whoever built it.")
        )
    return VerifyResult(
        failures=sorted(faults, key=lambda fault: fault.subject),
        clips_read=len(checks),
        pictures_read=manifest.views * sum(len(check.frames) for check in checks),
        pictures=pictures,
        engine_clips=sum(not check.people for check in checks),
    )


def frames_to_read(row: TableRow, step: float) -> list[int]:
    """Choose frames of a clip about `step` apart, from another start in each clip."""
    count = min(max(ceil(row["frames"] / step), FEWEST), row["frames"])
    start = zlib.crc32(row["key"].encode()) / 2**32
    frames: list[int] = ((np.arange(count) + start) * row["frames"] / count).astype(int).tolist()
    return frames


def _faults_in_files(
    dataset: Dataset, rows: list[TableRow], names: Sequence[str]
) -> Iterator[PlayshardError]:
    """Yield a fault for each name in the card, manifest or index, and each recording inside."""
    path = dataset.path
    texts = {
        name: (path / name).read_text("utf-8", "replace")
        for name in (CARD, MANIFEST)
        if (path / name).exists()
    }
    texts[INDEX] = " ".join({str(row[field]) for row in rows for field in ("game", "map")})
    for file, text in texts.items():
        for name in names:
            if _has_word(text, name):
                yield PlayshardError(path / file, f"it holds the name {name}", RENAME_REMEDY)
    for description in path.glob(f"**/{DESCRIPTION}"):
        cause = "this is a private recording"
        yield PlayshardError(description.parent, cause, "Move it out of the dataset.")


def _has_word(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE))


def _check_clip(check: _PrivacyCheck) -> None:
    """Raise if a clip's bytes, text annotations or chosen frames hold a name or a face."""
    row, clip, manifest = check.row, check.dataset.clip(check.row), check.dataset.manifest
    where = f"{check.dataset.path / row['shard']}: clip {row['key']}"
    for cause, remedy in _faults_in_bytes(check, clip):
        raise PlayshardError(where, cause, remedy)
    for name, place in check.texts.items():
        text = check.dataset.clip(place)[manifest.annotations[name].form.member(name)].decode()
        words = text.split()
        phrases = (" ".join(words[start : start + NAME_WORDS]) for start in range(len(words)))
        if any(map(check.is_player, phrases)) or any(_has_word(text, n) for n in check.names):
            remedy = f"Correct its function, or run playshard annotate --name {name} --remove."
            raise PlayshardError(where, f"its annotation {name} holds a player's name", remedy)
    for view in range(manifest.views):
        member = members.view_member(view, manifest.recipe.codec)
        frames = members.decode_view(clip[member], manifest.recipe.codec, where)
        keep = [Box(*box) for of_view, *box in check.kept_boxes if of_view == view]
        profile = profile_of(row["game"], manifest.profiles)
        spared = Spared(keep, profile.words if profile else ())
        watch = Watchlist(check.names, check.is_player, spared, check.people)
        for leak in leaks_in(frames, check.frames, watch):
            picture = check.pictures / f"{row['key']}-{seat(view)}-{leak.frame}.png"
            _save_outlined(frames[leak.frame], leak.box, picture)
            cause = f"{leak.cause} at x {leak.box.x}, y {leak.box.y}, as {picture} shows"
            raise PlayshardError(f"{where}, {seat(view)} frame {leak.frame}", cause, _remedy(check))


def _save_outlined(rgb: Pixels, box: Box, path: Path) -> None:
    canvas, around = Canvas(rgb.shape[1], len(rgb)), box.grown(3)
    canvas.image.paste(Image.fromarray(rgb))
    canvas.draw.rectangle((around.x, around.y, around.right, around.bottom), None, accent(1), 2)
    canvas.save(path)


def _remedy(check: _PrivacyCheck) -> str:
    """Return what to do about a leak in a clip's picture, which depends on how it was built."""
    if check.people and check.dataset.manifest.recipe.redact != "auto":
        return PAINT_REMEDY
    command = shlex.join(["playshard", "exclude", check.row["key"], str(check.dataset.path)])
    return (
        f"Remove the clip with {command}. If the same place fails in many clips, give the game's "
        "profile a private box there, or the words if they name nobody: playshard study --review."
    )


def _faults_in_bytes(check: _PrivacyCheck, clip: dict[str, bytes]) -> Iterator[tuple[str, str]]:
    """Yield a cause and a remedy for each name that is in a clip's game, map or raw bytes."""
    described = json.loads(clip["json"])
    for field in ("game", "map"):
        text = described[field] or ""
        if check.is_player(text) or any(_has_word(text, name) for name in check.names):
            yield f"its {field}, {text!r}, holds a player's name", RENAME_REMEDY
    for name in check.names:
        spellings = [name.encode(coding) for coding in ("utf-8", "utf-16-le")]
        for member, data in clip.items():
            if any(len(word) >= MIN_BYTES_IN_VIDEO and word in data for word in spellings):
                yield f"the bytes of {member} hold the name {name}", BYTES_REMEDY
