"""Minetest: walk over hills, look around, dig, and sort the inventory.

    playshard generate script:examples/minetest.py -o recordings --episodes 3
    playshard build recordings -o dataset

Each episode is five minutes in a new world. It logs the hotbar's slot as a state value, and is
recorded at the rate at which this machine draws the game.

It needs the packages minetest and xvfb.
"""

import time

from playshard import Game

SECONDS = 300.0

SETTINGS = """
screen_w = {width}
screen_h = {height}
fixed_map_seed = {seed}
# These spare a software renderer.
fps_max = 20
viewing_range = 40
enable_shaders = false
enable_sound = false
# Daylight, and hills without a pit or a death that would keep the bot.
world_start_time = 11000
time_speed = 0
autojump = true
enable_damage = false
mg_name = flat
mg_flags = nocaves, nodungeons
engine_spawn = true
mgflat_spflags = hills
mgflat_hill_threshold = -0.6
mgflat_hill_steepness = 14
mgflat_np_terrain = 0, 1, (120, 120, 120), 7244, 3, 0.5, 2.0
give_initial_stuff = true
initial_stuff = default:pick_steel,default:axe_stone,default:wood 48,default:cobble 21
# Its server takes no player from another machine.
bind_address = 127.0.0.1
ipv6_server = false
"""

SLOTS = ["1", "2", "3", "4"]
KEYS = ["w", "a", "s", "d", "space", "i", *SLOTS]
ORDERS = [["w"], ["w"], ["w", "space"], ["w", "a"], ["w", "d"], ["w", "mouse_left"], ["s"]]
STEP_SECONDS = 0.02
LOADING_SECONDS = 60


def play(game: Game) -> None:
    start_world(game)
    game.start_recording(KEYS, mouse=True, game="minetest", state=["slot"], fps="game")
    game.log("slot", 1)
    end, pitch = time.monotonic() + SECONDS, 0
    while time.monotonic() < end:
        game.hold(*game.random.choice(ORDERS))
        goal = game.random.randint(-60, 60)
        glide(game, game.random.randint(-260, 260), goal - pitch, game.random.uniform(0.3, 0.8))
        game.release()
        pitch, chance = goal, game.random.random()
        if chance < 0.05:
            game.press(slot := game.random.choice(SLOTS))
            game.log("slot", int(slot))
        elif chance < 0.06:
            open_inventory(game)
    game.stop_recording(terminal=False)  # The time ran out, and the game would have gone on.


def start_world(game: Game) -> None:
    height, width, _ = game.screenshot().shape
    seed = game.random.randrange(2**31)
    (game.home / "minetest.conf").write_text(SETTINGS.format(width=width, height=height, seed=seed))
    (game.home / "world").mkdir()
    (game.home / "world" / "world.mt").write_text("gameid = minetest\n")
    options = ["--config", game.home / "minetest.conf", "--world", game.home / "world"]
    game.launch("minetest", *options, "--gameid", "minetest", "--go")
    # The world has loaded once the mouse turns a bright picture.
    for _ in range(LOADING_SECONDS):
        before = game.screenshot()
        glide(game, 200, 0, 1)
        if (before != (after := game.screenshot())).mean() > 0.3 and after.mean() > 40:
            break
    game.wait(5)


def open_inventory(game: Game) -> None:
    height, width, _ = game.screenshot().shape
    game.press("i")
    for _ in range(4):
        game.wait(0.3)
        slot = game.random.randrange(len(SLOTS))
        game.point_at(round(width * (0.312 + 0.0545 * slot)), round(height * 0.57))
        game.wait(0.2)
        game.press("mouse_left")
    game.press("i")


def glide(game: Game, right: int, down: int, seconds: float) -> None:
    """Move the mouse by so much in even steps."""
    steps = round(seconds / STEP_SECONDS)
    for step in range(steps):
        game.move_mouse((right + step) // steps, (down + step) // steps)
        game.wait(STEP_SECONDS)
