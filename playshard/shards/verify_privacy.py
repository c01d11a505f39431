"""Looking for names in a finished dataset, without trusting how it was made."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from playshard.arrays import Pixels
from playshard.curate.privacy.pseudonyms import Pseudonyms
from playshard.curate.privacy.redact import Redaction
from playshard.curate.privacy.words import named_in, plain, wordy
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.extract.ocr import Words, find_and_read, open_ocr
from playshard.folders import DESCRIPTION, INDEX, MANIFEST
from playshard.progress import progress
from playshard.schemas.geometry import Box, Size
from playshard.schemas.manifest import CARD, TableRow
from playshard.schemas.recording import seat
from playshard.shards import members
from playshard.shards.dataset import Dataset

# A frame is read in each clip, up to this many clips in all, spread evenly over the recordings.
MAX_CLIPS = 2000
READ_HEIGHT = 736
# Text is an overlay if OCR is this sure of it, and this much of it stays put through a clip while
# this much of the rest changes.
SURE, STAYS, SCENE_MOVES = 0.85, 0.93, 0.3
# Shorter names occur in compressed video by chance.
MIN_BYTES_IN_VIDEO = 7

REMEDY = (
    "Do not share this dataset. Build it with --redact auto and --player, or add a private box."
)


@dataclass(frozen=True)
class _Check:
    dataset: Dataset
    row: TableRow
    names: tuple[str, ...]
    pseudonyms: Pseudonyms
    look: bool


def verify_privacy(
    path: Path, names: Sequence[str] = (), workers: Workers = None
) -> list[PlayshardError]:
    """At most one fault per clip. With the dataset's key, its own players need not be named."""
    dataset = Dataset.open(path)
    rows = dataset.table(INDEX).to_pylist()
    texts = {
        name: (path / name).read_text("utf-8", "replace")
        for name in (CARD, MANIFEST)
        if (path / name).exists()
    }
    texts[INDEX] = " ".join({str(row[field]) for row in rows for field in ("game", "map")})
    faults = [
        PlayshardError(path / file, f"it holds the name {name}", REMEDY)
        for file, text in texts.items()
        for name in names
        if _has_word(text, name)
    ]
    people = [row["key"] for row in rows if row["redaction"] != Redaction.NEEDLESS]
    looked_at = set(people[:: len(people) // MAX_CLIPS + 1])
    light, key = Dataset(path, dataset.manifest.replace(shards=())), Pseudonyms.of_user()
    checks = (_Check(light, row, tuple(names), key, row["key"] in looked_at) for row in rows)
    with progress("Looking for names", len(rows), "clips") as advance:
        for _, fault in run_jobs(_check, checks, workers):
            faults += [fault] if fault else []
            advance(1)
    if not faults and any(row["redaction"] == Redaction.OFF for row in rows):
        faults.append(PlayshardError(path, "it has footage of people and --redact off", REMEDY))
    for file in path.glob(f"**/{DESCRIPTION}"):
        faults.append(
            PlayshardError(
                file.parent, "this is a private recording", "Move it out of the dataset."
            )
        )
    return sorted(faults, key=lambda fault: fault.subject)


def _has_word(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE))


def _check(check: _Check) -> None:
    row, clip = check.row, check.dataset.clip(check.row)
    where = f"{check.dataset.path / row['shard']}: clip {row['key']}"
    for cause in _in_bytes(check, clip):
        raise PlayshardError(where, cause, REMEDY)
    manifest = check.dataset.manifest
    for view in range(manifest.views if check.look else 0):
        member = members.view_member(view, manifest.recipe.codec)
        frames = members.decode_view(clip[member], manifest.recipe.codec, where)
        # Another frame in each clip, and none at which the build's own scan is bound to look.
        frame = zlib.crc32(row["key"].encode()) % len(frames)
        for cause in _in_picture(check, frames, frame):
            raise PlayshardError(f"{where}, {seat(view)} frame {frame}", cause, REMEDY)


def _in_bytes(check: _Check, clip: dict[str, bytes]) -> Iterator[str]:
    described = json.loads(clip["json"])
    for field in ("game", "map"):
        text = described[field] or ""
        if _player_in(text, check) or any(_has_word(text, name) for name in check.names):
            yield f"its {field}, {text!r}, holds a player's name"
    for name in check.names:
        spellings = [name.encode(coding) for coding in ("utf-8", "utf-16-le")]
        for member, data in clip.items():
            if any(len(word) >= MIN_BYTES_IN_VIDEO and word in data for word in spellings):
                yield f"the bytes of {member} hold the name {name}"


def _player_in(text: str, check: _Check) -> bool:
    """Whether some words of the text have the pseudonym of one of the clip's players."""
    ends = sorted({place for word in re.finditer(r"\w+", text) for place in word.span()})
    pieces = (text[start:end] for start, end in combinations(ends[:40], 2))
    return any(check.pseudonyms.player(piece) in check.row["players"] for piece in pieces)


def _in_picture(check: _Check, frames: Pixels, frame: int) -> Iterator[str]:
    scale = float(np.clip(READ_HEIGHT / frames.shape[1], 1, 4))
    large = np.asarray(
        cv2.resize(frames[frame], None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC), np.uint8
    )
    for box, words in find_and_read(open_ocr("rapidocr", threads=1), large):
        box = Box.around(box.x / scale, box.y / scale, box.right / scale, box.bottom / scale)
        at = f"at x {box.x}, y {box.y}"
        if named_in(
            words.text, check.names, exactly=not _stays_put(box, frames, frame)
        ) or _player_in(words.text, check):
            yield f"a player's name can be read {at}: {words.text!r}"
        # Where a profile decided what stays, only known names are faults.
        elif check.row["redaction"] != Redaction.PROFILE and _is_overlay(words, box, frames, frame):
            yield f"overlay text can be read {at}: {words.text!r}"


def _is_overlay(words: Words, box: Box, frames: Pixels, frame: int) -> bool:
    if (
        words.confidence < SURE
        or len(plain(words.text)) < 3
        or not wordy(words.text, tolerant=True)
    ):
        return False
    return _stays_put(box, frames, frame)


def _stays_put(box: Box, frames: Pixels, frame: int) -> bool:
    others = frames[np.linspace(0, len(frames) - 1, 5).astype(int)]
    # Lettering on the player's own car stays put too, but then so does the car around it.
    size = Size(frames.shape[2], frames.shape[1])
    around = box.grown(max(3 * box.height, size.height // 6)).within(size).slices
    moved = np.abs(others[(..., *around, 1)].astype(int) - frames[frame][(*around, 1)]) > 6
    patch = frames[frame][box.slices]
    likeness = [
        cv2.matchTemplate(other[box.slices], patch, cv2.TM_CCOEFF_NORMED).item() for other in others
    ]
    return min(likeness) > STAYS and bool(moved.any(axis=0).mean() > SCENE_MOVES)
