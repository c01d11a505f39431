"""How much of independent runs through one level is taken for duplicates, and how much of copies.

    unshare --map-root-user --net python -m benchmarks.copies FOLDER [GAME ...]

Runs that `FOLDER` lacks are played first. SuperTux needs what `other_levels` does.
"""

import shutil
import sys
from functools import partial
from pathlib import Path

import playshard
from benchmarks.measure import FFMPEG, run, scratch
from benchmarks.other_levels import SMALL, record, supertux
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.recording import recording_id
from tests import atari

GAMES, RUNS = ("riverraid", "breakout", "seaquest", "supertux"), 10
# FFmpeg's options for a copy of each of the last runs.
COPIES = {
    "encoded again": ["-crf", "30"],
    "resized": ["-vf", "scale=trunc(iw*3/8)*2:trunc(ih*3/8)*2"],
    "mirrored": ["-vf", "hflip"],
}


def played(game: str, folder: Path, seed: int) -> Path:
    """Return the folder that holds this run's recording."""
    if game == "supertux" and not folder.exists():
        level = "world1/welcome_antarctica"
        record(folder, SMALL, partial(supertux, level=level, pauses=0, last_seconds=15))
    elif not folder.exists():
        atari.play(game, folder, seed=seed)
    if not (folder / "recording").exists():
        playshard.import_recordings(folder / f"{game}.mp4", folder / "recording", workers=0)
    playshard.tag(folder / "recording", delay=0)
    return next((folder / "recording").iterdir())


def copied(source: Path, kind: str) -> Path:
    """Return a recording with the same log, whose video is a copy of this kind."""
    if not (target := source.parent.parent / kind).exists():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("scans", "import.json"))
        old, video = RecordingFolder.open(target), target / "p1.mp4"
        timing = "-fps_mode", "passthrough", "-enc_time_base", "-1", "-preset", "veryfast"
        run([*FFMPEG, "-i", source / video.name, *COPIES[kind], *timing, video])
        sides = old.recording.views[0].size
        width, height = (side * 3 // 8 * 2 for side in sides) if kind == "resized" else sides
        new = old.recording.with_view(0, width=width, height=height, footage="", area=None)
        old.update(new.replace(id=recording_id(new.id, kind)))
    return target


def without_log(source: Path, root: Path) -> Path:
    folder = RecordingFolder.open(shutil.copytree(source, root / recording_id(source)))
    return folder.update(folder.recording.replace(channels=())).path


def duplicates(recordings: list[Path], dataset: Path) -> int:
    """Count the frames that are left out as duplicates, with the filters of pictures off."""
    filters = {"black_below": 0, "frozen_seconds": 0, "loading_seconds": 0, "not_playing": False}
    settings = {"size": "64x48", "fps": 30, "redact": "off", "filters": filters, "workers": 0}
    result = playshard.build(recordings, dataset, profiles="none", dry_run=True, **settings)
    result.raise_on_failure()
    return result.left_out.get("duplicate", 0)


def frames_of(*recordings: Path) -> int:
    return sum(RecordingFolder.open(path).recording.views[0].frames for path in recordings)


def share_found(source: Path, copy: Path, dataset: Path) -> float:
    """Return the frames that a copy adds to its source's duplicates, as a share of its own."""
    return (duplicates([source, copy], dataset) - duplicates([source], dataset)) / frames_of(copy)


def measure(game: str, folder: Path) -> None:
    runs = [played(game, folder / game / str(seed), seed) for seed in range(RUNS)]
    copies = [copied(source, kind) for source, kind in zip(runs[::-1], COPIES, strict=False)]
    with scratch() as home:
        for logs in ("with logs", "without logs"):
            lost = duplicates(runs, home / "set")
            found = (
                f"{kind} {share_found(source, copy, home / 'set'):.1%}"
                for kind, source, copy in zip(COPIES, runs[::-1], copies, strict=False)
            )
            print(f"{game}, {logs}: lost {lost / frames_of(*runs):.1%}; found", *found, flush=True)
            if logs == "with logs":
                runs, copies = ([without_log(one, home) for one in own] for own in (runs, copies))


if __name__ == "__main__":
    for name in sys.argv[2:] or GAMES:
        measure(name, Path(sys.argv[1]))
