"""The viewer's access checks.

It answers only its own page, and reads nothing outside the folder that it was given.
"""

import os
import secrets
from pathlib import Path

from flask import Flask, Response, abort, request

from playshard.errors import PlayshardError
from playshard.locations import is_remote

HOST = "127.0.0.1"
TOKEN_HEADER = "X-Playshard-Token"

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # Recordings are private, and a removed clip must not linger.
}


def guard(app: Flask, public: set[str]) -> str:
    """Make the app refuse requests from other sites, and return the token that requests need.

    The `public` endpoints need no token. Only the page itself holds it, and no other site can read
    the page.
    """
    token = secrets.token_urlsafe(32)
    # A site that points its own name at this machine sends that name. Any port will do: tunnels.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]

    @app.before_request
    def refuse_others() -> None:
        headers, own = request.headers, f"http://{request.host}"
        is_link = request.path == "/" and headers.get("Sec-Fetch-Dest") == "document"
        from_elsewhere = headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
        if headers.get("Origin", own) != own or (from_elsewhere and not is_link):
            abort(403, "Only the viewer's own page may ask for this.")
        has_token = secrets.compare_digest(headers.get(TOKEN_HEADER, "").encode(), token.encode())
        if request.endpoint and request.endpoint not in public and not has_token:
            abort(403, "This page is not of the viewer that runs now. Reload it.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return token


def check_inside(root: Path, path: Path) -> None:
    """Raise if a link leads `path` out of `root`. A bucket has no links."""
    if is_remote(root):
        return
    real, way = root.resolve(), root
    # Part by part, so that the message names the link and nothing that lies behind it.
    for part in path.relative_to(root).parts:
        way = way / part
        if not Path(os.path.realpath(way)).is_relative_to(real):
            remedy = "Put the files themselves there, or view the folder that holds them."
            raise PlayshardError(way, f"this link leads out of {root}", remedy)


def check_all_inside(root: Path, folder: Path) -> None:
    """Raise if a link leads `folder`, or anything in it, out of `root`."""
    check_inside(root, folder)
    for path in () if is_remote(root) else folder.rglob("*"):
        if path.is_symlink():
            check_inside(root, path)
