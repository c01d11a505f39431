"""Finding a HUD: a video and a profile go in, and where the profile lies in the video comes out.

The video may have another size, black bars, or the game in a window. The usual placements are tried
first. Failing those, the profile's marks and outline are sought all over the picture, at every
size, in other shapes, and in one frame after another.
"""

from collections.abc import Sequence

import numpy as np

from playshard.errors import PlayshardError
from playshard.extract.hud.completion import USUAL_SAMPLES, changing_part, complete_profile
from playshard.extract.hud.marks import Marks
from playshard.extract.hud.outline import Outline
from playshard.extract.hud.outline_search import is_clear, is_exact, search_outline
from playshard.extract.hud.sampling import blend, frames_from, samples, spread
from playshard.extract.hud.search import averaged, placement_onto, search, sits_exactly, whole_luma
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.schemas.gauges import Learned
from playshard.schemas.geometry import Box, Placement, Size
from playshard.schemas.profile import Hud, Profile
from playshard.schemas.time import SECOND, Nanos

# The HUD is sought in this many frames, spread over the video.
SAMPLES = 64
# The usual placements are tried in all of them. At least this many are also searched all over,
# which takes seconds for each at 1080p.
SEARCHED = 4
# A longer video has one searched for each part of this length.
SEARCH_EVERY = 2 * SECOND
# The HUD's width against its height: as it is, as 4:3 looks stretched to 16:9, and the reverse.
STRETCHES = (1.0, 4 / 3, 3 / 4)
# The rare shapes are sought in no more frames than this.
STRETCHED = 8
# The outline is first sought in the mean of this many frames, in which scenery is blurred.
BLENDED = 32
# Once marks are found, their place is averaged over the frames at these distances.
NEARBY = (-SECOND, 0, SECOND, 2 * SECOND)
# Luma up to this is black, with room for noise.
BLACK = 12

# Counts up whenever another version would read a HUD differently, so that extract reads it again.
METHOD = 3


def find_hud(video: Video, profile: Profile) -> Hud:
    """Find where the profile lies in the video, and fill in the pictures that it leaves out."""
    has_pictures = profile.outline or any(mark.picture for mark in profile.marks or ())
    placement = _Finder(video, profile).find() if has_pictures else _by_shape(video, profile)
    for name, spec in profile.gauges.items():
        part = changing_part(spec)
        box = placement.cover(part)
        if box.within(video.size).area < 0.9 * placement.cover(part.within(profile.size)).area:
            cause = f"the gauge for {name} lies outside the picture"
            raise PlayshardError(video.name, cause, "Use the uncropped video.")
    return Hud(
        profile=complete_profile(video, profile, placement),
        placement=placement,
        origin=profile.digest,
        method=METHOD,
    )


def _usual_placements(size: Size, video: Size) -> list[Placement]:
    """Return the likely placements: centred between black bars, and stretched to fill."""
    scale = min(video.width / size.width, video.height / size.height)
    width, height = round(size.width * scale), round(size.height * scale)
    centred = Box((video.width - width) // 2, (video.height - height) // 2, width, height)
    return [placement_onto(size, box) for box in dict.fromkeys([centred, Box(0, 0, *video)])]


def _by_shape(video: Video, profile: Profile) -> Placement:
    """Place a profile that has no marks, by centring it between black bars.

    It is an error if the picture within the bars has another shape than the profile.
    """
    centred, *stretched = _usual_placements(profile.size, video.size)
    if stretched:
        lit = np.any([whole_luma(p) > BLACK for p in samples(video, USUAL_SAMPLES)], axis=0)
        if (
            lit[centred.cover(Box(0, 0, *profile.size)).grown(2).within(video.size).slices].sum()
            < 0.999 * lit.sum()
        ):
            cause = f"it is {video.size} and the profile is {profile.size}, with no marks to find"
            remedy = "Store marks with playshard hud check --save, from a video of that size."
            raise PlayshardError(video.name, cause, remedy)
    return centred


class _Finder:
    """Finds one profile in one video, by its marks and its outline.

    The marks may be those of a game beneath an overlay, so an outline has the last word.
    """

    def __init__(self, video: Video, profile: Profile) -> None:
        self._video, self._profile = video, profile
        self._marks = Marks([mark for mark in profile.marks or () if mark.picture])
        self._outline = Outline(profile.outline)
        self._usual = _usual_placements(profile.size, video.size)

    def find(self) -> Placement:
        """Look at more and more frames until the HUD is found, or raise if it is in none."""
        video = self._video
        searched = max(SEARCHED, (video.stated_duration or 0) // SEARCH_EVERY)
        with progress("Looking for the HUD", SAMPLES) as advance:
            for index, (time, picture) in enumerate(frames_from(video, spread(video, SAMPLES))):
                if found := self._as_usual(picture):
                    return found
                stretches = STRETCHES if index < STRETCHED else STRETCHES[:1]
                if index < searched:
                    if found := self._by_marks(time, picture, stretches):
                        return found
                    if found := self._by_outline(picture, stretches, blend_first=index == 0):
                        return found
                advance(1)
        cause = f"the HUD of the {self._profile.game or 'given'} profile is not in it"
        remedy = "Check --hud, or make a profile for this game with playshard hud learn."
        raise PlayshardError(video.name, cause, remedy)

    def _as_usual(self, picture: Picture) -> Placement | None:
        for placement in self._usual:
            marked = self._marks.boxes and sits_exactly(picture, self._marks, placement)
            if marked and self._is_borne_out(picture, placement):
                return placement
            if self._outline.boxes and is_exact(picture, self._outline, placement):
                return placement
        return None

    def _by_marks(
        self, time: Nanos, picture: Picture, stretches: Sequence[float]
    ) -> Placement | None:
        for stretch in stretches if self._marks.boxes else ():
            found = search(picture, self._marks, self._usual, stretch)
            if found and self._is_borne_out(picture, found):
                nearby = frames_from(self._video, (max(time + step, 0) for step in NEARBY))
                pictures = [one for _, one in nearby]
                return averaged(pictures, self._marks, found, _window(self._profile))
        return None

    def _by_outline(
        self, picture: Picture, stretches: Sequence[float], blend_first: bool
    ) -> Placement | None:
        if not self._outline.boxes:
            return None
        if blend_first:
            blended = blend(self._video, BLENDED)
            if found := search_outline(blended, self._outline, stretches):
                return found
        return search_outline(picture, self._outline, stretches)

    def _is_borne_out(self, picture: Picture, placement: Placement) -> bool:
        return not self._outline.boxes or is_clear(picture, self._outline, placement)


def _window(profile: Profile) -> Size | None:
    """Return the profile's size if it is that of a game's window, and None for an overlay."""
    learned = any(isinstance(spec, Learned) for spec in profile.gauges.values())
    return None if profile.overlay or learned else profile.size
