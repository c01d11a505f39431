"""Run fresh ViZDoom engines for one episode, one for each player, in lock step.

Settings and actions go in, and each player's frames and state values come out.
"""

import faulthandler
import logging
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

from playshard.arrays import Pixels
from playshard.capture.bots.doom import loopback
from playshard.capture.bots.doom.final_screen import SHARED_MEMORY, SharedScreen
from playshard.capture.bots.doom.scenarios import INSTALLED, resolution, vizdoom
from playshard.capture.bots.episodes import GameStoppedError
from playshard.capture.bots.program_folder import ProgramFolder, adopting, program_folder
from playshard.schemas.geometry import Size
from playshard.schemas.recording import seat

logger = logging.getLogger(__name__)

Action = Sequence[float]

TICKS_PER_SECOND = 35

# State values, by the engine's names for them.
VARIABLES = {
    "health": "HEALTH",
    "armor": "ARMOR",
    "ammo": "SELECTED_WEAPON_AMMO",
    "weapon": "SELECTED_WEAPON",
    "position_x": "POSITION_X",
    "position_y": "POSITION_Y",
    "position_z": "POSITION_Z",
    "angle": "ANGLE",
    "kills": "KILLCOUNT",
    "frags": "FRAGCOUNT",
}

# A step takes milliseconds and a start a second, even on a busy machine.
HUNG_SECONDS = 30.0

# Prediction would draw a guest's own moves a tick before the game makes them, and balancing would
# change the guest's lag with the load. The dead return by themselves, and nobody leaves the map.
MATCH = (
    "-deathmatch +cl_noprediction 1 +net_ticbalance 0"
    " +sv_forcerespawn 1 +sv_spawnfarthest 1 +sv_noexit 1"
)

# A guest's lag takes some 15 ticks to settle. And both may start on one spot, which kills the host:
# it is back after 35 ticks, and can move after 18 more.
SETTLING_TICKS = 70

# How long the host may take over a tick before we conclude that it is waiting for the guest.
HOST_WAITS_SECONDS = 0.1

POLL_SECONDS = 0.05

# By its number, since `sys.stderr` is no file in a notebook.
STANDARD_ERROR = 2

FAILURES = (
    vizdoom.ViZDoomErrorException,
    vizdoom.ViZDoomUnexpectedExitException,
    vizdoom.ViZDoomIsNotRunningException,
    vizdoom.MessageQueueException,
    vizdoom.SharedMemoryException,
)


@dataclass(frozen=True)
class EngineSettings:
    """The settings of one episode's engines. Together with the actions, they decide every pixel."""

    config: str
    map: str
    size: Size
    repeat: int
    players: int
    seed: int


class Engines:
    """The running engines of one episode: a single one, or a host and its guest.

    The host always ticks first. The guest then runs exactly one tick behind its own input.
    """

    def __init__(self, games: list[Any], settings: EngineSettings, programs: ProgramFolder) -> None:
        self._games, self._settings, self._programs = games, settings, programs
        self._name = f"vizdoom:{Path(settings.config).stem}"
        self._deadline = inf
        self._hung = False
        self._queued: Action = [0.0] * games[0].get_available_buttons_size()
        self._screens: list[SharedScreen | None] = [None] * len(games)
        self._latest: list[Any] = []

    def states(self) -> list[Any] | None:
        """Return each player's current `vizdoom.GameState`, or None once the episode is over."""
        states = [game.get_state() for game in self._games]
        if None in states:
            return None
        self._latest = states
        return states

    def final_frames(self) -> list[Pixels]:
        """Return each player's picture after the last step.

        Where that of a finished episode cannot be read, the one before it is given again.
        """
        if states := self.states():
            return [state.screen_buffer for state in states]
        pairs = zip(self._screens, self._latest, strict=True)
        return [screen.read() if screen else state.screen_buffer for screen, state in pairs]

    def final_values(self) -> list[list[float]]:
        """Return each player's values of `VARIABLES` after the last step."""
        return list(map(_as_shown, self.variables(list(VARIABLES.values()))))

    def variables(self, names: Sequence[str]) -> list[list[float]]:
        """Return each player's current values of the game variables that the engine names so."""
        variables = [getattr(vizdoom.GameVariable, name) for name in names]
        return [list(map(game.get_game_variable, variables)) for game in self._games]

    @property
    def is_terminal(self) -> bool:
        """Whether the game has ended the episode, other than by the scenario's timeout."""
        host = self._games[0]
        is_late = host.is_episode_timeout_reached() and not host.is_player_dead()
        return bool(host.is_episode_finished() and not is_late)

    def step(self, chosen: Sequence[Action]) -> tuple[list[Action], list[float]]:
        """Advance to the next frame, and return each player's action that led to it and its reward.

        A guest's input must be sent a tick early, so what it chooses now is done in the next step.
        """
        repeat = self._settings.repeat
        if not any(self._screens):
            pairs = zip(self._games, self._latest, strict=True)
            self._screens = [SharedScreen.of(game, state.screen_buffer) for game, state in pairs]
        with self._watched():
            if len(self._games) == 1:
                return [chosen[0]], [self._games[0].make_action(chosen[0], repeat)]
            done, self._queued = [chosen[0], self._queued], chosen[1]
            # A match freezes if an engine is asked for several ticks at once.
            for tick in range(repeat, 0, -1):
                for game, action in zip(self._games, chosen if tick == 1 else done, strict=True):
                    game.set_action(action)
                    game.advance_action(1, tick == 1)
            return done, [game.get_last_reward() for game in self._games]

    def start(self) -> None:
        """Launch the engines. In a match, also tick idly until the guest's lag has settled."""
        with ThreadPoolExecutor(len(self._games)) as threads, self._watched():
            # An engine writes its settings where it is started, and chatters as it connects.
            with adopting(self._programs), chdir(self._programs.folder), _silenced():
                starts = [threads.submit(game.init) for game in self._games]
                waiting = set(starts)
                while waiting:
                    ended, waiting = wait(waiting, POLL_SECONDS)
                    self._list_shared_memory()
                    if any(start.exception() for start in ended):
                        self._programs.end_programs()  # The other would wait a minute for it.
            for start in starts:
                start.result()
            if len(self._games) > 1:
                host, guest = self._games
                for _ in range(SETTLING_TICKS):
                    tick = threads.submit(host.make_action, self._queued)
                    wait([tick], HOST_WAITS_SECONDS)
                    guest.make_action(self._queued)
                    tick.result()

    def _list_shared_memory(self) -> None:
        """Register the engines' shared memory for removal, since Linux keeps it after a kill.

        Its names are known only once a start is under way. A later call lists an engine that has
        not got that far.
        """
        for game in self._games:
            with suppress(vizdoom.ViZDoomIsNotRunningException):
                instance = game.get_instance_id()
                names = (f"ViZDoom{part}{instance}" for part in ("SM", "MQCtr", "MQDoom"))
                self._programs.also_remove(*(SHARED_MEMORY / name for name in names))

    def watch(self, over: threading.Event) -> None:
        """Until `over` is set, kill engines that hang, which should make the waiting call fail."""
        while not over.wait(1):
            if time.monotonic() > self._deadline:
                self._hung = True
                logger.warning(f"{self._name}: the engine does not answer, so it is ended.")
                with _exiting_if_stuck():
                    while not over.is_set():
                        self._programs.end_programs()
                        over.wait(1)

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """Give the block a deadline, and turn a crash or a hang into a `GameStoppedError`."""
        self._deadline = time.monotonic() + HUNG_SECONDS
        try:
            yield
        except FAILURES as error:
            said = " ".join(str(error).split()).rstrip(".")
            cause = "the engine hung" if self._hung else f"the engine stopped ({said})"
            remedy = "Check the scenario's files. Run the command again to go on."
            raise GameStoppedError(self._name, cause, remedy) from None
        finally:
            self._deadline = inf


def values_of(state: Any) -> list[float]:
    """Return the values of `VARIABLES`, in their order, from a `vizdoom.GameState`."""
    return _as_shown(state.game_variables.tolist())


def _as_shown(values: list[float]) -> list[float]:
    health, *others = values
    return [max(health, 0.0), *others]  # The HUD's, where the engine's can be -999,900.


@contextmanager
def running(
    settings: EngineSettings, labels: bool = False, sectors: bool = False
) -> Iterator[Engines]:
    """Start an engine for each player, and end them when the block ends.

    With `labels` the states list the things in view, and with `sectors` the map's sectors. Both
    cost time.
    """
    games = [_configured(settings, labels, sectors) for _ in range(settings.players)]
    with ExitStack() as stack:
        programs = stack.enter_context(program_folder())
        if settings.players > 1:
            launcher = stack.enter_context(loopback.confined(INSTALLED / "vizdoom", programs))
            port = loopback.free_port()
            roles = (f"-host 2 -port {port}", f"-join 127.0.0.1:{port}")
            for player, (game, role) in enumerate(zip(games, roles, strict=True)):
                game.set_vizdoom_path(str(launcher))
                game.add_game_args(f"{role} {MATCH} +name {seat(player)} +colorset {3 * player}")
        for game in games:
            stack.callback(_close, game)
        if settings.players > 1:
            stack.callback(programs.end_programs)  # Asked to close, each would wait for the other.
        engines, over = Engines(games, settings, programs), threading.Event()
        watcher = threading.Thread(target=engines.watch, args=(over,), daemon=True)
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(over.set)
        engines.start()
        yield engines


def _close(game: Any) -> None:
    with _exiting_if_stuck():
        game.close()


@contextmanager
def _exiting_if_stuck() -> Iterator[None]:
    """End this process if the block takes `HUNG_SECONDS`. A worker's episode then starts again.

    An engine can die with the lock of its message queue in hand. ViZDoom then waits for good,
    at times without letting any other thread of Python run.
    """
    faulthandler.dump_traceback_later(HUNG_SECONDS, file=STANDARD_ERROR, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _configured(settings: EngineSettings, labels: bool, sectors: bool) -> Any:
    """Return a `vizdoom.DoomGame` with these settings and no window or sound, not yet started."""
    game = vizdoom.DoomGame()
    game.load_config(settings.config)
    game.set_doom_map(settings.map)
    game.set_seed(settings.seed)
    game.set_mode(vizdoom.Mode.PLAYER)
    game.set_window_visible(False)
    game.set_sound_enabled(False)
    game.set_audio_buffer_enabled(False)
    game.set_automap_buffer_enabled(False)
    game.set_sectors_info_enabled(sectors)
    game.set_labels_buffer_enabled(labels)
    game.set_screen_format(vizdoom.ScreenFormat.RGB24)
    game.set_screen_resolution(resolution(settings.size))
    game.set_available_game_variables(
        [getattr(vizdoom.GameVariable, name) for name in VARIABLES.values()]
    )
    return game


@contextmanager
def _silenced() -> Iterator[None]:
    """Point standard input, output and error at the null device within the block.

    Programs that are started meanwhile then inherit no terminal and no pipe of ours.
    """
    sys.stderr.flush()
    with ExitStack() as stack, Path(os.devnull).open("r+b") as nowhere:
        for descriptor in (0, 1, 2):
            stack.callback(os.close, saved := os.dup(descriptor))
            stack.callback(os.dup2, saved, descriptor)
            os.dup2(nowhere.fileno(), descriptor)
        yield
