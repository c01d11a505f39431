import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import playshard
from playshard.errors import UsageError
from playshard.media.writer import h264
from playshard.recordings.folder import log_path
from playshard.recordings.tables import write_log
from playshard.schemas.channels import Channel
from playshard.schemas.tables import Series
from playshard.shards import members
from playshard.shards.export import lerobot, lerobot_statistics
from tests.shards.builder import test_episodes
from tests.shards.export.duels import (
    EVERY_NUMBER,
    FPS,
    PLAYS,
    actions_at,
    caption_at,
    decoded,
    health_at,
)
from tests.shards.sets import built
from tests.support import ROOT, make_recording, need, number_of

VIEWS = ("observation.images.p1", "observation.images.p2")


def exported(dataset, folder):
    playshard.export(dataset, folder, to="lerobot", workers=0).raise_on_failure()
    return folder


def read(folder):
    """The table's columns, and each view's pictures as the episodes' times lead to them."""
    info, rows = json.loads((folder / "meta/info.json").read_text()), []
    views = [name for name, feature in info["features"].items() if feature["dtype"] == "video"]
    for episode in pq.read_table(folder / "meta/episodes").to_pylist():
        place = {name: episode[f"data/{name}"] for name in ("chunk_index", "file_index")}
        table = pq.read_table(folder / info["data_path"].format(**place)).to_pylist()
        own = [row for row in table if row["episode_index"] == episode["episode_index"]]
        bounds = episode["dataset_from_index"], episode["dataset_to_index"]
        assert [row["index"] for row in own] == list(range(*bounds))
        assert [row["frame_index"] for row in own] == list(range(episode["length"]))
        for view in views:
            place = {name: episode[f"videos/{view}/{name}"] for name in place}
            _, times, pixels = decoded(folder / info["video_path"].format(video_key=view, **place))
            for row in own:
                time = episode[f"videos/{view}/from_timestamp"] + row["timestamp"]
                (row[view],) = pixels[np.abs(times - time) < 1e-5]
        rows += own
    assert rows[0].keys() == info["features"].keys() and len(rows) == info["total_frames"]
    return info, {name: np.array([row[name] for row in rows]) for name in rows[0]}


def check_duels(columns):
    shown = np.array([[number_of(picture) for picture in columns[view]] for view in VIEWS]).T
    assert sorted(shown[:, 0]) == EVERY_NUMBER and (shown[:, 1] == shown[:, 0] + 1000).all()
    assert np.array_equal(columns["action"], actions_at(shown).reshape(-1, 6))
    assert np.array_equal(columns["observation.state"], np.nan_to_num(health_at(shown)))
    assert np.array_equal(columns["state_known"], np.isfinite(health_at(shown)))
    assert np.array_equal(columns["frame_index"], shown[:, 0] % 100)
    return shown[:, 0]


@pytest.mark.parametrize(("seconds", "files"), [(500, 1), (0.1, 3)])
def test_each_row_has_its_frames_actions_and_task(duels, tmp_path, monkeypatch, seconds, files):
    monkeypatch.setattr(lerobot, "FILE_SECONDS", seconds)
    monkeypatch.setattr(lerobot, "CHUNK_FILES", 2)
    info, columns = read(exported(duels, tmp_path))
    shown = check_duels(columns)
    tasks = pq.read_table(tmp_path / "meta/tasks.parquet")["task"].to_pylist()
    assert [tasks[number] for number in columns["task_index"]] == list(map(caption_at, shown))
    assert (info["fps"], info["total_episodes"], info["total_tasks"]) == (FPS, len(PLAYS), 9)
    assert info["features"]["action"]["names"][2:4] == ["p1_steer", "p2_jump"]
    assert len(list(tmp_path.glob("data/*/*"))) == files

    stored = np.concatenate([clip["frames"] for clip in playshard.load(duels)])
    stored = {number_of(views[0]): views[0] for views in stored}
    errors = [
        columns[VIEWS[0]][row] - stored[number].astype(int) for row, number in enumerate(shown)
    ]
    assert np.abs(errors).max() <= 2
    for name, found in json.loads((tmp_path / "meta/stats.json").read_text()).items():
        values = columns[name].reshape(-1, 3, 1, 1) / 255 if name in VIEWS else columns[name]
        values = values[:, None] if values.ndim == 1 else values
        wanted = {"min": values.min(0), "max": values.max(0), "mean": values.mean(0)}
        wanted |= {"std": values.std(0), "q90": np.percentile(values, 90, axis=0)}
        for figure, value in wanted.items():
            np.testing.assert_allclose(found[figure], 1.0 * value, atol=0.01, strict=True)
        assert found["count"] == [len(shown)]


def test_a_policy_is_not_shown_what_its_action_earns_or_when_the_episode_ends(tmp_path):
    test_episodes.episode(tmp_path / "r", 3)
    info, columns = read(exported(built(tmp_path / "r", tmp_path / "set"), tmp_path / "out"))
    assert info["features"]["observation.state"]["names"] == ["health", "none_0"]
    assert columns["observation.state"].tolist() == [[health, 0] for health in range(4)]
    assert columns["state_known"].tolist() == [[1, 0]] * 4
    assert columns["next.reward"].tolist() == [1, 1, 11, 0]
    assert columns["is_last"].tolist() == (1 - columns["confidence"]).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("others", [(), ("jump", "long" * 16)])
def test_an_export_that_is_imported_again_keeps_each_actions_confidence(tmp_path, others):
    channels = [Channel(name=name, kind="trigger") for name in ("throttle", *others)]
    folder = make_recording(tmp_path / "r", count=31, people=False, channels=channels)
    doubts = np.repeat([1, 0, 0.5], 10)
    throttle = Series.of(folder.frames(0).time, np.full(31, 0.25), [*doubts, 1])
    write_log(log_path(folder.path, 0), folder.log(0) | {"throttle": throttle})
    first = built(tmp_path / "r", tmp_path / "first", clip_frames=64)
    imported = tmp_path / "imported"
    playshard.import_recordings(exported(first, tmp_path / "out"), imported, workers=0)
    second = built(imported, tmp_path / "second", clip_frames=64, filters={"footage": "none"})
    (before,), (after,) = playshard.load(first), playshard.load(second)
    steps = len(after["confidence"])
    assert after["confidence"][:29, 0, 0].tolist() == doubts[:29].tolist()
    assert np.array_equal(after["confidence"], before["confidence"][:steps])
    assert np.array_equal(after["actions"], before["actions"][:steps])
    assert playshard.load(second).state_names == playshard.load(first).state_names


def test_an_import_of_an_export_keeps_a_steady_turn_and_draws_no_second_cursor(tmp_path):
    kinds = {"pointer_x": "position", "pointer_y": "position", "pointer_shown": "button"}
    kinds |= {"mouse_dx": "delta"}
    channels = [Channel(name=name, kind=kind) for name, kind in kinds.items()]
    folder = make_recording(tmp_path / "r", count=60, people=False, channels=channels)
    turn = np.pad(120 + np.arange(40) % 7, 10)
    values = {"pointer_x": 0.5, "pointer_y": 0.5, "pointer_shown": 1, "mouse_dx": turn}
    times = folder.frames(0).time
    log = {name: Series.of(times, np.broadcast_to(one, 60)) for name, one in values.items()}
    write_log(log_path(folder.path, 0), log)
    options = {"clip_frames": 64, "codec": "lossless", "filters": {"footage": "none"}}
    first = built(tmp_path / "r", tmp_path / "first", pointer="own", **options)
    playshard.import_recordings(exported(first, tmp_path / "out"), tmp_path / "again", workers=0)
    second = built(tmp_path / "again", tmp_path / "second", **options)
    (before,), (after,) = playshard.load(first), playshard.load(second)
    steps = len(after["frames"])
    assert steps > 55 and np.array_equal(after["actions"], before["actions"][:steps])
    assert np.abs(after["frames"].astype(int) - before["frames"][:steps]).max() < 40


def test_an_import_names_the_limit_on_the_parts_of_an_action(tmp_path):
    channels = [Channel(name=f"control_{number}", kind="trigger") for number in range(129)]
    make_recording(tmp_path / "r", count=3, people=False, channels=channels)
    out = exported(built(tmp_path / "r", tmp_path / "set"), tmp_path / "out")
    (failure,) = playshard.import_recordings(out, tmp_path / "again", workers=0).failures
    assert "129 parts, and at most 128" in str(failure)


def test_statistics_add_up_over_files_and_quantiles_come_from_a_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(lerobot_statistics, "SAMPLED_ROWS", 2000)
    values = 1e9 + np.random.default_rng(0).normal(0, 1, 20_000) + np.arange(20_000) / 1000
    for name, part in zip("ab", np.split(values, [3000]), strict=True):
        pq.write_table(pa.table({"x": part}), tmp_path / name)
    found = lerobot_statistics.column_statistics([tmp_path / "a", tmp_path / "b"], len(values))["x"]
    assert found["std"] == pytest.approx([values.std()]) and found["max"] == [values.max()]
    assert found["q50"] == pytest.approx([np.median(values)], abs=0.5, rel=0)


@pytest.mark.parametrize("codec", ["lossless", "npy"])
def test_exact_pictures_stay_exact(duel_recordings, tmp_path, codec):
    dataset = built(duel_recordings, tmp_path / "set", codec=codec)
    _, columns = read(exported(dataset, tmp_path / "out"))
    check_duels(columns)
    assert np.unique(columns[VIEWS[1]]).tolist() == [40, 220]
    assert pq.read_table(tmp_path / "out/meta/tasks.parquet")["task"].to_pylist() == ["Play Duel."]


@pytest.mark.parametrize("reordered", [False, True])
def test_clips_that_were_encoded_in_other_ways_are_joined(
    duel_recordings, tmp_path, monkeypatch, reordered
):
    usual, qualities = members.for_training, iter(range(10, 40))
    encoding = h264 if reordered else lambda size, crf: usual(size, next(qualities))
    monkeypatch.setattr(members, "for_training", encoding)
    dataset = built(duel_recordings, tmp_path / "set")
    check_duels(read(exported(dataset, tmp_path / "out"))[1])


def test_clips_of_several_rates_are_refused(tmp_path):
    make_recording(tmp_path / "r", "slow", 3, fps=8.75, people=False)
    dataset = built(tmp_path / "r", tmp_path / "set", fps="steps")
    assert read(exported(dataset, tmp_path / "one"))[0]["fps"] == 8.75
    make_recording(tmp_path / "r", "fast", 3, people=False)
    with pytest.raises(UsageError, match="several rates"):
        exported(built(tmp_path / "r", dataset, fps="steps"), tmp_path / "two")


@pytest.mark.parametrize("release", ["1", "2"])
def test_datasets_of_earlier_releases_are_exported(tmp_path, release):
    dataset = ROOT / "tests" / "formats" / release / "dataset"
    _, columns = read(exported(dataset, tmp_path))
    actions = np.concatenate([clip["actions"] for clip in playshard.load(dataset)])
    assert np.array_equal(np.sort(columns["action"], None), np.sort(actions, None))


@pytest.mark.long
def test_lerobot_loads_two_views_and_takes_a_training_step(duels, tmp_path):
    python = Path(os.environ.get("LEROBOT_PYTHON", ROOT / ".venv" / "lerobot" / "bin" / "python"))
    need(python.exists(), f"{python} is absent; .ci/lerobot makes that environment")
    # One channel, and a rate that is no whole number.
    make_recording(tmp_path / "r", count=25, fps=30_000 / 1001, people=False)
    solo = exported(built(tmp_path / "r", tmp_path / "set"), tmp_path / "solo")
    pedals = [Channel(name=name, kind="trigger") for name in ("throttle", "brake")]
    make_recording(tmp_path / "r2", count=8, people=False, channels=pedals)
    stateless = exported(built(tmp_path / "r2", tmp_path / "set2"), tmp_path / "stateless")
    job = [python, Path(__file__).with_name("lerobot_job.py"), tmp_path]
    offline = dict.fromkeys(
        ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"), "1"
    )
    done = subprocess.run(
        [*job, exported(duels, tmp_path / "duels"), solo, stateless],
        env=os.environ | offline | {"HF_HOME": str(tmp_path / "hf"), "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r"step:1 .* loss:\d+\.\d+ grdn:\d+\.\d+", done.stderr)) == 2, done.stderr

    loaded = dict(np.load(tmp_path / "duels.npz"))
    pictures = {view: loaded[view].transpose(0, 2, 3, 1) * 255 for view in VIEWS}
    shown = check_duels(loaded | pictures)
    assert loaded["task"].tolist() == list(map(caption_at, shown))
    loaded = np.load(tmp_path / "solo.npz")
    shown = [number_of(picture) for picture in loaded[VIEWS[0]].transpose(0, 2, 3, 1) * 255]
    assert shown == np.rint(loaded["action"] * 1000).tolist() == list(range(25))
