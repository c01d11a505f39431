"""Make a log that takes the events of state values of every kind."""

from collections.abc import Mapping

from playshard.errors import UsageError
from playshard.logs.events import EventLog
from playshard.schemas.state import StateKind


def event_log(channels: Mapping[str, str], state: Mapping[str, StateKind]) -> EventLog:
    """Return an empty log, which checks an amount or a flag as the channel that it is like."""
    gathered = {name: kind.gathered_as for name, kind in state.items() if kind.gathered_as}
    levels = [name for name in state if name not in gathered]
    if not gathered or not isinstance(channels, Mapping):
        return EventLog(channels, levels)
    if gathered.keys() & channels.keys():
        raise UsageError("state", "two values have one name", "Rename one.")
    return EventLog({**channels, **gathered}, levels)
