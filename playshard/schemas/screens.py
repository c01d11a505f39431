"""The stored form of a screen, which is a kind of picture that a game shows, such as a menu."""

from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from playshard.schemas.geometry import Size
from playshard.schemas.stored import Model

# What shows while no other screen does.
PLAY = "play"
# Stands for any screen that a profile lacks.
UNSEEN = "unseen"

# Screens are told apart in a grey picture of this size.
SKETCH = Size(160, 120)
# Between neighbouring pixels of that picture: first all to the right, then all downwards.
EDGE_PLACES = 2 * SKETCH.width * SKETCH.height
# So few of a screen's edges show no letter, and are still plenty to know it by.
MAX_EDGES = 400


def _checked(edges: str) -> str:
    numbers = edges.split()
    if len(numbers) > MAX_EDGES or not all(0 < abs(int(one)) <= EDGE_PLACES for one in numbers):
        raise ValueError("these are not edges that study wrote")
    return " ".join(numbers)


Edges = Annotated[str, StringConstraints(max_length=20 * MAX_EDGES), AfterValidator(_checked)]


class Screen(Model):
    """Whether a screen's frames are kept, and the edges by which it is known."""

    keep: bool
    # Their places, counted from 1 and negative where the picture gets darker. Play has none.
    edges: Edges = Field("", exclude_if=lambda edges: not edges)
