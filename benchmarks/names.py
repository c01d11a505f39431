"""How well a default build hides names whose boxes are known: python -m benchmarks.names [CLIP...].

Each clip is imported with no profile and no player's name, built losslessly at its own size and
rate, scored by `../shared/score_names.py` and checked by `verify --privacy`. A name counts once
for each time that it appears, and is hidden only if it is so on every frame until it goes.
A match needs Debian's `openarena` and `gcc`, and `plain_names` says which fonts it needs.
"""

import csv
import runpy
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import playshard
from benchmarks import openarena_match, plain_names, tilted_names
from benchmarks.left_in import found_when_left_in
from benchmarks.measure import FFMPEG, FOOTAGE, run, scratch
from playshard.schemas.geometry import Box
from tests.racing import CLIPS, name_boxes, video

# Maps of OpenArena that no model was trained on.
MATCHES = ("ce1m7", "dm4ish", "oa_dm6")
GIVEN = {"replay": FOOTAGE / "shooter" / "replay.mp4", "online": FOOTAGE / "names" / "online.mp4"}
NO_NAMES = ("keep", "scoreboard")


def footage(clip: str, folder: Path) -> tuple[Path, Path]:
    """The video and its boxes. A path is a video that has its boxes beside it."""
    if clip not in CLIPS:
        path = GIVEN.get(clip, Path(clip))
        if clip == "online":
            path = tagged_as_bt601(path, folder)
        elif clip in MATCHES:
            path = openarena_match.render(clip, folder)
        elif clip in plain_names.GAMES:
            path = plain_names.render(clip, folder)
        elif clip in tilted_names.GAMES:
            path = tilted_names.render(clip, folder)
        return path, path.with_suffix(".boxes.csv")
    with (folder / "boxes.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["frame", "kind", "x", "y", "width", "height"])
        for first, last, _, box in name_boxes(clip):
            rows.writerows([frame, "name", *box] for frame in range(first, last + 1))
    return video(clip), folder / "boxes.csv"


def tagged_as_bt601(path: Path, folder: Path) -> Path:
    """Copy a video and its boxes into `folder`, and tag the video's colours as BT.601.

    The scorer reads untagged HD as BT.601 and a build as BT.709, which would count as paint.
    """
    shutil.copyfile(boxes := path.with_suffix(".boxes.csv"), folder / boxes.name)
    tag = ["-colorspace", "smpte170m", "-movflags", "+write_colr"]
    run([*FFMPEG, "-i", path, "-c", "copy", *tag, copy := folder / path.name])
    return copy


def by_appearance(boxes: Path, target: Path) -> Path:
    """A copy in which each appearance is a kind: the boxes of one text that overlap in turn."""
    with boxes.open(encoding="utf-8") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: int(row["frame"]))
    latest: dict[str, tuple[int, tuple[str, str], Box]] = {}
    for row in rows:
        if row["kind"] in NO_NAMES:
            continue
        frame, what = int(row["frame"]), (row["kind"], row.get("text", ""))
        box = Box(*(int(row[side]) for side in Box._fields))
        overlaps = {
            name: box.shared_area(before)
            for name, (last, same, before) in latest.items()
            if last == frame - 1 and same == what and box.shared_area(before)
        }
        row["kind"] = max(overlaps, key=overlaps.get, default=f"{row['kind']} {len(latest)}")
        latest[row["kind"]] = frame, what, box
    with target.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)
    return target


def boxes_by_name(appearances: Path) -> dict[str, dict[int, Box]]:
    names = defaultdict[str, dict[int, Box]](dict)
    with appearances.open(encoding="utf-8") as file:
        for row in (row for row in csv.DictReader(file) if row["kind"] not in NO_NAMES):
            names[row["kind"]][int(row["frame"])] = Box(*(int(row[side]) for side in Box._fields))
    return names


def scored(clip: str, folder: Path) -> str:
    path, boxes = footage(clip, folder)
    log, dataset = folder / "log.csv", folder / "set"
    log.write_text("time,throttle\n0,1\n3600,1\n")
    playshard.import_recordings(path, folder / "r", actions=log, time_unit="s")
    built = playshard.build(folder / "r", dataset, codec="lossless", filters={"footage": "none"})
    score = runpy.run_path(str(FOOTAGE.parent / "score_names.py"))["score"]
    appearances = by_appearance(boxes, folder / "appearances.csv")
    shares = score(path, appearances, dataset)
    names = {kind: share for kind, share in shares.items() if " " in kind}
    others = ", ".join(f"{kind} {share:.2%}" for kind, share in shares.items() if kind not in names)
    missed = [
        f"{kind}: hidden on {share:.1%} of its frames" for kind, share in names.items() if share < 1
    ]
    hidden = f"{len(names) - len(missed)} of {len(names)} names hidden"
    faults = playshard.verify(dataset, privacy=True).failures
    left_in = found_when_left_in(path, dataset, boxes_by_name(appearances))
    figures = f"{clip}: {hidden}, {others}, painted {built.painted:.2%}, {left_in}"
    return "\n".join([figures, *missed, *map(str, faults)])


if __name__ == "__main__":
    for name in sys.argv[1:] or [*GIVEN, *MATCHES, *plain_names.GAMES, *tilted_names.GAMES, *CLIPS]:
        with scratch() as work:
            print(scored(name, work), flush=True)
