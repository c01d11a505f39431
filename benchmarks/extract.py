"""`extract` beside ffmpeg's decoding alone, on ten minutes of racing at 640x480."""

from collections.abc import Iterator

from benchmarks.measure import FFMPEG, PLAYSHARD, Row, best_of, racing_footage, run, scratch
from playshard.extract.hud.profiles import load_profile, write_profile


def rows() -> Iterator[Row]:
    with scratch() as folder:
        short, long = (racing_footage(folder, minutes) for minutes in (1, 10))
        bars = folder / "bars.toml"
        write_profile(bars, load_profile("torcs").replace(state={}, sync=None), "Bars only.")
        peer = best_of(lambda _: [*FFMPEG, "-i", long, "-f", "null", "-"])
        for what, hud, target in (("bars only", bars, 1.15), ("every gauge", "torcs", 1.5)):
            command = [*PLAYSHARD, "extract", long, "--hud", hud, "-o"]
            ours = best_of(lambda n, c=command, t=target: [*c, folder / f"{t}-{n}"])
            yield Row.of_times(f"`extract`, {what}", ours, "ffmpeg's decode", peer, target)
        brief = run([*PLAYSHARD, "extract", short, "--hud", "torcs", "-o", folder / "short"])
        yield Row.of_memory("`extract`", ours, brief)


if __name__ == "__main__":
    print(*rows(), sep="\n")
