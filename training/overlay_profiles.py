"""Make the shipped profiles of gamepad overlays: python -m training.overlay_profiles FOLDER.

FOLDER holds each skin over play as a video, with the controls that each frame shows as CSV.
"""

import argparse
from functools import reduce
from pathlib import Path

from playshard.extract.hud.learn.run import learn
from playshard.extract.hud.profiles import SHIPPED, profile_text
from playshard.logs.options import LogOptions
from playshard.media.reader import Video
from playshard.schemas.geometry import Box
from playshard.schemas.profile import Profile

# Each profile's footage, its skin's name, and the pixels that the skin takes up there.
SKINS = {
    "xbox-one": ("xbox", "Xbox One", Box(382, 156, 232, 196)),
    "dualshock-4": ("ds4", "DualShock 4", Box(381, 155, 251, 189)),
}
HEADING = """The {skin} skin of gamepad-viewer, by e7d (MIT): https://github.com/e7d/gamepad-viewer
Made by training/overlay_profiles.py, from footage of that skin.
{summary}"""


def alone(profile: Profile, skin: Box) -> Profile:
    """The profile of the overlay without the picture around it."""
    # A skin's marks lie on the skin itself, so it needs no outline.
    box = reduce(Box.joined, profile.replace(outline=()).boxes.values(), skin)
    channels = {
        name: spec.replace(box=spec.box.moved(-box.x, -box.y))
        for name, spec in profile.channels.items()
    }
    marks = [mark.replace(box=mark.box.moved(-box.x, -box.y)) for mark in profile.marks or ()]
    return Profile(size=box.size, overlay=True, channels=channels, marks=tuple(marks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=SKINS)
    options = parser.parse_args()
    for name in [options.only] if options.only else SKINS:
        stem, skin, box = SKINS[name]
        footage = options.folder / stem
        learned = learn(
            Video(footage.with_suffix(".mp4")), footage.with_suffix(".csv"), LogOptions()
        )
        if learned.missing:
            raise learned.missing[0]
        errors = (
            f"{channel}: held-out error {error:.4f}" for channel, error in learned.errors.items()
        )
        heading = HEADING.format(skin=skin, summary="\n".join(errors))
        (SHIPPED / f"{name}.toml").write_text(profile_text(alone(learned.profile, box), heading))
        print(heading)


if __name__ == "__main__":
    main()
