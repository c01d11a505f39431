"""A log that is read in pieces and thinned gives the labels that it gives when held whole."""

import json

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest

import playshard
from playshard.errors import PlayshardError
from playshard.logs import table_files
from playshard.logs.action_log import read_action_log
from playshard.logs.options import LogOptions
from playshard.recordings import tables
from tests.support import beat, numbered, write_video

ROWS = 4000


def write_log(path):
    chance = np.random.default_rng(0)
    steer = chance.uniform(-1, 1, ROWS).round(3)
    steer[:1500], steer[2000:2050], steer[3000:3300] = 1, np.nan, np.nan
    columns = {
        "time": np.arange(ROWS) / 1000 + 0.0004,
        "wheel": pyarrow.array(steer, from_pandas=True),  # Its first piece looks like a button's.
        "fire": (chance.random(ROWS) < 0.01).astype(int),
        "mouse_dx": chance.integers(-5, 6, ROWS),
        "speed": chance.integers(0, 200, ROWS),
    }
    table = pyarrow.table(columns)
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    else:
        (pyarrow.csv.write_csv if path.suffix == ".csv" else pyarrow.parquet.write_table)(
            table, path
        )
    return path


@pytest.fixture
def in_pieces(monkeypatch):
    def switch():
        monkeypatch.setattr(table_files, "PIECE_BYTES", 9000)
        monkeypatch.setattr(table_files, "PIECE_CELLS", 2000)
        monkeypatch.setattr(tables, "GROUP_ROWS", 300)
        monkeypatch.setattr(tables, "WINDOW_ROWS", 2000)

    return switch


@pytest.mark.parametrize(
    ("suffix", "shown", "fps"), [(".csv", False, 30), (".parquet", False, 7), (".jsonl", True, 30)]
)
def test_pieces_change_no_label(tmp_path, in_pieces, suffix, shown, fps):
    video, log = (
        write_video(tmp_path / "v.mp4", map(numbered, range(125))),
        write_log(tmp_path / f"v{suffix}"),
    )

    def labels(name):
        (path,) = playshard.import_recordings(
            video, tmp_path / name, actions=log, state="speed", shown=shown, workers=0
        ).made
        if not shown:
            playshard.tag(path, delay=0.0471)
        playshard.build(
            path,
            tmp_path / f"{name}.set",
            fps=fps,
            shortest_clip=1,
            redact="off",
            filters={"footage": "none"},
            workers=0,
        )
        clips = list(playshard.load(tmp_path / f"{name}.set"))
        arrays = [
            np.concatenate([clip[part] for clip in clips])
            for part in ("actions", "confidence", "state")
        ]
        arrays[0] *= arrays[1]  # What is bridged, with no confidence, may differ.
        return [*arrays, *(column.to_numpy() for column in playshard.labels(path).columns)]

    whole = labels("whole")
    in_pieces()
    for one, other in zip(whole, labels("pieces"), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)


def test_a_fault_in_a_later_piece_has_its_line(tmp_path, in_pieces):
    lines = write_log(tmp_path / "v.csv").read_text().splitlines()
    in_pieces()
    (tmp_path / "v.csv").write_text("\n".join([*lines[:3500], "3.5,x,0,0,0", *lines[3501:]]))
    with pytest.raises(PlayshardError, match="line 3501"):
        read_action_log(tmp_path / "v.csv", beat(125), LogOptions(channels=("wheel",)))
