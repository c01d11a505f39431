"""The HTTP endpoints of the page on which a study is reviewed."""

from typing import Any

from flask import Flask

from playshard.review.view.app import asked, page_app
from playshard.review.view.study_review import Choices, StudyReview
from playshard.schemas.stored import Model
from playshard.studies.screens import Moment


class FrameRequest(Model):
    view: int
    frame: int


class PreviewRequest(FrameRequest):
    choices: Choices


class CropRequest(Model):
    phrase: int


def study_app(review: StudyReview) -> Flask:
    app = page_app("study.html")

    @app.get("/study")
    def study() -> dict[str, Any]:
        return review.page()

    @app.get("/frame")
    def frame() -> dict[str, str]:
        return {"picture": review.frame(Moment(**dict(asked(FrameRequest))))}

    @app.get("/crop")
    def crop() -> dict[str, str]:
        return {"picture": review.crop(asked(CropRequest).phrase)}

    @app.post("/preview")
    def preview() -> dict[str, Any]:
        wanted = asked(PreviewRequest)
        return review.preview(Moment(wanted.view, wanted.frame), wanted.choices)

    @app.post("/save")
    def save() -> dict[str, Any]:
        review.save(asked(Choices))
        return {}

    return app
