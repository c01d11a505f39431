"""Lamps: a patch that takes another colour while a button is down."""

import numpy as np

from playshard.arrays import Floats
from playshard.extract.hud.colours import distance, dot, ycc
from playshard.extract.hud.gauges.interface import Reading
from playshard.schemas.gauges import Lamp


class LampGauge:
    def __init__(self, spec: Lamp) -> None:
        self._spec, self.box = spec, spec.box

    def glow(self, patches: Floats) -> Floats:
        """1 at the colour of a lit lamp, and 0 as far from it as an unlit one is."""
        step = ycc(self._spec.on) - ycc(self._spec.off)
        # The median sees past a label printed on the button.
        away = np.median(distance(patches, self._spec.on), axis=(1, 2))
        return np.asarray(1 - away / np.sqrt(dot(step, step)), np.float32)

    def read(self, patches: Floats) -> Reading:
        threshold = self._spec.threshold
        lead = self.glow(patches) - threshold
        confidence = np.where(lead > 0, lead / (1 - threshold), -lead / threshold)
        return Reading.where(True, (lead > 0).astype(np.float32), confidence)
