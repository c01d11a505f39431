"""The racing clips in seeded layouts of a stream: python -m benchmarks.streams find|sync.

`find` counts those in which the HUD is found, and `sync` reads and joins two streams of one race.
"""

import argparse
import io
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from benchmarks.measure import FOOTAGE, scratch
from playshard.arrays import Pixels
from playshard.errors import PlayshardError
from playshard.extract.hud.locate import find_hud
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.extract.hud.run import HudSettings, extract
from playshard.extract.sync.join import sync
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.media.writer import Encoding, VideoWriter
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Box, Size
from playshard.schemas.profile import Profile
from playshard.schemas.recording import Tags
from playshard.schemas.time import SECOND, Nanos
from tests.racing import CLIPS, DUELS, paired_frames, truth, video

SCREENS = [Size(1280, 720)] * 4 + [Size(1920, 1080), Size(960, 540), Size(1024, 768)]
# The case's car has other dials than those that the profile's marks were cut from.
RACES = [*map(video, CLIPS), FOOTAGE.parent / "cases" / "hud-in-a-stream" / "v.mp4"]
CASE_WINDOW = Box(40, 22, 900, 676)
FPS = 30
# Found means that no gauge is further than this from its place, in the profile's pixels.
TOLERANCE = 1.0


@dataclass(frozen=True)
class Layout:
    """Where a stream shows the game, and what else it shows."""

    screen: Size
    game: Box
    crf: int
    backdrop: int  # a grey level, or -1 for another game
    camera: Box  # a second picture, which may lie on the game
    wait: float  # the share of the stream that passes before the game shows

    @classmethod
    def drawn(cls, dice: np.random.Generator, least_scale: float = 0.55) -> "Layout":
        screen = SCREENS[dice.integers(len(SCREENS))]
        stretch = dice.choice([1, dice.uniform(0.97, 1.03), 4 / 3], p=[0.75, 0.2, 0.05])
        scale = dice.uniform(least_scale, min(screen.height / 480, screen.width / 640 / stretch))
        size = round(320 * scale * stretch) * 2, round(240 * scale) * 2
        x, y = (int(dice.integers(room + 1)) for room in np.subtract(screen, size))
        game, width, height = Box(x, y, *size), size[0] // 4, size[1] // 4
        corners = [(x, y), (game.right - width, y), (x, game.bottom - height)]
        camera = Box(*corners[dice.choice(3, p=[0.1, 0.45, 0.45])], width, height)
        wait = dice.uniform(0, 0.8) if dice.random() < 0.15 else 0
        return cls(
            screen,
            game,
            int(dice.integers(18, 36)),
            int(dice.choice([0, 40, 128, -1])),
            camera,
            wait,
        )

    def with_camera_over_board(self) -> "Layout":
        top = self.game.bottom - self.camera.height
        return replace(self, camera=Box(self.game.x, top, *self.camera.size))

    def picture(self, game: Pixels | None, second: int) -> Picture:
        other = _other_game()[second % len(_other_game())]
        pixels = np.full((*self.screen[::-1], 3), max(self.backdrop, 0), np.uint8)
        if self.backdrop < 0:
            cv2.resize(other, self.screen, pixels)
        for line in range(12):
            at = self.screen.width - 260, 40 + 28 * line
            cv2.putText(pixels, f"viewer{line + second}: Best lap!", at, 0, 0.6, (230,) * 3, 1, 16)
        if game is not None:
            how = cv2.INTER_AREA if self.game.height < 480 else cv2.INTER_CUBIC
            pixels[self.game.slices] = cv2.resize(game, self.game.size, interpolation=how)
        pixels[self.camera.slices] = cv2.resize(other, self.camera.size)
        return Picture.from_array(pixels)

    def writer(self, file: io.BytesIO) -> VideoWriter:
        encoding = Encoding("libx264", "yuv420p", {"crf": str(self.crf), "preset": "veryfast"})
        return VideoWriter(file, self.screen, FPS, encoding)


class LazyStream:
    """A whole race in a layout. A frame is composed and compressed only when it is asked for."""

    def __init__(self, race: Path, layout: Layout) -> None:
        self.name, self.size, self._layout = race, layout.screen, layout
        self.stated_duration = Video(race).stated_duration or 0

    def frames(self, start: Nanos = 0) -> Iterator[tuple[Nanos, Picture]]:
        count = round(self.stated_duration * FPS / SECOND)
        for frame in range(-(-start * FPS // SECOND), count):
            game = _frame(self.name, frame) if frame >= self._layout.wait * count else None
            file = io.BytesIO()
            with self._layout.writer(file) as writer:
                writer.write(self._layout.picture(game, frame // FPS))
            yield frame * SECOND // FPS, Video(file.getvalue()).first_picture


@cache
def _frame(race: Path, frame: int) -> Pixels:
    pixels = next(Video(race).at([frame * SECOND // FPS])).rgb()
    return pixels[CASE_WINDOW.slices] if race == RACES[-1] else pixels


@cache
def _other_game() -> list[Pixels]:
    clip = Video(FOOTAGE / "names" / "online.mp4")
    return [picture.rgb() for picture in clip.at(range(0, 8 * SECOND, SECOND))]


def miss(profile: Profile, race: Path, layout: Layout) -> float:
    """How far the worst gauge in sight lies from its place. Infinite if the HUD is not found."""
    try:
        place = find_hud(cast(Video, LazyStream(race, layout)), profile).placement
    except PlayshardError:
        return np.inf
    corners = np.array([spec.box[:2] for spec in profile.gauges.values()])
    scale = np.divide(layout.game.size, profile.size)
    hidden = [layout.camera.has_point(*at) for at in corners * scale + layout.game[:2]]
    corners = corners[~np.array(hidden)]
    found = corners * (place.scale_x, place.scale_y) + (place.x, place.y)
    return float(np.abs((found - layout.game[:2]) / scale - corners).max())


def finding(seed: int, count: int) -> Iterator[str]:
    profile, misses, dice = load_profile("torcs"), [], np.random.default_rng(seed)
    for number in range(count):
        race, layout = RACES[number % len(RACES)], Layout.drawn(dice)
        if race == RACES[-1]:
            # Only two of its three marks match, so the camera must not cover one of them.
            layout = layout.with_camera_over_board()
        misses.append(miss(profile, race, layout))
        if misses[-1] > TOLERANCE:
            yield f"Missed by {misses[-1]:.1f} pixels: {number}, {race.stem} in {layout}"
    found = [miss for miss in misses if miss <= TOLERANCE]
    yield f"Found in {len(found)} of {count}, at most {max(found, default=0):.2f} pixels off"


def streamed(clip: str, layout: Layout, path: Path) -> Path:
    file = io.BytesIO()
    with layout.writer(file) as writer:
        for frame, (_, picture) in enumerate(Video(video(clip)).frames()):
            writer.write(layout.picture(picture.rgb(), frame // FPS))
    path.write_bytes(file.getvalue())
    return path


def syncing(seed: int, folder: Path) -> Iterator[str]:
    """Both cars' whole streams, each in its own layout, with the camera over the board.

    The game has at least its own size, below which compression leaves little of its clock.
    """
    dice = np.random.default_rng(seed)
    for duel, offset in DUELS.items():
        paths = []
        for clip in (f"{duel}_duel_p1", f"{duel}_duel_p2"):
            layout = replace(Layout.drawn(dice, 1).with_camera_over_board(), wait=0)
            stream = streamed(clip, layout, folder / f"{clip}.mp4")
            (made,) = extract([stream], HudSettings(load_profile("torcs")), folder / "r", Tags())
            if isinstance(made, PlayshardError):
                raise made
            paths.append(made)
            clock = RecordingFolder.open(made).log(0)["clock"].value
            # The clock is also unknown in the game's own video while it is red.
            legible = ~np.isnan(
                read_hud(Video(video(clip)), load_profile("torcs")).log["clock"].value
            )
            wrong = np.abs(clock - truth(clip)["race_time"]) > 0.02
            figures = f"{np.isnan(clock[legible]).mean():.0%} unknown, {wrong.mean():.1%} wrong"
            place = f"{layout.game.size} in {layout.screen}, crf {layout.crf}"
            yield f"{clip} at {place}: clock {figures}"
        try:
            pairs = paired_frames(sync(paths, folder / "r"))
        except PlayshardError as error:
            yield f"{duel}: {error.cause}"
            continue
        exact = np.count_nonzero(pairs[:, 0] - pairs[:, 1] == offset)
        yield f"{duel}: {len(pairs)} frames are paired, {exact} of them exactly"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["find", "sync"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200)
    given = parser.parse_args()
    with scratch() as work:
        is_sync = given.part == "sync"
        for line in syncing(given.seed, work) if is_sync else finding(given.seed, given.count):
            print(line, flush=True)
    print(f"{time.process_time():.0f} s of CPU")
