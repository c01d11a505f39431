"""Which pixels of a view a dataset holds, and where in its frames."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from playshard.errors import UsageError
from playshard.media.fill import fill_boxes
from playshard.media.picture import Picture
from playshard.media.reframe import Padder, cropped
from playshard.privacy.paint import NameSearch
from playshard.recordings.entry import ViewArea
from playshard.schemas.geometry import Box, Placement, Size
from playshard.schemas.recipe import Recipe

# A frame, and its painted boxes in the dataset's pixels.
Painted = tuple[Picture, list[Box]]


@dataclass(frozen=True)
class Framing:
    """How a view's frames are cropped to the game, and then fitted to the dataset's size."""

    game: Box  # in the video's pixels
    shown: Box  # in the game's pixels
    target: Box  # where that goes, in the dataset's pixels
    size: Size

    @classmethod
    def of(cls, area: ViewArea, recipe: Recipe, size: Size) -> "Framing":
        game, fit = game_box(area, recipe), recipe.fit
        if recipe.crop == "auto" and not recipe.size:
            # See `own_size`: the dataset has either the game's size or the video's.
            if size == area.size:
                game, fit = Box(0, 0, *size) if area.doubtful else game, "pad"
            else:
                fit = "stretch"
        shown, target = Box(0, 0, *game.size), Box(0, 0, *size)
        if fit == "crop":
            shown = _centred(size, game.size)
        elif fit == "pad":
            target = _centred(game.size, size)
        return cls(game, shown, target, size)

    @property
    def part(self) -> Box:
        """What the `target` shows, in the video's pixels."""
        return self.shown.moved(self.game.x, self.game.y)

    @property
    def name_search(self) -> NameSearch:
        """The search for names and faces that is close enough for the dataset's size."""
        return NameSearch.of(self.game, self._placement.cover(Box(0, 0, *self.game.size)).size)

    def painted(
        self, pictures: Iterable[Picture], boxes: Iterable[Sequence[Box]]
    ) -> Iterator[Painted]:
        """Crop each picture, paint its boxes, which are in the game's pixels, and fit it.

        The encoder does what scaling is left.
        """
        pad = Padder(self.target, self.size) if self.target.size != self.size else None
        # Most boxes stand on many frames.
        in_picture = lru_cache(1024)(lambda box: box.within(self.game.size))
        in_dataset = lru_cache(1024)(self._game_to_dataset)
        for own, whole in zip(boxes, pictures, strict=True):
            inside = [box for box in map(in_picture, own) if box.area]
            picture = cropped(whole, self.game)
            if inside:
                fill_boxes(picture, inside)
            shown = cropped(picture, self.shown)
            placed = [box for box in map(in_dataset, inside) if box.area]
            yield (pad(shown) if pad else shown), placed

    def in_dataset(self, boxes: Sequence[Box]) -> list[Box]:
        """Convert boxes from the video's pixels to the dataset's, without what is cropped away."""
        return [box for box in map(self._game_to_dataset, self.in_game(boxes)) if box.area]

    @cached_property
    def _placement(self) -> Placement:
        return Placement.scaling(self.shown.size, self.target.size)

    def in_game(self, boxes: Sequence[Box]) -> list[Box]:
        """Convert boxes from the video's pixels to the game's."""
        return [box.moved(-self.game.x, -self.game.y) for box in boxes]

    def _game_to_dataset(self, box: Box) -> Box:
        scaled = self._placement.cover(box.moved(-self.shown.x, -self.shown.y))
        return scaled.within(self.target.size).moved(self.target.x, self.target.y)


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
    """Return the size that a view asks of a dataset whose recipe has none.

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
    """Round an odd side to a multiple of four, since its edge was likely found a pixel off."""
    return side if side % 2 == 0 else round(side / 4) * 4


def _centred(shape: Size, within: Size) -> Box:
    """Return the largest box of this shape that fits in the middle of a picture."""
    scale = min(within.width / shape.width, within.height / shape.height)
    width, height = (max(round(side * scale), 1) for side in shape)
    return Box((within.width - width) // 2, (within.height - height) // 2, width, height)
