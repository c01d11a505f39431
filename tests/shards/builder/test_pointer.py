"""A pointer from a user's table to a dataset: its place, its cursor and its delay."""

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import playshard
from playshard.errors import PlayshardError
from playshard.recordings import tables
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.schemas.pointer import CURSOR, POINTER_NAMES, Cursor
from playshard.schemas.tables import Series
from playshard.shards.dataset import Dataset
from playshard.timing.pointer import LAGS, pointer_delay
from tests.support import build_unpainted, write_video

WHOLE = {"filters": {"footage": "none"}, "shortest_clip": 1, "codec": "npy"}
# The log has this many rows for each frame, the first of them a little after it.
ROWS = 6
# In the picture of `ruler`, red and green are a pixel's column and row times this.
SHADES = 2


def imported(folder, name, pictures, columns, delay=0, **options):
    folder.mkdir(exist_ok=True)
    write_video(folder / f"{name}.mp4", pictures)
    pyarrow.csv.write_csv(pa.table(columns), folder / f"{name}.csv")
    result = playshard.import_recordings(
        folder / f"{name}.mp4", folder / name, workers=0, **options
    )
    result.raise_on_failure()
    (recording,) = (folder / name).glob("[!.]*")
    if delay is not None:
        playshard.tag(recording, delay=delay)
    return recording


def built(recording, dataset, **recipe):
    """Return a dataset's frames in order, and its actions by channel."""
    build_unpainted(recording, dataset, **WHOLE | recipe).raise_on_failure()
    clips = sorted(playshard.load(dataset), key=lambda clip: clip["json"]["start"])
    frames, actions = (np.concatenate([c[n][:, 0] for c in clips]) for n in ("frames", "actions"))
    return frames, dict(zip(clips[0]["json"]["channels"], actions.T, strict=True))


def row_times(frames):
    return (np.arange(frames * ROWS + 1) / ROWS + 0.5 / ROWS - 1 / ROWS) / 30


def ruler(width, height):
    rows, columns = np.mgrid[:height, :width] * SHADES
    return np.dstack([columns, rows, np.full_like(rows, 255)]).astype(np.uint8)


@pytest.mark.parametrize("seed", range(9))
def test_a_position_follows_the_picture_through_import_crop_fit_rate_and_labels(
    seed, tmp_path, monkeypatch
):
    chance, frames = np.random.default_rng(seed), 36
    size = chance.integers(60, 120, 2)
    places = chance.integers(-4, size + 4, (frames * ROWS + 1, 2))
    buttons = np.zeros((2, len(places)), int)
    for start in range(2, len(places) - 5 * ROWS, 5 * ROWS):
        for button in buttons:
            first = start + chance.integers(2 * ROWS)
            button[first : first + chance.integers(1, ROWS)] = 1
    places[places == size] = 0
    columns = {"time": row_times(frames), "pointer_x": places[:, 0], "pointer_y": places[:, 1]}
    columns |= {"mouse_left": buttons[0], "mouse_back": buttons[1]}
    pictures = [ruler(*size)] * frames
    recording = imported(tmp_path, "play", pictures, columns)
    corner = chance.integers(0, 12, 2)
    recipe = {
        "crop": tuple(map(int, (*corner, *(size - corner - chance.integers(0, 12, 2))))),
        "size": tuple(map(int, chance.integers(120, 200, 2))),
        "fit": ("stretch", "crop", "pad")[seed % 3],
        "fps": (30, 15, 10)[seed // 3],
        "pointer": "off",
    }
    if seed % 2:  # The log is then too long to hold, and is thinned.
        monkeypatch.setattr(tables, "WINDOW_ROWS", 100)
    shown, actions = built(recording, tmp_path / "first", **recipe)

    # What the picture holds of the video is read off its colours.
    held = shown[0][shown[0][..., 2] > 128][:, :2] / SHADES
    each, last, checked = ROWS * 30 // recipe["fps"], (0.5, 0.5), 0
    presses = np.flatnonzero((np.diff(buttons, prepend=0) > 0).any(axis=0))
    for step, (x, y, is_shown) in enumerate(np.column_stack([actions[n] for n in POINTER_NAMES])):
        rows = range(step * each + 1, (step + 1) * each + 1)
        place = places[next((row for row in presses if row in rows), rows[-1])]
        margin = min(*(place - held.min(axis=0)), *(held.max(axis=0) - place))
        assert is_shown == (margin >= 0) or abs(margin) <= 1
        if is_shown:
            pixel = (np.multiply((x, y), recipe["size"]) + 0.5).astype(int)
            column, row = np.minimum(pixel, np.subtract(recipe["size"], 1))
            assert np.abs(shown[step, row, column, :2] / SHADES - place).max() <= 1
            last, checked = (x, y), checked + 1
        assert (x, y) == last
    assert checked and len(shown) == frames * recipe["fps"] // 30

    table = playshard.labels(recording)
    again = imported(tmp_path, "again", pictures, dict(zip(table.column_names, table, strict=True)))
    for name, values in built(again, tmp_path / "second", **recipe)[1].items():
        assert np.allclose(values, actions[name], atol=1e-6), name


def wandering(frames, seed=0):
    """Return a pointer's pixel in each row of a log: it glides from place to place, and rests."""
    chance, parts, here = np.random.default_rng(seed), [], np.array([60, 40])
    while sum(map(len, parts)) <= frames * ROWS:
        there, glide = chance.integers(10, (110, 70)), chance.integers(30, 60)
        shares = (1 - np.cos(np.linspace(0, np.pi, glide))) / 2
        parts += [here + shares[:, None] * (there - here), np.tile(there, (60, 1))]
        here = there
    return np.concatenate(parts)[: frames * ROWS + 1].round().astype(int)


def game(places, lag_rows, draws):
    """Yield a game's frames. It draws a cursor, or only lights up the tile under the pointer."""
    noise = np.random.default_rng(1).integers(60, 130, (12, 16, 1), np.uint8).repeat(3, 2)
    scenery = cv2.resize(noise, (128, 96), interpolation=cv2.INTER_CUBIC)
    for x, y in places[(np.arange(len(places) // ROWS) * ROWS - lag_rows).clip(0)].tolist():
        picture = scenery.copy()
        if draws:
            corners = np.array([(x, y), (x + 9, y + 4), (x + 3, y + 11)])
            cv2.fillPoly(picture, [corners], (255, 255, 255))
            cv2.polylines(picture, [corners], True, (0, 0, 0))
        else:
            picture[y // 16 * 16 :][:16, x // 16 * 16 :][:, :16] = 230
        yield picture


def played(folder, draws, lag_rows=0, delay=None, cursor=None):
    places = wandering(100)
    columns = {"time": row_times(100), "pointer_x": places[:, 0], "pointer_y": places[:, 1]}
    recording = imported(folder, "play", game(places, lag_rows, draws), columns, delay)
    if cursor:
        log = dict(RecordingFolder.open(recording).log(0)) | {CURSOR: Series.of([-1e9], [cursor])}
        tables.write_log(log_path(recording, 0), log)
    return recording, places


@pytest.mark.parametrize(
    "recipe", [{}, {"fps": 60, "size": (256, 256), "fit": "pad"}, {"codec": "h264", "fps": 10}]
)
def test_a_cursor_is_drawn_on_the_frame_after_the_step_that_put_it_there(tmp_path, recipe):
    recording, _ = played(tmp_path, draws=False, delay=0.05)
    frames, actions = built(recording, tmp_path / "drawn", **recipe)
    bare, _ = built(recording, tmp_path / "bare", pointer="off", **recipe)
    size = frames.shape[2:0:-1]
    places = np.column_stack([actions["pointer_x"], actions["pointer_y"]]) * size
    for place, with_cursor, without in zip(places, frames[1:], bare[1:], strict=False):
        changed = np.argwhere(np.abs(with_cursor[..., 1] - without[..., 1].astype(int)) > 35)
        assert np.abs(changed.min(axis=0)[::-1] - place).max() < (3.5 if "codec" in recipe else 2)
        assert np.ptp(changed, axis=0).max() <= 12
    assert len(np.unique(places, axis=0)) > len(places) / 4


def test_a_games_own_cursor_gets_no_second_one_and_shows_the_delay(tmp_path):
    recording, _ = played(tmp_path, draws=True, lag_rows=15)
    frames, actions = built(recording, tmp_path / "set")
    player = RecordingFolder.open(recording).recording.players[0]
    assert player.delay_source == "measured" and abs(player.delay / 1e6 - 15 / ROWS / 0.03) < 4
    stored = np.rint(np.column_stack([actions["pointer_x"], actions["pointer_y"]]) * (128, 96))
    # Row 0 is the first frame's, and each frame of this game is drawn from the row of its own.
    redrawn = game(stored.astype(int).repeat(ROWS, axis=0), 0, draws=True)
    assert all(np.array_equal(*pair) for pair in zip(frames[1:], redrawn, strict=False))
    assert (
        (built(recording, tmp_path / "twice", pointer="draw")[0] != frames)[1:].any((1, 2, 3)).all()
    )


def test_of_delays_that_fit_a_cursor_alike_the_shortest_is_taken(tmp_path):
    # The pointer reports in every third row, so a lag of 16, 17 or 18 rows gives the same frames.
    places = wandering(100)[::3].repeat(3, axis=0)[: 100 * ROWS + 1]
    columns = {"time": row_times(100), "pointer_x": places[:, 0], "pointer_y": places[:, 1]}
    recording = imported(tmp_path, "play", game(places, 16, draws=True), columns, None)
    delay = pointer_delay(RecordingFolder.open(recording), 0, [Cursor.SYSTEM], LAGS)
    assert delay / 1e6 == pytest.approx(16 / ROWS / 0.03, abs=0.5 / ROWS / 0.03)


@pytest.mark.parametrize(
    ("draws", "mode", "is_shown"), [(True, "auto", 1), (False, "auto", 0), (False, "own", 1)]
)
def test_a_hidden_pointer_is_shown_only_if_the_game_draws_it(tmp_path, draws, mode, is_shown):
    recording, places = played(tmp_path, draws, delay=0, cursor=Cursor.HIDDEN)
    assert set(playshard.labels(recording)["pointer_shown"].to_pylist()[:-1]) == {draws}
    frames, actions = built(recording, tmp_path / "set", pointer=mode)
    assert set(actions["pointer_shown"]) == {is_shown}
    assert (np.ptp(actions["pointer_x"]) > 0) == is_shown
    assert np.array_equal(frames, list(game(places, 0, draws))[: len(frames)])


def test_statistics_count_a_position_only_while_it_is_shown(tmp_path):
    columns = {"frame": range(40), "pointer_x": [16] * 5 + [48] * 5 + [None] * 30}
    columns |= {"pointer_y": [12] * 10 + [None] * 30, "pointer_shown": [1] * 10 + [0] * 30}
    built(imported(tmp_path, "play", [ruler(64, 48)] * 40, columns), tmp_path / "set")
    found = playshard.load(tmp_path / "set").statistics("train")
    assert (found["pointer_x"].steps, found["pointer_x"].mean) == (10, 0.5)
    assert (found["pointer_x"].pressed, found["pointer_y"].pressed) == (0.1, 0)
    assert found["pointer_shown"].mean == 0.25


def test_a_list_of_events_and_a_place_on_the_desktop_give_a_pointer(tmp_path):
    columns = {
        "time": [0.11, 0.21, 0.22, 0.23, 0.34],
        "key": ["w", None, "Button.left", None, "Button.left"],
        "event": ["press", "move", "press", "move", "release"],
        "x": [None, 1016, None, 1048, None],
        "y": [None, 524, None, 524, None],
    }
    options = {"rename": {"x": "pointer_x", "y": "pointer_y"}}
    options["scale"] = {"pointer_x": (1000, 1064), "pointer_y": (500, 548)}
    recording = imported(tmp_path, "play", [ruler(64, 48)] * 10, columns, **options)
    table = playshard.labels(recording).to_pydict()
    assert table["pointer_shown"] == [0] * 6 + [1] * 4 and table["mouse_left"].index(1) == 6
    assert table["pointer_x"][5:8] == [0.5, 0.25, 0.75]


def test_a_pointer_in_another_unit_than_the_videos_pixels_is_mentioned(tmp_path, caplog):
    columns = {"frame": range(10), "pointer_x": range(0, 200, 20), "pointer_y": [5] * 10}
    imported(tmp_path, "play", [ruler(64, 48)] * 10, columns)
    assert "off the picture in 6 of 10 rows" in caplog.text and "--scale" in caplog.text
    caplog.clear()
    imported(tmp_path, "scaled", [ruler(64, 48)] * 10, columns, scale={"pointer_x": (0, 200)})
    assert "off the picture" not in caplog.text


@pytest.mark.parametrize("channels", ["pointer_x", "aim:position"])
def test_half_a_pointer_is_refused(tmp_path, channels):
    columns = {"frame": range(10), "pointer_x": [5] * 10, "aim": [0.5] * 10}
    with pytest.raises(PlayshardError, match="a pointer has pointer_x and pointer_y"):
        imported(tmp_path, "play", [ruler(64, 48)] * 10, columns, channels=channels)


def test_an_engines_pointer_needs_no_channel_that_says_when_it_is_shown(tmp_path):
    channels = dict.fromkeys(POINTER_NAMES[:2], "position")
    with playshard.RecordingWriter(tmp_path / "r", channels, people=False, lossless=True) as writer:
        for name in channels:
            writer.add_event(0, name, 0.5)
        for _ in range(3):
            writer.add_frame(ruler(64, 48))
    frames, actions = built(writer.path, tmp_path / "set", crop=(0, 0, 64, 32))
    assert {name: set(own) for name, own in actions.items()} == {
        "pointer_x": {0.5},
        "pointer_y": {0.75},
    }
    assert (frames != ruler(64, 32)).any(axis=(1, 2, 3)).tolist() == [False, True, True]
    with pytest.raises(PlayshardError, match="Give both"):
        playshard.EventLog({"pointer_x": "position"}).action_log(np.arange(3))


def test_recordings_without_a_pointer_still_build_beside_those_with_one(tmp_path, caplog):
    columns = {"frame": range(20), "mouse_left": [0, 1] * 10}
    old = imported(tmp_path, "old", [ruler(64, 48)] * 20, columns)
    columns |= {"pointer_x": [5] * 20, "pointer_y": [5] * 20, "mouse_back": [0] * 20}
    new = imported(tmp_path, "new", [255 - ruler(64, 48)] * 20, columns)
    built(old, tmp_path / "grown")
    for given, dataset in (([old, new], "both"), (new, "grown")):
        caplog.clear()
        frames, actions = built(given, tmp_path / dataset)
        assert (len(frames), list(actions)) == (40, ["mouse_left"])
        assert "pointer_x" in caplog.text and "--union" in caplog.text
    assert len(built([old, new], tmp_path / "union", union=True)[1]) == 5
    assert Dataset.open(tmp_path / "union").manifest.format == 3
