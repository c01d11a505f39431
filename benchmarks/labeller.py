"""Labellers trained on some maps and scored on others, and a world model that learns from one.

    python -m benchmarks.labeller doom FOLDER
    python -m benchmarks.labeller world-model FOLDER
    python -m benchmarks.labeller openarena FOLDER

Each makes its data in FOLDER, and a second run finds that and the trained labeller there. The last
plays OpenArena, and must run as `benchmarks.openarena_play` says.
"""

import os
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import playshard
from benchmarks.measure import FFMPEG, FOOTAGE, RACING, run
from playshard.extract.labeller.model_file import read_labeller
from playshard.extract.labeller.scores import f1, r_squared
from playshard.media.reader import rows_at
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.search import find_recordings
from playshard.schemas.geometry import Size
from playshard.schemas.time import SECOND
from playshard.shards.labeller_examples import gather_examples

TRAINING_MAPS, TEST_MAPS = "map01,map02,map03,map04", "map05,map06"
POLICIES = {"explorer": "explorer", "wanderer": "benchmarks.wanderer:act"}
# For each policy: half of 35 minutes, and two minutes.
TRAINING_FRAMES, TEST_FRAMES, EPISODE_FRAMES = 36_750, 4_200, 1_050
KEYS = ("move_forward", "move_backward", "move_left", "move_right", "turn_left", "turn_right")
# What becomes of the test maps' video before it is labelled.
CONVERSIONS = {"crf 23": "null", "crf 23, 640x480, 30 fps": "scale=640:480,fps=30"}
SURE = 0.9
# One match on each.
TRAINING_ARENAS, TEST_ARENAS = ("oa_dm2", "oa_dm3", "oa_dm5", "oa_dm6"), ("aggressor", "oa_dm7")
# The game is drawn in software, and keeps up better at this size.
ARENA_SIZE = Size(320, 240)
WORLD_MODEL_STEPS, WORLD_MODEL_SEEDS = 600, (0,)


def trained(recordings: Sequence[Path], model: Path) -> Iterator[str]:
    """In this process, so that its CPU time is all there is."""
    if not model.exists():
        start = time.process_time()
        result = playshard.labeller_train(recordings, model, workers=0)
        result.raise_on_failure()
        yield f"{result.summary}\ntraining: {time.process_time() - start:.0f} s of CPU"


def compressed(recordings: Path, folder: Path, conversion: str = "null") -> dict[Path, Path]:
    """Each recording's video with no log, as one would download it."""
    folder.mkdir(parents=True, exist_ok=True)
    videos = {path: folder / f"{path.name}.mp4" for path in find_recordings([recordings])}
    for path, video in videos.items():
        if not video.exists():
            x264 = ["-c:v", "libx264", "-crf", 23, "-preset", "veryfast", "-pix_fmt", "yuv420p"]
            # Else one late frame is shown twice, and all after it stand a frame from their truth.
            same_times = ["-fps_mode", "passthrough", "-enc_time_base", "1:90000"]
            options = ["-vf", conversion, *x264, *same_times, "-threads", 1]
            run([*FFMPEG, "-i", path / "p1.mp4", *options, video])
    return videos


def labelled(video: Path, model: Path, output: Path) -> Path:
    result = playshard.extract_actions(video, output, labeller=model, workers=0)
    result.raise_on_failure()
    return result.made[0]


def beside_truth(truth: Path, made: Path, name: str) -> np.ndarray:
    """Rows of the true value, the label and its confidence, in the middle of each true step."""
    table, series = playshard.labels(truth), RecordingFolder.open(made).log(0)[name]
    seconds = table["time"].to_numpy()
    middles = np.rint((seconds[:-1] + seconds[1:]) / 2 * SECOND)
    rows = np.searchsorted(series.time, series.time[0] + middles, "right") - 1
    return np.array([table[name].to_numpy()[:-1], series.value[rows], series.confidence[rows]])


def key_scores(pairs: dict[Path, Path]) -> str:
    """An unknown label counts as a key that is up."""
    keys = [np.hstack([beside_truth(*pair, key) for pair in pairs.items()]) for key in KEYS]
    scores = [f1(label == 1, truth == 1) for truth, label, _ in keys]
    truth, label, confidence = np.hstack(keys)
    right, sure = truth == label, confidence > SURE
    each = ", ".join(f"{key} {score:.2f}" for key, score in zip(KEYS, scores, strict=True))
    return (
        f"mean F1 {np.mean(scores):.3f} ({each}); unknown {np.isnan(label).mean():.1%}; "
        f"confidence over {SURE}: {sure.mean():.0%} of the labels, {right[sure].mean():.1%} right "
        f"({right[sure & (label == 1)].mean():.1%} of the presses)"
    )


def unknown_share(video: Path, model: Path, output: Path) -> str:
    series = next(iter(RecordingFolder.open(labelled(video, model, output)).log(0).values()))
    return f"{video.name}: {np.isnan(series.value).mean():.1%} unknown"


def doom(folder: Path) -> Iterator[str]:
    parts = (("train", TRAINING_MAPS, TRAINING_FRAMES), ("test", TEST_MAPS, TEST_FRAMES))
    for seed, policy in enumerate(POLICIES.values()):
        for part, maps, frames in parts:
            play = {"policy": policy, "maps": maps, "frames": frames, "seed": seed}
            recordings = folder / f"{part}-{seed}"
            playshard.generate(
                "vizdoom:freedoom2", recordings, episode_frames=EPISODE_FRAMES, **play
            )
    model = folder / "doom.onnx"
    yield from trained(sorted(folder.glob("train-*")), model)
    for number, (what, conversion) in enumerate(CONVERSIONS.items()):
        both, cpu = {}, 0.0
        for seed, policy in enumerate(POLICIES):
            videos = compressed(
                folder / f"test-{seed}", folder / f"videos-{number}-{seed}", conversion
            )
            start = time.process_time()
            pairs = {path: labelled(v, model, folder / "labelled") for path, v in videos.items()}
            both, cpu = both | pairs, cpu + time.process_time() - start
            yield f"{what}, {policy}: {key_scores(pairs)}"
        seconds = sum(playshard.info(path)["seconds"] for path in both)
        yield f"{what}, both: {key_scores(both)}; {seconds / cpu:.1f} times real time on one core"
    for video in sorted(RACING.glob("*_solo.mp4")):
        yield unknown_share(video, model, folder / "others")


def world_model(folder: Path) -> Iterator[str]:
    """The labeller learns from other episodes than the world model does."""
    import torch

    from examples import world_model as example

    torch.set_num_threads(1)
    example.make_data(folder)
    play = {"size": "160x120", "repeat": 4, "frames": 8000, "episode_frames": 500, "seed": 2}
    playshard.generate("vizdoom:my_way_home", folder / "lessons", **play)
    yield from trained([folder / "lessons"], model := folder / "maze.onnx")
    for video in compressed(folder / "train-recordings", folder / "videos").values():
        labelled(video, model, folder / "labelled")
    yield unknown_share(RACING / "dirt3_solo.mp4", model, folder / "others")
    plain = {"size": "32x24", "codec": "npy", "redact": "off", "workers": 0}
    built = playshard.build(folder / "labelled", folder / "estimated", **plain)
    channels = list(playshard.info(folder / "estimated")["channels"])
    playshard.build(folder / "held-out-recordings", folder / "same", channels=channels, **plain)
    yield f"model-labelled: {built.kept} frames; left out: {built.left_out}"

    def error(training: str, test: str, labels: str) -> float:
        models = (
            example.train(folder / training, labels, seed, WORLD_MODEL_STEPS)
            for seed in WORLD_MODEL_SEEDS
        )
        return float(np.mean([example.held_out_error(m, folder / test, labels) for m in models]))

    # Whatever it learnt from, it is driven by the true actions of the held-out play.
    true, estimated = error("train", "held-out", "true"), error("estimated", "same", "true")
    shuffled = error("train", "held-out", "shuffled")
    yield (
        f"error with true labels {true:.1f}, the labeller's {estimated:.1f}, shuffled "
        f"{shuffled:.1f}: {(shuffled - estimated) / (shuffled - true):.0%} of the gain"
    )


def openarena(folder: Path) -> Iterator[str]:
    from benchmarks.openarena_play import record_match

    training, tests = (
        [folder / name for name in names] for names in (TRAINING_ARENAS, TEST_ARENAS)
    )
    for place in (*training, *tests):
        if not any(place.glob("*/recording.json")):
            record_match(place.name, place, ARENA_SIZE)
    yield from trained(training, model := folder / "openarena.onnx")
    if not (other := folder / "other-player").exists():
        shutil.copytree(FOOTAGE / "shooter" / "live", other)
    for place in (*tests, other):
        yield from (f"{place.name}: {line}" for line in mouse_scores(place, model, folder))
    for video in (RACING / "dirt3_solo.mp4", FOOTAGE / "names" / "online.mp4"):
        yield unknown_share(video, model, folder / "others")


def mouse_scores(recordings: Path, model: Path, folder: Path) -> Iterator[str]:
    ((truth, video),) = compressed(recordings, folder / "videos").items()
    playshard.latency(truth).raise_on_failure()
    start = time.process_time()
    made = labelled(video, model, folder / "labelled")
    speed = playshard.info(made)["seconds"] / (time.process_time() - start)
    # Scored on the steps that a build keeps of the true recording: it drops menus and typing.
    (lesson,) = gather_examples([truth], ["mouse_dx"], 0)[0].examples
    series = RecordingFolder.open(made).log(0)["mouse_dx"]
    rows = rows_at(series.time, lesson.video_times)
    said, confidence = series.value[rows], series.confidence[rows]
    known, moved = ~np.isnan(said), lesson.actions[:, 0]
    both = lesson.usable & known
    yield (
        f"mouse_dx: R² {r_squared(said[both], moved[both]):.3f}, or with unknown as 0 "
        f"{r_squared(np.nan_to_num(said)[lesson.usable], moved[lesson.usable]):.3f}; unknown on "
        f"{1 - known[lesson.usable].mean():.1%} of play and {1 - known[~lesson.usable].mean():.1%} "
        f"of the rest; {speed:.1f} times real time on one core"
    )
    tolerance = next(
        c for c in read_labeller(model).description.channels if c.name == "mouse_dx"
    ).tolerance
    right = np.abs(said - moved) <= tolerance
    yield (
        f"mean confidence {confidence[both].mean():.2f}, and {right[both].mean():.0%} of the "
        f"labels are within {tolerance:.1f}"
    )
    if (sure := both & (confidence > SURE)).any():
        yield f"{sure.sum()} labels over {SURE}: {right[sure].mean():.1%} are right"


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # The figures are of one core.
    part = {"doom": doom, "world-model": world_model, "openarena": openarena}[sys.argv[1]]
    for line in part(*map(Path, sys.argv[2:])):
        print(line, flush=True)
