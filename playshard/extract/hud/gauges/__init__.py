"""Gauges: each kind turns the pixels of one box into a value."""

from collections.abc import Callable
from typing import Any

from playshard.extract.hud.gauges.bar import BarGauge
from playshard.extract.hud.gauges.dial import DialGauge
from playshard.extract.hud.gauges.interface import Gauge
from playshard.extract.hud.gauges.lamp import LampGauge
from playshard.extract.hud.gauges.stick import StickGauge
from playshard.extract.hud.gauges.text import TextGauge
from playshard.schemas.gauges import AnyGauge, Bar, Dial, Lamp, Stick, Text

_READERS: dict[type, Callable[[Any], Gauge]] = {
    Bar: BarGauge,
    Dial: DialGauge,
    Lamp: LampGauge,
    Stick: StickGauge,
    Text: TextGauge,
}


def open_gauge(spec: AnyGauge) -> Gauge:
    return _READERS[type(spec)](spec)
