"""Running OpenArena unattended, on a display and in a network of its own."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

DATA = Path("/usr/share/games/openarena/baseoa")
SETTINGS = {
    "cl_renderer": "opengl1",
    "net_enabled": 0,
    "s_initsound": 0,
    "r_fullscreen": 0,
    "r_mode": -1,
    "r_customwidth": 640,
    "r_customheight": 480,
    "com_introplayed": 1,
    "sv_pure": 0,
    "com_maxfps": 0,
}
BOTS = ("Sarge", "Grism", "Major", "Penguin", "Kyonshi", "Merman")


def game_folder(home: Path) -> Path:
    """Where the game puts its screenshots, demos and videos."""
    return home / ".openarena" / "baseoa"


def command_line(home: Path, script: Sequence[str], settings: Mapping[str, object]) -> list[str]:
    """The command that runs these console lines, given `home` as HOME."""
    folder = game_folder(home)
    folder.mkdir(parents=True, exist_ok=True)
    lines = [f'set {name} "{value}"' for name, value in (SETTINGS | dict(settings)).items()]
    (folder / "autoexec.cfg").write_text("\n".join([*lines, ""]))
    (folder / "script.cfg").write_text("\n".join([*script, ""]))
    return ["/usr/games/openarena", "+set", "cl_renderer", "opengl1", "+exec", "script.cfg"]


def run(home: Path, script: Sequence[str], **settings: object) -> None:
    """The script must end the game."""
    isolated = ["unshare", "--map-root-user", "--net", "xvfb-run", "-a", "-s"]
    subprocess.run(
        [*isolated, "-screen 0 1280x720x24", *command_line(home, script, settings)],
        env=os.environ | {"HOME": str(home), "LP_NUM_THREADS": "0"},
        capture_output=True,
        check=True,
        timeout=900,
    )
