"""`import` of many one-minute files like VPT's, beside ffmpeg's decoding on as many cores.

They have a quarter of VPT's pixels, beside which all else that `import` does weighs more. ffmpeg
takes as long for each file, and decodes a tenth of them.
"""

import json
import random
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import FFMPEG, PLAYSHARD, Row, racing_footage, run, scratch
from playshard.executors import core_count

FILES, FPS, SECONDS = 1000, 20, 60


def rows(count: int = FILES) -> Iterator[Row]:
    with scratch() as folder:
        video, log, fewer = _video(folder), _log(), max(count // 10, 1)
        for number in range(count):
            _write_pair(folder / "in" / ("few" if number < fewer else "rest"), number, video, log)
        few = run([*PLAYSHARD, "import", folder / "in" / "few", "-o", folder / "few"])
        ours = run([*PLAYSHARD, "import", folder / "in", "-o", folder / "all"])
        (folder / "list").write_text("".join(f"{path}\n" for path in folder.glob("in/few/*.mp4")))
        each = ["xargs", "-a", folder / "list", "-P", core_count(), "-I", "FILE"]
        peer = run([*each, *FFMPEG, "-threads", 1, "-i", "FILE", "-f", "null", "-"])
        what = f"`import`, {count:,} one-minute files like VPT's, for each"
        many, some, decode = ours.seconds / count, few.seconds / fewer, peer.seconds / fewer
        for beside, seconds, target in (
            ("ffmpeg's decode", decode, "1.3 or less"),
            (f"of {fewer:,} files", some, "about 1"),
        ):
            yield Row(what, f"{many:.3f} s", f"{beside}: {seconds:.3f} s", many / seconds, target)


def _video(folder: Path) -> bytes:
    encoding = ["-vf", f"fps={FPS},scale=320:180", "-an", "-crf", 20, "-preset", "veryfast"]
    run([*FFMPEG, "-i", racing_footage(folder, 2), *encoding, "-t", SECONDS, folder / "v.mp4"])
    return (folder / "v.mp4").read_bytes()


def _log() -> str:
    """With an inventory and statistics, which are most of a published line."""
    chance, lines = random.Random(0), []
    for tick in range(FPS * SECONDS):
        keys = [f"key.keyboard.{key}" for key in ("w", "a", "space") if chance.random() < 0.3]
        mouse = {"x": 640.0, "y": 360.0, "dx": chance.randint(-40, 40), "dy": chance.randint(-9, 9)}
        line = {
            "mouse": mouse | {"buttons": [0] * (tick % 50 > 30), "newButtons": []},
            "keyboard": {"keys": keys, "newKeys": [], "chars": ""},
            "isGuiOpen": tick % 400 > 350,
            "hotbar": tick // 100 % 9,
            "tick": tick,
            "milli": 1_650_000_000_000 + 50 * tick,
            "inventory": [{"type": f"item_{slot}", "quantity": slot} for slot in range(12)],
            "stats": {f"minecraft.custom:minecraft.stat_{stat}": tick for stat in range(30)},
        }
        lines.append(json.dumps(line) + "\n")
    return "".join(lines)


def _write_pair(folder: Path, number: int, video: bytes, log: str) -> None:
    """An empty box at the end makes each video another file, which import cannot skip as a copy."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{number}.mp4").write_bytes(video + struct.pack(">I4sQ", 16, b"free", number))
    (folder / f"{number}.jsonl").write_text(log)


if __name__ == "__main__":
    print(*rows(*map(int, sys.argv[1:])), sep="\n")
