"""The kinds of state value, and the state values that mark an episode."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from playshard.arrays import Times
from playshard.errors import UsageError
from playshard.schemas.kinds import Kind
from playshard.schemas.tables import Log, Series


class StateKind(StrEnum):
    """What a state value means, and so what becomes of it over a step of a dataset."""

    LEVEL = "level"  # such as health: it is sampled at the step's frame
    AMOUNT = "amount"  # such as reward: each row counts once, and a step has their sum
    FLAG = "flag"  # 0 or 1: a step has 1 if it was 1 at any moment

    @property
    def gathered_as(self) -> Kind | None:
        """The kind of channel whose arithmetic it shares, or None if it is only sampled."""
        return {StateKind.AMOUNT: Kind.DELTA, StateKind.FLAG: Kind.BUTTON}.get(self)


REWARD = "reward"
IS_FIRST, IS_LAST, IS_TERMINAL = "is_first", "is_last", "is_terminal"
# As in RLDS. The last frame is the final observation, and is terminal if the game ended there.
EPISODE_FLAGS = dict.fromkeys((IS_FIRST, IS_LAST, IS_TERMINAL), StateKind.FLAG)

# A user's state values: their kinds by name, or names alone, each a level or written `name:kind`.
GivenState = Mapping[str, str] | Sequence[str]


def episode_log(frames: Times, begins: bool, terminal: bool | None) -> Log:
    """Return the flags of the frames at these times. `terminal` is None if they end no episode."""
    ends = [frames[0], frames[-1]]
    return {
        # It falls at once, so that only one step has it at any rate.
        IS_FIRST: Series.of([frames[0], frames[0] + 1], [begins, 0]),
        IS_LAST: Series.of(ends, [0, terminal is not None]),
        IS_TERMINAL: Series.of(ends, [0, bool(terminal)]),
    }


def parse_state(given: GivenState) -> dict[str, StateKind]:
    """Return the kinds of the state values that a user has named."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = [given] if isinstance(given, str) else given
        pairs = [str(text).partition(":")[::2] for text in texts]
    kinds = {}
    for name, kind in pairs:
        if name in kinds:
            raise UsageError("state", "two values have one name", "Rename one.")
        try:
            kinds[name] = StateKind(kind or StateKind.LEVEL)
        except ValueError:
            cause, remedy = f"{kind!r} is no kind of state value", f"Use {', '.join(StateKind)}."
            raise UsageError(name, cause, remedy) from None
    return kinds
