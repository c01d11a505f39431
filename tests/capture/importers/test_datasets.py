"""Published datasets, made here as their authors describe them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import playshard
from playshard.errors import PlayshardError
from playshard.logs.layouts import shipped_layouts
from tests.support import files_of, numbered, write_video

ALIAS = "woozy-ruby-ostrich"


def footage(path, numbers, fps=30):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, map(numbered, numbers), fps=fps)


def table(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def down(values):
    return [number for number, value in values.items() if value]


def vpt_line(n):
    keys = {2: ["w", "left.shift"], 12: ["5"], 19: ["t"], 22: ["s"], 23: ["a"], 24: ["d"]}.get(
        n, []
    )
    return {
        "mouse": {
            "x": 30.0 * n,
            "y": 360.0,
            "dx": n,
            "dy": 1,
            "buttons": [0] * (n < 8) + [1] * (n == 3),
            "newButtons": [0] * (n in (0, 6)),
        },
        "keyboard": {
            "keys": [f"key.keyboard.{key}" for key in keys],
            "newKeys": ["key.keyboard.space"] * (n == 4),
            "chars": {22: "s", 23: "a", 24: "d\xe9", 32: "e"}.get(n, ""),
        },
        "isGuiOpen": 20 <= n < 26 or 30 <= n < 34,
        "hotbar": 0 if n < 9 else 8 if n < 10 else 1 if n < 12 else 4,
        "milli": 1650000000000 + 50 * n,
        "inventory": [{"type": "dirt", "quantity": 3}],
        "stats": {f"minecraft.custom:{stat}": 1 for stat in range(1100)},
    }


def vpt_files(folder):
    video = footage(folder / f"{ALIAS}-f153ac423f61-20220415-000203.mp4", range(40), 20)
    lines = (json.dumps(vpt_line(n), ensure_ascii=False) + "\n" for n in range(40))
    video.with_suffix(".jsonl").write_bytes("".join(lines).encode("cp1252"))
    return video


def test_vpts_quirks_are_mended_and_nothing_personal_is_stored(imported, labelled, tmp_path):
    (folder,) = imported(vpt_files(tmp_path / "6.8"))
    built = labelled([folder])
    assert down(built.of("mouse_left")) == [6, 7] and down(built.of("mouse_right")) == [3]
    assert down(built.of("key_shift")) == [2] and down(built.of("key_space")) == [4]
    assert {n: turn for n, turn in built.of("mouse_wheel").items() if turn} == {9: 1, 10: -2}
    assert down(built.of("key_5")) == [12]
    in_menu = [*range(20, 26), *range(30, 34)]
    assert built.of("mouse_dx") == {n: n * (2 if n in in_menu else 1) for n in range(40)}
    assert sorted(set(range(40)) - set(built.of("key_s"))) == list(range(21, 26))
    assert not any(folder.log(0)[f"key_{key}"].value.any() for key in "sad")
    assert (folder.recording.state, folder.recording.delay_source(0)) == (("gui_open",), "exact")
    stored = files_of(folder.path.parent) | files_of(built.dataset)
    everything = b"".join(stored.values()) + "".join(stored).encode()
    assert ALIAS[:5].encode() not in everything and b"20220415" not in everything
    assert all(np.abs(series.time).max() < 3e9 for series in folder.log(0).values())


def test_vpts_cursor_is_a_pointer_while_a_menu_is_open(imported, labelled, tmp_path):
    (folder,) = imported(vpt_files(tmp_path / "6.8"))
    built, (width, height) = labelled([folder], pointer="off"), folder.recording.views[0].size
    in_menu = [*range(20, 26), *range(30, 33)]  # From there on, it is off the picture.
    # A line has the cursor of its own frame, which is where the step before ended.
    assert down(built.of("pointer_shown")) == [n - 1 for n in in_menu]
    along = [built.of("pointer_x")[n - 1] * width * 720 / height for n in (*in_menu, 27)]
    assert np.allclose(along, [30 * n for n in (*in_menu, 25)], atol=0.1)
    assert built.of("pointer_y")[22] == 0.5
    log, clicked = folder.log(0), folder.frames(0).time[22]
    assert log["pointer_x"].at(clicked) * width * 720 / height == pytest.approx(30 * 22)
    assert folder.recording.players[0].cursors_in_video == ()


def test_vpts_cursor_is_in_doubt_where_the_version_is_not_known(imported, tmp_path):
    (folder,) = imported(vpt_files(tmp_path / "in"), keys=("w",), rename={"mouse_dx": "turn"})
    log = folder.log(0)
    assert np.flatnonzero(log["turn"].confidence == 0).tolist() == [*range(20, 26), *range(30, 34)]
    assert [name for name in log if name.startswith("key_")] == ["key_w"]


def chunk(home, number, video_id="dQ_abc123xy", **facts):
    """Half a second at 60 rows a second. The left stick's x is the frame's number / 1000."""
    folder, frames = home / f"{video_id}_chunk_{number:04}", np.arange(30) + 30 * number
    columns = {
        source.column: [0] * 30 for source in shipped_layouts()["nitrogen"].channels.values()
    }
    columns = {name: cells for name, cells in columns.items() if not name.startswith("j_")}
    sticks = {"j_left": [[n / 1000, -1.0] for n in frames], "j_right": [[0.0, 0.0]] * 30}
    table(folder / "actions_raw.parquet", columns | sticks)
    times = {"start_time": number / 2, "end_time": number / 2 + 0.5, "start_frame": 30 * number}
    original = {"url": f"https://example.test/watch?v={video_id}", **times, **facts}
    (folder / "metadata.json").write_text(json.dumps({"original_video": original, "game": "Kart"}))
    return folder


def test_nitrogens_chunks_find_their_frames_in_the_whole_video(imported, labelled, tmp_path):
    for number in (1, 2, 4):
        chunk(tmp_path / "in" / "dQ_abc123xy", number)
    chunk(tmp_path / "in" / "another_one", 0, "another_one")
    footage(tmp_path / "in" / "A race [dQ_abc123xy].mp4", range(180), 60)
    footage(tmp_path / "in" / "holiday.mp4", range(5))
    (folder,) = [one for one in imported(tmp_path / "in") if one.recording.channels]
    built = labelled([folder])
    assert built.of("left_x") == {n: n / 1000 for n in [*range(30, 90), *range(120, 150)]}
    assert folder.recording.game == "Kart" and set(built.of("left_y").values()) == {1}


@pytest.mark.parametrize("name, first", [("holiday", None), ("race dQ_abc123xy", 30)])
def test_a_lone_video_takes_no_chunks_of_another_videos_folder(imported, tmp_path, name, first):
    chunk(tmp_path / "in" / "another_one", 0, "another_one")
    chunk(tmp_path / "in" / "dQ_abc123xy", 1)
    (folder,) = imported(footage(tmp_path / "in" / f"{name}.mp4", range(60), 60))
    stick = playshard.labels(folder.path).to_pydict().get("left_x", [])
    assert next((n for n, value in enumerate(stick) if value is not None), None) == first


def test_a_chunk_fits_its_own_clip_or_another_rate_and_else_is_refused(imported, tmp_path):
    def stick(video, folder):
        (recording,) = imported(video, actions=folder)
        return playshard.labels(recording.path)["left_x"].to_pylist()

    folder = chunk(tmp_path, 2)
    assert stick(footage(tmp_path / "clip.mp4", range(30), 60), folder)[::29] == [0.06, 0.089]
    assert stick(footage(tmp_path / "half.mp4", range(60)), folder)[29:31] == pytest.approx(
        [None, 0.0605]
    )
    with pytest.raises(PlayshardError, match=r"begins at 1 s.*--offset"):
        stick(footage(tmp_path / "short.mp4", range(40), 60), folder)
    with pytest.raises(PlayshardError, match=r"frame 10 at 1.5 s"):
        stick(footage(tmp_path / "v.mp4", range(130), 60), chunk(tmp_path, 3, start_frame=10))


def episodes(*lengths, first=0):
    frames = np.concatenate([np.arange(length) for length in lengths])
    return {
        "action": pa.array(
            [[n % 2, (first + n) / 1000] for n in range(len(frames))], pa.list_(pa.float32(), 2)
        ),
        "timestamp": (frames / 30).astype(np.float32),
        "frame_index": frames,
        "episode_index": np.repeat(np.arange(len(lengths)), lengths),
    }


def lerobot_info(home):
    (home / "meta").mkdir(parents=True)
    features = {"action": {"dtype": "float32", "names": {"axes": ["a", "Lean"]}}}
    (home / "meta" / "info.json").write_text(json.dumps({"features": features}))


def test_lerobot_2_has_a_recording_for_each_episode(imported, labelled, tmp_path):
    lerobot_info(home := tmp_path / "in")
    for number in range(2):
        name = f"episode_{number:06}"
        table(home / "data/chunk-000" / f"{name}.parquet", episodes(20, first=100 * number))
        video = home / "videos/chunk-000/observation.images.screen" / f"{name}.mp4"
        footage(video, range(100 * number, 100 * number + 20))
    folders = imported(home)
    kinds = {channel.name: channel.kind for channel in folders[0].recording.channels}
    assert kinds == {"a": "button", "lean": "axis"}
    assert labelled(folders).of("lean") == {n: n / 1000 for n in [*range(20), *range(100, 120)]}


def test_lerobot_3_has_many_episodes_in_a_file(imported, labelled, tmp_path):
    lerobot_info(home := tmp_path / "in")
    table(home / "data/chunk-000/file-000.parquet", episodes(20, 25, 15))
    camera = "videos/observation.images.screen"
    listed = {"episode_index": [0, 1, 2], "data/chunk_index": [0] * 3, "data/file_index": [0] * 3}
    listed |= {f"{camera}/chunk_index": [0] * 3, f"{camera}/file_index": [0, 1, 1]}
    listed |= {f"{camera}/from_timestamp": [0, 0, 25 / 30]}
    table(home / "meta/episodes/chunk-000/file-000.parquet", listed)
    footage(home / camera / "chunk-000/file-000.mp4", range(20))
    footage(home / camera / "chunk-000/file-001.mp4", range(20, 60))
    built = labelled(imported(home))
    assert built.of("lean") == {n: n / 1000 for n in range(60)}
    assert [clip[0] for clip in built.clips] == [0, 20, 45]


def pictures(folder, names):
    folder.mkdir(parents=True)
    for number, name in names.items():
        Image.fromarray(numbered(number)).save(folder / name)


def test_udacitys_table_finds_its_pictures_after_a_move(imported, labelled, tmp_path):
    names = {n: f"center_2016_12_01_13_30_{48 + n // 10}_{n % 10}07.jpg" for n in range(30)}
    rows = [f"C:\\Users\\ada\\IMG\\{names[n]}, l.jpg, r.jpg, {n / 100}, 1, 0, 30.1" for n in names]
    pictures(tmp_path / "in" / "IMG", {n: name for n, name in names.items() if not 10 <= n < 15})
    (tmp_path / "in" / "driving_log.csv").write_text("\n".join(rows))
    (folder,) = imported(tmp_path / "in")
    assert imported(tmp_path / "in" / "driving_log.csv") == [folder]
    built = labelled([folder])
    assert built.of("steer") == {n: n / 100 for n in [*range(10), *range(15, 30)]}
    assert len(built.clips) == 2 and list(folder.path.parent.iterdir()) == [folder.path]


@pytest.mark.parametrize("header", ["image,steer", "steer"])
def test_any_pictures_need_a_rate_and_go_by_their_numbers(imported, labelled, tmp_path, header):
    pictures(tmp_path / "in", {n: f"f{n}.png" for n in range(12)})
    rows = [f"f{n}.png,{n / 100}".split(",")[-header.count(",") - 1 :] for n in range(12)]
    (tmp_path / "in" / "t.csv").write_text("\n".join([header, *map(",".join, rows)]))
    with pytest.raises(PlayshardError, match="--rate"):
        imported(tmp_path / "in")
    assert labelled(imported(tmp_path / "in", rate=10)).of("steer") == {
        n: n / 100 for n in range(12)
    }


def test_split_files_go_by_their_numbers_and_none_may_be_missing(imported, labelled, tmp_path):
    for part, start in ((1, 0), (2, 20), (10, 40)):
        footage(tmp_path / "in" / f"part{part}.mp4", range(start, start + 20))
    log = tmp_path / "all.csv"
    log.write_text("time,throttle\n" + "".join(f"{n / 30},{n / 1000}\n" for n in range(60)))
    (folder,) = imported(tmp_path / "in", actions=log)
    assert imported(*sorted((tmp_path / "in").iterdir()), actions=log) == [folder]
    assert labelled([folder]).of("throttle") == {n: n / 1000 for n in range(60)}
    (tmp_path / "in" / "part2.mp4").unlink()
    with pytest.raises(PlayshardError, match="may not be one session"):
        imported(tmp_path / "in", actions=log)


@pytest.mark.parametrize(
    "option",
    [{"scale": "a=0:9"}, {"rename": "a=b"}, {"shown": True}, {"rate": 30}, {"time_unit": "ms"}],
    ids=lambda option: next(iter(option)),
)
def test_an_option_that_cannot_be_honoured_is_refused(tmp_path, option):
    for name in ("owl/recording.mp4", "owl/inputs.csv", "ocap.mkv", "ocap.mcap", "alone/v.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    flag = f"--{next(iter(option))}".replace("_", "-")
    inputs = [tmp_path / "owl", tmp_path / "ocap.mkv"]
    result = playshard.import_recordings(inputs, tmp_path / "r", **option)
    assert [f"{flag} cannot be honoured" in one.cause for one in result.failures] == [True, True]
    with pytest.raises(PlayshardError, match=f"{flag}: no log"):
        playshard.import_recordings(tmp_path / "alone", tmp_path / "r", **option)
