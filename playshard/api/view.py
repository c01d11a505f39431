"""`playshard.view`. It has a module of its own, since only it needs the web server."""

from typing import Annotated

from pydantic import Field

from playshard.api.arguments import Location, command, one_path
from playshard.review.view import server
from playshard.review.view.server import Viewer


@command
def view(path: Location, *, port: Annotated[int, Field(ge=0, le=65535)] | None = None) -> Viewer:
    """Serve a page on this machine that lists, plays and excludes any clip.

    `path` is a dataset, a recording or a folder of recordings. The port is a free one unless given.
    This returns at once: open the result's `url`, and `close` it or use it in a `with` block.
    """
    return server.view(one_path(path), port or 0)
