"""What `study` achieves and costs: python -m benchmarks.study LEVELS [WORK].

LEVELS is a folder that `benchmarks.other_levels` has filled. The games of `footage/genres` are
studied, and their profiles are applied to those recordings. WORK keeps the scans for another run.
"""

import csv
import json
import runpy
import shutil
import sys
from collections.abc import Iterator
from math import ceil
from pathlib import Path

import playshard
from benchmarks.genres import GENRES
from benchmarks.measure import FOOTAGE, PLAYSHARD, run, scratch
from playshard.schemas.recording import recording_id
from playshard.studies.profile_file import store_choices
from playshard.studies.run import study
from tests.support import CASES

UNWANTED = {"minetest": {"inventory"}, "supertux": {"menu"}, "ddnet": {"menu", "scoreboard"}}
CRAWL_HERO = "tarnwick"
SCORES = runpy.run_path(str(FOOTAGE.parent / "score_genre.py"))


def recording_of(source: Path, work: Path) -> Path:
    if not (copy := work / source.name / "r").exists():
        shutil.copytree(source / "recording", copy, copy_function=shutil.copyfile)
    return copy


def screens(levels: Path, work: Path, out: Path) -> Iterator[str]:
    """Leave out screens by the middle of their first opening, and build the other levels."""
    for game in GENRES:
        source, profile = FOOTAGE / "genres" / game, out / f"{game}.toml"
        spans = reversed(list(csv.DictReader((source / "spans.csv").read_text().splitlines())))
        middles = {row["what"]: (float(row["start"]) + float(row["end"])) / 2 for row in spans}
        drop_at = [middles[what] for what in UNWANTED.get(game, ())]
        found = playshard.study(recording_of(source, work), profile, drop_at=drop_at)
        yield f"{game}: {len(found.screens)} screens, {found.words} words"
        for level in sorted(levels.glob(f"{game}-*")) if drop_at else ():
            settings = {"profiles": profile, "redact": "off", "size": "64x48"}
            built = playshard.build(recording_of(level, work), out / level.name, **settings)
            kept = SCORES["kept"](level, out / level.name)
            shares = ", ".join(f"{what} {share:.1%}" for what, share in kept.items())
            yield f"  {level.name}: kept {shares}; {built.unseen} frames unseen"


def words(levels: Path, work: Path, out: Path) -> Iterator[str]:
    """Take all text as the game's own, or for Crawl all that lacks the hero's name."""
    playshard.import_recordings(CASES / "dialogue" / "v.mp4", work / "dialogue")
    for name, recording in (
        ("openttd", recording_of(FOOTAGE / "genres" / "openttd", work)),
        ("dialogue", work / "dialogue"),
    ):
        playshard.study(recording, out / f"{name}-all.toml", no_people=True)
        built = playshard.build(recording, out / name, profiles=out / f"{name}-all.toml")
        yield f"{name} with study --no-people: {built.painted:.2%} painted"

    crawl, profile = FOOTAGE / "genres" / "crawl", out / "crawl-reviewed.toml"
    found = study([recording_of(crawl, work)], profile, [], [], False, None)
    own = [one.text for one in found.phrases if CRAWL_HERO not in one.text.casefold()]
    store_choices(profile, found.profile.replace(words=own))
    for source in (crawl, *sorted(levels.glob("crawl-*"))):
        dataset = out / f"{source.name}-reviewed"
        playshard.build(recording_of(source, work), dataset, profiles=profile, codec="lossless")
        shares = SCORES["painted"](source, dataset)
        yield f"{source.name} reviewed: " + ", ".join(f"{k} {v:.2%}" for k, v in shares.items())


def cost(work: Path, out: Path) -> Iterator[str]:
    """Study six minutes and an hour, which are made of copies of an analysed recording."""
    for game in ("crawl", "supertux"):
        (original,) = recording_of(FOOTAGE / "genres" / game, work).iterdir()
        playshard.study(original, out / f"{game}-first.toml")
        for minutes in (6, 60):
            folder = out / f"{game}-{minutes}"
            for number in range(ceil(60 * minutes / playshard.info(original)["seconds"])):
                file = shutil.copytree(original, folder / f"{number}") / "recording.json"
                fields = json.loads(file.read_text()) | {"id": recording_id(number)}
                file.write_text(json.dumps(fields))
            used = run([*PLAYSHARD, "study", folder, "-o", folder / "p.toml", "--workers", 1])
            yield f"{minutes} min of {game}: {used.cpu_seconds:.1f} s of CPU, {used.peak_mb:.0f} MB"


if __name__ == "__main__":
    with scratch() as results:
        takes, scans = Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else results / "work"
        for lines in (
            screens(takes, scans, results),
            words(takes, scans, results),
            cost(scans, results),
        ):
            for line in lines:
                print(line, flush=True)
