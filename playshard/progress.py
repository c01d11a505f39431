"""Showing progress: a bar on standard error if that is a terminal, else an occasional log line."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

logger = logging.getLogger(__name__)

# Without markup, a map named "[red]" stays text.
console = Console(stderr=True, markup=False, highlight=False, emoji=False)

# Often enough that a log shows life, seldom enough that a day's log stays readable.
LOG_EVERY_SECONDS = 10.0

# What a terminal takes for a command, or for an order to turn the text around.
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

Advance = Callable[[float], None]


_in_worker = False


def be_a_worker() -> None:
    """Mark this process as a worker, which shows no progress."""
    global _in_worker
    _in_worker = True


def printable(text: str) -> str:
    """Spell out control characters but tabs and line breaks, so that no name steers a terminal."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    """Format a number with its noun, as in "1 frame" or "1,200 frames"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


@contextmanager
def progress(
    task: str, total: float | None, unit: str = "frames", show: bool = True
) -> Iterator[Advance]:
    """Show a task's progress, and yield the function that adds an amount of finished work.

    Worker processes stay silent; their parent counts what they return.
    """
    if _in_worker or not show:
        yield lambda amount: None
    elif console.is_terminal:
        with _bar(task, total, unit) as advance:
            yield advance
    else:
        yield _log_lines(task, total, unit)


@contextmanager
def _bar(task: str, total: float | None, unit: str) -> Iterator[Advance]:
    from rich import progress as bars

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TextColumn(unit, markup=False),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        row = bar.add_task(printable(task), total=total)
        yield lambda amount: bar.advance(row, amount)


def _log_lines(task: str, total: float | None, unit: str) -> Advance:
    """Return a function that counts finished work, and logs the count now and then."""
    done, said = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, said
        done += amount
        if time.monotonic() - said >= LOG_EVERY_SECONDS:
            said = time.monotonic()
            of_total = f" of {total:,.0f}" if total else ""
            logger.info(f"{task}: {done:,.0f}{of_total} {unit}")

    return advance
