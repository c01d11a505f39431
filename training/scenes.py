"""Drawing over a game's picture as a HUD does, and spoiling it as a recording does."""

import colorsys
import random
from dataclasses import dataclass

import av
import cv2
import numpy as np

from playshard.arrays import Floats, Pixels
from training.backgrounds import Backgrounds
from training.lettering import set_line

Colour = tuple[int, int, int]
# The games at hand are dark, and most text has an edge. These shares of the examples are neither.
BRIGHT_SHARE, PLAIN_SHARE = 0.2, 0.3
# The size at which an example is recorded, as a share of that at which a model sees it.
RECORDED_SCALES = (1, 1, 1, 1, 1, 1, 2 / 3, 1 / 2)


def colour(chance: random.Random) -> Colour:
    saturation = chance.choice([0, 0, 0, 1, chance.random(), chance.random()])
    value = chance.choice([1, 1, 1, chance.uniform(0.5, 1), chance.random()])
    red, green, blue = colorsys.hsv_to_rgb(chance.random(), saturation, value)
    return round(255 * red), round(255 * green), round(255 * blue)


def brightened(chance: random.Random, picture: Pixels) -> Pixels:
    """As snow or daylight."""
    if chance.random() < 0.5:
        return 255 - picture
    return cv2.convertScaleAbs(picture, alpha=chance.uniform(1, 2), beta=chance.uniform(20, 110))


def backdrop(chance: random.Random, backgrounds: Backgrounds, height: int, width: int) -> Pixels:
    """A piece of some game's picture, at another scale, brightness and hue."""
    # Most of a game's picture is bare wall or road, which teaches little.
    pieces = [_piece(chance, backgrounds, height, width) for _ in range(chance.choice([1, 3, 6]))]
    piece = max(pieces, key=_detail)[:, :: chance.choice([1, -1])]
    if chance.random() < 0.3:
        piece = piece[..., chance.sample(range(3), 3)]
    blocky = chance.random() < 0.2
    piece = cv2.resize(
        piece, (width, height), interpolation=cv2.INTER_NEAREST if blocky else cv2.INTER_LINEAR
    )
    if chance.random() < 0.04:  # A menu, a desktop or the sky.
        return cv2.addWeighted(
            piece, chance.random() ** 3, np.full_like(piece, colour(chance)), 1, 0
        )
    gain = chance.choice([1, chance.uniform(0.6, 2.5)])
    return cv2.convertScaleAbs(piece, alpha=gain, beta=chance.choice([0, 0, chance.randrange(90)]))


def _piece(chance: random.Random, backgrounds: Backgrounds, height: int, width: int) -> Pixels:
    frame = chance.choice(backgrounds.frames)
    scale = min(chance.choice([1, 1, 0.45 * 5.5 ** chance.random()]), len(frame) / height)
    rows, columns = int(height * scale), min(int(width * scale), frame.shape[1])
    y, x = chance.randint(0, len(frame) - rows), chance.randint(0, frame.shape[1] - columns)
    return frame[y : y + rows, x : x + columns]


def _detail(piece: Pixels) -> float:
    """The sharpness of its upright edges, which is what lettering has too."""
    rows = piece[::8, :, 1].astype(np.float32)
    return float(np.square(np.diff(rows, axis=1)).mean())


def draw_skyline(chance: random.Random, picture: Pixels, backgrounds: Backgrounds) -> None:
    """A band of small, far things, such as trees, houses or a crowd."""
    height, y = chance.randint(6, 40), chance.randrange(len(picture))
    slope, x = chance.gauss(0, 0.05), chance.randint(-100, picture.shape[1])
    thing = chance.choice(backgrounds.icons)[..., 3]
    frame = max((_piece(chance, backgrounds, 160, 160) for _ in range(3)), key=_detail)
    texture = cv2.resize(frame, (2 * height, 2 * height)).astype(np.float32)
    for _ in range(chance.randint(2, 14)):
        high, wide = (max(round(height * chance.uniform(0.4, 1.3)), 2) for _ in range(2))
        top, left = chance.randint(0, 2 * height - high), chance.randint(0, 2 * height - wide)
        alpha = cv2.resize(thing, (wide, high), interpolation=cv2.INTER_AREA) / np.float32(255)
        paint = texture[top : top + high, left : left + wide]
        blend(picture, x, round(y + slope * x) - high, alpha, paint)
        x += round(wide * chance.uniform(0.3, 1.6))


def blend(picture: Pixels, x: int, y: int, alpha: Floats, paint: Colour | Floats) -> None:
    """`paint` is a colour, or has one for each pixel of `alpha`. Both may overhang the picture."""
    left, top = max(x, 0), max(y, 0)
    under = picture[top : max(y + len(alpha), 0), left : max(x + alpha.shape[1], 0)]
    part = np.s_[top - y : top - y + len(under), left - x : left - x + under.shape[1]]
    if under.size:
        over = np.broadcast_to(np.float32(paint), (*alpha.shape, 3))[part]
        under[:] = under + (over - under) * alpha[part][..., None]


def draw_icon(
    chance: random.Random, picture: Pixels, backgrounds: Backgrounds, x: int, y: int, side: int
) -> None:
    icon = cv2.resize(chance.choice(backgrounds.icons), (side, side), interpolation=cv2.INTER_AREA)
    paint = icon[..., chance.choice([[0, 1, 2], chance.sample(range(3), 3)])]
    blend(picture, x, y, icon[..., 3] / np.float32(255), paint.astype(np.float32))


def draw_icon_row(chance: random.Random, picture: Pixels, backgrounds: Backgrounds) -> None:
    """Draw what has the rhythm of a line and is none: hearts, a toolbar or a row of tiles."""
    x, y = chance.randint(-60, picture.shape[1] - 40), chance.randrange(len(picture))
    side, kind = chance.randint(10, 44), chance.choice(["hearts", "toolbar", "toolbar", "tiles"])
    step, same_icon = side + chance.choice([0, 1, 2, side // 4]), chance.random()
    button, rim = colour(chance), colour(chance)
    tile = _piece(chance, backgrounds, chance.randint(6, side), side).astype(np.float32)
    for left in range(
        x, x + step * chance.randint(3, 14), tile.shape[1] if kind == "tiles" else step
    ):
        if kind == "tiles":
            blend(picture, left, y, np.ones(tile.shape[:2], np.float32), tile)
        elif kind == "hearts":
            draw_icon(random.Random(same_icon), picture, backgrounds, left, y, side)
        else:
            cv2.rectangle(picture, (left, y), (left + side, y + side), button, cv2.FILLED)
            cv2.rectangle(picture, (left, y), (left + side, y + side), rim, 1)
            draw_icon(chance, picture, backgrounds, left + 1, y + 1, side - 2)


def draw_instrument(chance: random.Random, picture: Pixels, backgrounds: Backgrounds) -> None:
    """A part of a HUD that is no text: a panel, a bar, a dial, a map's outline or an icon."""
    x, y = chance.randrange(picture.shape[1]), chance.randrange(len(picture))
    side, paint, stroke = chance.randint(8, 60), colour(chance), chance.choice([1, 1, 2, 3, 5])
    kind = chance.choice(["panel", "bar", "dial", "outline", "cross", "icon", "icon", "icon"])
    if kind == "panel":
        shape = (chance.randint(10, 120), chance.randint(40, 300))
        blend(picture, x - 60, y, np.full(shape, chance.uniform(0.3, 1), np.float32), paint)
    elif kind == "bar":
        pieces, height = chance.choice([1, 1, 1, 5, 10]), chance.randint(3, 20)
        step, filled = 3 * side // pieces + 3, chance.choice([stroke, cv2.FILLED])
        for left in range(x, x + pieces * step, step):
            cv2.rectangle(picture, (left, y), (left + step - 3, y + height), paint, filled)
    elif kind == "dial":
        cv2.circle(picture, (x, y), side, colour(chance), chance.choice([2, -1]), cv2.LINE_AA)
        for tick, turn in enumerate(np.linspace(0, 5, chance.randint(6, 30)) + chance.random()):
            way = np.array([np.cos(turn), np.sin(turn)]) * side
            ends = np.int32([way * (0.8 if tick else 0), way * 0.95]) + np.int32([x, y])
            cv2.polylines(picture, [ends], False, paint, min(stroke, 2), cv2.LINE_AA)
    elif kind == "outline":
        points = np.float32([[chance.gauss(x, side), chance.gauss(y, side)] for _ in range(9)])
        curve = cv2.blur(points.repeat(8, axis=0), (1, 9)).astype(np.int32)
        cv2.polylines(picture, [curve], True, paint, stroke, cv2.LINE_AA)
    elif kind == "cross":
        cv2.drawMarker(picture, (x, y), paint, cv2.MARKER_CROSS, side, min(stroke, 2))
    else:
        draw_icon(chance, picture, backgrounds, x, y, side)


@dataclass(frozen=True)
class Style:
    """How the lines of one block are drawn."""

    colours: tuple[Colour, Colour]
    edge: str
    opacity: float
    plate: float  # the opacity of a box behind the line

    @classmethod
    def chosen(cls, chance: random.Random) -> "Style":
        first = colour(chance)
        return cls(
            (first, chance.choice([first, first, colour(chance)])),
            chance.choice(["none", "none", "outline", "shadow"]),
            chance.choice([1, 1, 1, chance.uniform(0.5, 1), chance.uniform(0.2, 0.6)]),
            chance.choice([0, 0, 0, 0, chance.uniform(0.3, 1)]),
        )

    @classmethod
    def plain(cls, chance: random.Random) -> "Style":
        """Opaque and with no edge: black, or a pure colour, most often a primary or secondary."""
        hue = chance.choice([0, chance.randrange(6) / 6, chance.randrange(6) / 6, chance.random()])
        value = chance.choice([1, 1, chance.uniform(0.5, 1), chance.uniform(0, 0.15)])
        red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue, 1, value))
        return cls(((red, green, blue),) * 2, "none", 1, 0)

    def draw(self, chance: random.Random, picture: Pixels, ink: Pixels, x: int, y: int) -> float:
        """Returns by how many grey levels the strokes stand out."""
        width = 1 + len(ink) // 20
        pad = width + 2
        alpha = np.pad(ink, pad) * np.float32(self.opacity / 255)
        x, y = x - pad, y - pad
        dark = (0, 0, 0) if sum(self.colours[0]) > 200 else (255, 255, 255)
        if self.plate:
            blend(picture, x, y, np.full_like(alpha, self.plate), dark)
        area = np.s_[max(y, 0) : max(y + len(alpha), 0), max(x, 0) : max(x + alpha.shape[1], 0)]
        before = picture[area].copy()
        if self.edge == "outline":
            blend(picture, x, y, cv2.dilate(alpha, np.ones((2 * width + 1,) * 2)), dark)
        elif self.edge == "shadow":
            blend(picture, x + width, y + width, alpha, dark)
        paint = np.empty((*alpha.shape, 3), np.float32)
        change = chance.randrange(alpha.shape[1])
        paint[:, :change], paint[:, change:] = self.colours
        if chance.random() < 0.15:
            paint *= np.linspace(1, chance.uniform(0.3, 1), len(paint))[:, None, None]
        blend(picture, x, y, alpha, paint)
        if not before.size:
            return 0.0
        difference = cv2.absdiff(picture[area], before) @ np.float32([0.35, 0.45, 0.2])
        return float(np.quantile(difference, 0.93))


def recorded_smaller(chance: random.Random, picture: Pixels, share: float) -> tuple[Pixels, Pixels]:
    """As `recorded`, at that share of the size and then enlarged, as a small video is."""
    height, width, _ = picture.shape
    size = 2 * round(share * width / 2), 2 * round(share * height / 2)
    small = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
    luma, chroma = recorded(chance, small)
    planes = [cv2.resize(plane, (width // 2, height // 2)) for plane in chroma]
    return cv2.resize(luma[0], (width, height))[None], np.stack(planes)


def recorded(chance: random.Random, picture: Pixels) -> tuple[Pixels, Pixels]:
    """The luma `[1, H, W]` and chroma `[2, H/2, W/2]` after scaling and H.264."""
    height, width, _ = picture.shape
    if chance.random() < 0.2:
        picture = cv2.GaussianBlur(picture, (3, 3), chance.uniform(0.4, 0.8))
    planes = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
    if chance.random() < 0.8:
        encoder, decoder = (av.CodecContext.create(*c) for c in (("libx264", "w"), ("h264", "r")))
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        encoder.thread_count = decoder.thread_count = 1
        encoder.options = {"qp": str(chance.randint(22, 40)), "preset": "superfast"}
        packets = encoder.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")) + encoder.encode()
        (frame,) = (frame for packet in [*packets, None] for frame in decoder.decode(packet))
        planes = frame.to_ndarray()
    return planes[None, :height], planes[height:].reshape(2, height // 2, width // 2)


def draw_numbered_dial(chance: random.Random, picture: Pixels) -> None:
    """Draw a dial with numerals, which the text detector is taught to pass over.

    The dial of `draw_instrument` differs in having no text: it is a decoy of strokes.
    """

    middle = np.array([chance.randrange(picture.shape[1]), chance.randrange(len(picture))])
    radius, shade = chance.randint(36, 90), chance.randrange(60)
    face, paint = chance.sample([(shade,) * 3, (255 - shade,) * 3], 2)

    def point(turn: float, share: float) -> tuple[int, int]:
        x, y = middle + share * radius * np.array([np.cos(turn), np.sin(turn)])
        return round(x), round(y)

    cv2.circle(picture, point(0, 0), radius, face, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(picture, point(0, 0), radius, colour(chance), chance.randint(1, 4), cv2.LINE_AA)
    count, step = chance.randint(8, 13), chance.choice([1, 10, 20, 20, 30, 40])
    turns = np.linspace(0.75 * np.pi, 2.25 * np.pi, 2 * count - 1) + chance.uniform(-0.4, 0.4)
    size = round(radius * chance.uniform(0.16, 0.24))
    font, ring = chance.random(), chance.uniform(0.6, 0.7)
    for tick, turn in enumerate(turns):
        ends = point(turn, 0.88 if tick % 2 else 0.83), point(turn, 0.95)
        cv2.line(picture, *ends, paint, 1, cv2.LINE_AA)
    for number, turn in enumerate(turns[::2]):
        if (ink := set_line(random.Random(font), str(number * step), "en", size)) is not None:
            x, y = point(turn, ring)
            blend(picture, x - ink.shape[1] // 2, y - len(ink) // 2, ink / np.float32(255), paint)
    needle = point(0, 0), point(chance.uniform(turns[0], turns[-1]), 0.85)
    needle_paint = chance.choice([paint, colour(chance)])
    cv2.line(picture, *needle, needle_paint, chance.randint(1, 3), cv2.LINE_AA)
