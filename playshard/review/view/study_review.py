"""The review of a study: what its page shows, and what the choices made there do."""

import threading
from typing import Any

from pydantic import ValidationError

from playshard.analysis.table import Analysis
from playshard.errors import UsageError
from playshard.media.fill import fill_boxes
from playshard.media.picture import Picture
from playshard.media.reframe import cropped
from playshard.privacy.paint import boxes_to_paint
from playshard.privacy.redact import PaintRules
from playshard.review.page_data import data_url, still
from playshard.review.shell import command_line
from playshard.schemas.gauges import Area
from playshard.schemas.geometry import Placement
from playshard.schemas.profile import Profile
from playshard.schemas.recipe import Recipe
from playshard.schemas.screens import PLAY
from playshard.schemas.stored import Model, field_errors
from playshard.studies.profile_file import store_choices
from playshard.studies.run import Study
from playshard.studies.screens import Moment
from playshard.studies.summary import summaries_of

# The longest side in pixels of a card's frame, of the preview, and of a phrase's crop.
CARD, PREVIEW, CROP = 240, 960, 480


class ScreenChoice(Model):
    name: str
    keep: bool


class Choices(Model):
    """All that the page lets a person choose."""

    screens: dict[str, ScreenChoice]  # by the names that the study gave
    words: list[int]  # places among the study's phrases
    keep: list[Area]
    private: list[Area]


class StudyReview:
    """Answers the page's requests about one study. Its methods are called from several threads."""

    def __init__(self, study: Study) -> None:
        self._study, self._saving = study, threading.Lock()
        profile = study.profile
        words = set(profile.words)
        self._saved = Choices(
            screens={n: ScreenChoice(name=n, keep=s.keep) for n, s in profile.screens.items()},
            words=[place for place, phrase in enumerate(study.phrases) if phrase.text in words],
            keep=list(profile.keep),
            private=list(profile.private),
        )

    def page(self) -> dict[str, Any]:
        """Return the screens, the phrases and the saved choices as JSON data."""
        study = self._study
        recordings = dict.fromkeys(view.entry.root for view in study.views)
        return {
            "path": str(study.path),
            "game": study.profile.game,
            "size": study.profile.size,
            "build": command_line(
                ["playshard", "build", *recordings, "-o", "dataset", "--profile", study.path]
            ),
            "screens": [
                {
                    "name": one.name,
                    "share": one.share,
                    "ifKept": one.if_kept,
                    "keptShare": 1 - sum(one.exceptions.values()),
                    "examples": list(map(self._described, study.screens[one.name].examples)),
                }
                for one in summaries_of(study)
            ],
            "phrases": [
                {
                    "text": phrase.text,
                    "painted": {name: n / study.frames for name, n in phrase.painted.items()},
                    "suggested": phrase.is_suggested,
                    "likeName": phrase.is_like_name,
                    "example": phrase.example and vars(phrase.example),
                }
                for phrase in study.phrases
            ],
            "otherPaint": {name: n / study.frames for name, n in study.other_paint.items()},
            "choices": self._saved.model_dump(),
        }

    def frame(self, moment: Moment) -> str:
        _, picture = self._open(moment)
        return data_url(still(cropped(picture, self._study.views[moment.view].game), CARD))

    def crop(self, phrase: int) -> str:
        """Return a picture of a phrase, which is given by its place among the study's."""
        found = self._study.phrases[phrase] if 0 <= phrase < len(self._study.phrases) else None
        if not (found and found.example and found.box):
            raise UsageError(f"phrase {phrase}", "it has no picture", "Reload the page.")
        _, picture = self._open(found.example)
        return data_url(still(cropped(picture, found.box.grown(2).within(picture.size)), CROP))

    def preview(self, moment: Moment, choices: Choices) -> dict[str, Any]:
        """Paint a frame as a build with these choices would, with boxes in the profile's pixels."""
        (analysis, picture), profile = self._open(moment), self._profile(choices)
        view = self._study.views[moment.view]
        rules = PaintRules.of(analysis.folder, view.index, Recipe(), profile)
        boxes, area = list(rules.always), view.search.area
        if rules.scan:
            times = analysis.times[[moment.frame]]
            spared = rules.spared.moved(-area.x, -area.y)
            [found] = boxes_to_paint(analysis, view.search, times, spared, rules.players)
            boxes += [box.moved(area.x, area.y) for box in found]
        boxes = [box for box in (box.within(picture.size) for box in boxes) if box.area]
        if boxes:
            fill_boxes(picture, boxes)
        cover = Placement.scaling(view.game.size, profile.size).cover
        return {
            "picture": data_url(still(cropped(picture, view.game), PREVIEW)),
            "painted": [cover(box.moved(-view.game.x, -view.game.y)) for box in boxes],
        }

    def save(self, choices: Choices) -> None:
        with self._saving:
            store_choices(self._study.path, self._profile(choices))
            self._saved = choices

    def _profile(self, choices: Choices) -> Profile:
        """Return the study's profile with these choices."""
        profile, phrases = self._study.profile, self._study.phrases
        if choices.screens.keys() != profile.screens.keys():
            raise UsageError("the screens", "they are not this study's", "Reload the page.")
        screens = {
            choices.screens[name].name: screen.replace(keep=choices.screens[name].keep)
            for name, screen in profile.screens.items()
        }
        if len(screens) < len(profile.screens) or choices.screens[PLAY].name != PLAY:
            raise UsageError("the screens", "two have one name", "Give each its own.")
        ticked = set(choices.words)
        words = sorted(phrase.text for place, phrase in enumerate(phrases) if place in ticked)
        try:
            return profile.replace(
                screens=screens, words=words, keep=choices.keep, private=choices.private
            )
        except ValidationError as error:
            remedy = "A screen's name is letters, digits and _, and a box lies in the picture."
            raise UsageError("the choices", field_errors(error), remedy) from None

    def _described(self, moment: Moment) -> dict[str, Any]:
        return {**vars(moment), "seconds": self._study.seconds_of(moment)}

    def _open(self, moment: Moment) -> tuple[Analysis, Picture]:
        views = self._study.views
        analysis = views[moment.view].open() if 0 <= moment.view < len(views) else None
        if not (analysis and 0 <= moment.frame < len(analysis.times)):
            raise UsageError("the frame", "the recordings do not have it", "Reload the page.")
        return analysis, next(analysis.video.at([int(analysis.times[moment.frame])]))
