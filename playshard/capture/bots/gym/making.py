"""Make a Gymnasium environment from its id and the user's arguments."""

import ast
import importlib
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

from playshard import usercode
from playshard.capture.bots.gym.traits import is_plain_atari
from playshard.capture.bots.program_folder import adopting, program_folder
from playshard.errors import UsageError, import_extra

gymnasium = import_extra("gymnasium", "gym")

# For the start of an id: the module that registers it, and the extra that installs that module.
EXTRAS = {"ALE/": ("ale_py", "atari"), "Vizdoom": ("vizdoom.gymnasium_wrapper", "vizdoom")}
# These are asked for an id that nothing else has registered, if they are installed.
FAMILIES = ("minigrid", "highway_env", "ale_py")
# An error lists this many ids.
IDS_SHOWN = 80
# A process keeps this many Atari games open, which is all that there are.
MOST_CONSOLES = 128

_CONSOLES: dict[tuple[str, str], Any] = {}


def parse_arguments(given: Mapping[str, Any] | Sequence[str]) -> dict[str, Any]:
    """Return the values of `NAME=VALUE` texts, each read as JSON, as Python, or else as a text."""
    if isinstance(given, Mapping):
        return dict(given)
    arguments = {}
    for text in [given] if isinstance(given, str) else given:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise UsageError(f"--env-arg {text}", "not NAME=VALUE", "Write it as in frameskip=2.")
        arguments[name] = value
        for read in (ast.literal_eval, json.loads):
            with suppress(ValueError, SyntaxError, TypeError):
                arguments[name] = read(value)
    return arguments


def arguments_for(env_id: str, arguments: Mapping[str, Any], ids: Sequence[str]) -> dict[str, Any]:
    """Return the arguments of one among `ids`: those for all, and its own, named `ENV_ID:NAME`."""
    own = {}
    for key, value in sorted(arguments.items(), key=lambda item: ":" in item[0]):
        target, _, name = key.rpartition(":")
        if target and not any(_is_named(one, target) for one in ids):
            remedy = f"Use {', '.join(ids)}."
            raise UsageError(f"--env-arg {key}", "no source is that environment", remedy)
        if not target or _is_named(env_id, target):
            own[name] = value
    return dict(sorted(own.items()))


def _is_named(env_id: str, target: str) -> bool:
    return env_id.rpartition(":")[2] == target.rpartition(":")[2]


@contextmanager
def made(env_id: str, arguments: Mapping[str, Any]) -> Iterator[Any]:
    """Make the environment so that it draws into arrays, and close it when the block ends.

    An Atari game stays open for the next block. Making one takes as long as a short episode, and a
    reset with a seed loads it afresh anyway. One with wrappers does not, since they may remember.
    """
    key = env_id, json.dumps(arguments)
    if key in _CONSOLES:
        yield _CONSOLES[key]
        return
    _register(env_id)
    with ExitStack() as stack:
        programs = stack.enter_context(program_folder())
        stack.enter_context(adopting(programs))
        if env_id.rpartition(":")[2].startswith("Vizdoom"):
            stack.enter_context(chdir(programs.folder))  # It writes its settings where it starts.
        options = {"render_mode": "rgb_array", "disable_env_checker": True, **arguments}
        try:
            env = gymnasium.make(env_id, **options)
        except gymnasium.error.UnregisteredEnv as error:
            known = ", ".join(list(gymnasium.registry)[:IDS_SHOWN])
            remedy = f"Write gym:MODULE:ID if a module registers it. Known: {known}."
            raise UsageError(f"gym:{env_id}", str(error).rstrip("?"), remedy) from None
        except Exception as error:
            cause = f"it cannot be made: {usercode.describe(error)}"
            takes = "".join(f", {name}" for name in arguments)
            remedy = f'It must be installed and take render_mode="rgb_array"{takes}.'
            raise UsageError(f"gym:{env_id}", cause, remedy) from None
        if is_plain_atari(env) and len(_CONSOLES) < MOST_CONSOLES:
            _CONSOLES[key] = env
        else:
            stack.enter_context(env)
        yield env


def _register(env_id: str) -> None:
    """Import the module that registers an id, where the id does not name one itself."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # For an id that is written module:Name.
    for start, (module, extra) in EXTRAS.items():
        if env_id.rpartition(":")[2].startswith(start):
            import_extra(module, extra)
    for module in FAMILIES:
        if ":" not in env_id and env_id not in gymnasium.registry:
            with suppress(ImportError):
                importlib.import_module(module)
