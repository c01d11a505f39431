"""How much play a default build keeps in games of many kinds, and whether its labels stay right.

    python -m benchmarks.genres [NAME...]

It prints a table for docs/benchmarks.md, and tests/test_genres.py checks the same figures. Each
game is built alone and with no profile. It is small and unpainted, which changes neither what is
kept nor the labels.
"""

import csv
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import playshard
from benchmarks.measure import scratch
from benchmarks.play import kept_frames
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.time import SECOND
from tests import atari, racing
from tests.support import CASES, FOOTAGE

GENRES = ("crawl", "ddnet", "minetest", "openttd", "supertux")
ATARI_GAMES = ("pong", "asteroids", "adventure")  # plain, black, and of rooms
SMALL_CASES = (
    "answers-a-prompt",
    "dialogue",
    "long-think",
    "played-by-tapping",
    "repeated-pictures",
    "slow-pan-called-repeats",
    "stick-drift",
    "trailing-camera",
)
# The spans' times are good to 0.2 s, so frames this close to an end count as neither it nor play.
EDGE_SECONDS = 0.4
# Logs store their values with four decimals.
LABEL_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Game:
    """A recording of people's play, with what is known of it."""

    recording: Path
    spans: Path | None = None  # a table of when it shows a menu, an inventory and the like
    actions: np.ndarray | None = None  # [frames, channels] what was done after seeing each frame


@dataclass(frozen=True)
class Outcome:
    """What a default build made of a game."""

    kept: dict[str, float]  # the share of the frames of `play`, and of each kind of span
    right_labels: float | None  # the share of the dataset's steps, where the true ones are known
    delay_ms: float | None
    left_out: dict[str, int]
    repeated: int  # steps that show a picture again


def recorded(source: Path, spans: Path, folder: Path) -> Game:
    (original,) = source.iterdir()
    return Game(Path(shutil.copytree(original, folder / "r", copy_function=shutil.copyfile)), spans)


def race(clip: str, folder: Path) -> Game:
    log, shown = racing.answers(clip, "truth"), racing.true_actions(clip)
    (path,) = playshard.import_recordings(
        racing.video(clip), folder / "r", actions=log, channels=racing.CHANNELS, shown=True
    ).made
    return Game(path, actions=shown[1:])


def atari_game(name: str, folder: Path) -> Game:
    video, _, actions = atari.play(name, folder, steps=600)
    (path,) = playshard.import_recordings(video, folder / "r").made
    return Game(path, actions=actions)


def small_case(name: str, folder: Path) -> Game:
    """Import a case with an exact log, whose labels are right until a build applies a delay."""
    (path,) = playshard.import_recordings(CASES / name / "v.mp4", folder / "r").made
    labels, channels = playshard.labels(path), RecordingFolder.open(path).recording.channels
    return Game(path, actions=np.column_stack([labels[one.name].to_numpy() for one in channels]))


def stalling(folder: Path) -> Game:
    case = CASES / "stalls-held"
    imported = playshard.import_recordings(case / "v.mp4", folder / "r", actions=case / "log.csv")
    return Game(*imported.made)


GAMES: dict[str, Callable[[Path], Game]] = {
    **{
        name: partial(
            recorded,
            FOOTAGE / "genres" / name / "recording",
            FOOTAGE / "genres" / name / "spans.csv",
        )
        for name in GENRES
    },
    "shooter": partial(recorded, FOOTAGE / "shooter/live", FOOTAGE / "shooter/live.spans.csv"),
    **{clip: partial(race, clip) for clip in racing.CLIPS},
    **{name: partial(atari_game, name) for name in ATARI_GAMES},
    **{name: partial(small_case, name) for name in SMALL_CASES},
    "stalls-held": stalling,
}


def outcome_of(name: str, folder: Path) -> Outcome:
    """Make one of `GAMES` in the folder, build it with default settings, and score the dataset."""
    game, dataset = GAMES[name](folder), folder / "set"
    settings = {"redact": "off", "size": "64x48", "profiles": "none", "workers": 0}
    built = playshard.build(game.recording, dataset, **settings)
    times = RecordingFolder.open(game.recording).frames(0).time
    kept = kept_frames(game.recording, dataset)
    kinds = _kinds_of_frames((times - times[0]) / SECOND, game.spans)
    return Outcome(
        kept={kind: float(kept[frames].mean()) for kind, frames in kinds.items()},
        right_labels=None if game.actions is None else _right_labels(dataset, game.actions),
        delay_ms=playshard.info(game.recording)["delay_ms"][0],
        left_out=dict(built.left_out),
        repeated=built.manifest.totals.repeated,
    )


def _kinds_of_frames(seconds: np.ndarray, spans: Path | None) -> dict[str, np.ndarray]:
    """Flag the frames of `play`, and those of each kind of span but `idle`."""
    kinds = {"play": np.ones(len(seconds), bool)}
    for row in csv.DictReader(spans.read_text().splitlines() if spans else []):
        start, end = float(row["start"]), float(row["end"])
        kinds["play"] &= (seconds < start - EDGE_SECONDS) | (seconds > end + EDGE_SECONDS)
        if row["what"] != "idle":
            inside = (seconds > start + EDGE_SECONDS) & (seconds < end - EDGE_SECONDS)
            kinds[row["what"]] = kinds.get(row["what"], False) | inside
    return kinds


def _right_labels(dataset: Path, actions: np.ndarray) -> float:
    right = []
    for clip in playshard.load(dataset):
        first, labels = round(clip["json"]["start"] * clip["json"]["fps"]), clip["actions"][:, 0]
        errors = np.abs(labels - actions[first : first + len(labels)])
        right += list(errors.max(axis=1) < LABEL_TOLERANCE)
    return float(np.mean(right))


def lines(names: list[str]) -> Iterator[str]:
    yield "| game | play kept | other screens kept | labels right | delay applied |"
    yield "|---|---|---|---|---|"
    for name in names:
        with scratch() as folder:
            found = outcome_of(name, folder)
        others = (f"{kind} {share:.0%}" for kind, share in found.kept.items() if kind != "play")
        right = "" if found.right_labels is None else f"{found.right_labels:.1%}"
        delay = f"{found.delay_ms:.0f} ms" if found.delay_ms else "none"
        yield f"| `{name}` | {found.kept['play']:.1%} | {', '.join(others)} | {right} | {delay} |"


if __name__ == "__main__":
    for line in lines(sys.argv[1:] or list(GAMES)):
        print(line, flush=True)
