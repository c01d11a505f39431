"""TORCS, played as if it were a closed game: only through its settings files, keys and picture.

    playshard generate script:examples/torcs.py -o recordings --episodes 2
    playshard build recordings --views 2 -o duels
    playshard build recordings --views 1 -o drives

Each episode takes the next track and makes two recordings. In one, random keys drive the player's
car. The other is a race of two robots. They drive the same way every time, so the race is recorded
once from each car; the two HUDs give their actions, and the lap clock joins the views.

It needs the packages torcs and xvfb.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import playshard
from playshard import Game

SHIPPED_SETTINGS = Path("/usr/share/games/torcs/config")

TRACKS = ["g-track-1", "aalborg", "e-track-4", "corkscrew", "street-1", "forza"]
SECONDS = 30.0

# Until the race starts, the game takes no keys.
COUNTDOWN = 2.0


class Driver(NamedTuple):
    module: str
    number: int
    name: str


PLAYER = Driver("human", 1, "Player")
ROBOTS = [Driver("berniw", 3, "berniw 3"), Driver("bt", 2, "bt 3")]

# What shows that a screen is up, where, and the key that leads on. The first screen goes by itself
# after some seconds, so its key is one that does nothing on the second.
MENUS = [
    ("Open Racing", None, "space"),
    ("Configure Players", (160, 96, 320, 64), "enter"),
    ("Select Race", (160, 0, 320, 64), "enter"),
    ("New Race", (160, 64, 320, 64), "enter"),
]

ORDERS = [["up"]] * 4 + [["up", "left"], ["up", "right"], ["left"], ["right"], ["down"], []]

# The median from an injected key to the HUD, with software rendering on two cores.
KEY_DELAY = 0.047


def play(game: Game) -> list[Path]:
    track = TRACKS[game.episode % len(TRACKS)]
    return [drive(game, track), duel(game, track)]


def drive(game: Game, track: str) -> Path:
    start_race(game, track, [PLAYER], PLAYER)
    keys = ["up", "down", "left", "right"]
    game.start_recording(keys, game="torcs", map=track, hud="torcs", delay=KEY_DELAY)
    game.play_randomly(ORDERS, SECONDS)
    return game.stop_recording()


def duel(game: Game, track: str) -> Path:
    takes = []
    for robot in ROBOTS:
        start_race(game, track, ROBOTS, robot)
        game.start_recording(game="torcs", map=track)
        game.wait(SECONDS)
        takes.append(game.stop_recording())
    game.quit()
    views = []
    for take in takes:
        result = playshard.extract_actions(take, game.scratch, hud="torcs")
        result.raise_on_failure()
        views += result.made
    return playshard.sync(views, game.scratch).made[0]


def start_race(game: Game, track: str, drivers: Sequence[Driver], watched: Driver) -> None:
    game.quit()
    write_settings(game.home / ".torcs" / "config", track, drivers, watched)
    game.launch("torcs")
    for text, area, key in MENUS:
        game.wait_for_text(text, area)
        game.press(key)
    game.wait_for_text("Fuel", (0, 0, 160, 96))
    game.wait(COUNTDOWN)


def write_settings(folder: Path, track: str, drivers: Sequence[Driver], watched: Driver) -> None:
    race = fromstring((SHIPPED_SETTINGS / "raceman" / "quickrace.xml").read_bytes())
    change(race, "Tracks/1", "name", track)
    grid = section(race, "Drivers")
    for place in grid.findall("section")[len(drivers) :]:
        grid.remove(place)
    for place_number, driver in enumerate(drivers, 1):
        change(race, f"Drivers/{place_number}", "module", driver.module)
        change(race, f"Drivers/{place_number}", "idx", driver.number)
    (folder / "raceman").mkdir(parents=True, exist_ok=True)
    (folder / "raceman" / "quickrace.xml").write_bytes(tostring(race))

    sound = fromstring((SHIPPED_SETTINGS / "sound.xml").read_bytes())
    change(sound, "Sound Settings", "state", "disabled")
    change(sound, "Menu Music", "enable", "disabled")
    (folder / "sound.xml").write_bytes(tostring(sound))

    graphics = fromstring((SHIPPED_SETTINGS / "graph.xml").read_bytes())
    screen = SubElement(section(graphics, "Display Mode"), "section", name="0")
    SubElement(screen, "attstr", name="current driver", val=watched.name)
    SubElement(screen, "attnum", name="camera head list", val="0")  # from behind the car
    (folder / "graph.xml").write_bytes(tostring(graphics))


def section(settings: Element, path: str) -> Element:
    (found,) = settings.findall("/".join(f"section[@name='{name}']" for name in path.split("/")))
    return found


def change(settings: Element, path: str, name: str, value: object) -> None:
    (setting,) = section(settings, path).findall(f"*[@name='{name}']")
    setting.set("val", str(value))
