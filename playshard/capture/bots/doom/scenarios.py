"""Find ViZDoom's scenarios. A name or a .cfg file goes in, and its maps and channels come out."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playshard.capture.bots.doom.config_file import ConfigFile
from playshard.errors import UsageError, import_extra
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.geometry import Size

vizdoom = import_extra("vizdoom", "vizdoom")

INSTALLED = Path(vizdoom.install_path)
SHIPPED = Path(vizdoom.scenarios_path)

# The number of the thing that marks where a player of a match may start.
DEATHMATCH_START = 11
# Freedoom has 30 MB.
MAX_WAD_BYTES = 1 << 30


@dataclass(frozen=True)
class Scenario:
    """A playable ViZDoom configuration, with its maps, its channels and its screen size."""

    name: str
    config: Path
    maps: tuple[str, ...]  # the scenario's own comes first
    arenas: tuple[str, ...]  # the maps with places for a match's players to start
    channels: tuple[Channel, ...]
    size: Size
    status_bar: bool
    variables: tuple[str, ...]  # the engine's names of those that it asks for
    not_honoured: tuple[str, ...]  # the names of its settings that have no effect here


def find_scenario(name: str) -> Scenario:
    """Return the shipped scenario of this name, or the one in the .cfg file at this path."""
    config = Path(name).absolute() if name.endswith(".cfg") else SHIPPED / f"{name}.cfg"
    if config.is_file() and (scenario := _read(config)):
        return scenario
    known = [scenario.name for scenario in shipped_scenarios()]
    cause = "its WAD file or its buttons are missing" if config.is_file() else "no such scenario"
    remedy = f"Give a .cfg file or one of: {', '.join(known)}."
    raise UsageError(f"vizdoom:{name}", cause, remedy)


def shipped_scenarios() -> list[Scenario]:
    """Return ViZDoom's own scenarios, except those that need the original Doom's files."""
    return list(filter(None, map(_read, sorted(SHIPPED.glob("*.cfg")))))


def resolution(size: Size) -> Any:
    """Return ViZDoom's `ScreenResolution` for a size, or raise if it cannot draw that size."""
    known = vizdoom.ScreenResolution.__members__
    if (name := f"RES_{size.width}X{size.height}") not in known:
        sizes = ", ".join(name.removeprefix("RES_").lower() for name in known)
        raise UsageError(f"--size {size}", "ViZDoom cannot draw it", f"Use one of: {sizes}.")
    return known[name]


def _read(config: Path) -> Scenario | None:
    """Read a .cfg file as a scenario. Returns None if it has no maps or no buttons."""
    game = vizdoom.DoomGame()
    game.load_config(str(config))
    wad = Path(game.get_doom_scenario_path() or game.get_doom_game_path())
    if not wad.is_file():
        wad = INSTALLED / wad.name  # The engine looks there too, and finds Freedoom.
    maps = _maps_in(wad) if wad.is_file() else {}
    channels = tuple(
        Channel(
            name=button.name.lower(),
            kind=Kind.DELTA if vizdoom.is_delta_button(button) else Kind.BUTTON,
        )
        for button in game.get_available_buttons()
    )
    if not maps or not channels:
        return None
    names = tuple(sorted(maps, key=lambda name: name != game.get_doom_map().lower()))
    arenas = tuple(name for name in names if maps[name])
    size = Size(game.get_screen_width(), game.get_screen_height())
    variables = tuple(variable.name for variable in game.get_available_game_variables())
    file = ConfigFile(config)
    return Scenario(
        name=config.stem,
        config=config,
        maps=names,
        arenas=arenas,
        channels=channels,
        size=size,
        status_bar=file.has_status_bar,
        variables=variables,
        not_honoured=tuple(file.not_honoured()),
    )


def _maps_in(wad: Path) -> dict[str, bool]:
    """Return the name of each map in a WAD file, and whether it has deathmatch starts.

    We read the file ourselves, because the engine hangs when it is asked for a map that it lacks.
    """
    if wad.stat().st_size > MAX_WAD_BYTES:
        raise UsageError(wad, f"it is larger than {MAX_WAD_BYTES >> 30} GiB", "Give a WAD file.")
    data, maps = wad.read_bytes(), {}
    try:
        count, start = struct.unpack_from("<4xII", data)
        lumps = list(struct.iter_unpack("<II8s", data[start : start + 16 * count]))
        names = [name.split(b"\0")[0].decode("latin-1").lower() for *_, name in lumps]
        for index, (offset, size, _) in enumerate(lumps):
            if names[index] == "textmap":
                pattern = rb"\btype\s*=\s*%d\s*;" % DEATHMATCH_START
                maps[names[index - 1]] = bool(re.search(pattern, data[offset : offset + size]))
            elif names[index] == "things":
                # A map with scripts is in Hexen's format, whose things are longer.
                layout = "<10xH8x" if "behavior" in names[index : index + 11] else "<6xH2x"
                things = struct.iter_unpack(layout, data[offset : offset + size])
                maps[names[index - 1]] = (DEATHMATCH_START,) in things
    except struct.error:
        return {}
    return maps
