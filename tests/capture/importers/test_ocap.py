import io
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import CompressionType, IndexType, Writer

import playshard as package
from playshard.capture.importers import control_events
from playshard.capture.importers.mcap import MAGIC, Mcap
from playshard.errors import PlayshardError
from playshard.media.reader import Video
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.keys import MOVEMENT_KEYS
from playshard.schemas.recording import Tags
from playshard.schemas.time import MILLISECOND, SECOND
from tests.support import beat, build_unpainted, files_of

VERSIONS = ("0.3.2", "0.4.2", "0.5.1")
KEYS = {"t": 84, "e": 69, "s": 83, "x": 88, "space": 32, "c": 67}
EPOCH = 1_750_000_000 * SECOND


def write_mcap(path, messages, **options):
    with path.open("wb") as file:
        writer, channels = Writer(file, **options), {}
        writer.start("owa")
        for topic, time, fields in sorted(messages, key=lambda message: message[1]):
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, "json", 0)
            writer.add_message(channels[topic], EPOCH + time, json.dumps(fields).encode(), 0)
        writer.finish()
    return path


def screens(count):
    return [("screen", t, {"pts": t, "utc_ns": EPOCH + t}) for t in beat(count).tolist()]


@pytest.mark.parametrize("version, count", list(zip(VERSIONS, (49, 34, 18), strict=True)))
def test_each_letter_appears_after_its_press(footage, tmp_path, imported, built, version, count):
    path = footage / "ocap" / f"{version}.mcap"
    (folder,) = imported(path, keys=tuple(KEYS))
    assert folder.recording.views[0].frames == count
    with path.open("rb") as file:
        typed = [json.loads(m.data) for _, _, m in make_reader(file).iter_messages(["keyboard"])]
    for key, code in KEYS.items():
        presses = typed.count({"event_type": "press", "vk": code})
        assert (folder.log(0)[f"key_{key}"].value == 1).sum() == presses > 0

    build_unpainted(folder.path, tmp_path / "set", shortest_clip=1, size=(64, 48))
    kept = package.load(tmp_path / "set")
    typed = [kept.channels.index(f"key_{key}") for key in ("t", "e", "x", "space")]
    assert not np.concatenate([clip["actions"][..., typed] for clip in kept]).any()
    # The S of Ctrl-S is pressed with a hand on the mouse, and may stay. That of the text may not.
    saves = [clip["actions"][:, 0, kept.channels.index("key_s")] for clip in kept]
    assert sum(np.count_nonzero(np.diff(down, prepend=0) > 0) for down in saves) <= 1
    clips = built(folder.update(Tags(delay=0).apply(RecordingFolder.open(folder.path).recording)))
    line = np.concatenate([frames[:, 70:130, :200, 1] for frames, _, _ in clips]).astype(int)
    # The caret is thin, so a step that changes more pixels than it has shows a new character.
    appears = np.flatnonzero((np.abs(np.diff(line, axis=0)) > 60).sum(axis=(1, 2)) > 30) + 1
    pressed = []
    for key in ("t", "e", "s", "x", "space"):
        down = np.concatenate([actions[f"key_{key}"] for _, actions, _ in clips])
        pressed += np.flatnonzero(np.diff(down, prepend=0) > 0).tolist()
    pressed = sorted(pressed)[:9]  # "test text"; Ctrl-S follows.
    assert len(appears) >= 7
    for step in appears:
        assert any(1 <= step - press <= 3 for press in pressed), (appears, pressed)
    assert all(appears > pressed[: len(appears)])

    stored = files_of(tmp_path / "datasets") | files_of(folder.path)
    for title in ("test.txt", "메모장", "Visual Studio", "pyproject"):
        assert not any(title.encode() in data for data in stored.values())


@pytest.mark.parametrize("version", VERSIONS[:2])
def test_the_pointer_is_on_the_cursor_that_ocap_captured(footage, imported, version):
    (folder,) = imported(footage / "ocap" / f"{version}.mcap")
    log, frames, size = folder.log(0), folder.frames(0), folder.recording.views[0].size
    click = log["mouse_left"].presses[0]
    x, y = (round(log[f"pointer_{a}"].at(click) * side) for a, side in zip("xy", size, strict=True))
    (picture,) = Video(folder.video(0)).at(frames.video_time[frames.time > click][:1])
    # The cursor is an I on an empty page, and points with about its middle.
    dark = np.argwhere(picture.rgb()[y - 40 : y + 41, x - 40 : x + 41, 1] < 128)
    assert np.abs((dark.min(axis=0) + dark.max(axis=0)) / 2 - 40).max() <= 2
    # The last click is on another window.
    assert log["pointer_shown"].at(log["mouse_left"].presses[[0, -1]]).tolist() == [1, 0]


def test_a_log_that_waits_on_the_disk_gives_the_same_pointer(video, imported, monkeypatch):
    monkeypatch.setattr(control_events, "BLOCK_EVENTS", 7)
    times = beat(60).tolist()
    moves = [("mouse", t, {"event_type": "move", "x": n, "y": 12}) for n, t in enumerate(times)]
    path = video("a.mp4")
    write_mcap(path.with_suffix(".mcap"), screens(60) + moves)
    assert (imported(path)[0].log(0)["pointer_x"].at(times) * 64).tolist() == list(range(60))


def test_a_maximized_window_has_its_unseen_border_above_too(video, imported):
    path = video("a.mp4")
    screen = [(*one[:2], one[2] | {"source_shape": [1920, 1040]}) for one in screens(60)]
    messages = [
        ("window", 0, {"rect": [-8, -8, 1928, 1048]}),
        ("mouse", 0, {"event_type": "move", "x": 480, "y": 260}),
    ]
    write_mcap(path.with_suffix(".mcap"), screen + messages)
    log = imported(path)[0].log(0)
    assert [log[f"pointer_{axis}"].at(SECOND) for axis in "xy"] == [0.25, 0.25]


def test_only_movement_keys_are_kept_by_default(footage, imported):
    (folder,) = imported(footage / "ocap" / "0.5.1.mkv")
    keys = {name for name in folder.log(0) if name.startswith("key_")}
    assert keys == {f"key_{key}" for key in MOVEMENT_KEYS}


@pytest.mark.parametrize("share, presses", [(0.9, 4), (0.6, 4), (0.1, None)])
def test_a_real_file_cut_short_imports(footage, tmp_path, imported, caplog, share, presses):
    data = (footage / "ocap" / "0.4.2.mcap").read_bytes()
    (tmp_path / "a.mcap").write_bytes(data[: int(share * len(data))])
    shutil.copyfile(footage / "ocap" / "0.4.2.mkv", tmp_path / "a.mkv")
    (folder,) = imported(tmp_path / "a.mcap", keys=("t",))
    assert folder.recording.views[0].frames == 34
    if presses:
        assert np.nansum(folder.log(0)["key_t"].value) == presses
    else:
        assert not folder.recording.channels and "cut off" in caplog.text


@pytest.mark.parametrize("compression", CompressionType)
def test_a_chunk_cut_short_gives_its_first_part(video, imported, caplog, compression):
    path = video("a.mp4", 150)
    moves = [("mouse/raw", i * MILLISECOND, {"last_x": 1, "last_y": i}) for i in range(5000)]
    options = {"compression": compression, "index_types": IndexType.NONE}
    log = write_mcap(path.with_suffix(".mcap"), screens(150) + moves, **options)
    log.write_bytes(log.read_bytes()[: log.stat().st_size * 3 // 4])
    (folder,) = imported(path)
    moved = folder.log(0)["mouse_dx"].at(folder.frames(0).time)
    assert (moved[:40] == 1).all() and np.isnan(moved[140:]).all()
    assert "cut off" in caplog.text


def test_held_keys_both_modifiers_and_the_mouse(video, imported):
    def key(milliseconds, event, code):
        return "keyboard", milliseconds * MILLISECOND, {"event_type": event, "vk": code}

    messages = [
        ("keyboard/state", -SECOND, {"buttons": [0x10, 0xA0]}),
        *(key(90, "press", 0xA1), key(190, "release", 0xA0), key(290, "release", 0xA1)),
        ("mouse/raw", -SECOND, {"last_x": 99, "last_y": 0}),
        ("mouse/raw", SECOND, {"dx": -4, "dy": 2}),
        ("mouse", SECOND, {"event_type": "scroll", "dy": -1}),
        ("mouse", SECOND, {"event_type": "click", "button": "right", "pressed": True}),
        ("mouse", SECOND, {"event_type": "click", "button": "x2", "pressed": True}),
    ]
    path = video("a.mp4")
    write_mcap(path.with_suffix(".mcap"), screens(60) + messages)
    log = imported(path)[0].log(0)
    assert log["key_shift"].at(beat(12)).tolist() == [1] * 9 + [0] * 3
    assert [np.nansum(log[f"mouse_{name}"].value) for name in ("dx", "dy", "wheel")] == [-4, 2, -1]
    for button in ("mouse_right", "mouse_forward"):
        assert log[button].at(beat(60)).tolist() == [0] * 30 + [1] * 30


def test_the_log_of_another_video_is_refused(footage, video, imported):
    with pytest.raises(PlayshardError, match="do not name the frames"):
        imported(video("a.mp4"), actions=footage / "ocap" / "0.3.2.mcap")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    path = write_mcap(tmp_path_factory.mktemp("mcap") / "a.mcap", screens(90), chunk_size=1000)
    return path, path.read_bytes(), [(time, data) for _, time, data in Mcap(path)]


@given(st.data())
def test_any_cut_or_flipped_byte_gives_only_true_messages(sample, data):
    path, whole, messages = sample
    place = data.draw(st.integers(len(MAGIC), len(whole) - 1))
    rest = data.draw(st.sampled_from([b"", bytes([whole[place] ^ 0xFF]) + whole[place + 1 :]]))
    path.write_bytes(whole[:place] + rest)
    assert len(messages) == 90
    found = [(time, data) for _, time, data in Mcap(path)]
    assert set(found) <= set(messages)
    # All the chunks that end before the damage are whole, and must be read.
    chunks = make_reader(io.BytesIO(whole)).get_summary().chunk_indexes
    intact = [c.message_end_time for c in chunks if c.chunk_start_offset + c.chunk_length <= place]
    due = [m for m in messages if m[0] <= max(intact, default=0)]
    assert found[: len(due)] == due
