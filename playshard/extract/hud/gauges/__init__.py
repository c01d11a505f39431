"""The kinds of gauge. Each turns the pixels of one box into a value for each frame."""

from collections.abc import Sequence

from playshard.errors import UsageError
from playshard.extract.hud.gauges import bar, dial, lamp, learned, stick, text
from playshard.extract.hud.gauges.interface import Gauge
from playshard.schemas.gauges import AnyGauge
from playshard.usercode import blaming

GAUGES: tuple[type[Gauge], ...] = (
    bar.BarGauge,
    dial.DialGauge,
    lamp.LampGauge,
    learned.LearnedGauge,
    stick.StickGauge,
    text.TextGauge,
)


def open_gauge(spec: AnyGauge, own: Sequence[type[Gauge]] = ()) -> Gauge:
    """Return the reader for a profile's gauge, chosen among the built-in kinds and `own`.

    `own` are the user's classes. A profile only names a kind, and never says where its code is.
    """
    kinds = {name: kind for kind in (*GAUGES, *own) for name in getattr(kind, "names", ())}
    if spec.gauge not in kinds:
        remedy = f"Use one of {', '.join(kinds)}, or give your own with --gauge MODULE:CLASS."
        raise UsageError(f"gauge = {spec.gauge!r}", "there is no such kind", remedy)
    with blaming(f"gauge = {spec.gauge!r}"):
        return kinds[spec.gauge](spec)
