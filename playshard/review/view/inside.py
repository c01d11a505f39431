"""The viewer reads nothing that lies outside the folder that it was given."""

import os
from pathlib import Path

from playshard.errors import PlayshardError
from playshard.locations import is_remote


def check_inside(root: Path, path: Path) -> None:
    """Refuse a path below `root` that a link leads out of it. A bucket has no links."""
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
    """The same for a folder and all that it holds."""
    check_inside(root, folder)
    for path in () if is_remote(root) else folder.rglob("*"):
        if path.is_symlink():
            check_inside(root, path)
