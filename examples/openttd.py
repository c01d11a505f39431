"""OpenTTD: scroll over a new map, and drag roads with the pointer.

    playshard generate script:examples/openttd.py -o recordings --episodes 3
    playshard build recordings -o dataset

Each episode is five minutes on a map of its own.

It needs the packages openttd, openttd-opengfx and xvfb.
"""

import itertools
import time

from playshard import Game

SECONDS = 300.0

ARROWS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
# The key of each tool, and how far down its road goes over 120 pixels.
ROAD_TOOLS = {"1": -60, "2": 60}
KEYS = [*ARROWS, *ROAD_TOOLS]
# Scrolling turns back this many seconds from the middle, so that it stays on the map.
REACH_SECONDS = 2.0
STEP_SECONDS = 0.02

# The game draws at twice the rate of the recording. At the same rate, pictures often repeat.
SETTINGS = """
[misc]
video_hw_accel = false
[gui]
autosave = off
errmsg_duration = 1
refresh_rate = 60
"""


def play(game: Game) -> None:
    height, width, _ = game.screenshot().shape
    (game.home / "openttd.cfg").write_text(SETTINGS)
    options = f"-g -G {game.random.randrange(2**31)} -r {width}x{height} -s null -m null"
    game.launch("openttd", "-c", game.home / "openttd.cfg", *options.split())
    game.wait_for_text("1950", within=(0, height - 20, width // 3, 20))
    game.press("shift", "f8")  # The road tools.
    tools = itertools.cycle(ROAD_TOOLS.items())  # The same key twice would put its tool away.
    game.start_recording(KEYS, mouse=True, game="openttd")
    end, pointer, place = time.monotonic() + SECONDS, (width // 2, height // 2), (0.0, 0.0)
    while time.monotonic() < end:
        for _ in range(3):
            place = scroll(game, place)
        tool, slope = next(tools)
        game.press(tool)
        x, y = (
            game.random.randrange(width // 5, width // 2),
            game.random.randrange(height // 2, height * 3 // 4),
        )
        pointer = glide(game, pointer, (x, y), 0.6)
        game.hold("mouse_left")
        pointer = glide(game, pointer, (x + 120, y + slope), 0.8)
        game.release()
        game.wait(0.3)
    game.stop_recording(terminal=False)  # The time ran out, and the game would have gone on.


def scroll(game: Game, place: tuple[float, float]) -> tuple[float, float]:
    """Hold an arrow key, and return the view's new place in seconds of scrolling."""
    seconds = game.random.uniform(0.3, 0.8)
    goals = {
        key: (place[0] + x * seconds, place[1] + y * seconds) for key, (x, y) in ARROWS.items()
    }
    key = game.random.choice([key for key in goals if max(map(abs, goals[key])) < REACH_SECONDS])
    game.press(key, seconds=seconds)
    return goals[key]


def glide(
    game: Game, start: tuple[int, int], goal: tuple[int, int], seconds: float
) -> tuple[int, int]:
    """Move the pointer along a line, and return where it ends."""
    steps = round(seconds / STEP_SECONDS)
    for step in range(1, steps + 1):
        game.point_at(*(a + (b - a) * step // steps for a, b in zip(start, goal, strict=True)))
        game.wait(STEP_SECONDS)
    return goal
