"""The oddities of published datasets, none of which may need an option."""

import json
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

import playshard
from playshard.errors import PlayshardError
from playshard.logs.account import NOT_UNDERSTOOD, TYPED
from tests.capture.importers.test_datasets import chunk, down, episodes, footage, table, vpt_line
from tests.support import files_of, numbered, write_video


def labels(folder):
    return playshard.labels(folder.path).to_pydict()


def steps(values):
    return down(dict(enumerate(values)))


def unknown(values):
    return steps(value is None for value in values)


def vpt(tmp_path, lines):
    """The recorder writes its last frame twice."""
    video = footage(tmp_path / "6.0" / "v.mp4", [*range(len(lines)), len(lines) - 1], 20)
    video.with_suffix(".jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return video


def quiet_line(key="", chars="", menu=False):
    keyboard = {"keys": [f"key.keyboard.{key}"] * bool(key), "newKeys": [], "chars": chars}
    return vpt_line(15) | {"keyboard": keyboard, "isGuiOpen": menu, "stats": {}}


def test_vpts_number_keys_are_play_in_the_inventory_and_text_in_the_chat(
    imported, tmp_path, caplog
):
    def stay(opened_by):
        digit, still = quiet_line("3", "3", True), quiet_line(menu=True)
        return [quiet_line(opened_by), still, digit, still, *[quiet_line()] * 6]

    (folder,) = imported(vpt(tmp_path, stay("e") + stay("t")))
    assert steps(labels(folder)["key_3"]) == [2]
    assert np.flatnonzero(folder.log(0)["key_3"].confidence == 0).tolist() == [12, 13]
    assert "it ends at" not in caplog.text


def test_vpts_typed_keys_and_side_buttons_are_counted_and_a_shifted_digit_is_play(
    imported, tmp_path, caplog
):
    still = quiet_line(menu=True)
    lines = [quiet_line("e"), still, quiet_line("3", "#", True), still, *[quiet_line()] * 6]
    lines += [quiet_line("t"), still, *(quiet_line(c, c, True) for c in "was"), still, quiet_line()]
    lines[5] = lines[5] | {"mouse": lines[5]["mouse"] | {"buttons": [3], "newButtons": [3]}}
    with caplog.at_level("INFO"):
        (folder,) = imported(vpt(tmp_path, lines))
    assert steps(labels(folder)["key_3"]) == [2]
    assert f"3 {TYPED}" in caplog.text and f"1 {NOT_UNDERSTOOD}" in caplog.text


def test_vpts_nulls_are_unknown_even_in_the_first_line(imported, tmp_path):
    lines = [quiet_line("w") for _ in range(10)]
    lines[0] |= {"mouse": None, "keyboard": None}
    lines[3]["keyboard"], lines[5]["mouse"] = None, None
    lines[7]["mouse"]["buttons"], lines[8]["mouse"]["newButtons"] = None, None
    lines[8]["mouse"]["buttons"], lines[8]["keyboard"]["newKeys"] = [0], None
    found = labels(*imported(vpt(tmp_path, lines)))
    assert unknown(found["key_w"]) == [0, 3, 10] and unknown(found["mouse_dx"]) == [0, 5, 10]
    assert unknown(found["mouse_left"]) == [0, 5, 7, 10] and steps(found["mouse_left"]) == [8]


def lerobot(home, actions, file, statistics):
    table(home / "data/chunk-000/episode_000000.parquet", episodes(6) | {"action": actions})
    footage(home / "videos/chunk-000/screen/episode_000000.mp4", range(6))
    (home / "meta").mkdir()
    (home / "meta/info.json").write_text(json.dumps({"features": {"action": {"names": None}}}))
    (home / "meta" / file).write_text("\n".join(map(json.dumps, statistics)))
    return home


@pytest.mark.parametrize(
    "file, statistics",
    [
        ("stats.json", [{"action": {"min": [-200, 0], "max": [100, 0.5]}}]),
        (
            "episodes_stats.jsonl",
            [{"stats": {"action": {"min": [low, 0], "max": [100, 0.5]}}} for low in (-200, 0)],
        ),
    ],
)
def test_lerobots_wide_actions_are_scaled_alike_in_every_episode(
    imported, tmp_path, caplog, file, statistics
):
    actions = [[20.0 * n, 0.5] for n in range(6)]
    found = labels(*imported(lerobot(tmp_path / "in", actions, file, statistics)))
    assert found["action_0"] == pytest.approx([n / 10 for n in range(6)])
    assert found["action_1"] == [0.5] * 6 and "action_0 by 200" in caplog.text


def test_lerobots_matrices_are_read_row_by_row(imported, tmp_path):
    actions = [[[0.25, n], [0.5, -1.0]] for n in range(6)]
    statistics = [{"action": {"min": [[0, 0], [0, -1]], "max": [[1, 5], [1, 1]]}}]
    found = labels(*imported(lerobot(tmp_path / "in", actions, "stats.json", statistics)))
    assert [found[f"action_{n}"][2] for n in range(4)] == pytest.approx([0.25, 0.4, 0.5, -1])


def test_lerobots_numbered_choices_are_buttons(imported, tmp_path):
    statistics = [{"action": {"min": [0], "max": [3]}}]
    actions = pa.array([0, 2, 2, 1, 0, 2])
    found = labels(*imported(lerobot(tmp_path / "in", actions, "stats.json", statistics)))
    assert [steps(found[f"action_{n}"]) for n in range(4)] == [[0, 4], [3], [1, 2, 5], []]


class Trap:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def minerl(tmp_path, separator="$", frames=20):
    home = footage(tmp_path / "in/v3_odd_grape-7/recording.mp4", range(frames), 20).parent
    actions = {
        "forward": np.arange(12) // 6,
        "camera": np.array([[-0.3, 0.15 * n] for n in range(12)], np.float32),
        "nearbyCraft": np.array(["none"] * 11 + ["furnace"]),
        "chat": np.array([Trap(tmp_path / "unpickled")] * 12),
    }
    arrays = {f"action{separator}{name}": array for name, array in actions.items()}
    np.savez_compressed(home / "rendered.npz", reward=np.zeros(12), **arrays)
    return home


@pytest.mark.parametrize("separator", "$_")
def test_minerls_last_action_leads_to_the_last_frame(imported, tmp_path, caplog, separator):
    (folder,) = imported(minerl(tmp_path, separator).parent)
    found = labels(folder)
    assert found["key_w"] == [None] * 7 + [0] * 6 + [1] * 6 + [None]
    assert found["mouse_dx"][7:19] == pytest.approx(range(12), abs=1e-4)
    assert found["mouse_dy"][7] == pytest.approx(-2) and steps(found["nearbycraft"]) == [18]
    assert not (tmp_path / "unpickled").exists() and "objects: chat" in caplog.text
    assert "grape" not in "".join(files_of(folder.path.parent))


def test_minerls_arrays_must_be_whole_and_fit_the_video(imported, tmp_path):
    home = minerl(tmp_path, frames=9)
    with pytest.raises(PlayshardError, match="12 steps, and its video has 9 frames"):
        imported(home)
    (home / "rendered.npz").write_bytes((home / "rendered.npz").read_bytes()[:300])
    with pytest.raises(PlayshardError, match="not a readable archive"):
        imported(home)


def test_minerls_steps_beyond_a_short_video_are_counted(imported, tmp_path, caplog):
    home = minerl(tmp_path)
    (home / "metadata.json").write_text(json.dumps({"true_video_frame_count": 25}))
    imported(home)
    assert "its last 4 steps come after the video's end" in caplog.text


def npy(shape, kind="|i1"):
    header = f"{{'descr': '{kind}', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header


@pytest.mark.parametrize(
    "data, compression, message",
    [
        (npy((1 << 21,)) + bytes(1 << 21), zipfile.ZIP_DEFLATED, "2,097,152 steps"),
        (npy((1 << 23,)) + bytes(1 << 23), zipfile.ZIP_DEFLATED, "more than 4 MiB"),
        (npy((9,)) + bytes(9), zipfile.ZIP_BZIP2, "not compressed as"),
        (npy((9, 200)) + bytes(1800), zipfile.ZIP_STORED, "more than 128 values"),
        (npy((9, 0)), zipfile.ZIP_STORED, "of one length"),
        (npy((1 << 70,)), zipfile.ZIP_STORED, "not a readable"),
        (npy("(9,"), zipfile.ZIP_STORED, "not a readable"),
        (npy((9,), "O"), zipfile.ZIP_STORED, "not a readable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_minerls_limits(imported, tmp_path, monkeypatch, data, compression, message):
    monkeypatch.setattr("playshard.capture.importers.minerl.MAX_BYTES", 4 << 20)
    home = minerl(tmp_path)
    with zipfile.ZipFile(home / "rendered.npz", "w", compression) as archive:
        archive.writestr("action$forward.npy", data)
    with pytest.raises(PlayshardError, match=message):
        imported(home)


def test_nitrogens_gamepad_is_painted_in_a_video_of_another_size(imported, built, tmp_path):
    described = chunk(tmp_path / "in", 0, resolution=[96, 128]) / "metadata.json"
    facts = json.loads(described.read_text()) | {"bbox_controller_overlay": [80, 60, 40, 20]}
    described.write_text(json.dumps(facts))
    pictures = np.array([numbered(n) for n in range(30)])
    pictures[:, 30:40, 40:60] = np.arange(30)[:, None, None, None] * 8
    write_video(tmp_path / "in" / "v.mp4", pictures, fps=60)
    ((frames, _, _),) = built(*imported(tmp_path / "in"), shortest_clip=1)
    assert len(np.unique(frames[:, 30:40, 40:60].reshape(-1, 3), axis=0)) == 1
    assert np.array_equal(frames[:, :28], pictures[:, :28])


@pytest.mark.parametrize(
    "name, header, mark, inner",
    [
        ("data.txt", "", " ", ""),
        ("labels", "image steer", " ", "img"),
        ("drive.log", "image,steer", ",", ""),
    ],
)
def test_a_table_beside_pictures_is_found_whatever_its_suffix(
    imported, tmp_path, name, header, mark, inner
):
    (home := tmp_path / "in").joinpath(inner).mkdir(parents=True)
    for n in range(10):
        Image.fromarray(numbered(n)).save(home / inner / f"{n}.png")
    (home / "README").write_text("Ten pictures of a drive.")
    (home / name).write_text("\n".join([header, *(f"{n}.png{mark}{n / 100}" for n in range(10))]))
    (folder,) = imported(home, rate=10)
    assert labels(folder)["steer" if header else "column_2"] == [n / 100 for n in range(10)]
    assert imported(home / name, rate=10) == [folder]


def test_pictures_beside_a_video_are_mentioned_with_advice_that_works(imported, tmp_path, caplog):
    home = footage(tmp_path / "in/preview.mp4", range(10), 10).parent
    for n in range(10):
        Image.fromarray(numbered(20 + n)).save(home / f"{n}.png")
    rows = (f"{n / 10},{n}.png,{n / 100}" for n in range(10))
    (home / "log.csv").write_text("\n".join(["time,image,steer", *rows]))
    assert len(imported(home)) == 1 and "log.csv names pictures" in caplog.text
    assert labels(*imported(home / "log.csv"))["steer"] == [n / 100 for n in range(10)]


def test_json_lines_beside_pictures_may_be_called_json(imported, tmp_path):
    (home := tmp_path / "in").mkdir()
    rows = [{"image": f"{n}.png", "steer": n / 100} for n in range(10)]
    for n, row in enumerate(rows):
        Image.fromarray(numbered(n)).save(home / row["image"])
    (home / "labels.json").write_text("\n".join(map(json.dumps, rows)))
    assert labels(*imported(home, rate=10))["steer"] == [row["steer"] for row in rows]
