"""What must stay quick however much there is: planning, the first sample, growing, starting."""

import hashlib
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.measure import PLAYSHARD, Row, best_of, run, scratch
from playshard.executors import open_executor
from playshard.extract.hud.profiles import load_profile
from playshard.folders import INDEX
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.schemas.channels import GAMEPAD
from playshard.schemas.geometry import Placement
from playshard.schemas.manifest import SCORES, StoredFile
from playshard.schemas.profile import Hud
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Player, Recording, View, recording_id
from playshard.shards.builder.contents import EarlierClips
from playshard.shards.builder.decide import decide
from playshard.shards.builder.gather import gather
from playshard.shards.builder.plan import Plan, plan_changes
from playshard.shards.builder.shape import settle_shape
from playshard.shards.builder.units import units_of
from playshard.shards.dataset import Dataset
from playshard.shards.memory import Memory
from tests.support import make_recording

RECORDINGS, CLIPS = 500_000, 10_000_000
FIRST_SAMPLE = (
    "import playshard, sys; next(iter(playshard.load(sys.argv[1], window=20, shuffle=True)))"
)


def rows() -> Iterator[Row]:
    os.environ.setdefault("PLAYSHARD_KEY", "benchmark")
    with scratch() as folder:
        yield from growing(folder)
        widen_index(folder / "set")
        first = best_of(lambda _: [sys.executable, "-c", FIRST_SAMPLE, folder / "set"]).seconds
        yield Row.within("first sample from ten million clips", first, "s", 5)

        describe(folder / "all", RECORDINGS)
        tenth, whole = (
            run([sys.executable, "-m", "benchmarks.scale", path])
            for path in (folder / "all" / "0", folder / "all")
        )
        what = f"planning a build of {RECORDINGS:,} recordings"
        yield Row.of_times(what, whole, "a tenth of them", tenth, 12)
        yield Row.within(f"{what}, peak memory", whole.peak_mb / 1000, "GB", 2)


def growing(folder: Path) -> Iterator[Row]:
    for number in range(100):
        make_recording(folder / "r", f"r{number}", 128, people=False)
    command = [*PLAYSHARD, "build", folder / "r", "-o", folder / "set"]
    first, idle = run(command), best_of(lambda _: command).seconds
    make_recording(folder / "r", "new", 128, people=False)
    yield Row.of_times(
        "adding one small recording", run(command), "building the first hundred", first
    )
    yield Row.within("`build` with nothing to do", idle, "s", 2)
    helped = best_of(lambda _: [*PLAYSHARD, "--help"]).seconds
    yield Row.within("`--help`", helped, "s", 0.5)


def widen_index(path: Path) -> None:
    """Ten million rows with keys, places and scores of their own, which all lead to real clips."""
    dataset, dice = Dataset.open(path), np.random.default_rng(0)
    index = dataset.table(INDEX)
    index = index.take(dice.integers(len(index), size=CLIPS))
    names = pa.array([recording_id(n)[:20] for n in range(RECORDINGS)]).take(np.arange(CLIPS) // 20)
    step = np.arange(CLIPS) % 20
    keys = pc.binary_join_element_wise(names, pa.array(step * 128).cast(pa.string()), "_")
    columns = {"key": keys, "recording": names, "continues": pa.array(step > 0)}
    for name, column in (
        columns | {s: pa.array(dice.random(CLIPS, np.float32)) for s in SCORES}
    ).items():
        index = index.set_column(index.schema.get_field_index(name), name, column)
    pq.write_table(index, path / INDEX, compression="zstd")
    data = (path / INDEX).read_bytes()
    stored = StoredFile(size=len(data), sha256=hashlib.sha256(data).hexdigest())
    manifest = dataset.manifest.replace(files=dataset.manifest.files | {INDEX: stored})
    (path / "manifest.json").write_bytes(manifest.to_json())


def describe(root: Path, count: int) -> None:
    """Gamepad recordings of 100,000 players on seven maps. One in five carries a whole profile."""
    view = View(video="p1.mp4", width=640, height=480, frames=1111, fps=30)
    hud = Hud(profile=load_profile("torcs"), placement=Placement(), origin="")
    fields = {"id": "f" * 32, "source": "record", "map": "MAP", "channels": GAMEPAD}
    fields["people"] = False  # There are no videos to look at.
    texts = [
        Recording(**fields, views=[one], players=[Player(name="NAME")]).to_json().decode()
        for one in (view, view.replace(hud=hud))
    ]
    for number in range(count):
        text = texts[number % 5 == 0].replace("f" * 32, recording_id(number))
        text = text.replace(": 1111,", f": {1000 + number % 2000},").replace(
            '"MAP"', f'"map{number % 7}"'
        )
        folder = root / str(number * 10 // count) / f"match-{number}"
        folder.mkdir(parents=True)
        (folder / "recording.json").write_text(
            text.replace('"NAME"', f'"player{number % 100_000}"')
        )


def plan(root: Path) -> int:
    """Do all of a build that reads no video, and count the units that it would hand out."""
    recipe, key = Recipe(split="90,5,5"), Pseudonyms.of_user()
    with open_executor(None) as executor:
        found = gather([root], recipe, Memory(), None, key, executor)
        # Taking fingerprints reads the videos, so it is a job and no part of planning.
        found = replace(found, lacking_fingerprints={})
        given = decide(found, Memory(), True, recipe, key, executor)
    settings = Plan(recipe, settle_shape(given.chosen, recipe), key)
    changes = plan_changes(settings, list(given.memory.traces.values()), given.entries, {})
    none_stored = EarlierClips(pa.table({"recording": pa.array([], pa.string())}))
    return sum(1 for _ in units_of(changes, settings, root, none_stored))


if __name__ == "__main__":
    assert plan(Path(sys.argv[1])) >= RECORDINGS // 10
