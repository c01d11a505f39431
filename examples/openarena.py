"""OpenArena, played with keys and mouse against two of its own bots.

    playshard generate script:examples/openarena.py -o recordings --episodes 3
    playshard build recordings -o dataset

Each episode takes the next map. The script names no delay from its inputs to the screen: the build
measures it, from how the picture follows the mouse.

It needs the packages openarena and xvfb.
"""

import time

from playshard import Game

MAPS = ["aggressor", "oa_dm1", "oa_dm4"]
SECONDS = 60.0

# The game reads these before it opens its window.
START = "+set net_enabled 0 +set s_initsound 0 +set cl_renderer opengl1"

SETTINGS = """
set r_fullscreen 0
set r_mode -1
set r_customwidth {width}
set r_customheight {height}
set r_ignorehwgamma 1
set r_gamma 1.6  // The maps are dark.
set r_vertexlight 1  // This and the next five spare a software renderer.
set r_textureMode GL_LINEAR_MIPMAP_NEAREST
set r_fastsky 1
set r_dynamiclight 0
set cg_shadows 0
set cg_draw3dIcons 0
set com_maxfps 60
set g_forcerespawn 1
set fraglimit 0
set activeAction +scores  // Show the scores once the map is loaded.
"""

KEYS = ["w", "a", "s", "d", "space"]
ORDERS = [["w"], ["w", "a"], ["w", "d"], ["w", "space"], ["w", "mouse_left"], ["s"]]

# Mouse counts in one step of a glance. The game turns 0.11 degrees for each.
TURNS = [-30, -15, 15, 30, 30]
STEP_SECONDS = 0.02


def play(game: Game) -> None:
    arena = MAPS[game.episode % len(MAPS)]
    start_match(game, arena)
    game.start_recording(KEYS, mouse=True, game="openarena", map=arena)
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        look_around(game)
        game.play_randomly(ORDERS, seconds=0.8)
    game.stop_recording()


def start_match(game: Game, arena: str) -> None:
    folder = game.home / ".openarena" / "baseoa"
    folder.mkdir(parents=True)
    height, width, _ = game.screenshot().shape
    (folder / "autoexec.cfg").write_text(SETTINGS.format(width=width, height=height))
    match = f"+map {arena} +addbot Sarge 1 +addbot Grism 1"
    game.launch("openarena", *START.split(), *match.split())
    game.wait_for_text("Ping", within=(0, 0, width, height // 3))
    game.press("tab")  # Letting go of it closes the scores.
    game.wait(0.5)


def look_around(game: Game) -> None:
    """Standing still, so that only the mouse moves the picture. That is what shows the delay."""
    for _ in range(6):
        game.wait(game.random.uniform(0.05, 0.2))
        turn = game.random.choice(TURNS)
        for _ in range(game.random.randint(3, 10)):
            game.move_mouse(turn, 0)
            game.wait(STEP_SECONDS)
