"""Deciding which part of a view is the game, by its HUD's place or else by black bars."""

from playshard.analysis.meters.borders import (
    BordersMeter,
    between_bars,
    between_bars_in,
    may_be_the_games_own,
)
from playshard.analysis.meters.window import WindowMeter, is_window
from playshard.analysis.table import Analysis
from playshard.media.picture import Picture
from playshard.schemas.geometry import Box
from playshard.schemas.recording import GameArea, View


def find_area(analysis: Analysis) -> GameArea:
    """Return the part of the view that the game fills, which may be all of it."""
    view, window = analysis.view, WindowMeter.of(analysis.view)
    if view.hud and window and is_window(analysis.read(window), window.box, view.hud, view.size):
        return GameArea(box=window.box, basis=view.area_basis)
    return _area_between(find_bars(analysis), view)


def find_bars(analysis: Analysis) -> Box | None:
    """Return the box between the view's black bars, or None where it has none."""
    return between_bars(lambda: analysis.read_parts(BordersMeter()), analysis.view.size)


def guess_area(view: View, first: Picture) -> GameArea:
    """Return what `find_area` will likely decide, going by the first frame alone.

    Meters that search only the game use this to join the first pass. If it proves wrong, they
    measure again.
    """
    if view.current_area:
        return view.current_area
    if window := WindowMeter.of(view):
        return GameArea(box=window.box, basis=view.area_basis)
    return _area_between(between_bars_in([first], view.size), view)


def _area_between(box: Box | None, view: View) -> GameArea:
    if not box:
        return GameArea(box=Box(0, 0, *view.size), basis=view.area_basis)
    return GameArea(box=box, doubtful=may_be_the_games_own(box, view.size), basis=view.area_basis)
