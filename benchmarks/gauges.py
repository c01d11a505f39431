"""How well gauges are learned, found and read: python -m benchmarks.gauges [PART...].

The parts are `pads`, `shipped`, `bars` and `numbers`.
"""

import sys
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import FFMPEG, FOOTAGE, run, scratch
from playshard.errors import PlayshardError
from playshard.extract.hud.learn.examples import Examples
from playshard.extract.hud.learn.models import models
from playshard.extract.hud.learn.run import learn
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.logs.options import LogOptions
from playshard.media.patches import Cutter
from playshard.media.reader import Video
from playshard.schemas.channels import Kind
from playshard.schemas.geometry import Box, Placement
from playshard.schemas.profile import Profile
from tests.racing import CHANNELS, true_actions, video

# Each skin's profile, its footage, and the part of that which is laid over another game.
SKINS = {
    "xbox-one": ("xbox", Box(370, 150, 260, 210)),
    "dualshock-4": ("ds4", Box(370, 150, 260, 210)),
}
LEARNED_FRAMES = 600
# The skin's scale over a race (None: it stays in its own video), its opacity there, and the crf.
VARIANTS = {
    "as recorded": (None, 1, 0),
    "crf 30": (None, 1, 30),
    "1.4 times as large, elsewhere": (1.4, 1, 23),
    "0.75 times as large, elsewhere": (0.75, 1, 23),
    "1.4 times as large, elsewhere, crf 30": (1.4, 1, 30),
    "1.4 times as large, 15% more translucent": (1.4, 0.85, 23),
}
NUMBERS = {
    "shooter/numbers.toml": "shooter/replay.mp4",
    "tux/numbers.toml": "tux/*/p1.mp4",
}


def last_third(skin: str, variant: str, folder: Path) -> Path:
    """The frames after those that are learned from."""
    (stem, box), (scale, opacity, crf) = SKINS[skin], VARIANTS[variant]
    path = folder / f"{stem}-{scale}-{opacity}-{crf}.mp4"
    inputs = ["-ss", LEARNED_FRAMES / 30, "-i", FOOTAGE / "pads" / f"{stem}.mp4"]
    if scale:
        width, height = (2 * round(side * scale / 2) for side in box.size)
        graph = (
            f"[0]crop={box.width}:{box.height}:{box.x}:{box.y},scale={width}:{height},format=rgba,"
            f"colorchannelmixer=aa={opacity}[pad];[1][pad]overlay=42:66:shortest=1"
        )
        inputs += ["-i", video("dirt3_solo"), "-filter_complex", graph]
    if not path.exists():
        run([*FFMPEG, *inputs, "-crf", crf, *([] if crf else ["-preset", "ultrafast"]), path])
    return path


def scored(profile: Profile, skin: str, path: Path) -> str:
    """An unknown frame counts as a wrong button, and as the mean of a stick or trigger."""
    table = FOOTAGE / "pads" / f"{SKINS[skin][0]}.csv"
    truth = np.genfromtxt(table, delimiter=",", names=True)[LEARNED_FRAMES:]
    try:
        log = read_hud(Video(path), profile).log
    except PlayshardError as error:
        return error.cause
    scores: dict[Kind, list[float]] = {Kind.AXIS: [], Kind.TRIGGER: [], Kind.BUTTON: []}
    for channel in profile.channel_list:
        read = log[channel.name].value
        true = truth[channel.name][: len(read)]
        misses = np.nan_to_num(read, nan=true.mean()) - true
        is_button = channel.kind is Kind.BUTTON
        scores[channel.kind].append(
            np.mean(read == true) if is_button else 1 - np.mean(misses**2) / true.var()
        )
    unknown = np.mean([np.isnan(series.value).mean() for series in log.values()])
    cells = [f"{np.mean(each):.3f} ({min(each):.3f})" for each in scores.values()]
    return " | ".join([*cells, f"{unknown:.1%}"])


def pads(folder: Path, skins: tuple[str, ...] = tuple(SKINS)) -> Iterator[str]:
    yield "Learned on 20 s: R² of sticks and triggers, buttons right (the worst channel), unknown"
    for skin in skins:
        footage, log = FOOTAGE / "pads" / SKINS[skin][0], folder / "log.csv"
        rows = footage.with_suffix(".csv").read_text().splitlines()
        log.write_text("\n".join(rows[: 1 + LEARNED_FRAMES]))
        first = folder / f"{skin}.mp4"
        run(
            [
                *FFMPEG,
                "-i",
                footage.with_suffix(".mp4"),
                "-frames:v",
                LEARNED_FRAMES,
                "-crf",
                0,
                "-preset",
                "ultrafast",
                first,
            ]
        )
        start = time.process_time()
        profile = learn(Video(first), log, LogOptions()).profile
        seconds = time.process_time() - start
        yield f"{skin}: {len(profile.channels)} channels in {seconds:.0f} s of CPU"
        for variant in VARIANTS:
            figures = scored(profile, skin, last_third(skin, variant, folder))
            yield f"| {skin} | {variant} | {figures} |"


def shipped(folder: Path) -> Iterator[str]:
    yield "The shipped profiles, which were learned from these frames too"
    for skin in SKINS:
        for variant in list(VARIANTS)[3:]:
            figures = scored(load_profile(skin), skin, last_third(skin, variant, folder))
            yield f"| {skin} | {variant} | {figures} |"


def bars(_: Path) -> Iterator[str]:
    yield "Learned gauges in place of TORCS's bars, from aalborg_mouse: R² where read, and unknown"

    def examples(clip: str) -> list[Examples]:
        cutter, actions = None, true_actions(clip).astype(np.float32)
        for _, picture in Video(video(clip)).frames():
            cutter = cutter or Cutter(picture, Box(505, 345, 110, 110), Placement(), len(actions))
            cutter.add(picture.planes())
        assert cutter
        patches, kinds = cutter.take(), (Kind.TRIGGER, Kind.TRIGGER, Kind.AXIS)
        return [
            Examples(patches, one, kind, actions)
            for one, kind in zip(actions.T, kinds, strict=True)
        ]

    specs = [next(models(one)) for one in examples("aalborg_mouse")]
    for clip in ("aalborg_duel_p1", "corkscrew_duel_p1", "dirt3_solo"):
        cells = []
        for name, spec, one in zip(CHANNELS, specs, examples(clip), strict=True):
            misses = one.read(spec) - one.values
            fit = 1 - np.nanmean(misses**2) / one.values.var()
            cells.append(f"{name} {fit:.3f}, {np.isnan(misses).mean():.1%}")
        yield f"| {clip} | {' | '.join(cells)} |"


def numbers(_: Path) -> Iterator[str]:
    yield "Numbers: right and wrong, as shares of the frames that show them (model-labelled)"
    truths = tomllib.loads(Path(__file__).with_name("numbers.truth.toml").read_text())
    for profile, pattern in NUMBERS.items():
        log = read_hud(Video(next(FOOTAGE.glob(pattern))), load_profile(FOOTAGE / profile)).log
        for name, series in log.items():
            known = ~np.isnan(series.value)
            if name not in truths:
                yield f"| {name} | read on {known.mean():.1%} | not known |"
                continue
            true = np.zeros(len(series))
            for frame, value in (change.split(":") for change in truths[name].split()):
                true[int(frame) :] = float(value or "nan")
            right, shown = series.value == true, np.count_nonzero(~np.isnan(true))
            yield f"| {name} | {right.sum() / shown:.1%} | {(known & ~right).sum() / shown:.2%} |"


PARTS = {part.__name__: part for part in (pads, shipped, bars, numbers)}

if __name__ == "__main__":
    with scratch() as work:
        for chosen in sys.argv[1:] or PARTS:
            for line in PARTS[chosen](work):
                print(line, flush=True)
