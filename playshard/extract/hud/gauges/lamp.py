"""The lamp gauge: patches of a button's lamp go in, and 1 (lit) or 0 comes out for each frame."""

import numpy as np

from playshard.arrays import Floats
from playshard.extract.hud.colours import distance, dot, ycc
from playshard.extract.hud.gauges.interface import Gauge, Reading
from playshard.schemas.gauges import Lamp


class LampGauge(Gauge):
    """Reads a patch that takes another colour while a button is down."""

    names = ("lamp",)
    spec: Lamp

    def glow(self, patches: Floats) -> Floats:
        """Return how lit the lamp is on each frame: 1 at its `on` colour, and 0 at its `off`."""
        step = ycc(self.spec.on) - ycc(self.spec.off)
        # The median sees past a label printed on the button.
        away = np.median(distance(patches, self.spec.on), axis=(1, 2))
        return np.asarray(1 - away / np.sqrt(dot(step, step)), np.float32)

    def strangeness(self, patches: Floats) -> Floats:
        """Return each frame's median distance from the nearer of the lamp's two colours.

        A large distance means that something else is drawn there.
        """
        away = np.minimum(distance(patches, self.spec.on), distance(patches, self.spec.off))
        return np.asarray(np.median(away, axis=(1, 2)), np.float32)

    def read(self, patches: Floats) -> Reading:
        threshold = self.spec.threshold
        lead = self.glow(patches) - threshold
        confidence = np.where(lead > 0, lead / (1 - threshold), -lead / threshold)
        # A cover may come close to one of the colours, so from half the tolerance on it is unsure.
        room = 1 - self.strangeness(patches) / self.spec.tolerance
        confidence = np.minimum(confidence, 2 * room)
        return Reading.where(room >= 0, (lead > 0).astype(np.float32), confidence)
