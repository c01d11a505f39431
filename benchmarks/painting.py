"""What a default build paints in five kinds of game: python -m benchmarks.painting [GAME...].

Each game of `footage/genres` is built losslessly at its own size, with no profile. The dataset is
scored by `../shared/score_genre.py` and checked by `verify --privacy`.
"""

import csv
import runpy
import shutil
import sys
from pathlib import Path

import playshard
from benchmarks.genres import GENRES
from benchmarks.left_in import found_when_left_in
from benchmarks.measure import FOOTAGE, scratch
from playshard.schemas.geometry import Box


def scored(game: str, folder: Path) -> str:
    source, dataset = FOOTAGE / "genres" / game, folder / "set"
    shutil.copytree(source / "recording", folder / "r", copy_function=shutil.copyfile)
    playshard.build(folder / "r", dataset, codec="lossless", profiles="none")
    shares = runpy.run_path(str(FOOTAGE.parent / "score_genre.py"))["painted"](source, dataset)
    figures = ", ".join(f"{name} {share:.2%}" for name, share in shares.items())
    faults = playshard.verify(dataset, privacy=True).failures
    frames = range(playshard.info(next((folder / "r").iterdir()))["frames"])
    names = {
        row["what"]: dict.fromkeys(frames, Box(*(int(row[side]) for side in Box._fields)))
        for row in csv.DictReader((source / "boxes.csv").read_text().splitlines())
        if row["kind"] == "name"
    }
    if names:
        figures += f", {found_when_left_in(next(folder.glob('r/*/p1.mp4')), dataset, names)}"
    return "\n".join([f"{game}: {figures}", *map(str, faults)])


if __name__ == "__main__":
    for name in sys.argv[1:] or GENRES:
        with scratch() as work:
            print(scored(name, work), flush=True)
