"""What a default build paints over, and what it leaves."""

from itertools import islice

import cv2
import numpy as np
import pytest

import playshard
from playshard.folders import INDEX
from playshard.media.reader import Video
from playshard.schemas.geometry import Box
from playshard.shards.dataset import Dataset
from tests.privacy import drawn
from tests.racing import name_boxes
from tests.support import FOOTAGE

FRAMES = 60
CHAT, NOTICE, FLASH = range(25, 45), range(10, 13), 50
DIALS = [Box(355, 456, 34, 15), Box(263, 450, 12, 16)]


def overlays(frame):
    """Kind, text, corner and size of what is drawn on a frame."""
    yield (
        "tag",
        "DarkFalcon77",
        (300 - 3 * frame, 200 + round(20 * np.sin(frame / 9))),
        13 + frame // 9,
    )
    yield "like a word and a number", "Speed99", (170, 100), 16
    yield "account", "76561198042", (280, 130), 14
    yield "given name", "9021", (330, 60), 18
    yield "counter", str(100 - frame // 4), (180, 20), 26
    yield "score", str(1204560 + 35 * frame), (280, 20), 18
    yield "health", f"Health: {19 - frame // 20}/20", (470, 150), 16
    yield "tilted", "QuillHeron", (30, 150), 18, 28
    if frame == FLASH:
        yield "flash", "ZubelKa", (30, 290), 18
    if frame in CHAT:
        yield "chat", "mira_k: nice lap, see you at 8", (150, 330), 13
    if frame in NOTICE:
        yield "notice", "Bob1990", (150, 280), 18


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """The folder, the frames before and after, and for each kind its frames and boxes."""
    folder, pictures, boxes = tmp_path_factory.mktemp("redact"), drawn.race(FRAMES), {}
    for frame, pixels in enumerate(pictures):
        for kind, *text in overlays(frame):
            boxes.setdefault(kind, []).append((frame, drawn.draw_text(pixels, *text)))
        boxes.setdefault("webcam", []).append((frame, drawn.draw_webcam(pixels, frame)))
    after = drawn.built(drawn.save(folder, pictures), folder, player="9021")
    assert len(after) == FRAMES
    return folder, pictures, after, boxes


def hidden(scene, kind):
    _, before, after, boxes = scene
    return [drawn.is_hidden(before[frame], after[frame], box) for frame, box in boxes[kind]]


@pytest.mark.parametrize(
    "kind",
    [
        "tag",
        "like a word and a number",
        "account",
        "given name",
        "chat",
        "notice",
        "tilted",
        "flash",
        "webcam",
    ],
)
def test_it_is_hidden_on_every_frame(scene, kind):
    assert all(hidden(scene, kind))


@pytest.mark.parametrize("kind", ["counter", "score", "health"])
def test_a_quantity_stays(scene, kind):
    assert not any(hidden(scene, kind))


def test_the_games_own_names_are_hidden_and_its_dials_stay(scene):
    _, before, after, _ = scene
    for first, last, _, box in name_boxes("corkscrew"):
        for frame in range(first, min(last + 1, FRAMES)):
            assert drawn.is_hidden(before[frame], after[frame], Box(*box))
    for box in DIALS:
        assert (
            np.mean([drawn.is_hidden(*pair, box) for pair in zip(before, after, strict=True)])
            < 0.02
        )


def test_masks_show_exactly_what_changed_and_only_while_the_text_is_there(scene):
    folder, _, after, boxes = scene
    (sample,) = playshard.load(folder / "set", masks=True)
    masks = sample["masks"][:, 0]
    source = np.stack([picture.rgb() for _, picture in Video(folder / "v.mp4").frames()])
    changed = np.abs(source.astype(np.int16) - after).max(axis=3) > 40
    assert (changed & ~masks).sum() < 0.002 * changed.sum()
    chat = boxes["chat"][0][1]
    assert masks[CHAT, *chat.slices].all()
    left = chat._replace(width=80).slices  # Further right is the lettering on the car.
    assert not masks[: CHAT.start - 4, *left].any() and not masks[CHAT.stop + 4 :, *left].any()
    (row,) = Dataset.open(folder / "set").table(INDEX).to_pylist()
    assert row["painted"] == pytest.approx(masks.mean(), abs=1e-4)
    assert row["painted_peak"] == pytest.approx(masks.mean(axis=(1, 2)).max(), abs=1e-4)
    window = next(iter(playshard.load(folder / "set", window=[0, 30], masks=True)))
    assert (window["masks"][:, 0] == masks[[0, 30]]).all()


@pytest.mark.long
def test_plain_red_letters_on_the_sky_are_hidden(footage, tmp_path):
    frames = islice(Video(footage / "racing" / "aalborg_duel_p1.mp4").frames(), 20)
    before = [picture.rgb() for _, picture in frames]
    after = drawn.built(drawn.save(tmp_path, before), tmp_path, filters={"footage": "none"})
    ready = Box(277, 94, 88, 25)
    assert all(drawn.is_hidden(*pair, ready) for pair in zip(before, after, strict=True))


def test_a_fill_is_smooth_and_has_the_colour_of_its_surroundings(scene):
    _, _, after, boxes = scene
    frame, box = boxes["notice"][0]
    fill, around = after[frame][box.slices], after[frame][box.grown(16).slices]
    assert np.abs(np.diff(fill.astype(int), axis=1)).max() < 12
    assert np.abs(fill.mean(axis=(0, 1)) - around.mean(axis=(0, 1))).max() < 15


def test_the_independent_check_passes(scene):
    result = playshard.verify(scene[0] / "set", privacy=True, players="DarkFalcon77", workers=0)
    assert result.failures == []
    assert (result.clips_read, result.pictures_read, result.pictures) == (1, 4, FRAMES)


@pytest.mark.parametrize(("redact", "chat_hidden"), [("auto", True), ("profile", False)])
def test_only_the_users_choice_lets_a_profile_stand_for_the_scan(tmp_path, redact, chat_hidden):
    before = drawn.race(20)
    chat = [drawn.draw_text(pixels, "mira_k: see you at 8", (150, 300), 14) for pixels in before]
    playshard.extract_actions(drawn.save(tmp_path, before), tmp_path / "r", hud="torcs")
    playshard.build(tmp_path / "r", tmp_path / "set", redact=redact, workers=0)
    after = drawn.frames_of(tmp_path / "set")
    assert set(map(drawn.is_hidden, before, after, chat)) == {chat_hidden}
    name = Box(*name_boxes("corkscrew")[0][3])
    assert all(drawn.is_hidden(*pair, name) for pair in zip(before, after, strict=False))


@pytest.mark.long
@pytest.mark.parametrize(
    ("case", "player"), [("non-latin-names", "Жнец"), ("name-flash", "ada_lovelace")]
)
def test_a_case_passes_the_check_when_painted_and_fails_it_when_not(
    footage, tmp_path, case, player
):
    drawn.built(FOOTAGE.parent / "cases" / case / "v.mp4", tmp_path, player)
    assert playshard.verify(tmp_path / "set", privacy=True).failures == []
    playshard.build(tmp_path / "r", tmp_path / "open", redact="off", workers=0)
    faults = playshard.verify(tmp_path / "open", privacy=True).failures
    assert any("p1 frame" in fault.subject for fault in faults)


def test_text_that_fades_in_and_out_slowly_on_a_still_picture_is_hidden(tmp_path):
    still, lettered = np.full((2, 120, 320, 3), 40, np.uint8)
    box = drawn.draw_text(lettered, "mira_k: see you at 8", (60, 50), 16)
    shares = np.interp(range(130), [5, 65, 125], [0, 0.4, 0])
    before = [cv2.addWeighted(still, 1 - share, lettered, share, 0) for share in shares]
    after = drawn.built(drawn.save(tmp_path, before), tmp_path, filters={"footage": "none"})
    assert all(drawn.is_hidden(before[frame], after[frame], box) for frame in range(20, 110))


def test_a_name_that_takes_one_numbers_place_in_a_row_is_hidden(tmp_path):
    pictures = [np.full((120, 240, 3), 60, np.uint8) for _ in range(40)]
    for frame, pixels in enumerate(pictures):
        drawn.draw_text(pixels, "21/90", (20, 50), 20)
        box = drawn.draw_text(pixels, "Mira" if frame >= 10 else "1570", (84, 50), 20)
    after = drawn.built(drawn.save(tmp_path, pictures), tmp_path, filters={"footage": "none"})
    assert all(drawn.is_hidden(pictures[frame], after[frame], box) for frame in range(10, 40))
