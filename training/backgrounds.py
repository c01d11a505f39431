"""Pictures of games with no text on them, and the icons that a HUD puts beside its text.

They are made once and kept in a folder. OpenArena's bots do not repeat their play, so another
folder has other frames of the same maps.
"""

import io
import os
import random
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import vizdoom
from PIL import Image
from rapidocr import RapidOCR

from playshard.arrays import Pixels
from training import openarena

# No clip that the models are scored on shows one of these maps, or the tracks whose textures
# are left out. Extreme Tux Racer is not used at all.
OPENARENA_MAPS = (
    *("aggressor", "oa_dm2", "oa_dm3", "oa_dm5", "oa_shine", "kaos2"),
    *("czest1dm", "oasago2", "sleekgrinder", "islanddm"),
)
FREEDOOM_MAPS = [f"map{number:02}" for number in range(5, 25)]
SCORED_TRACKS = ("aalborg", "corkscrew", "dirt-3", "street-1")
TEXTURE_FOLDERS = ("torcs/tracks", "torcs/data/textures", "neverball/textures")
ITEM_FOLDER = Path("/usr/share/games/minetest/games/minetest_game")
TOOL_FOLDER = Path("/usr/share/icons/Tango/32x32")
SHOTS_PER_MAP, TEXTURES, LANDSCAPES = 80, 900, 1200


@dataclass(frozen=True)
class Backgrounds:
    frames: list[Pixels]  # RGB
    icons: list[Pixels]  # RGBA

    @classmethod
    def load(cls, folder: Path) -> "Backgrounds":
        for source in (_openarena, _freedoom, _landscapes, _icons):
            part = folder / source.__name__.strip("_")
            if not part.exists():
                print(f"Making {part}", flush=True)
                draft = part.with_suffix(".partial")
                draft.mkdir(parents=True, exist_ok=True)
                for number, pixels in enumerate(source(random.Random(0))):
                    suffix = "png" if source is _icons else "jpg"
                    Image.fromarray(pixels).save(draft / f"{number:05}.{suffix}", quality=95)
                draft.rename(part)
        frames, icons = (sorted(folder.glob(f"*/*.{suffix}")) for suffix in ("jpg", "png"))
        return cls(*([np.asarray(Image.open(path)) for path in part] for part in (frames, icons)))


def _openarena(chance: random.Random) -> Iterator[Pixels]:
    for name in OPENARENA_MAPS:
        script = [f"devmap {name}", "wait 40", "team spectator", "wait 10"]
        script += [f"addbot {bot} 4" for bot in openarena.BOTS]
        script += ["wait 40", "follownext", "wait 10"]
        script += ["follownext", "wait 8", "screenshot", "wait 2"] * SHOTS_PER_MAP
        with tempfile.TemporaryDirectory() as home:
            unlettered = {"cg_draw2D": 0, "con_notifytime": -1, "cg_scorePlums": 0}
            openarena.run(Path(home), [*script, "quit"], fixedtime=100, **unlettered)
            for path in sorted(openarena.game_folder(Path(home)).glob("screenshots/*")):
                yield np.asarray(Image.open(path).convert("RGB"))


def _freedoom(chance: random.Random) -> Iterator[Pixels]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        game, buttons = vizdoom.DoomGame(), vizdoom.Button
        game.set_window_visible(False)
        game.set_screen_format(vizdoom.ScreenFormat.RGB24)
        game.set_screen_resolution(vizdoom.ScreenResolution.RES_800X450)
        game.set_available_buttons([buttons.MOVE_FORWARD, buttons.TURN_LEFT, buttons.ATTACK])
        game.set_render_hud(False)
        game.set_render_messages(False)
        game.set_seed(0)
        game.init()
        for name in FREEDOOM_MAPS:
            game.set_doom_map(name)
            game.new_episode()
            game.send_game_command("god; give all")
            for _ in range(SHOTS_PER_MAP // 2):
                game.send_game_command(f"slot {chance.randint(1, 7)}")
                game.make_action([0, 1, 0], chance.randint(1, 25))
                game.make_action([1, 0, chance.random() < 0.3], chance.randint(10, 40))
                if state := game.get_state():
                    yield state.screen_buffer.copy()
        game.close()


def _landscapes(chance: random.Random) -> Iterator[Pixels]:
    """Textures of several games, seen at an angle. Fences and trees look most like print."""
    textures = _textures(chance)
    for _ in range(LANDSCAPES):
        picture = np.full((480, 640, 3), [chance.randrange(256) for _ in range(3)], np.uint8)
        for layer in range(chance.randint(3, 7)):
            across, down = chance.choice([1, 2, 4, 8]), chance.choice([1, 1, 2, 6])
            tiled = np.tile(chance.choice(textures), (down, across, 1))
            square = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]])
            noise = np.float32([chance.uniform(-0.3, 0.3) for _ in range(8)]).reshape(4, 2)
            noise[:, 1] *= chance.choice([0.1, 1])
            extent = (1300, 1000)
            if layer:
                extent = (chance.uniform(150, 900), 500 * chance.uniform(0.2, 1) ** 2)
            middle = (chance.uniform(0, 640), chance.uniform(0, 480)) if layer else (320, 240)
            corners = np.float32((square + noise - 0.5) * extent + middle)
            shrink = min(1, 1.5 * max(extent) / max(tiled.shape))
            tiled = cv2.resize(tiled, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
            view = cv2.getPerspectiveTransform(np.float32(square * tiled.shape[1::-1]), corners)
            seen = cv2.warpPerspective(tiled, view, (640, 480))
            alpha = seen[..., 3].astype(np.float32) / 255
            picture = cv2.blendLinear(seen[..., :3].copy(), picture, alpha, 1 - alpha)
        yield picture


def _textures(chance: random.Random) -> list[Pixels]:
    """Without those that have lettering, which must not be taught as background."""
    paths = [
        path
        for folder in TEXTURE_FOLDERS
        for path in sorted(Path("/usr/share/games", folder).rglob("*"))
        if path.suffix in (".png", ".jpg", ".rgb") and not set(path.parts) & set(SCORED_TRACKS)
    ]
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    settings = {"Det.limit_side_len": 32, "EngineConfig.onnxruntime.intra_op_num_threads": 1}
    ocr = RapidOCR(params=settings | {"Global.log_level": "critical"})
    textures = []
    for path in chance.sample(paths, TEXTURES):
        try:
            texture = np.asarray(Image.open(path).convert("RGBA").resize((160, 160)))
        except (OSError, ValueError):
            continue
        found = ocr(texture[..., :3].copy(), use_cls=False, use_rec=False)
        if getattr(found, "boxes", None) is None:
            textures.append(texture)
    return textures


def _icons(chance: random.Random) -> Iterator[Pixels]:
    for archive in sorted(openarena.DATA.glob("*.pk3")):
        with zipfile.ZipFile(archive) as files:
            for name in files.namelist():
                wanted = name.startswith(("icons/", "gfx/2d/crosshair")) or "/icon_" in name
                if wanted and name.endswith(".tga"):
                    yield np.asarray(Image.open(io.BytesIO(files.read(name))).convert("RGBA"))
    for path in sorted(ITEM_FOLDER.rglob("*.png")):
        icon = Image.open(path).convert("RGBA")
        if icon.size == (16, 16):
            yield np.asarray(icon.resize((64, 64), Image.Resampling.NEAREST))
    for path in sorted(TOOL_FOLDER.rglob("*.png")):
        if not path.is_symlink() and not re.search("text|font|character", path.name):
            yield np.asarray(Image.open(path).convert("RGBA"))
