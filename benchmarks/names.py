"""How well a default build hides names whose boxes are known: python -m benchmarks.names [CLIP...].

Each clip is imported with no profile and no player's name, built losslessly at its own size and
rate, scored by `../shared/score_names.py` and checked by `verify --privacy`.
"""

import csv
import runpy
import sys
from pathlib import Path

import playshard
from benchmarks import openarena_match
from benchmarks.measure import FOOTAGE, scratch
from tests.racing import CLIPS, name_boxes, video

# Maps of OpenArena that no model was trained on.
MATCHES = ("oa_dm4", "oa_shouse", "oa_dm7")
GIVEN = {"replay": FOOTAGE / "shooter" / "replay.mp4", "online": FOOTAGE / "names" / "online.mp4"}


def footage(clip: str, folder: Path) -> tuple[Path, Path]:
    """The video and its boxes. A path is a video that has its boxes beside it."""
    if clip not in CLIPS:
        path = (
            openarena_match.render(clip, folder) if clip in MATCHES else GIVEN.get(clip, Path(clip))
        )
        return path, path.with_suffix(".boxes.csv")
    with (folder / "boxes.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["frame", "kind", "x", "y", "width", "height"])
        for first, last, _, box in name_boxes(clip):
            rows.writerows([frame, "name", *box] for frame in range(first, last + 1))
    return video(clip), folder / "boxes.csv"


def scored(clip: str, folder: Path) -> str:
    path, boxes = footage(clip, folder)
    log, dataset = folder / "log.csv", folder / "set"
    log.write_text("time,throttle\n0,1\n3600,1\n")
    playshard.import_recordings(path, folder / "r", actions=log, time_unit="s")
    built = playshard.build(folder / "r", dataset, codec="lossless", filters={"footage": "none"})
    shares = runpy.run_path(str(FOOTAGE.parent / "score_names.py"))["score"](path, boxes, dataset)
    faults = playshard.verify(dataset, privacy=True).failures
    figures = ", ".join(f"{kind} {share:.2%}" for kind, share in shares.items())
    return "\n".join([f"{clip}: {figures}, painted {built.painted:.2%}", *map(str, faults)])


if __name__ == "__main__":
    for name in sys.argv[1:] or [*GIVEN, *MATCHES, *CLIPS]:
        with scratch() as work:
            print(scored(name, work), flush=True)
