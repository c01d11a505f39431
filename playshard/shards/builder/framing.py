"""Which pixels of a view a dataset holds, and where in its frames."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from playshard.errors import UsageError
from playshard.media.picture import Picture
from playshard.media.reframe import Padder, cropped
from playshard.privacy.redact import Rules, redacted
from playshard.recordings.entry import ViewArea
from playshard.schemas.geometry import Box, Placement, Size
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import View
from playshard.schemas.time import Nanos

# A frame, and its painted boxes in the dataset's pixels.
Painted = tuple[Picture, list[Box]]


@dataclass(frozen=True)
class Framing:
    """A frame is cropped to the game, then painted over, and then fitted to the dataset's size."""

    game: Box  # in the video's pixels
    shown: Box  # in the game's pixels
    target: Box  # where that goes, in the dataset's pixels
    size: Size

    @classmethod
    def of(cls, view: View, recipe: Recipe, size: Size) -> "Framing":
        area, fit = ViewArea.of(view), recipe.fit
        game = game_box(area, recipe)
        if recipe.crop == "auto" and not recipe.size:
            # See `own_size`: the dataset has either the game's size or the video's.
            if size == view.size:
                game, fit = Box(0, 0, *size) if area.doubtful else game, "pad"
            else:
                fit = "stretch"
        shown, target = Box(0, 0, *game.size), Box(0, 0, *size)
        if fit == "crop":
            shown = _centred(size, game.size)
        elif fit == "pad":
            target = _centred(game.size, size)
        return cls(game, shown, target, size)

    def painted(self, frames: Iterable[tuple[Nanos, Picture]], rules: Rules) -> Iterator[Painted]:
        """Of a video's frames, at rising times. An encoder does what scaling is left."""
        games = ((time, cropped(picture, self.game)) for time, picture in frames)
        rules = replace(rules, always=self._in_game(rules.always), keep=self._in_game(rules.keep))
        scaled = self._placement.cover(Box(0, 0, *self.game.size)).size
        pad = Padder(self.target, self.size) if self.target.size != self.size else None
        before, placed = list[Box](), list[Box]()
        for picture, boxes in redacted(games, rules, scaled):
            if boxes != before:
                before, placed = boxes, self._game_to_dataset(boxes)
            shown = cropped(picture, self.shown)
            yield (pad(shown) if pad else shown), placed

    def in_dataset(self, boxes: Sequence[Box]) -> list[Box]:
        """What is left of boxes in the video's pixels."""
        return self._game_to_dataset(self._in_game(boxes))

    @property
    def _placement(self) -> Placement:
        return Placement.scaling(self.shown.size, self.target.size)

    def _in_game(self, boxes: Sequence[Box]) -> list[Box]:
        return [box.moved(-self.game.x, -self.game.y) for box in boxes]

    def _game_to_dataset(self, boxes: Sequence[Box]) -> list[Box]:
        scaling, shown, target = self._placement, self.shown, self.target
        scaled = (scaling.cover(box.moved(-shown.x, -shown.y)).within(target.size) for box in boxes)
        return [box.moved(target.x, target.y) for box in scaled if box.area]


def game_box(area: ViewArea, recipe: Recipe) -> Box:
    if isinstance(recipe.crop, Box):
        return recipe.crop
    return area.game if recipe.crop == "auto" else Box(0, 0, *area.size)


def check_crop(area: ViewArea, recipe: Recipe, subject: object) -> None:
    if isinstance(recipe.crop, Box) and not Box(0, 0, *area.size).holds(recipe.crop):
        cause = f"--crop {','.join(map(str, recipe.crop))} reaches beyond its {area.size} picture"
        raise UsageError(subject, cause, "Give X,Y,W,H in the video's pixels, from the top left.")


def own_size(
    area: ViewArea, recipe: Recipe, uncropped: Collection[Size], grown: Size | None
) -> Size:
    """The size that a view asks of a dataset whose recipe has none.

    That is the game's. But bars that may be the game's own stay beside `uncropped` views of the
    video's size, and a dataset that has `grown` at the video's size keeps it.
    """
    game = game_box(area, recipe)
    if recipe.crop != "auto" or game.size == area.size:
        return game.size
    if area.size == grown or (area.doubtful and area.size in uncropped):
        return area.size
    return Size(*map(_even, game.size))


def _even(side: int) -> int:
    """An edge may be found a pixel off, and screens' sides are mostly multiples of four."""
    return side if side % 2 == 0 else round(side / 4) * 4


def _centred(shape: Size, within: Size) -> Box:
    """The largest box of this shape."""
    scale = min(within.width / shape.width, within.height / shape.height)
    width, height = (max(round(side * scale), 1) for side in shape)
    return Box((within.width - width) // 2, (within.height - height) // 2, width, height)
