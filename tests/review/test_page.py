"""The report in a real browser."""

import html
import io
import subprocess

import numpy as np
import pytest
import webdataset

from playshard import load
from playshard.folders import INDEX
from playshard.recordings.folder import log_path
from playshard.recordings.tables import write_log
from playshard.review.report import player_clips
from playshard.review.report.dataset_summary import summarize_dataset
from playshard.review.report.run import report
from playshard.schemas.channels import GAMEPAD, MOUSE
from playshard.schemas.keys import KEYS, key_channel
from playshard.schemas.recording import Player, View
from playshard.schemas.tables import Series
from playshard.shards.dataset import Dataset
from tests.review.player import HOSTILE, at_frame, numbers_on_screen, pixels_of, shown
from tests.support import beat, build_unpainted, make_recording, number_of, playshard


def clips_by_key(dataset):
    shards = [str(path) for path in dataset.glob("*.tar")]
    clips = webdataset.WebDataset(shards, shardshuffle=False)
    return {clip["__key__"]: np.load(io.BytesIO(clip["actions.npy"])) for clip in clips}


@pytest.mark.parametrize("codec", ["h264", "npy"])
def test_each_step_shows_both_views_with_the_shards_action(visit, tmp_path, codec):
    views = [View(video=f"p{n}.mp4", width=64, height=48, frames=200, fps=30) for n in (1, 2)]
    folder = make_recording(tmp_path / "play", views=views, players=[Player(), Player()])
    second = {"throttle": Series.of(beat(200), 1 - np.arange(200) / 300)}
    write_log(log_path(folder.path, 1), second)
    build_unpainted(folder.path, tmp_path / "set", codec=codec)
    report(tmp_path / "set", tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    page.click(".tab >> nth=1")
    page.wait_for_selector("#player[data-clip$='128']")
    actions = clips_by_key(tmp_path / "set")[page.get_attribute("#player", "data-clip")]
    last = len(actions) - 1
    for step, frame in [
        (lambda: page.click("#back"), 0),
        (lambda: page.click("#next"), 1),
        (lambda: page.keyboard.press("ArrowRight"), 2),
        (lambda: page.fill("#seek", str(last)), last),
        (lambda: page.click("#next"), last),
        (lambda: page.keyboard.press("ArrowLeft"), last - 1),
    ]:
        step()
        at_frame(page, frame)
        assert numbers_on_screen(page) == [128 + frame] * 2
        assert [shown(page, "throttle", p) for p in (0, 1)] == actions[frame, :, 0].tolist()
    page.reload()
    at_frame(page, last - 1)
    assert numbers_on_screen(page) == [128 + last - 1] * 2


def test_playing_keeps_picture_and_action_together(visit, tmp_path):
    report(make_recording(tmp_path / "play").path, tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    at_frame(page, 0)
    page.click("#play")
    page.wait_for_selector("#player:not([data-frame='0'])")
    url, value = page.evaluate(
        "[document.querySelector('canvas').toDataURL(),"
        " document.querySelector('.gauge').dataset.value]"
    )
    assert float(value) == pytest.approx(number_of(pixels_of(url)) / 1000)
    page.click("#back")
    assert page.inner_text("#play") == "Play"


def test_space_plays_to_the_end_after_a_click_and_scrolls_past_the_player(visit, tmp_path):
    report(make_recording(tmp_path / "play", count=16).path, tmp_path / "report.html")
    page = visit(tmp_path / "report.html", height=400)
    page.click("#next")
    at_frame(page, 1)
    page.keyboard.press("Space")
    at_frame(page, 15)
    page.wait_for_selector("#play:text-is('Play')")
    top = page.evaluate("document.querySelector('#alignment').scrollIntoView(), scrollY")
    page.keyboard.press("Space")
    page.wait_for_function("top => scrollY > top", arg=top)
    assert (page.inner_text("#play"), numbers_on_screen(page)) == ("Play", [15])


def test_keys_and_a_mouse_are_drawn_and_each_pressed_button_has_a_curve(visit, tmp_path):
    channels = [*map(key_channel, KEYS), *MOUSE]
    folder = make_recording(tmp_path / "play", count=20, channels=channels)
    used = [f"key_{key}" for key in (*"wasdqerf1", "space", "up")] + ["mouse_left", "mouse_dy"]
    log = {c.name: Series.of(beat(20), np.zeros(20)) for c in channels}
    log |= {name: Series.of(beat(20), np.arange(20) == n) for n, name in enumerate(used)}
    write_log(log_path(folder.path, 0), log)
    report(folder.path, tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    at_frame(page, 0)
    curves = page.eval_on_selector_all(".curve", "all => all.map(one => one.dataset.curve)")
    assert sorted(curves) == sorted(used)
    assert page.locator(".keyboard [data-channel]").count() == len(KEYS)
    for name in ("key_w", "key_up", "mouse_left"):
        page.fill("#seek", str(used.index(name)))
        at_frame(page, used.index(name))
        assert page.locator(".devices [data-channel].on").get_attribute("data-channel") == name
    page.keyboard.press("ArrowRight")
    at_frame(page, used.index("mouse_dy"))
    top, tip = (float(page.get_attribute(".motion", end)) for end in ("y1", "y2"))
    assert tip > top


def test_a_clip_is_shrunk_to_fit_the_page_or_says_that_it_is_cut(visit, tmp_path, monkeypatch):
    make_recording(tmp_path / "play", count=16, size=(480, 360))
    build_unpainted(tmp_path / "play", tmp_path / "set")
    (whole,) = player_clips.player_clips(summarize_dataset(Dataset.open(tmp_path / "set")).excerpts)
    for share, is_cut in ((0.8, False), (0.1, True)):
        monkeypatch.setattr(player_clips, "PLAYER_BYTES", int(share * len(str(whole["frames"]))))
        report(tmp_path / "set", tmp_path / "report.html")
        page = visit(tmp_path / "report.html")
        length = int(page.get_attribute("#seek", "max")) + 1
        assert (length < 16) == is_cut
        assert (f"Only its first {length} frames" in page.inner_text("#player")) == is_cut


def test_the_gamepad_moves_and_low_confidence_is_marked(visit, tmp_path):
    folder = make_recording(tmp_path / "play", count=60, channels=GAMEPAD)
    times, late = beat(60), np.arange(60) >= 30
    log = {channel.name: Series.of(times, np.zeros(60)) for channel in GAMEPAD}
    log["a"] = log["left_y"] = Series.of(times, late)
    log["left_x"] = Series.of(times, np.zeros(60), np.arange(60) != 30)
    write_log(log_path(folder.path, 0), log)
    report(folder.path, tmp_path / "report.html")
    page, heights = visit(tmp_path / "report.html", width=360), []
    for frame in (29, 30, 31):
        page.fill("#seek", str(frame))
        at_frame(page, frame)
        assert page.locator("[data-button='a'].on").count() == (frame >= 30)
        assert page.is_visible(".flag") == (frame == 30)
        heights.append(float(page.get_attribute("[data-stick='left']", "cy")))
    assert heights[0] > heights[1] == heights[2]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_map_named_like_a_script_stays_text(visit, tmp_path):
    make_recording(tmp_path / "play", map=HOSTILE, game="<!-- $script </SCRIPT>")
    build_unpainted(tmp_path / "play", tmp_path / "set")
    for source, private in (("set", False), ("play", True)):
        report(tmp_path / source, tmp_path / f"{source}.html")
        page = visit(tmp_path / f"{source}.html")
        assert HOSTILE in page.inner_text("#hours")
        assert HOSTILE in page.inner_text("#player")
        assert page.inner_text("body").startswith("Private") == private
    card = (tmp_path / "set" / "README.md").read_text("utf-8")
    assert "<script" not in card
    assert HOSTILE in html.unescape(card)


def test_recordings_without_actions_still_get_a_page(visit, tmp_path):
    report(make_recording(tmp_path / "play", channels=[]).path, tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.locator("#player img").count() and not page.locator("#actions").count()
    assert page.inner_text("#verdict") == "Can't tell"


@pytest.mark.long
def test_the_demo_ends_with_a_report_on_the_synced_duel_and_runs_again(visit, tmp_path):
    done, demo = playshard("demo", cwd=tmp_path), tmp_path / "playshard-demo"
    assert (demo / "contact-sheet.png").stat().st_size > 100_000
    assert {clip["json"]["map"] for clip in load(demo / "dataset")} == {"aalborg", "corkscrew"}
    assert "p2 against p1: +0.667 s" in done.stderr
    assert done.stdout.split()[-1] == (demo / "report.html").resolve().as_uri()
    page = visit(demo / "report.html")
    page.fill("#seek", "100")
    at_frame(page, 100)
    actions = clips_by_key(demo / "duel")[page.get_attribute("#player", "data-clip")]
    assert page.locator("canvas").count() == 2
    assert [shown(page, "brake", player) for player in (0, 1)] == actions[100, :, 1].tolist()
    assert page.locator("#painted img").count() == page.locator("#left-out img").count() == 1
    checksum = Dataset.open(demo / "dataset").manifest.files[INDEX].sha256[:8]
    assert f"checksum {checksum}, 3 recordings of " in page.inner_text("#compare")
    assert page.inner_text("#compare").count("a mean of") == 3

    again = playshard("demo", cwd=tmp_path)
    for line in again.stdout.partition("Try next:\n")[2].partition("\n\n")[0].splitlines():
        subprocess.run(line, shell=True, check=True, cwd=tmp_path, capture_output=True)
    assert (demo / "dataset.html").exists()
    assert "something else" in playshard("demo", "-o", tmp_path, status=2).stderr
