"""The viewer's HTTP endpoints. No request names a file: a clip is asked for by its key."""

import json
import logging
import traceback
from pathlib import Path
from string import Template
from typing import Any, TypeVar

from flask import Flask, Response, abort, request, send_from_directory
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from playshard.errors import UsageError, explain, is_expected
from playshard.review.report.run import PAGE
from playshard.review.shell import build_command, command_line
from playshard.review.view.clip_table import Query
from playshard.review.view.dataset_clips import DatasetClips
from playshard.review.view.frames import OpenClips
from playshard.review.view.guard import guard
from playshard.review.view.rules import rules_of
from playshard.review.view.sections import Sections
from playshard.review.view.source import ClipSource
from playshard.schemas.stored import Model, field_errors

logger = logging.getLogger(__name__)

Asked = TypeVar("Asked", bound=Model)


class ClipRequest(Model):
    """The query parameters of a request about one clip."""

    key: str
    version: str = ""


class FramesRequest(ClipRequest):
    """The query parameters of a request for a clip's frames from `first` on."""

    first: int
    lossless: bool = False


def page_app(name: str) -> Flask:
    """Return a guarded Flask app that serves the page of this name with its scripts and styles."""
    app = Flask(__name__, static_folder=None)
    app.register_error_handler(Exception, _failure)
    token = guard(app, public={"page", "file"})

    @app.get("/")
    def page() -> str:
        return Template((PAGE / name).read_text("utf-8")).substitute(token=token)

    @app.get("/page/<name>")
    def file(name: str) -> Response:
        # Stated here, since Windows takes these from a registry that other programs change.
        kind = {".js": "text/javascript", ".css": "text/css"}.get(Path(name).suffix) or abort(404)
        return send_from_directory(PAGE, name, mimetype=kind)

    return app


def viewer_app(path: Path, source: ClipSource, clips: OpenClips, sections: Sections) -> Flask:
    """Return the Flask app that serves the page, the list, the clips and the sections."""
    app = page_app("view.html")

    @app.get("/about")
    def about() -> dict[str, Any]:
        source.look_again()
        return {
            "path": str(path),
            "build": build_command(path),
            "scan": build_command(path, "--dry-run"),
            "rebuild": command_line(["playshard", "build", "RECORDINGS", "-o", path]),
            "private": not isinstance(source, DatasetClips),
            "rules": rules_of(source.recipe),
        }

    @app.get("/list")
    def listed() -> dict[str, Any]:
        return source.page(asked(Query), sections.marks)

    @app.get("/clip")
    def clip() -> dict[str, Any]:
        return clips.labels(asked(ClipRequest).key)

    @app.get("/frames")
    def frames() -> list[dict[str, Any]]:
        return clips.frames(**dict(asked(FramesRequest)))

    @app.get("/sections")
    def other_sections() -> Response:
        # Not Flask's own JSON, which would sort the keys. Their order is the page's.
        return Response(json.dumps(sections.get(), allow_nan=False), mimetype="application/json")

    if isinstance(source, DatasetClips):
        _add_changes(app, source, clips)
    return app


def _add_changes(app: Flask, dataset: DatasetClips, clips: OpenClips) -> None:
    """Add the endpoints that exclude a clip, undo that, and remove and readmit excluded ones."""

    @app.post("/exclude")
    def exclude() -> list[str]:
        return dataset.exclude(**dict(asked(ClipRequest)))

    @app.post("/undo")
    def undo() -> list[str]:
        return dataset.undo(asked(ClipRequest).key)

    @app.post("/readmit")
    def readmit() -> list[str]:
        return dataset.readmit(asked(ClipRequest).key)

    @app.post("/remove")
    def remove() -> dict[str, int]:
        removed = dataset.remove_excluded()
        clips.close()
        return {"removed": removed}


def asked(model: type[Asked]) -> Asked:
    """Parse the current request's JSON, or else its query parameters, into `model`."""
    try:
        return model.model_validate(request.json if request.is_json else request.args.to_dict())
    except ValidationError as error:
        raise UsageError("the request", field_errors(error), "Correct it.") from None


def _failure(error: Exception) -> tuple[dict[str, str], int]:
    """Turn an error into a JSON answer and an HTTP status. Log it if it is unexpected."""
    if isinstance(error, HTTPException):
        return {"error": str(error.description)}, error.code or 500
    if not is_expected(error):
        logger.error("A fault in playshard:\n" + "".join(traceback.format_exception(error)))
        return {"error": "A fault in playshard. The terminal says more."}, 500
    status = 400 if isinstance(error, UsageError) else 409
    return {"error": str(explain(error, "playshard"))}, status
