"""The viewer in a real browser."""

import re
import shlex
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pyarrow.compute as pc
import pytest

import playshard
from playshard.api.view import view
from playshard.extract.hud.profiles import load_profile
from playshard.folders import INDEX
from playshard.recordings.entry import Entry
from playshard.recordings.folder import log_path
from playshard.recordings.tables import write_log
from playshard.review.as_built import has_scans
from playshard.review.report.run import report
from playshard.schemas.channels import GAMEPAD, MOUSE, Channel, Kind
from playshard.schemas.geometry import Box, Placement
from playshard.schemas.keys import MOVEMENT_KEYS, key_channel
from playshard.schemas.profile import Hud
from playshard.schemas.recording import Player, View
from playshard.schemas.tables import Series
from playshard.shards.dataset import Dataset
from tests.openttd import openttd_recording
from tests.review import faults, many_clips
from tests.review.client import Client
from tests.review.player import HOSTILE, at_frame, numbers_on_screen, shown
from tests.review.test_alignment import run, turning
from tests.shards.sets import SIZE, built
from tests.support import beat, build_unpainted, files_of, make_recording

# What does not fit the screen, or has to be scrolled within it.
OVERFLOWING = """[...document.querySelectorAll("html, .screens, .hands, .timelines, .transport")]
  .filter((node) => node.scrollWidth > node.clientWidth + 1 || (node.tagName !== "HTML" &&
    (node.getBoundingClientRect().bottom > innerHeight ||
      node.scrollHeight > node.clientHeight + 1)))
  .map((node) => node.className)"""
CUT_NAMES = """[...document.querySelectorAll(".curve span")]
  .filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.title)"""
COVERED_CURVES = """[...document.querySelectorAll(".curve span")].filter((node) =>
  node.getBoundingClientRect().right > node.nextSibling.getBoundingClientRect().left + 1).length"""
# Where the ring's middle is across the picture as the canvas shows it, and the ring's fill.
POINTER_RING = """() => {
  const [canvas, ring] = ["canvas", ".pointer .ring"].map((name) => document.querySelector(name));
  const [room, box] = [canvas, ring].map((node) => node.getBoundingClientRect());
  const scale = Math.min(room.width / canvas.width, room.height / canvas.height);
  const share = (start, side) => 0.5 +
    (box[start] + box[side] / 2 - room[start] - room[side] / 2) / (scale * canvas[side]);
  const at = [share("x", "width"), share("y", "height")];
  return box.width ? { at, fill: getComputedStyle(ring).fill } : null;
}"""
KEYS_AND_MOUSE = (*map(key_channel, MOVEMENT_KEYS), *MOUSE)
ENGINE_BUTTONS = [Channel(name=f"select_item{n}", kind=Kind.BUTTON) for n in range(10)]
ENGINE_STATE = [f"position_{n}" for n in range(11)]


@pytest.fixture
def review(browser):
    """Open a viewer's page. The test fails if it logs anything or asks another server."""
    logged = []
    with ExitStack() as stack:

        def open_page(path, sections=False):
            viewer = stack.enter_context(view(path))
            page = stack.enter_context(browser.new_page(viewport={"width": 1280, "height": 800}))
            page.set_default_timeout(120_000)
            page.on("console", lambda message: logged.append(message.text))
            page.on("pageerror", lambda error: logged.append(error))
            page.on("dialog", lambda dialog: (logged.append(dialog.message), dialog.dismiss()))
            own = ("data:", viewer.url)
            page.on("request", lambda sent: sent.url.startswith(own) or logged.append(sent.url))
            if not sections:  # They cost a process.
                page.route("**/sections?", lambda route: route.fulfill(body="null"))
            page.goto(viewer.url)
            at_frame(page, 0)
            return page

        yield open_page
    assert logged == []


def at_clip(page, key):
    page.wait_for_selector(f"#player[data-clip='{key}'][data-frame]")


def outlined(page, within, shape):
    """The pixels inside the outlines, on a picture of this shape."""
    page.wait_for_selector(f"{within} .masks[viewBox]")
    scale = shape[1] / float(page.get_attribute(f"{within} .masks", "viewBox").split()[2])
    inside, path = np.zeros(shape, bool), page.get_attribute(f"{within} .masks path", "d")
    for box in re.findall(r"M([\d.]+) ([\d.]+)h([\d.]+)v([\d.]+)", path):
        inside[Box(*(round(scale * float(number)) for number in box)).slices] = True
    return inside


def loaded_keys(dataset, **options):
    return [sample["key"] for sample in playshard.load(dataset, frames=False, **options)]


def test_one_key_excludes_and_another_undoes(review, tmp_path):
    folder = make_recording(tmp_path / "r", count=30, size=SIZE, map=HOSTILE, game="$token</p>")
    dataset = built(folder.path, tmp_path / "set")
    before, keys, page = files_of(dataset), loaded_keys(dataset), review(dataset)
    assert HOSTILE in page.inner_text("#rows") and HOSTILE in page.inner_text("#about")
    page.keyboard.press("j")
    at_clip(page, keys[1])
    page.keyboard.press("Space")
    at_frame(page, 9)
    page.reload()
    at_frame(page, 9)
    assert numbers_on_screen(page) == [19]
    page.keyboard.press("x")
    page.wait_for_selector("#player.excluded")
    assert loaded_keys(dataset) == [keys[0], keys[2]]
    assert "still in the shards" in page.inner_text("#notice")
    page.keyboard.press("j")
    at_clip(page, keys[2])
    page.dispatch_event("body", "keydown", {"key": "θ", "code": "KeyU"})  # on a Greek keyboard
    at_clip(page, keys[1])
    assert files_of(dataset) == before
    page.keyboard.press("/")
    page.keyboard.type("x u")
    page.wait_for_selector("#rows :text('Nothing matches')")
    assert files_of(dataset) == before

    page.fill("[name=search]", "at 0:00.7")
    at_clip(page, keys[2])
    playshard.exclude(keys[2], dataset)
    page.goto(f"{page.url}&show=excluded".replace("show=clips&", ""))
    page.wait_for_selector("#rows :text('excluded and removed')")
    page.keyboard.press("u")
    assert shlex.split(page.inner_text("dialog code"))[-1] == str(dataset)
    page.click("dialog [value=Undo]")
    page.wait_for_selector("#rows :text('There are none')")
    assert loaded_keys(built(folder.path, dataset)) == keys


@pytest.mark.long
@pytest.mark.parametrize("seats", [1, 2])
@pytest.mark.parametrize(
    ("channels", "state"),
    [
        (GAMEPAD, ()),
        (KEYS_AND_MOUSE, ()),
        (ENGINE_BUTTONS, ENGINE_STATE),
    ],
)
def test_picture_controls_and_curves_share_one_screen(review, tmp_path, seats, channels, state):
    views = [View(video=f"p{n}.mp4", width=64, height=48, frames=20, fps=30) for n in (1, 2)]
    fields = {"views": views[:seats], "players": [Player()] * seats, "channels": channels}
    folder = make_recording(tmp_path / "r", count=20, state=state, **fields)
    for seat in range(seats):
        log = {channel.name: Series.of(beat(20), np.arange(20) % 2) for channel in channels}
        write_log(log_path(folder.path, seat), log)
    page = review(folder.path)
    assert page.locator(".curve").count() == seats * len(channels)
    for width, height in ((1280, 800), (380, 720)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate(OVERFLOWING) == page.evaluate(CUT_NAMES) == []
        assert not page.evaluate(COVERED_CURVES)
        assert page.locator(".screen").first.bounding_box()["height"] >= height / 6


@pytest.mark.long
def test_paint_is_outlined_and_a_button_removes_what_is_excluded(review, visit, tmp_path):
    hud = Hud(profile=load_profile("torcs"), placement=Placement(), origin="")
    own = View(video="p1.mp4", width=640, height=480, frames=4, fps=30, hud=hud)
    folder = make_recording(tmp_path / "r", count=4, size=(640, 480), views=[own])
    dataset = built(folder.path, tmp_path / "set", clip_frames=2, hide_gauges=True)
    page, sample = review(dataset), next(iter(playshard.load(dataset, masks=True)))
    painted = sample["masks"][0, 0]
    assert painted.any() and (outlined(page, "#player", painted.shape) == painted).all()
    page.keyboard.press("m")
    assert not page.is_visible(".masks")
    page.keyboard.press("x")
    page.click("#remove")
    page.click("dialog [value=Remove]")
    page.wait_for_selector("#found:text-is('1 of 1')")
    assert Dataset.open(dataset).manifest.totals.clips == 1
    playshard.write_report(dataset, tmp_path / "report.html", workers=0)
    page = visit(tmp_path / "report.html")
    for within in ("#player", "#painted"):
        assert (outlined(page, within, painted.shape) == painted).all()
    page.keyboard.press("m")
    assert not page.is_visible("#painted .masks")


@pytest.mark.long
def test_recordings_get_the_reports_sections_which_follow_their_commands(review, tmp_path):
    folder = make_recording(
        tmp_path / "my play", "a", 20, map=HOSTILE, players=[Player(name=HOSTILE)]
    )
    wrong = turning(tmp_path / "my play", "b")
    faults.rewrite(wrong, faults.early(3))
    page = review(tmp_path / "my play", sections=True)
    assert HOSTILE in page.inner_text("#hours") and "Private" in page.inner_text("#top")
    assert page.locator("#player").count() == 1
    page.keyboard.press("x")
    build, _ = page.locator("dialog code").all_inner_texts()
    assert shlex.split(build) == ["playshard", "build", str(tmp_path / "my play"), "-o", "dataset"]
    words = re.search(r'search for "(.+)"', page.inner_text("dialog"))[1]
    with view(built(folder.path, tmp_path / "dataset")) as viewer:
        assert [row["start"] for row in Client(viewer.url).rows(search=words)] == [0]
    page.click("dialog button")

    page.wait_for_selector(".row:first-child :text('Actions are 3 frames early')")
    page.click(".recording.bad :text('Watch its clips')")
    page.wait_for_selector("#found:text-is('3 of 4')")
    page.wait_for_selector("#said :text('Actions are 3 frames early')")
    run(page.inner_text(".recording.bad code"))
    page.reload()
    page.wait_for_selector("#verdict")
    assert not page.locator(".recording.bad, .chip.bad").count()


@pytest.mark.long
def test_the_player_follows_a_recording_that_is_cut_anew(review, tmp_path):
    folder = make_recording(tmp_path / "r", count=24)
    page = review(folder.path)
    values = np.where(np.arange(24) < 5, np.nan, 0.5)
    write_log(log_path(folder.path, 0), {"throttle": Series.of(beat(24), values)})
    assert has_scans(Entry.read(folder.path), make_missing=True)
    Client(page.url).ask("about")
    page.evaluate("dispatchEvent(new Event('focus'))")
    page.wait_for_selector("#player[data-clip$='_00000005'][data-frame='0']")
    assert numbers_on_screen(page) == [5]


@pytest.mark.long
def test_another_site_can_neither_read_nor_frame_nor_change(browser, tmp_path):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<p>Another site")

    dataset = built(make_recording(tmp_path / "r", count=10, size=SIZE).path, tmp_path / "set")
    before = files_of(dataset)
    with view(dataset) as viewer, ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        (row,), page = Client(viewer.url).rows(), browser.new_page()
        page.goto(f"http://127.0.0.1:{site.server_port}")
        outcomes = page.evaluate(
            """async ([url, clip]) => {
              const blindly = { method: "POST", mode: "no-cors" };
              await fetch(`${url}exclude?${clip}`, blindly).catch(() => {});
              const embed = (tag, src) => new Promise((onload, onerror) => {
                const node = document.createElement(tag);
                document.body.append(Object.assign(node, { src, onload, onerror }));
              });
              await embed("iframe", url);
              const tries = [fetch(url), fetch(`${url}list`), embed("script", `${url}page/dom.js`)];
              return (await Promise.allSettled(tries)).map((one) => one.status);
            }""",
            [viewer.url, f"key={row['key']}&version={row['version']}"],
        )
        assert outcomes == ["rejected"] * 3
        assert not page.frames[1].locator("#review").count()
        site.shutdown()
    assert files_of(dataset) == before


@pytest.mark.long
def test_the_last_clip_of_a_recording_among_100_000_is_watched_and_excluded(review, tmp_path):
    dataset, match = many_clips.many_clips(tmp_path), tmp_path / "recordings" / "match-137"
    # That recording's clips in the large dataset are, byte for byte, those of a build of it.
    playshard.build(match, tmp_path / "alone", **many_clips.RECIPE)
    alone = Dataset.open(tmp_path / "alone").table(INDEX, ["key", "recording", "crc32"])
    recording, last = alone["recording"][0].as_py(), alone["key"][-1].as_py()
    among = Dataset.open(dataset).table(INDEX, alone.column_names)
    assert among.filter(pc.field("recording") == recording).equals(alone)

    page = review(dataset)
    assert page.inner_text("#found") == "1 to 50 of 100,000"
    page.fill("[name=search]", recording)
    page.select_option("[name=sort]", "time")
    page.wait_for_selector("#finder[aria-busy=false] #found:text-is('1 to 50 of 500')")
    page.click("#last-page")
    at_clip(page, last)
    page.keyboard.press("End")
    at_frame(page, 1)
    assert numbers_on_screen(page) == [999]
    assert shown(page, "throttle") == np.float32(0.999)
    page.keyboard.press("x")
    page.wait_for_selector("#player.excluded")

    result = playshard.build(tmp_path / "recordings", dataset, workers=0)
    assert result.ok and result.manifest.totals.clips == 99_999
    assert loaded_keys(dataset, where={"recording": recording}) == alone["key"].to_pylist()[:-1]
    page.reload()
    page.wait_for_selector("#found:text-is('451 to 499 of 499')")
    at_clip(page, alone["key"][-2].as_py())


@pytest.mark.long
def test_the_pointer_and_its_click_are_drawn_on_openttd(review, visit, footage, tmp_path):
    recording, clicks = openttd_recording(footage, tmp_path)
    crop = Box(40, 100, 200, 150)
    build_unpainted(recording, tmp_path / "set", crop=crop, fps=10).raise_on_failure()
    report(tmp_path / "set", tmp_path / "report.html")
    (clip,) = playshard.load(tmp_path / "set")
    actions = dict(zip(clip["json"]["channels"], clip["actions"][:, 0].T, strict=True))
    click, away = actions["mouse_left"].argmax(), actions["pointer_shown"].argmin()
    for page in (review(tmp_path / "set"), visit(tmp_path / "report.html")):
        looks = {}
        for frame in (away, click - 1, click):
            page.fill("#seek", str(frame))
            at_frame(page, frame)
            looks[frame] = page.evaluate(POINTER_RING)
        assert looks[away] is None and looks[click - 1]["fill"] == "none" != looks[click]["fill"]
        assert np.abs(np.multiply(looks[click]["at"], crop.size) + crop[:2] - clicks[0]).max() < 1
