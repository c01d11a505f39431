"""The scans of a recording's views: read where they are stored, and else made."""

from playshard.arrays import Times
from playshard.media.frame_stats import FrameStatsMeter
from playshard.media.reader import Video
from playshard.recordings import scans
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.frame_stats import FrameStats
from playshard.schemas.recording import Recording
from playshard.schemas.scene import Scene
from playshard.schemas.time import MILLISECOND
from playshard.vision.scene import SceneMeter


def has_scene(recording: Recording, view: int) -> bool:
    """An engine shows only play, and a HUD that is read tells by itself when play stops."""
    return recording.people and not recording.is_read_off_hud(view)


def frame_stats_of(folder: RecordingFolder, view: int) -> FrameStats:
    """One row for each frame in the view's table."""
    times, path = folder.frames(view).video_time, scans.frame_stats_path(folder.path, view)
    if not (
        scans.is_made(path) and _reaches((stats := scans.read_frame_stats(path)).video_time, times)
    ):
        _scan(folder, view)
        stats = scans.read_frame_stats(path)
    return stats.at(times)


def scene_of(folder: RecordingFolder, view: int) -> Scene | None:
    if not has_scene(folder.recording, view):
        return None
    times, path = folder.frames(view).video_time, scans.scene_path(folder.path, view)
    if not (scans.is_made(path) and _reaches((scene := scans.read_scene(path)).video_time, times)):
        _scan(folder, view)
        scene = scans.read_scene(path)
    return scene.at(times)


def scan_missing(folder: RecordingFolder) -> None:
    for view in range(len(folder.recording.views)):
        paths = [scans.frame_stats_path(folder.path, view)]
        paths += [scans.scene_path(folder.path, view)] * has_scene(folder.recording, view)
        if not all(map(scans.is_made, paths)):
            _scan(folder, view)


def _reaches(scanned: Times, times: Times) -> bool:
    """A recording that was scanned while it was still being made has grown since."""
    return bool(scanned[-1] >= times[-1] - MILLISECOND)


def _scan(folder: RecordingFolder, view: int) -> None:
    times, stats = folder.frames(view).video_time, FrameStatsMeter()
    scene = SceneMeter() if has_scene(folder.recording, view) else None
    for time, picture in zip(times.tolist(), Video(folder.video(view)).at(times), strict=True):
        stats.add(time, picture)
        if scene:
            scene.add(time, picture)
    scans.write_frame_stats(scans.frame_stats_path(folder.path, view), stats.stats())
    if scene:
        scans.write_scene(scans.scene_path(folder.path, view), scene.scene())
