"""Ask an environment what Gymnasium has no standard for: its rate, limit and actions' names."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import EnumMeta
from statistics import mean
from typing import Any

from playshard.errors import import_extra
from playshard.schemas.time import DEFAULT_FPS

gymnasium = import_extra("gymnasium", "gym")

ATARI_FPS = 60
# Every Atari game has all of these, so that games share their columns.
JOYSTICK = ("up", "down", "left", "right", "fire")
JOYSTICK_MEANING = re.compile("(up|down)?(left|right)?(fire)?|noop")


@dataclass(frozen=True)
class ActionNames:
    """An environment's own names for its controls."""

    channels: tuple[str, ...]
    # For each option of a discrete space, the channels that it presses. Without it, there is a
    # channel for each column of `gymnasium.spaces.flatten`.
    options: tuple[frozenset[str], ...] = ()


def name_of(env: Any) -> str:
    return str(env.spec.id if env.spec else type(env.unwrapped).__name__)


def is_plain_atari(env: Any) -> bool:
    """Tell whether an environment is ALE's own, with no wrappers but those that `make` adds."""
    is_wrapped = not env.spec or env.spec.additional_wrappers
    return not is_wrapped and type(env.unwrapped).__module__.startswith("ale_py")


def plain_name(text: object) -> str:
    """Return a text as a channel may be named: in lower case, with `_` between its words."""
    return re.sub(r"\W+", "_", str(text).lower()).strip("_")


def steps_per_second(env: Any) -> float:
    """Return how many steps make a second of play. `render_fps` is often only a playback speed."""
    game, module = env.unwrapped, type(env.unwrapped).__module__
    rate = float(env.metadata.get("render_fps") or DEFAULT_FPS)
    if hasattr(game, "ale"):
        rate = ATARI_FPS / _atari_skip(game)
    elif module.startswith("gymnasium.envs") and hasattr(game, "dt"):
        rate = 1 / float(game.dt)
    elif isinstance(config := getattr(game, "config", None), Mapping):
        rate = float(config.get("policy_frequency", rate))
    elif module.startswith("vizdoom"):
        rate /= game.frame_skip
    for layer in _layers(env):
        if layer is not game:  # Wrappers that repeat each action.
            rate /= vars(layer).get("frame_skip") or vars(layer).get("_skip") or 1
    return round(rate, 6)


def step_limit(env: Any) -> int | None:
    """Return the most steps that the environment lets an episode have, where it says so."""
    game = env.unwrapped
    if env.spec and env.spec.max_episode_steps:
        return int(env.spec.max_episode_steps)
    if hasattr(game, "ale"):
        return -(-game.ale.getInt("max_num_frames_per_episode") // _atari_skip(game, min)) or None
    limit = getattr(game, "max_steps", None)
    return limit if isinstance(limit, int) and limit > 0 else None


def action_names(env: Any) -> ActionNames | None:
    """Return the outermost layer's names, unless a wrapper around it changes their sense."""
    for layer in _layers(env):
        if layer.action_space != env.action_space:
            return None
        if names := _names_of(layer):
            return names
        if isinstance(layer, gymnasium.ActionWrapper) and not hasattr(layer, "last_action"):
            return None  # Only sticky actions keep their meaning.
    return None


def _layers(env: Any) -> Iterator[Any]:
    yield env
    while isinstance(env, gymnasium.Wrapper):
        yield (env := env.env)


def _atari_skip(game: Any, choose: Any = mean) -> Any:
    """Return the console's frames in a step. `choose` picks among those of a random skip."""
    skip = getattr(game, "_frameskip", 1)
    return choose(range(*skip)) if isinstance(skip, tuple) else skip


def _names_of(layer: Any) -> ActionNames | None:
    space = layer.action_space
    if type(layer).__module__.startswith("vizdoom") and hasattr(layer, "num_delta_buttons"):
        return _doom_names(layer)
    if isinstance(space, gymnasium.spaces.Discrete):
        meanings = _meanings(layer)
        return _buttons_of(meanings) if len(meanings) == space.n else None
    if isinstance(space, gymnasium.spaces.MultiBinary) and hasattr(layer, "buttons"):
        names = (plain_name(name or f"unused_{n}") for n, name in enumerate(layer.buttons))
        return ActionNames(tuple(names))
    return None


def _meanings(layer: Any) -> list[str]:
    """Return a text for each option of a discrete space, or none."""
    if hasattr(layer, "get_action_meanings"):
        return list(map(str, layer.get_action_meanings()))
    first, count = int(layer.action_space.start), int(layer.action_space.n)
    holders = [(layer, name) for name in ("action_names", "actions", "Actions")]
    for holder, name in [*holders, (getattr(layer, "action_type", None), "actions")]:
        found: Any = getattr(holder, name, None)
        if isinstance(found, EnumMeta):
            found = {member.value: member.name for member in found.__members__.values()}  # type: ignore[var-annotated]
        if isinstance(found, Mapping):
            found = [found.get(number) for number in range(first, first + count)]
        if isinstance(found, list | tuple) and all(isinstance(text, str) for text in found):
            return list(found)
    return []


def _buttons_of(meanings: list[str]) -> ActionNames:
    """Take compound actions, such as UPFIRE or "right A", apart into their buttons."""
    texts = [meaning.lower() for meaning in meanings]
    if "noop" in texts and all(map(JOYSTICK_MEANING.fullmatch, texts)):
        pressed = (frozenset(button for button in JOYSTICK if button in text) for text in texts)
        return ActionNames(JOYSTICK, tuple(pressed))
    parts = [[plain_name(word) for word in re.split(r"[+\s]+", text.strip())] for text in texts]
    # "move left" is one action, unless "move" or "left" is one too.
    if not any(len(words) > 1 and set(words) & set(texts) for words in parts):
        return ActionNames(tuple(map(plain_name, texts)))
    buttons = dict.fromkeys(word for words in parts for word in words if word != "noop")
    return ActionNames(tuple(buttons), tuple(frozenset(words) - {"noop"} for words in parts))


def _doom_names(game: Any) -> ActionNames:
    """Return ViZDoom's buttons, whose deltas it lists first and flattens last."""
    names = [plain_name(button.name) for button in game.game.get_available_buttons()]
    deltas, buttons = names[: game.num_delta_buttons], names[game.num_delta_buttons :]
    if not isinstance(game.action_space, gymnasium.spaces.Discrete):
        return ActionNames((*buttons, *deltas))
    rows = (zip(buttons, row, strict=True) for row in game.button_map)
    return ActionNames(tuple(buttons), tuple(frozenset(n for n, on in row if on) for row in rows))
