"""Drawing pictures for people in one style, and saving them as PNG files.

A file that playshard did not write is never replaced.
"""

import io
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from playshard.errors import UsageError
from playshard.files import write_atomically

BACKGROUND, PANEL, TEXT, FAINT = "#14161a", "#23272e", "#eceff4", "#8b93a1"
ACCENTS = ("#4ade80", "#f87171", "#60a5fa", "#fbbf24", "#c084fc", "#2dd4bf", "#f472b6")

SIGNATURE = b"Software\0playshard"


class Canvas:
    """A picture to draw on, with the project's background and font."""

    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGB", (width, height), BACKGROUND)
        self.draw = ImageDraw.Draw(self.image)

    def text(self, x: float, y: float, text: str, colour: str = TEXT, anchor: str = "la") -> None:
        self.draw.text((x, y), " ".join(text.splitlines()), colour, _font(), anchor)

    def save(self, path: Path) -> None:
        """Write the picture as a PNG, tagged as playshard's so that it may be replaced later."""
        check_png_target(path)
        tags, buffer = PngImagePlugin.PngInfo(), io.BytesIO()
        tags.add_text("Software", "playshard")
        self.image.save(buffer, "PNG", pnginfo=tags, compress_level=3)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, buffer.getvalue())


def accent(index: int) -> str:
    """Return the colour for the series with this index. The colours repeat."""
    return ACCENTS[index % len(ACCENTS)]


def check_png_target(path: Path) -> None:
    """Raise unless `path` ends in .png, and is new or a picture that playshard wrote."""
    if path.suffix.lower() != ".png":
        raise UsageError(path, "the picture is a PNG", "Give a name that ends in .png.")
    if path.is_file():
        with path.open("rb") as file:
            if SIGNATURE in file.read(200):
                return
    if path.exists():
        raise UsageError(path, "it exists, and playshard did not write it", "Choose another name.")


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(14)
