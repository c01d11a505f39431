"""A few seconds of OpenTTD from the test footage, as a recording with its pointer and clicks."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

import playshard
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.time import SECOND
from tests.support import ffmpeg

SECONDS = 3


def openttd_recording(footage, folder):
    """Import the seconds around the first click into `folder / "played"`.

    Returns the recording's path, and the pixel of each click.
    """
    source = footage / "genres" / "openttd"
    whole = RecordingFolder.open(next(source.rglob("recording.json")).parent)
    times, button = whole.frames(0).time, whole.log(0)["mouse_left"]
    first = np.searchsorted(times, button.presses[0] - SECONDS * SECOND // 2)
    cut = f"trim=start_frame={first}:end_frame={first + 30 * SECONDS},setpts=PTS-STARTPTS"
    ffmpeg("-i", whole.video(0), "-vf", cut, "-preset", "ultrafast", folder / "openttd.mp4")
    sent = np.loadtxt(source / "pointer.csv", delimiter=",", skiprows=1)
    rows = times[first] + np.arange(250 * SECONDS + 1) * SECOND // 250
    places = sent[(np.searchsorted(sent[:, 0], (rows - times[0]) / SECOND) - 1).clip(0), 1:]
    columns = {"time": (rows - rows[0]) / SECOND, "mouse_left": button.at(rows)}
    columns |= {"pointer_x": places[:, 0], "pointer_y": places[:, 1]}
    pyarrow.csv.write_csv(pa.table(columns), folder / "openttd.csv")
    (path,) = playshard.import_recordings(folder / "openttd.mp4", folder / "played", workers=0).made
    return path, places[np.diff(columns["mouse_left"], prepend=0) > 0]
