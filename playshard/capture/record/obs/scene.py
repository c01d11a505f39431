"""Set up our own scene and profile in OBS: the game alone, the marker below it, and no sound."""

import math
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from playshard.capture.record.obs.client import POLL_SECONDS, Client, Fields
from playshard.capture.record.obs.restore import (
    OUR_URL,
    OURS,
    audio_format,
    clear_inputs,
    current_profile,
    switch_collection,
    switch_profile,
)
from playshard.capture.record.obs.sources import Aim, ObsSource
from playshard.errors import PlayshardError
from playshard.schemas.geometry import Box, Size

# The marker's side. As many rows above it keep its colour out of the game's last row.
MARKER = 8
# The canvas's sides are multiples of this. OBS takes none that is smaller, and shears the colours
# of one whose width is no multiple of 8.
CANVAS_STEP = 32

# OBS queues frames without limit, so it is to give up on a reader that is stuck for this long.
STALL_SECONDS = 10


@dataclass(frozen=True)
class ObsScene:
    """Our scene in OBS, with the names and sizes of its two inputs: the game and the marker."""

    source_size: Size  # of the game's picture, in the top left corner of the canvas
    game: str  # the names of the two inputs
    marker: str
    aimed: Box  # where the game was when the scene was made
    aim: Aim

    @property
    def size(self) -> Size:
        """The size of the stored picture, which is the game's rounded down to even sides."""
        return Size(*(side - side % 2 for side in self.source_size))

    @property
    def canvas(self) -> Size:
        """The size of the frames that OBS sends, with room for the marker below the game."""
        sides = self.size.width, self.marker_box.bottom
        return Size(*(math.ceil(side / CANVAS_STEP) * CANVAS_STEP for side in sides))

    @property
    def marker_box(self) -> Box:
        return Box(0, self.size.height + MARKER, MARKER, MARKER)


def make_scene(
    client: Client, sources: Sequence[ObsSource], box: Box, stopped: Callable[[], bool]
) -> ObsScene:
    """Switch OBS to our scene collection, and add the first of `sources` that gives a picture.

    The marker is added too. `place_items` positions both later.
    """
    switch_collection(client, OURS)
    # In studio mode, what is recorded is a copy of the scene, which does not follow it.
    client.call("SetStudioModeEnabled", studioModeEnabled=False)
    for source in sources:
        clear_inputs(client)
        if scene := _try_source(client, source, box, stopped):
            return scene
    remedy = "Keep the game in front, and give OBS the rights that it has (administrator, screen)."
    raise PlayshardError("OBS", "it gets no picture of the game", remedy)


def make_profile(client: Client, canvas: Size, rate: Fraction, port: int) -> None:
    """Switch OBS to our own profile, whose recordings go to the local TCP `port`.

    They are bare frames of limited-range BT.709 in 4:2:0.
    """
    users, audio = current_profile(client), audio_format(client)
    video = {
        "BaseCX": canvas.width,
        "BaseCY": canvas.height,
        "OutputCX": canvas.width,
        "OutputCY": canvas.height,
        "FPSType": 2,  # a fraction
        "FPSNum": rate.numerator,
        "FPSDen": rate.denominator,
        "ColorFormat": "I420",
        "ColorSpace": "709",
        "ColorRange": "Partial",
    }
    output = {
        "RecType": "FFmpeg",
        "FFOutputToFile": "false",
        "FFURL": f"{OUR_URL}:{port}?tcp_nodelay=1&timeout={STALL_SECONDS * 1_000_000}",
        "FFFormat": "rawvideo",
        "FFVEncoder": "rawvideo",
        "FFMCustom": "flush_packets=1",
        "FFAudioMixes": 0,
    }
    switch_profile(client, OURS)
    client.set_parameters("Audio", audio)
    client.set_parameters("Video", video)
    client.set_parameters("AdvOut", output)
    client.set_parameters("Output", {"Mode": "Advanced"})
    # OBS reads them only when it opens a profile.
    switch_profile(client, users)
    switch_profile(client, OURS)
    found = client.call("GetVideoSettings")
    if (found["outputWidth"], found["outputHeight"]) != canvas:
        remedy = "Make the game's window smaller, or restart OBS."
        raise PlayshardError("OBS", f"it does not take a canvas of {canvas}", remedy)


def place_items(client: Client, scene: ObsScene) -> None:
    """Position the game and the marker on our canvas.

    Call it after `make_profile`: from version 31 on, OBS moves and scales all items when the canvas
    changes.
    """
    scene_name = client.call("GetCurrentProgramScene")["currentProgramSceneName"]
    boxes = {scene.game: Box(0, 0, *scene.source_size), scene.marker: scene.marker_box}
    for name, box in boxes.items():
        item = client.call("GetSceneItemId", sceneName=scene_name, sourceName=name)
        # With bounds, a window that is resized later is scaled to its first size.
        place = {"positionX": box.x, "positionY": box.y, "boundsType": "OBS_BOUNDS_STRETCH"}
        place |= {"boundsWidth": box.width, "boundsHeight": box.height}
        client.call("SetSceneItemTransform", sceneName=scene_name, **item, sceneItemTransform=place)


def _try_source(
    client: Client, source: ObsSource, box: Box, stopped: Callable[[], bool]
) -> ObsScene | None:
    """Add a source and the marker to the current scene.

    Returns None if the source gives no picture.
    """
    scene_name = client.call("GetCurrentProgramScene")["currentProgramSceneName"]
    # A removed input keeps its name for a while.
    game, marker = (f"{role} {secrets.token_hex(2)}" for role in ("game", "marker"))

    def add(name: str, kind: str, settings: Fields) -> Fields:
        fields = {"inputName": name, "inputKind": kind, "inputSettings": settings}
        return {"sceneName": scene_name} | client.call(
            "CreateInput", sceneName=scene_name, **fields
        )

    item, choices = add(game, source.kind, source.settings), []
    if source.listed:
        listing = {"inputName": game, "propertyName": source.listed}
        choices = client.call("GetInputPropertiesListPropertyItems", **listing)["propertyItems"]
    aim = source.aim_among(choices)
    client.update_at_next_frame({game: aim(box)})
    # Once this has reached the next frame too, the game's source has its new size.
    add(marker, "color_source_v3", {"color": 0})
    client.update_at_next_frame({marker: {"width": MARKER, "height": MARKER}})
    size = _await_size(client, item, source.patience, stopped)
    return ObsScene(size, game, marker, box, aim) if size else None


def _await_size(
    client: Client, item: Fields, seconds: float, stopped: Callable[[], bool]
) -> Size | None:
    """Wait up to `seconds` for a scene item to have a picture, and return its size or None."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and not stopped():
        found = client.call("GetSceneItemTransform", **item)["sceneItemTransform"]
        if min(size := Size(int(found["sourceWidth"]), int(found["sourceHeight"]))) >= 2:
            return size
        time.sleep(POLL_SECONDS)
    return None
