"""Record the games of the genre suite in other worlds and levels, with known spans.

    unshare --map-root-user --net python -m benchmarks.other_levels FOLDER [NAME ...]

Each take becomes a folder that is laid out as those of the suite are. It needs Debian's minetest,
supertux, ddnet, ddnet-server, crawl-tiles and openttd on the PATH, and a core for the game alone.
Start no other X server meanwhile: one in another namespace may take the same display's socket.
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from playshard.capture.bots.scripts.display import private_display
from playshard.schemas.geometry import Size
from playshard.schemas.time import SECOND
from tests.capture.record.stage import connect, recorder, running

SMALL, LARGE = Size(640, 480), Size(800, 600)
BOX_COLUMNS = "kind,what,x,y,width,height"
SUPERTUX_LEVELS = Path("/usr/share/games/supertux2/levels")


class Take:
    """One game on a display and in a home of its own, with the hands that play it."""

    def __init__(self, folder: Path, size: Size, stack: ExitStack) -> None:
        self.folder, self.size, self.stack = folder, size, stack
        self.home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.display = stack.enter_context(private_display(size))
        self.chance = random.Random(folder.name)
        self.spans: list[tuple[str, float, float]] = []

    def launch(self, *command: object, loading: float) -> None:
        """Start a program, give it so many seconds to load, and give its window the focus."""
        own = {"HOME": str(self.home), "DISPLAY": self.display.name, "SDL_AUDIODRIVER": "dummy"}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        game = running(command, env=os.environ | own, cwd=self.home, **quiet)
        # Asked to end, a game may wait for its player to agree.
        self.stack.callback(self.stack.enter_context(game).kill)
        time.sleep(loading)
        connection = connect(self.display.name)
        for window in connection.screen().root.query_tree().children:
            if window.get_attributes().map_state:
                window.set_input_focus(0, 0)
        connection.sync()
        connection.close()

    @contextmanager
    def recorded(self, game: str, keys: str, fps: int, mouse: bool = False) -> Iterator[None]:
        """Record the block, and write its spans in seconds from the first frame."""
        options = ["--game", game, "--keys", keys, "--fps", fps, *["--mouse"] * mouse]
        with recorder(self.folder / "recording", *options, DISPLAY=self.display.name) as recording:
            recording.go_on(1)
            # This press is in the log too, and ties the spans to the recording's clock.
            began, first = time.monotonic(), keys.split(",")[0]
            self.press(first)
            yield
            made = recording.end()
        log = made.log(0)[f"key_{first}"]
        idle = int(log.time[log.value == 1][0] - made.frames(0).time[0]) / SECOND
        spans = [(what, a - began + idle, b - began + idle) for what, a, b in self.spans]
        rows = [(what, f"{a:.2f}", f"{b:.2f}") for what, a, b in [("idle", 0, idle), *spans]]
        self.write("spans.csv", "what,start,end", rows)
        self.write("boxes.csv", BOX_COLUMNS, [])

    def write(self, name: str, header: str, rows: Iterable[Sequence[object]]) -> None:
        with (self.folder / name).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])

    @contextmanager
    def screen(self, what: str, key: str, closer: str = "") -> Iterator[None]:
        """Open a screen with a key, and close it after the block with the same key or `closer`."""
        start = time.monotonic()
        self.press(key)
        yield
        self.spans.append((what, start, time.monotonic()))
        self.press(closer or key)

    @contextmanager
    def holding(self, *keys: str) -> Iterator[None]:
        for key in keys:
            self.display.set_key(key, True)
        yield
        for key in keys:
            self.display.set_key(key, False)

    def press(self, *keys: str, seconds: float = 0.08) -> None:
        with self.holding(*keys):
            time.sleep(seconds)
        time.sleep(0.04)

    def glide(self, right: int, down: int, seconds: float) -> None:
        """Move the mouse by so much in even steps."""
        steps = max(1, round(seconds / 0.02))
        for step in range(steps):
            self.display.move_pointer((right + step) // steps, (down + step) // steps)
            time.sleep(0.02)

    def point(self, x: float, y: float, seconds: float = 0.4) -> None:
        """Move the pointer to a place that is given in shares of the width and the height."""
        now_x, now_y = self.display.pointer()
        self.glide(round(x * self.size.width) - now_x, round(y * self.size.height) - now_y, seconds)

    def roam(self, orders: Sequence[str], seconds: float, turn: int = 0, nod: int = 0) -> None:
        """Hold one random set of keys after another, and sweep the mouse by up to so much."""
        end, pitch = time.monotonic() + seconds, 0
        while (left := end - time.monotonic()) > 0:
            length, goal = min(left, self.chance.uniform(0.3, 0.8)), self.chance.randint(-nod, nod)
            with self.holding(*self.chance.choice(orders).split()):
                if turn:
                    self.glide(self.chance.randint(-turn, turn), goal - pitch, length)
                else:
                    time.sleep(length)
            pitch = goal
            time.sleep(0.03)
        if pitch:
            self.glide(0, -pitch, 0.1)


def minetest(take: Take, seed: int, heat: int, humidity: int, hour: float) -> None:
    """Walk over hills of the given climate, sort the inventory twice and pause twice."""
    stuff = ["pick_steel", "wood 48", "cobble 21", "torch 80", "apple 7", "axe_stone", "sand 15"]
    noise = "5, (1000, 1000, 1000), 1, 3, 0.5, 2.0"
    (take.home / "minetest.conf").write_text(
        f"screen_w = {take.size.width}\nscreen_h = {take.size.height}\nfps_max = 30\n"
        "viewing_range = 40\nenable_shaders = false\nenable_sound = false\nautojump = true\n"
        f"fixed_map_seed = {seed}\nworld_start_time = {round(hour * 1000)}\ntime_speed = 0\n"
        "mg_name = flat\nmg_flags = nocaves, nodungeons\nengine_spawn = true\n"
        "mgflat_spflags = hills\nmgflat_hill_threshold = -0.6\nmgflat_hill_steepness = 14\n"
        "mgflat_np_terrain = 0, 1, (120, 120, 120), 7244, 3, 0.5, 2.0\n"
        f"mg_biome_np_heat = {heat}, {noise}\nmg_biome_np_humidity = {humidity}, {noise}\n"
        f"give_initial_stuff = true\ninitial_stuff = default:{',default:'.join(stuff)}\n"
    )
    (take.home / "world").mkdir()
    (take.home / "world/world.mt").write_text("gameid = minetest\n")
    options = ["--config", take.home / "minetest.conf", "--world", take.home / "world"]
    take.launch("minetest", *options, "--gameid", "minetest", "--go", loading=14)
    orders = ["w", "w", "w", "w space", "w a", "w d", "w mouse_left"]
    take.roam(orders, 2, turn=200)
    with take.recorded("minetest", "w,a,s,d,space,i,1,2,3,4", 20, mouse=True):
        for index, what in enumerate(["inventory", "menu", "inventory", "menu", ""]):
            take.roam(orders, 5.6, turn=260, nod=60)
            if what == "inventory":
                with take.screen(what, "i"):
                    for x, y in [(1 + index, 0), (index, 1), (4 + index, 0), (5, 2 + index / 2)]:
                        take.point(0.312 + 0.0545 * x, 0.57 + 0.076 * y, 0.7)
                        take.press("mouse_left")
                        time.sleep(0.3)
            elif what == "menu":
                with take.screen(what, "escape"):
                    take.point(0.6, 0.37, 1)
                    take.point(0.65, 0.64, 1.2)
            take.press(take.chance.choice("1234"))


def supertux(take: Take, level: str, pauses: int = 3, last_seconds: float = 7.8) -> None:
    """Run and jump through a level, open the pause menu so many times, and then play on."""
    options = ["--geometry", take.size, "--window", "--renderer", "sdl", "--disable-sound"]
    take.launch("supertux2", *options, SUPERTUX_LEVELS / f"{level}.stl", loading=8)
    take.press("space")
    time.sleep(1.5)
    orders = ["right", "right space", "right space", "right space", "right space", "left"]
    with take.recorded("supertux", "left,right,up,down,space", 30):
        for _ in range(pauses):
            take.roam(orders, 7.8)
            while not _paused(take):
                take.roam(orders, 2)
        take.roam(orders, last_seconds)


def _paused(take: Take) -> bool:
    """Try to spend a while in SuperTux's menu, which does not open while Tux is dying."""
    start = time.monotonic()
    take.press("escape")
    time.sleep(0.5)
    picture = take.display.grab()[..., :3]
    # The menu dims the scenery beside it, and its chosen line is a white bar.
    dimmed = picture[:, : take.size.width // 6].max() < 200
    if not dimmed or (picture.min(axis=2) > 200).sum(axis=1).max() < 150:
        return False
    for key in ("down", "down", "up", "up"):
        take.press(key)
        time.sleep(0.6)
    take.spans.append(("menu", start, time.monotonic()))
    take.press("escape")
    return True


def ddnet(take: Take, map_name: str, player: str) -> None:
    """Run and hook on a server of its own, and show the scoreboard and the menu twice each."""
    take.launch("DDNet-Server", f"sv_register 0; sv_freeze_delay 1; sv_map {map_name}", loading=2)
    settings = (
        "gfx_backend opengl; gfx_fullscreen 0; gfx_refresh_rate 40; cl_refresh_rate 120; "
        f"gfx_screen_width {take.size.width}; gfx_screen_height {take.size.height}; "
        "snd_enable 0; cl_show_welcome 0; cl_nameplates_own 1; "
        "cl_motd_time 0; cl_scoreboard_on_death 0; "
        f"bind k kill; player_name {player}; connect 127.0.0.1"
    )
    take.launch("DDNet", settings, loading=12)
    rightwards = ["d", "d space", "d space", "d mouse_right", "d mouse_left", "a space"]
    leftwards = ["a", "a space", "a space", "a mouse_right", "a mouse_left", "d space"]
    with take.recorded("ddnet", "a,d,space", 20, mouse=True):
        for index, what in enumerate(["scoreboard", "menu", "scoreboard", "menu", ""]):
            orders = leftwards if index in (2, 3) else rightwards
            take.roam(orders, 3, turn=250, nod=200)
            take.roam(take.chance.choice([leftwards, rightwards]), 2.8, turn=250, nod=200)
            if what == "scoreboard":
                start = time.monotonic()
                with take.holding("tab"):
                    take.roam(orders, 3.4, turn=250, nod=200)
                take.spans.append((what, start, time.monotonic()))
            elif what == "menu":
                with take.screen(what, "escape"):
                    take.roam([""], 3.4, turn=120, nod=60)
            # A heart freezes the player for as long as they touch it, so they start anew.
            take.press("k")


def crawl(take: Take, seed: int, hero: str, species: str) -> None:
    """Explore and fight, and say where the hero's name stands."""
    options = ["-name", hero, "-species", species, "-background", "Fi", "-seed", seed]
    for option in ("full_screen=false", "window_width=800", "window_height=600"):
        options += ["-extra-opt-first", f"tile_{option}"]
    for option in ("show_more=false", "force_more_message="):
        options += ["-extra-opt-last", option]
    take.launch("crawl-tiles", *options, loading=25)
    for key in ("space", "c"):
        take.press(key)
        time.sleep(4)
    with take.recorded("crawl", "h,j,k,l,y,u,b,n,o,tab,space", 20):
        end = time.monotonic() + 43
        while time.monotonic() < end:
            for key in ["o", "tab", "tab", "tab", take.chance.choice("hjklyubn"), "space"]:
                take.press(key)
                time.sleep(0.7 if key == "o" else take.chance.uniform(0.05, 0.3))
    boxes = [
        ("name", "hero", 490, 1, 7 * len(hero) + 2, 12),
        ("keep", "health", 544, 29, 40, 12),
        ("keep", "icons", 510, 330, 290, 60),
        ("words", "race", 490, 15, 7 * len(species) + 2, 12),
    ]
    take.write("boxes.csv", BOX_COLUMNS, boxes)


def openttd(take: Take, seed: int) -> None:
    """Scroll and build roads, and open the subsidies, the towns and the map twice each."""
    take.launch("openttd", "-g", "-G", seed, "-r", take.size, "-s", "null", "-m", "null", loading=9)
    take.press("delete")  # This closes the complaint that there is no GPU.
    with take.recorded("openttd", "left,right,up,down,1,2,f4,f5,f6", 30, mouse=True):
        for panel in ["f6", "f5", "f4"] * 2:
            take.press("shift", "f8")
            take.roam(["left", "right", "up", "down"], 2.4)
            take.press(take.chance.choice("12"))
            take.point(take.chance.uniform(0.2, 0.6), take.chance.uniform(0.4, 0.7), 0.7)
            with take.holding("mouse_left"):
                take.glide(120, take.chance.choice([-60, 60]), 0.9)
            take.roam(["left", "right", "up", "down"], 0.5)
            with take.screen("panel", panel, closer="delete"):
                take.point(take.chance.uniform(0.3, 0.8), take.chance.uniform(0.2, 0.5), 2)


TAKES: dict[str, tuple[Size, Callable[[Take], None]]] = {
    "minetest-2": (SMALL, partial(minetest, seed=2, heat=8, humidity=42, hour=11)),
    "minetest-3": (LARGE, partial(minetest, seed=3, heat=89, humidity=42, hour=19.2)),
    "supertux-2": (SMALL, partial(supertux, level="world2/welcome_forest")),
    "supertux-3": (LARGE, partial(supertux, level="world1/end_of_tunnel")),
    "ddnet-2": (SMALL, partial(ddnet, map_name="ctf5", player="MossOtter")),
    "ddnet-3": (LARGE, partial(ddnet, map_name="ctf2", player="Vel_Rook9")),
    "crawl-2": (LARGE, partial(crawl, seed=12, hero="BrannoVex", species="Troll")),
    "openttd-2": (SMALL, partial(openttd, seed=77)),
}


def record(folder: Path, size: Size, play: Callable[[Take], None]) -> Path:
    """Play one take into a new folder."""
    folder.mkdir(parents=True)
    with ExitStack() as stack:
        play(Take(folder.resolve(), size, stack))
    return folder


if __name__ == "__main__":
    # DDNet's client reaches its server through the loopback, which a new namespace has down.
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for name in sys.argv[2:] or TAKES:
        print(record(Path(sys.argv[1], name), *TAKES[name]), flush=True)
