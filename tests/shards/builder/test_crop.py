"""A dataset holds the game alone, and loses none of it."""

import io

import cv2
import numpy as np
import pytest

import playshard
from playshard.analysis.area import find_bars
from playshard.analysis.table import Analysis
from playshard.errors import MissingPathError, UsageError
from playshard.folders import INDEX, SOURCES
from playshard.media.writer import LOSSLESS, h264
from playshard.recordings.drafts import new_draft
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Box, Placement, Size
from playshard.schemas.profile import Hud, Profile
from playshard.schemas.recording import Player, Recording, View, recording_id
from playshard.schemas.tables import Frames
from playshard.shards.dataset import Dataset
from playshard.shards.masks import as_masks
from tests.support import beat, ffmpeg, number_of, numbered, write_video

COUNT, SCREEN = 30, Size(256, 144)
QUICK = {"workers": 0, "codec": "npy", "redact": "off", "filters": {"footage": "none"}}
SCENERY = cv2.resize(np.random.default_rng(0).integers(40, 220, (24, 80, 3), np.uint8), (640, 192))


def game(index, size):
    """Moving scenery, with the frame's number across its middle."""
    pixels = SCENERY[: size.height, 5 * index : 5 * index + size.width].copy()
    middle = size.height // 2
    pixels[middle - 6 : middle + 6] = numbered(index, (size.width, 12))
    return pixels


def screen(box, around=0):
    frames = np.zeros((COUNT, SCREEN.height, SCREEN.width, 3), np.uint8)
    frames[:] = around
    for index, frame in enumerate(frames):
        frame[box.slices] = game(index, box.size)
    return frames


def hud_at(box, **fields):
    profile = Profile(size=box.size, **fields)
    return Hud(profile=profile, placement=Placement(x=box.x, y=box.y), origin=profile.digest)


def store(root, frames, name="play", hud=None, lossless=True):
    view = View(video="p1.mp4", **SCREEN._asdict(), frames=COUNT, fps=30, hud=hud)
    recording = Recording(id=recording_id(name), source="import", views=[view], players=[Player()])
    with new_draft(root, name, recording.id) as draft:
        write_video(draft.path / "p1.mp4", frames, encoding=LOSSLESS if lossless else h264(SCREEN))
        return draft.commit(recording, [Frames.unbroken(beat(COUNT))], [{}]).path


def built(recordings, dataset, **settings):
    playshard.build(recordings, dataset, **QUICK | settings).raise_on_failure()
    return [sample["frames"][:, 0] for sample in playshard.load(dataset)]


WHOLE, PILLARS, LETTERBOX = Box(0, 0, *SCREEN), Box(32, 0, 192, 144), Box(0, 18, 256, 108)
WINDOW = Box(71, 13, 128, 96)


@pytest.mark.parametrize(
    "box", [PILLARS, LETTERBOX, WINDOW, Box(0, 0, 160, 120), Box(9, 8, 150, 72)]
)
def test_lasting_bars_are_cropped_to_the_pixel(tmp_path, box):
    frames = screen(box)
    (clip,) = built(store(tmp_path, frames, lossless=False), tmp_path / "d")
    assert list(map(number_of, clip)) == list(range(COUNT))
    assert np.abs(clip - frames[:, *box.slices].astype(int)).mean() < 7


def test_bars_are_sought_once_and_again_if_their_scan_is_damaged(tmp_path):
    folder = RecordingFolder.open(store(tmp_path, screen(PILLARS)))
    assert find_bars(Analysis(folder, 0)) == PILLARS
    (part,) = (folder.path / "scans").iterdir()
    part.write_bytes(b"damaged")
    assert find_bars(Analysis(folder, 0)) == PILLARS
    folder.video(0).unlink()
    assert find_bars(Analysis(folder, 0)) == PILLARS
    part.unlink()
    with pytest.raises(MissingPathError):
        find_bars(Analysis(folder, 0))


def test_a_brief_notice_in_the_bars_stays_out(tmp_path):
    frames = screen(WINDOW)
    frames[:2, 120:136, 200:250] = 255
    assert np.array_equal(
        built(store(tmp_path, frames), tmp_path / "d")[0], frames[:, *WINDOW.slices]
    )


@pytest.mark.parametrize(
    "kind", ["dark", "night sky", "cut-scene", "status bar", "border", "black"]
)
def test_darkness_that_is_part_of_the_game_stays(tmp_path, kind):
    frames = screen(WHOLE)
    if kind == "dark":
        rows, columns = np.ogrid[-72:72, -128:128]
        torch = np.exp(-((rows / 30) ** 2) - (columns / 40) ** 2)
        frames = (frames * torch[..., None]).astype(np.uint8)
    elif kind == "night sky":
        frames[:, :36] = 0
    elif kind == "cut-scene":
        # Its one whole frame lies between the samples.
        frames[np.arange(COUNT) != 4] = screen(LETTERBOX)[1:]
    elif kind == "status bar":
        frames[:, 108:] = 0
        frames[:, 120:126, 20:24] = 255
    else:
        frames = screen(Box(2, 2, 252, 140)) * (kind == "border")
    assert np.array_equal(built(store(tmp_path, frames), tmp_path / "d")[0], frames)


def test_a_cut_scene_builds_with_the_rest_of_its_game(tmp_path):
    scene = store(tmp_path / "r", screen(LETTERBOX), "scene")
    play = store(tmp_path / "r", screen(WHOLE), "play")
    together = built(tmp_path / "r", tmp_path / "a")
    built(play, tmp_path / "b")
    assert np.array_equal(built(scene, tmp_path / "b"), together)
    assert {clip.shape[1:3] for clip in together} == {(144, 256)}


def panels():
    """A still desktop, with a camera's picture in one corner."""
    around = np.zeros((COUNT, SCREEN.height, SCREEN.width, 3), np.uint8) + np.uint8([250, 0, 250])
    around[:, 100:, :50] = [game(index, Size(50, 44)) for index in range(COUNT)]
    return around


def test_the_huds_place_keeps_panels_out_also_when_it_is_found_later(tmp_path):
    frames, dataset = screen(WINDOW, panels()), tmp_path / "d"
    path = store(tmp_path, frames)
    assert np.array_equal(built(path, dataset)[0], frames)
    folder = RecordingFolder.open(path)
    folder.update(folder.recording.with_view(0, hud=hud_at(WINDOW)))

    assert np.array_equal(built(path, tmp_path / "fresh")[0], frames[:, *WINDOW.slices])
    assert np.array_equal(built(path, tmp_path / "off", crop="off")[0], frames)
    # The dataset that has the video's size keeps it, and loses the panels too.
    (clip,) = built(path, dataset)
    assert clip.shape == frames.shape and not clip[:, :, :32].any() and not clip[:, :, -32:].any()
    assert [number_of(frame[:, 32:-32]) for frame in clip] == list(range(COUNT))


@pytest.mark.parametrize("kind", ["overlay", "wide screen"])
def test_a_profile_of_less_than_the_game_crops_nothing(tmp_path, kind):
    frames, hud = screen(WHOLE), hud_at(PILLARS, private=[[0, 0, 9, 9]])
    if kind == "overlay":
        hud = hud_at(Box(150, 90, 96, 48))
        frames[:, 90:138, 150:246] = 20
    assert np.array_equal(built(store(tmp_path, frames, hud=hud), tmp_path / "d")[0], frames)


@pytest.mark.parametrize(
    "settings, private, kept",
    [
        ({}, (16, 8, 40, 12), [(0, 80, 16, 16)]),
        ({"size": "64x64"}, (8, 5, 20, 9), [(0, 53, 8, 11)]),
        ({"size": "64x64", "fit": "pad"}, (8, 12, 20, 6), [(0, 48, 8, 8)]),
        ({"size": "48x48", "fit": "crop"}, (0, 4, 20, 6), []),
        ({"crop": "101,13,60,50"}, (0, 8, 26, 12), []),
    ],
)
def test_boxes_and_masks_follow_the_picture(tmp_path, settings, private, kept):
    frames = screen(WINDOW, panels())
    frames[:, 23:31, 89:125] = (0, 255, 0)
    hud = hud_at(WINDOW, private=[[16, 8, 40, 12]], keep=[[0, 80, 16, 16]])
    path = store(tmp_path, frames, hud=hud)
    (clip,) = built(path, tmp_path / "d", redact="profile", **settings)
    (plain,) = built(path, tmp_path / "plain", **settings)

    dataset = Dataset.open(tmp_path / "d")
    boxes = np.load(io.BytesIO(dataset.clip(dataset.table(INDEX).to_pylist()[0])["boxes.npy"]))
    assert (boxes == private).all()
    assert dataset.table(SOURCES)["kept_boxes"].to_pylist() == [[[0, *box] for box in kept]]
    mask = as_masks(boxes, dataset.manifest.size)[:, 0]

    def is_green(pixels):
        return (pixels[..., 1] > 240) & (pixels[..., 0] < 20)

    assert is_green(plain)[mask].any() and not is_green(plain)[~mask].any()
    assert not is_green(clip).any()
    assert not ((clip[..., 0] > 240) & (clip[..., 1] < 10)).any(), "a panel entered"
    if settings.get("fit") == "pad":
        assert not clip[:, :8].any() and not clip[:, -8:].any()
        assert list(map(number_of, clip)) == list(range(COUNT))


@pytest.mark.parametrize("crop", ["left", "1,2,3", "0,0,-5,5", "0,0,1,1", (200, 0, 64, 64)])
def test_a_wrong_crop_is_refused(tmp_path, crop):
    with pytest.raises(UsageError, match="crop"):
        built(store(tmp_path, screen(WHOLE)), tmp_path / "d", crop=crop)


def test_a_game_in_a_corner_of_its_capture(cases, tmp_path):
    video = tmp_path / "v.mp4"
    ffmpeg("-i", cases / "gamebar-bars" / "v.mp4", "-frames:v", 20, "-c", "copy", video)
    playshard.extract_actions(video, tmp_path / "r", hud="torcs", workers=0)
    (clip,) = built(tmp_path / "r", tmp_path / "d")
    raw = ffmpeg("-i", video, "-vf", "crop=640:480:0:0", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    frames = np.frombuffer(raw, np.uint8).reshape(-1, 480, 640, 3)
    assert np.abs(clip[:16].astype(np.int16) - frames[:16]).mean() < 2
