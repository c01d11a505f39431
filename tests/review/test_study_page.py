"""The review of a study in a real browser, from the page to a dataset."""

from contextlib import contextmanager

import pytest

import playshard
from playshard.extract.hud.profiles import load_profile
from tests.studies.game import frame_numbers, record

SCRIPT = [("play", 6), ("menu", 14), ("play", 8)]
WORDS = [("Open the gate", (20, 30), range(6)), ("MossOtter", (20, 120), range(20, 28))]
PAINT = "#preview[aria-busy=false] g:first-child rect"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("played"), "meadow", SCRIPT, words=WORDS)


@contextmanager
def reviewing(browser, recording, profile):
    faults = []
    with (
        playshard.study(recording, profile, keep_at=1.2, review=True, workers=0).viewer as viewer,
        browser.new_page(viewport={"width": 1280, "height": 800}) as page,
    ):
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        own = ("data:", viewer.url)
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(viewer.url)
        page.wait_for_selector("#preview[aria-busy=false] img[src]")
        yield page
    assert faults == []


def by_mouse(page):
    page.get_by_label("Keep screen_1").click()
    page.get_by_label("The name of screen_1").fill("pause menu")
    page.locator(".phrase", has_text="MossOtter").click(click_count=2)
    page.wait_for_selector(PAINT)
    page.locator(".phrase", has_text="Open the gate").click()
    page.wait_for_selector("#preview[aria-busy=false]")
    assert not page.locator(PAINT).count()
    sheet = page.locator("#preview").bounding_box()
    page.mouse.move(sheet["x"] + 0.4 * sheet["width"], sheet["y"] + 0.45 * sheet["height"])
    page.mouse.down()
    page.mouse.move(sheet["x"] + 0.6 * sheet["width"], sheet["y"] + 0.55 * sheet["height"])
    page.mouse.up()
    page.wait_for_selector(PAINT)
    page.click("#save")


def tab_to(page, control):
    for _ in range(40):
        page.keyboard.press("Tab")
        if control.evaluate("node => node === document.activeElement"):
            return
    pytest.fail("Tab does not reach it")


def by_keyboard(page):
    tab_to(page, page.get_by_label("The name of screen_1"))
    page.keyboard.type("pause menu")
    for control in (
        page.get_by_label("Keep screen_1"),
        page.locator(".phrase", has_text="Open the gate").locator("input"),
        page.locator("#add-box"),
    ):
        tab_to(page, control)
        page.keyboard.press("Space")
    page.keyboard.press("Control+s")


@pytest.mark.parametrize("review", [by_mouse, by_keyboard])
def test_a_review_is_saved_and_a_build_follows_it(browser, recording, tmp_path, review):
    profile, dataset = tmp_path / "quest.toml", tmp_path / "set"
    with reviewing(browser, recording, profile) as page:
        assert set(page.locator(".phrase .text").all_inner_texts()) == {word[0] for word in WORDS}
        page.wait_for_selector(".phrase img[src]")
        review(page)
        page.wait_for_selector("#said code")
        assert page.inner_text("#said code").endswith(f"--profile {profile}")
        page.reload()
        assert not page.get_by_label("Keep screen_1").is_checked()
    saved = load_profile(profile)
    assert saved.words == ("Open the gate",) and saved.private == ((128, 108, 64, 24),)
    assert {name: one.keep for name, one in saved.screens.items()} == {
        "play": True,
        "pause_menu": False,
    }

    settings = {"shortest_clip": 1, "no_filters": "idle", "workers": 0}
    playshard.build(recording, dataset, profiles=profile, **settings)
    first, second = playshard.load(dataset, masks=True)
    kept = {*frame_numbers(first), *frame_numbers(second)}
    assert {*range(5), *range(21, 28)} <= kept and kept.isdisjoint(range(6, 20))
    assert first["masks"][:, 0, 108:132, 128:192].all() and not first["masks"][:, 0, :60].any()
    assert second["masks"][:, 0, 110:120, 20:100].all()


def test_choices_that_cannot_be_stored_are_refused_with_their_cause(browser, recording, tmp_path):
    with reviewing(browser, recording, tmp_path / "p.toml") as page:
        before = (tmp_path / "p.toml").read_text()
        for name, cause in (("play", "two have one name"), ("<b>a</b>", "letters, digits")):
            page.get_by_label("The name of screen_1").fill(name)
            page.click("#save")
            page.wait_for_selector(f"#said.problem:has-text('{cause}')")
        assert (tmp_path / "p.toml").read_text() == before and not page.locator("#said b").count()
