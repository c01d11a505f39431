"""The filters keep the play of many kinds of game, and leave out only what they can prove."""

import itertools

import cv2
import numpy as np
import pytest

from playshard.recordings.drafts import new_draft
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Player, Recording, View, recording_id
from playshard.schemas.tables import Frames, Series
from playshard.shards.builder.cutting import select_clips
from tests.support import beat, write_video

FPS = 20
KINDS = {"mouse_dx": Kind.DELTA, "left_x": Kind.AXIS, "throttle": Kind.TRIGGER}
NOISE = np.random.default_rng(0).integers(0, 255, (12, 400, 3), np.uint8)
WORLD = cv2.resize(NOISE, None, fx=8, fy=4, interpolation=cv2.INTER_CUBIC)


def scene(x, world=WORLD):
    return np.take(world, np.arange(64) + round(x), axis=1, mode="wrap")


def during(count, *spans):
    """Return a value for each frame, which is 1 from each start up to its stop."""
    return sum((np.arange(count) >= a) & (np.arange(count) < b) for a, b in spans) * 1.0


def taps(count, frames):
    return during(count, *((frame, frame + 1) for frame in frames))


def walked(speed):
    """Return where the player is on each frame, given the speed after each."""
    return np.append(0, np.cumsum(speed[:-1]))


def frozen(places, start, stop):
    return [places[start - 1] if start <= i < stop else place for i, place in enumerate(places)]


@pytest.fixture
def select(tmp_path):
    """Return a function that records pictures with a log, and decides what a build would keep."""
    numbers = itertools.count()

    def select(pictures, log, fps=FPS, rate=FPS, menus=False):
        name, times = f"r{next(numbers)}", beat(len(pictures), rate)
        height, width = pictures[0].shape[:2]
        channels = [Channel(name=one, kind=KINDS.get(one, Kind.BUTTON)) for one in log]
        recording = Recording(
            id=recording_id(name),
            source="import",
            people=True,
            channels=channels,
            views=[View(video="p1.mp4", width=width, height=height, frames=len(times), fps=rate)],
            players=[Player()],
        )
        with new_draft(tmp_path, name, recording.id) as draft:
            write_video(draft.path / "p1.mp4", pictures, fps=rate)
            series = {one: Series.of(times, values * 1.0) for one, values in log.items()}
            folder = draft.commit(recording, [Frames.unbroken(times)], [series])
        shape = Shape.model_construct(fps=fps, channels=channels, state=(), players=1)
        return select_clips(folder, Recipe(filters={"not_playing": menus}), shape)

    return select


def is_whole(selection):
    """Tell whether every step is kept, as one unbroken stretch."""
    return not selection.lost and all(clip.continues for clip in selection.clips[1:])


def lost(selection):
    return {reason: (rows[0], rows[-1] + 1) for reason, rows in selection.lost.items()}


@pytest.mark.parametrize("board", [scene(0), scene(0) // 32 + 200, scene(0) // 32])
def test_a_long_think_keeps_the_board_before_the_click(select, board):
    moved = board.copy()
    moved[8:16, 8:16] = 255 - moved[8:16, 8:16]
    selection = select([board] * 261 + [moved] * 19, {"mouse_left": taps(280, [10, 260])})
    assert lost(selection) == {"idle": (111, 244)}


def test_a_turn_based_game_keeps_its_waits_and_its_moves_into_walls(select):
    right = taps(300, [*range(5, 80, 3), *range(120, 200, 10), *range(230, 290, 7)])
    moves = right * (1 - during(300, (40, 60), (100, 200), (250, 270)))
    assert is_whole(select([scene(8 * x) for x in walked(moves)], {"right": right}))


def test_a_game_of_taps_loses_only_the_word_that_its_picture_did_not_answer(select):
    frames = np.arange(5, 800, 5)
    keys = np.random.default_rng(0).choice(list("wasd"), len(frames))
    keys[80:86] = list("wassad")
    moves = taps(800, np.delete(frames, np.s_[80:86]))
    log = {f"key_{key}": taps(800, frames[keys == key]) for key in "wasd"}
    start, stop = lost(select([scene(8 * x) for x in walked(moves)], log))["typing"]
    assert 340 < start < frames[80] and frames[85] < stop < 500


def test_a_picture_that_ignores_the_presses_that_otherwise_move_it_is_frozen(select):
    right = taps(300, range(5, 300, 10))
    pictures = [scene(8 * x) for x in frozen(walked(right), 100, 200)]
    assert lost(select(pictures, {"right": right})) == {"frozen": (97, 200)}


def test_pushing_at_a_locked_door_and_then_turning_round_is_play(select):
    right = during(300, (0, 100)) + taps(300, range(110, 210, 20))
    left = during(300, (220, 300))
    pictures = [scene(x) for x in walked(2 * (during(300, (0, 100)) - left))]
    assert is_whole(select(pictures, {"right": right, "left": left}))


@pytest.mark.parametrize("stop", [90, 160])
def test_a_capture_that_freezes_in_the_midst_of_motion_is_left_out(select, stop):
    pictures = [scene(2 * x) for x in frozen(range(160), 60, stop)]
    log = {"right": np.ones(160), "jump": taps(160, range(8, 160, 20))}
    assert lost(select(pictures, log)) == {"frozen": (60, stop)}


@pytest.mark.parametrize(("picture", "reason"), [(scene(0), "frozen"), (0 * scene(0), "black")])
def test_a_capture_that_never_shows_anything_new_is_left_out(select, picture, reason):
    selection = select([picture] * 200, {"mouse_dx": np.ones(200)})
    assert not selection.clips and len(selection.lost[reason]) >= 199


@pytest.mark.parametrize("frames", [8, 40])
def test_walking_into_a_wall_is_no_stall(select, frames):
    right, left = during(160, (0, 60 + frames)), during(160, (60 + frames, 160))
    speed = 2 * (during(160, (0, 60)) - left)
    assert is_whole(select([scene(x) for x in walked(speed)], {"right": right, "left": left}))


@pytest.mark.parametrize("world", [cv2.blur(WORLD, (25, 25)), WORLD // 8], ids=["smooth", "dark"])
def test_a_slow_pan_is_not_taken_for_repeated_pictures(select, world):
    speed = np.resize(np.repeat([9, 1], [8, 5]), 130)
    selection = select([scene(x, world) for x in walked(speed)], {"left_x": speed / 9})
    assert is_whole(selection) and not selection.left_out


def test_a_figure_that_differs_only_in_colour_is_seen_to_move(select):
    pictures = np.full((240, 48, 64, 3), 128, np.uint8)
    for frame, picture in enumerate(pictures):
        picture[20:24, frame % 60 : frame % 60 + 4] = (128, 128, 40)
    assert is_whole(select(list(pictures), {}))


def test_a_slow_uneven_game_is_judged_at_the_rate_of_the_dataset(select):
    drawn = np.cumsum(np.random.default_rng(0).integers(3, 7, 40))
    pictures = [scene(2 * drawn[drawn <= frame].max(initial=0)) for frame in range(drawn[-1])]
    log = {"right": np.ones(len(pictures))}
    slow, fast = (select(pictures, log, fps, rate=30) for fps in (5, 30))
    assert is_whole(slow) and slow.scores["dropped"].max() < 0.1
    assert not fast.clips


@pytest.mark.parametrize(
    ("name", "level", "centred", "idles"),
    [
        ("left_x", 0.12, 0.12, True),
        ("left_x", 0.6, 0.12, False),
        ("left_x", 0.12, 0, False),
        ("throttle", 0.12, 0.12, False),
    ],
)
def test_a_stick_is_idle_where_it_rests_and_not_where_it_is_held(
    select, name, level, centred, idles
):
    values = np.repeat([centred, 1, level, 1], [45, 5, 140, 10])
    values += np.random.default_rng(0).normal(0, 0.003, 200)
    selection = select([scene(x) for x in range(200)], {name: values.clip(0, 1)})
    assert lost(selection) == ({"idle": (150, 174)} if idles else {})


def with_panel(picture, chosen=0):
    panel = cv2.resize(picture, (320, 240), interpolation=cv2.INTER_NEAREST)
    if chosen is not None:
        panel[40:200, 60:260] = 30
        for row, text in enumerate(["Iron sword", "Wooden shield", "Healing potion"] * 2):
            colour = (255, 200, 0) if row == chosen else (255, 255, 255)
            cv2.putText(panel, text, (80, 65 + 24 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 1)
    return panel


@pytest.mark.parametrize(
    ("log", "stays"),
    [({}, False), ({"key_i": [59, 99]}, True), ({"down": [68, 78, 88]}, True)],
    ids=["no cause", "opened by a key", "worked in"],
)
def test_a_panel_is_play_if_a_control_opened_it_or_the_player_works_in_it(select, log, stays):
    log = {name: taps(130, frames) for name, frames in log.items()}
    mouse = 2 * np.ones(130)  # It turns the camera, and then moves a pointer that the video lacks.
    is_open = during(130, (60, 100))
    chosen = walked(log.get("down", np.zeros(130)))
    pictures = [
        with_panel(scene(x), row if shown else None)
        for x, row, shown in zip(walked(mouse * (1 - is_open)), chosen, is_open, strict=True)
    ]
    selection = select(pictures, {"mouse_dx": mouse, **log}, menus=True)
    assert selection.scores["not_playing"][70:95].min() > 0
    assert len(np.concatenate([[], *selection.lost.values()])) in ((0,) if stays else range(40, 45))


def test_play_goes_on_behind_lettering(select):
    pictures = [with_panel(scene(4 * x), 0 if 40 <= x < 60 else None) for x in range(90)]
    selection = select(pictures, {"throttle": np.ones(90)}, menus=True)
    assert selection.scores["not_playing"].max() > 0 and not selection.lost


def test_a_change_of_room_is_no_teleport(select):
    pictures = [scene(0 if frame < 30 else 900) for frame in range(60)]
    for frame, picture in enumerate(pictures):
        picture[14:34, 2 * frame % 60 :][:, :6] = 255
    assert is_whole(select(pictures, {"right": np.ones(60)}, menus=True))


@pytest.mark.parametrize("enemy", [False, True])
def test_a_level_that_is_played_again_is_a_duplicate_only_if_its_pictures_are(select, enemy):
    pictures = [scene(3 * (frame % 60)) for frame in range(120)]
    for picture in pictures[60:] if enemy else ():
        picture[20:23, 20:23] = 0
    selection = select(pictures, {"right": np.ones(120)})
    assert len(selection.lost.get("duplicate", ())) == (0 if enemy else 60)


@pytest.mark.parametrize("repeats", [2, 3, 6])
def test_a_game_that_is_slower_than_the_capture_is_not_frozen(select, repeats):
    pictures = [scene(x - x % repeats) for x in range(90)]
    assert "frozen" not in select(pictures, {"right": np.ones(90)}, rate=30).lost
