"""Turn the places at which a pointer is seen into the rows of its channels.

Places on the desktop go in. What comes out lies across the picture from 0 to 1. Nothing comes out
of a pointer that is outside the picture, or that a game keeps putting back to turn its camera.
"""

from collections import Counter, deque
from collections.abc import Callable
from math import dist, hypot
from typing import NamedTuple, TypeAlias

from playshard.schemas.geometry import Box
from playshard.schemas.pointer import CURSOR, POINTER_SHOWN, POINTER_X, POINTER_Y, Cursor
from playshard.schemas.time import MILLISECOND, Nanos

Place: TypeAlias = tuple[float, float]

# A pointer that turns back to one pixel this often within this long is put there. No hand does so.
RETURNS, LOCK_WINDOW = 4, 500 * MILLISECOND
# A move of fewer pixels is a tremor, which may well end on the same pixel again.
TREMOR = 3
# A locked pointer is free again once it has stayed this many pixels from that one for this long.
LEASH, FREE_AFTER = 16, 250 * MILLISECOND


class _Arrival(NamedTuple):
    time: Nanos
    place: Place
    move: Place  # from the arrival before
    is_return: bool  # that move went against the one before it


class PointerTrack:
    """The follower of one pointer, which calls `add` with a name, a time and a value for each row.

    It must be told of places and presses in the order in which they came. A row's time can lie
    before those of earlier calls, since it takes a while to tell that a pointer is locked or free.
    """

    def __init__(self, add: Callable[[str, Nanos, float], None]) -> None:
        self._add = add
        self._logged: dict[str, tuple[Nanos, float]] = {}
        self._time: Nanos = 0  # no place can come sooner
        self._pressed: Nanos = 0  # just after the last press
        self._cursor = Cursor.SYSTEM
        self._arrivals: deque[_Arrival] = deque()
        self._returns = Counter[Place]()  # among those
        self._locked_at: Place | None = None
        self._strayed: list[tuple[Nanos, Place]] = []  # since it was last near that place

    def press(self, time: Nanos) -> Nanos:
        """Return the time to log for a button's press, so that it gets the latest place."""
        time = max(time, self._time)
        self._time = self._pressed = time + 1
        return time

    def see(self, time: Nanos, place: Place | None, picture: Box | None, cursor: Cursor) -> None:
        """Note where the pointer is, in the coordinates in which `picture` is given.

        `place` is None if a game pins the pointer, and `picture` while nothing is captured.
        """
        self._time = time = max(time, self._time)
        if cursor is Cursor.SYSTEM and self._cursor is not cursor:
            self._free()
        self._cursor = cursor
        self._log(CURSOR, time, cursor)
        if place:
            self._watch_for_lock(time, place)
        if place and self._locked_at and dist(place, self._locked_at) > LEASH:
            self._strayed.append((time, place))
            if time - self._strayed[0][0] >= FREE_AFTER:
                for strayed in self._strayed:
                    self._show(*strayed, picture)
                self._free()
        else:
            self._strayed.clear()
            self._show(time, None if self._locked_at else place, picture)

    def _watch_for_lock(self, time: Nanos, place: Place) -> None:
        """Count the returns to each place. Enough of them lock the pointer since it first came."""
        arrivals, returns = self._arrivals, self._returns
        last = arrivals[-1] if arrivals else _Arrival(time, place, (0, 0), False)
        move = place[0] - last.place[0], place[1] - last.place[1]
        if arrivals and hypot(*move) < TREMOR:
            return
        is_return = move[0] * last.move[0] + move[1] * last.move[1] < 0
        arrivals.append(_Arrival(time, place, move, is_return))
        returns[place] += is_return
        # The oldest arrival that stays is where the pointer lay when the window began.
        while len(arrivals) > 1 and arrivals[1].time < time - LOCK_WINDOW:
            old = arrivals.popleft()
            returns[old.place] -= old.is_return
            if not returns[old.place]:
                del returns[old.place]
        if is_return and returns[place] >= max(RETURNS, returns[self._locked_at or place]):
            first = next(one.time for one in arrivals if one.place == place)
            self._log(POINTER_SHOWN, max(first, self._pressed), 0)
            self._locked_at = place

    def _free(self) -> None:
        self._locked_at, self._strayed = None, []
        self._arrivals.clear()
        self._returns.clear()

    def _show(self, time: Nanos, place: Place | None, picture: Box | None) -> None:
        """Log a place if it lies in the picture, and else only that the pointer is not shown."""
        if place and picture and picture.has_point(*place):
            self._log(POINTER_X, time, (place[0] - picture.x) / picture.width)
            self._log(POINTER_Y, time, (place[1] - picture.y) / picture.height)
            self._log(POINTER_SHOWN, time, 1)
        else:
            self._log(POINTER_SHOWN, time, 0)

    def _log(self, name: str, time: Nanos, value: float) -> None:
        since, before = self._logged.get(name, (time, None))
        if value != before:
            self._logged[name] = row = max(time, since), float(value)
            self._add(name, *row)
