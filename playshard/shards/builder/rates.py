"""The rate of a dataset whose recipe names none."""

from collections.abc import Collection

from playshard.recordings.entry import Form

# Recorders miss their rate by a percent or two. Rates within this ratio are meant to be one.
NEAR = 1.025
USUAL_RATES = (10, 12, 15, 20, 24, 25, 30, 48, 50, 60, 72, 90, 100, 120, 144, 165, 240)


def rate_of(form: Form, grown: float | None) -> float:
    """That of its slowest view, so that no picture is shown twice.

    A dataset that is `grown` keeps its rate for recordings that were captured or drawn near it.
    """
    rate = min(form.rates)
    if grown and (_are_near([grown, rate]) or _are_near([grown, *form.captured_rates])):
        return grown
    return rate


def shared_rate(rates: Collection[float]) -> float | None:
    """None where they differ too much."""
    if len(set(rates)) == 1:
        return min(rates)
    if not _are_near(rates):
        return None
    usual = (float(rate) for rate in USUAL_RATES if _are_near([rate, *rates]))
    return next(usual, max(rates))


def _are_near(rates: Collection[float]) -> bool:
    return max(rates) <= NEAR * min(rates)
