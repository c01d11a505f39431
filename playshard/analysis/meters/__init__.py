"""The meters. Each file has one, with the code that reads its columns."""

from playshard.analysis.meter import Meter
from playshard.analysis.meters.borders import BordersMeter
from playshard.analysis.meters.camera import CameraMeter
from playshard.analysis.meters.picture import PictureMeter
from playshard.analysis.meters.text_grid import TextGridMeter
from playshard.schemas.recording import Recording

# These measure every view.
BASIC_METERS: tuple[Meter, ...] = (PictureMeter(), BordersMeter())
# These also measure a view in which play has to be told from menus.
SCENE_METERS: tuple[Meter, ...] = (CameraMeter(), TextGridMeter())


def may_show_menus(recording: Recording, view: int) -> bool:
    """Tell whether only the picture can say when play stops.

    An engine shows nothing but play, and a HUD that is read says by itself when it is gone.
    """
    return recording.people and not recording.is_read_off_hud(view)


def standard_meters(recording: Recording, view: int) -> tuple[Meter, ...]:
    """Return the meters that every pass over this view runs, whatever the recipe."""
    return BASIC_METERS + (SCENE_METERS if may_show_menus(recording, view) else ())
