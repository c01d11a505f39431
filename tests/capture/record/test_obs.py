"""What playshard asks of OBS, and how it leaves it, against a stand-in."""

import json
import logging
import socket
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import pytest

import playshard
from playshard.capture.record.obs import client, restore, sources
from playshard.capture.record.obs.client import PASSWORD_VARIABLE, connect
from playshard.capture.record.obs.config_files import choose_at_startup, remove_traces
from playshard.capture.record.obs.restore import OURS, OUTPUTS, write_note
from playshard.capture.record.obs.scene import make_profile, make_scene
from playshard.capture.record.obs.sources import sources_for
from playshard.capture.record.obs.studio import open_feed, open_obs, try_obs
from playshard.capture.record.window import DesktopWindow
from playshard.errors import PlayshardError
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Box, Size
from tests.capture.record.obs_stand_in import WINDOWS, StandIn, serving
from tests.capture.record.stage import pictures_of
from tests.support import files_of

GAME = DesktopWindow(4711, "Quest: II", Box(0, 0, 65, 48))
ON_WINDOWS = ("windows", ["game_capture", "window_capture"])
PORTALS = ["pipewire-window-capture-source", "pipewire-screen-capture-source"]


@pytest.fixture(autouse=True)
def own_state(monkeypatch, tmp_path):
    monkeypatch.setattr(restore, "user_state_path", lambda *_, **__: tmp_path / "state")
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)


@pytest.fixture(autouse=True)
def desktop(monkeypatch):
    monkeypatch.setattr(sources, "this_desktop", lambda: SimpleNamespace(windows=lambda: [GAME]))


def captured_with(obs, window=GAME, wayland=False):
    """The kind and the settings of the game's source."""
    with serving(obs.handle) as port, connect(port) as link:
        brief = [replace(one, patience=0.1) for one in sources_for(link, window, wayland)]
        assert make_scene(link, brief, GAME.box, lambda: False).size == (64, 48)
    assert len(obs.inputs) == 2
    return obs.created[-2]


def test_an_absent_obs_is_named_with_the_way_to_enable_it(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(PlayshardError, match=r"nothing answers.*WebSocket Server Settings"):
            playshard.record(tmp_path, obs_port=unused.getsockname()[1])


def test_an_old_obs_is_refused(monkeypatch):
    old = StandIn(*ON_WINDOWS, version="27.2.4")
    with serving(old.handle) as port, pytest.raises(PlayshardError, match="too old"):
        try_obs(port)
    monkeypatch.setattr(client, "GREETING_SECONDS", 0.3)
    # obs-websocket 4 only listens.
    with serving(list) as port, pytest.raises(PlayshardError, match="too old"):
        try_obs(port)


def test_the_password_comes_from_the_environment_and_shows_nowhere(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    obs = StandIn(*ON_WINDOWS, password="süß secret")
    with serving(obs.handle) as port:
        with pytest.raises(PlayshardError, match=f"asks for a password. Set {PASSWORD_VARIABLE}"):
            try_obs(port)
        monkeypatch.setenv(PASSWORD_VARIABLE, "wrong secret")
        with pytest.raises(PlayshardError, match="refused the password") as refusal:
            try_obs(port)
        monkeypatch.setenv(PASSWORD_VARIABLE, "süß secret")
        assert try_obs(port) == "31.0.3" and obs.requests == ["GetVersion"]
    assert "secret" not in caplog.text + str(refusal.value)
    assert not [record for record in caplog.records if record.name == "websockets.client"]


def test_no_proxy_is_used(monkeypatch):
    with socket.socket() as proxy, serving(StandIn(*ON_WINDOWS).handle) as port:
        proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ws_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert try_obs(port) == "31.0.3"


def test_a_person_at_a_terminal_is_asked_for_the_password(monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("getpass.getpass", lambda _: "secret")
    with serving(StandIn(*ON_WINDOWS, password="secret").handle) as port, connect(port) as link:
        assert link.version == "31.0.3"


@pytest.mark.parametrize("output", [*OUTPUTS, "a plug-in's"])
def test_a_running_output_is_left_alone(output, tmp_path):
    obs = StandIn(*ON_WINDOWS, running=[output])
    with serving(obs.handle) as port, pytest.raises(PlayshardError, match="is running"):
        playshard.record(tmp_path, obs_port=port)
    assert all(name.startswith("Get") or name == "SetVideoSettings" for name in obs.requests)


def test_on_windows_the_game_is_hooked_or_else_its_window_is_captured():
    hooked = {"capture_mode": "window", "capture_cursor": False, "capture_overlays": False}
    assert captured_with(StandIn(*ON_WINDOWS)) == ("game_capture", hooked | {"window": WINDOWS[1]})
    plain = {"window": WINDOWS[1], "method": 2, "cursor": False, "client_area": True}
    assert captured_with(StandIn(*ON_WINDOWS, blind=["game_capture"])) == ("window_capture", plain)
    with pytest.raises(PlayshardError, match="no picture of the game"):
        captured_with(StandIn(*ON_WINDOWS, blind=ON_WINDOWS[1]))
    with pytest.raises(PlayshardError, match="Give --window"):
        captured_with(StandIn(*ON_WINDOWS), window=None)


def test_on_windows_a_game_is_found_after_its_title_has_changed():
    earlier = replace(GAME, title="Quest: II (loading)")
    assert captured_with(StandIn(*ON_WINDOWS), earlier)[1]["window"] == WINDOWS[1]


def test_on_x11_the_screen_capture_of_later_versions_is_cut_to_the_game():
    cuts = {"cut_left": 0, "cut_top": 0, "cut_right": 1920 - 65, "cut_bot": 1080 - 48}
    found = captured_with(StandIn("ubuntu", ["xshm_input_v2"]))
    assert found == ("xshm_input_v2", {"screen": 0, "show_cursor": False} | cuts)


def test_an_output_that_starts_while_obs_looks_for_the_game_keeps_its_profile():
    obs = StandIn(*ON_WINDOWS)

    def stopped():
        obs.running.add("GetStreamStatus")

    with serving(obs.handle) as port, open_obs(port) as link:
        feed = open_feed(link, sources_for(link, GAME, False), GAME.box, 30, lambda: None, stopped)
        with pytest.raises(PlayshardError, match="a stream is running"), feed:
            pass
    assert list(obs.profiles) == ["Mine"] and "StartRecord" not in obs.requests


def test_a_region_beyond_the_screen_is_refused(display, tmp_path):
    obs = StandIn("ubuntu", ["xshm_input_v2"])
    with serving(obs.handle) as port, pytest.raises(PlayshardError, match="not all on the screen"):
        playshard.record(tmp_path, obs_port=port, region="600,0,100,100", seconds=1)


def test_on_macos_the_window_is_captured_by_its_number():
    found = captured_with(StandIn("macos", ["window_capture", "screen_capture"]))
    assert found == ("screen_capture", {"type": 1, "window": 4711, "show_cursor": False})


@pytest.mark.parametrize("kinds", [PORTALS, PORTALS[1:]])
def test_on_wayland_the_portal_is_asked_for_a_window(kinds):
    found = captured_with(StandIn("fedora", kinds), window=None, wayland=True)
    assert found == (kinds[0], {"ShowCursor": False})


def test_on_wayland_it_says_that_there_are_no_keys_and_stores_none(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr("playshard.capture.record.run.on_wayland", lambda: True)
    obs, root = StandIn("fedora", PORTALS), tmp_path / "recordings"
    obs.enough = lambda: any(root.glob("[!.]*"))
    with serving(obs.handle) as port:
        result = playshard.record(root, obs_port=port, keys="w", mouse=True)
    assert "only pads are logged" in caplog.text
    assert "stopped its recording" in str(result.failures[0])
    folder = RecordingFolder.open(result.made[0])
    assert not any(channel.name in ("key_w", "mouse_dx") for channel in folder.recording.channels)
    assert {(rgb.shape, round(rgb.mean())) for rgb in pictures_of(folder)} == {((48, 64, 3), 128)}
    assert obs.recorded_boxes == [(0, 0, 65, 48), (0, 56, 8, 8)]
    assert obs.profiles == {"Mine": {("Audio", "SampleRate"): "44100"}}
    assert (obs.profile, obs.collection, obs.studio_mode, obs.inputs) == ("Mine", "Mine", True, {})


def left_in_our_profile(port):
    with open_obs(port) as link:
        write_note(link)
        make_scene(link, sources_for(link, GAME, False), GAME.box, lambda: False)
        make_profile(link, Size(64, 64), Fraction(30), port)


def test_the_next_run_restores_what_a_power_cut_left():
    obs = StandIn(*ON_WINDOWS)
    with serving(obs.handle) as port:
        left_in_our_profile(port)
        assert not obs.asked_to_restart and not obs.studio_mode
        with open_obs(port):
            assert (obs.profile, obs.collection, obs.studio_mode) == ("Mine", "Mine", True)
    assert list(obs.profiles) == ["Mine"] and not restore.note_path(port).exists()


def test_a_profile_that_was_only_just_made_is_left_without_a_question():
    obs = StandIn(*ON_WINDOWS)
    with serving(obs.handle) as port:
        with open_obs(port) as link:
            write_note(link)
            restore.switch_profile(link, OURS)
        restore.restore(port, "")
    assert obs.profile == "Mine" and not obs.asked_to_restart


def test_a_users_own_recording_in_our_profile_is_left_alone():
    obs = StandIn(*ON_WINDOWS)
    with serving(obs.handle) as port:
        left_in_our_profile(port)
        obs.profiles[OURS]["Output", "Mode"], obs.running = "Simple", {"GetRecordStatus"}
        with pytest.raises(PlayshardError, match="a recording is running"), open_obs(port):
            pass
    assert obs.running and obs.profile == OURS and restore.note_path(port).exists()


@pytest.mark.parametrize(("startup", "ending"), [("global.ini", ""), ("user.ini", ".json")])
def test_an_obs_that_has_ended_will_start_in_the_users_set_up(tmp_path, startup, ending):
    def settings(profile, folder, collection, file, studio):
        basic = f"Profile={profile}\nProfileDir={folder}\nSceneCollection={collection}\n"
        window = f"SceneCollectionFile={file}{ending}\n\n[BasicWindow]\nPreviewProgramMode={studio}"
        return f"\ufeff[Basic]\n{basic}{window}\n".replace("\n", "\r\n")

    users = {
        startup: settings("Für: dich", "Für_dich", "A & B", "A__B", "true"),
        "basic/profiles/Für_dich/basic.ini": "\ufeff[General]\r\nName=Für: dich\r\n",
        "basic/scenes/A__B.json": json.dumps({"name": "A & B"}),
        "basic/scenes/damaged.json": "{",
    }
    ours = {
        startup: settings(OURS, f"{OURS}2", OURS, OURS, "false"),
        f"basic/profiles/{OURS}2/basic.ini": f"[General]\nName={OURS}\n",
        f"basic/scenes/{OURS}.json.bak": "{}",
    }
    for name, text in (users | ours).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    choose_at_startup(tmp_path, OURS, "Für: dich", "A & B", studio=True)
    remove_traces(tmp_path, OURS)
    assert files_of(tmp_path) == {name: text.encode() for name, text in users.items()}
