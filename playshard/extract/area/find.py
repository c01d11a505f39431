"""Finding the game in a view, by its HUD or else by black bars."""

from playshard.extract.area.bars import between_bars, may_be_the_games_own
from playshard.extract.area.window import window_of
from playshard.media.reader import Video
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Box
from playshard.schemas.recording import GameArea


def find_area(folder: RecordingFolder, index: int) -> GameArea:
    view, times = folder.recording.views[index], folder.frames(index).video_time
    whole = GameArea(box=Box(0, 0, *view.size), basis=view.area_basis)
    if not len(times):
        return whole
    video = Video(folder.video(index))
    if view.hud and (window := window_of(video, times, view.hud)):
        return whole.replace(box=window)
    if box := between_bars(video, times):
        return whole.replace(box=box, doubtful=may_be_the_games_own(box, view.size))
    return whole
