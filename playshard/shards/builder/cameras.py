"""Give each step of a recording its views' poses, and intrinsics that follow the picture."""

from collections.abc import Sequence

import numpy as np

from playshard.arrays import Doubles, Floats
from playshard.recordings.entry import ViewArea
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.camera import has_camera
from playshard.shards.align.camera import intrinsics_at, poses_at
from playshard.shards.align.steps import Steps
from playshard.shards.builder.framing import Framing
from playshard.shards.cameras import Cameras


def framed_cameras(
    folder: RecordingFolder, steps: Steps, framings: Sequence[Framing]
) -> dict[str, Floats]:
    """Return the `poses` and `intrinsics` of all steps. View n has the camera of player n."""
    recording, cameras = folder.recording, Cameras.unknown(*steps.frame.shape)
    if not has_camera(recording.public_state):
        return cameras._asdict()
    for view, framing in enumerate(framings[: len(recording.players)]):
        seen = steps.frames[view].time[steps.frame[:, view]]
        log, game = folder.thin_log(view), ViewArea.of(recording.views[view]).game
        cameras.poses[:, view] = poses_at(log, seen)
        cameras.intrinsics[:, view] = _framed(intrinsics_at(log, seen, game), framing)
    return cameras._asdict()


def _framed(intrinsics: Doubles, framing: Framing) -> Doubles:
    """Convert intrinsics from the video's pixels to the dataset's."""
    part, target = framing.part, framing.target
    scale = np.divide(target.size, part.size)
    centre = (intrinsics[:, 2:] - part[:2]) * scale + target[:2]
    return np.column_stack([intrinsics[:, :2] * scale, centre])
