"""How close `generate gym:` comes to Atari's emulator and the encoder alone, in CPU time."""

import json
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import ale_py
import av
import gymnasium
import numpy as np

import playshard
from benchmarks.measure import PLAYSHARD, Row, run, scratch
from playshard.media.writer import LOSSLESS
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.search import find_recordings

# About a minute, as for ViZDoom. The command takes over two seconds to start.
GAME, EPISODES = "ALE/Pong-v5", 90


def rows() -> Iterator[Row]:
    gymnasium.register_envs(ale_py)
    with scratch() as folder:
        options = ["--episodes", EPISODES, "--workers", 1, "-o", folder / "played"]
        ours = run([*PLAYSHARD, "generate", f"gym:{GAME}", *options]).cpu_seconds
        frames, alone = _bare(list(find_recordings([folder / "played"])), folder)
    yield Row(
        "`generate`, Pong, by CPU time",
        f"{frames / ours:,.0f} frames/s",
        f"{frames / alone:,.0f} frames/s (engine and encoder alone)",
        alone / ours,
        "0.9 or more",
    )


def _bare(recordings: list[Path], folder: Path) -> tuple[int, float]:
    """The frames and CPU seconds of the same episodes in one environment, with no policy or log."""
    frames, seconds = 0, 0.0
    with gymnasium.make(GAME, render_mode="rgb_array", disable_env_checker=True) as env:
        channels = playshard.ActionChannels(env)
        for path in recordings:
            stored = RecordingFolder.open(path)
            log, times = stored.log(0), stored.frames(0).time
            taken = np.transpose([log[one.name].at(times[:-1]) for one in channels.channels])
            actions = list(map(channels.decode, taken))
            seed = json.loads((path / "origin.json").read_bytes())["seed"]
            start = time.process_time()
            pictures = [env.reset(seed=seed)[0]]
            with av.open(folder / "bare.mp4", "w") as container:
                stream = container.add_stream(LOSSLESS.codec, 15, dict(LOSSLESS.options))
                assert isinstance(stream, av.VideoStream)
                stream.height, stream.width, _ = pictures[0].shape
                stream.pix_fmt, stream.thread_count = LOSSLESS.pixel_format, 1
                for picture in chain(pictures, (env.step(action)[0] for action in actions)):
                    frame = av.VideoFrame.from_numpy_buffer(picture, "rgb24")
                    container.mux(stream.encode(frame))
                container.mux(stream.encode(None))
            frames, seconds = frames + len(times), seconds + time.process_time() - start
    return frames, seconds


if __name__ == "__main__":
    for row in rows():
        print(row)
