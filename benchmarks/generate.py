"""How close `generate` comes to ViZDoom and the encoder alone, and how it scales to two workers."""

import json
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import av
import numpy as np
import vizdoom

from benchmarks.measure import PLAYSHARD, Row, run, scratch
from playshard.media.writer import LOSSLESS
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.search import find_recordings

SCENARIO, EPISODES = "freedoom2", 16

Episode = tuple[int, list[list[float]]]  # a seed and its actions


def rows() -> Iterator[Row]:
    with scratch() as folder:
        command = [*PLAYSHARD, "generate", f"vizdoom:{SCENARIO}", "--episodes", EPISODES]
        one, two = (run([*command, "--workers", n, "-o", folder / str(n)]) for n in (1, 2))
        episodes = [_episode(path) for path in find_recordings([folder / "1"])]
        frames = sum(len(actions) for _, actions in episodes)
        size = sum(video.stat().st_size for video in (folder / "1").rglob("*.mp4"))
        with chdir(folder):
            limit = _bare(episodes)
    ours, both = frames / one.seconds, frames / two.seconds
    yield Row(
        "ViZDoom 320x240, one worker",
        f"{ours:,.0f} frames/s",
        f"{limit:,.0f} frames/s (engine and encoder alone)",
        ours / limit,
        "0.85 or more",
    )
    yield Row(
        "two workers",
        f"{both:,.0f} frames/s",
        f"{ours:,.0f} frames/s (one worker)",
        both / ours,
        "1.7 or more",
    )
    yield Row("size of a frame, lossless", f"{size / frames / 1000:.0f} kB", "", 0, "")


def _episode(path: Path) -> Episode:
    folder = RecordingFolder.open(path)
    log, times = folder.log(0), folder.frames(0).time[:-1]  # The last frame has no action.
    actions = np.transpose([log[channel.name].at(times) for channel in folder.recording.channels])
    return json.loads((path / "origin.json").read_bytes())["seed"], actions.tolist()


def _bare(episodes: list[Episode]) -> float:
    """Frames a second of the same episodes in fresh engines, with no policy, log or check."""
    frames, seconds = 0, 0.0
    for seed, actions in episodes:
        game = vizdoom.DoomGame()
        game.load_config(f"{vizdoom.scenarios_path}/{SCENARIO}.cfg")
        game.set_window_visible(False)
        game.set_audio_buffer_enabled(False)
        game.set_automap_buffer_enabled(False)
        game.set_screen_format(vizdoom.ScreenFormat.RGB24)
        game.set_seed(seed)
        start = time.perf_counter()
        game.init()
        with av.open("bare.mp4", "w") as container:
            stream = container.add_stream(LOSSLESS.codec, 35, dict(LOSSLESS.options))
            assert isinstance(stream, av.VideoStream)
            stream.width, stream.height = game.get_screen_width(), game.get_screen_height()
            stream.pix_fmt, stream.thread_count = LOSSLESS.pixel_format, 1
            for action in actions:
                frame = av.VideoFrame.from_numpy_buffer(game.get_state().screen_buffer, "rgb24")
                container.mux(stream.encode(frame))
                game.make_action(action)
            container.mux(stream.encode(None))
        frames, seconds = frames + len(actions), seconds + time.perf_counter() - start
        game.close()
    return frames / seconds


if __name__ == "__main__":
    for row in rows():
        print(row)
