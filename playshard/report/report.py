"""One HTML file on a dataset or on recordings, which needs no server and no network."""

import json
from base64 import b64encode
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from string import Template
from typing import Any

from playshard.errors import UsageError
from playshard.files import write_atomically
from playshard.folders import Holds, holds, in_dataset
from playshard.recordings.search import find_recordings
from playshard.report import tallies
from playshard.report.alignment import SHIFTS, Alignment, judge
from playshard.report.histograms import histograms
from playshard.report.of_dataset import summarize_dataset
from playshard.report.of_recordings import summarize_recordings
from playshard.report.player_clips import player_clips
from playshard.report.summary import Summary
from playshard.results import Result
from playshard.shards.dataset import Dataset

PAGE = Path(__file__).parent / "page"
SCRIPTS = ("dom.js", "controls.js", "player.js", "charts.js", "sections.js")

# How every report begins. Only a file that begins so is ever replaced.
SIGNATURE = b"<!doctype html>\n<!-- playshard report -->"

PRIVATE = """<p class="banner" role="alert"><b>Private. Do not share this page.</b> It shows \
recordings as they are, with any names on screen. A dataset's report is the one to share.</p>"""

# More than any keyboard and gamepad have. It bounds the page for a huge discrete action space.
MAX_HISTOGRAMS = 500


@dataclass(frozen=True, kw_only=True)
class ReportResult(Result):
    """The failures are of clips and recordings that the page had to do without."""

    private: bool  # it shows recordings, with any names on screen
    alignment: Alignment


def report(source: Path, output: Path, compare: Path | None = None) -> ReportResult:
    """`source` and `compare` are each a dataset, a recording or a folder of recordings."""
    subject, rival = _open(source), None if compare is None else _open(compare)
    _check_output(output, private=not isinstance(subject, Dataset))
    summary, other = _summarize(subject), None if rival is None else _summarize(rival)
    channels = histograms(summary.excerpts, other.excerpts if other else ())
    if other and not any("distance" in channel for channel in channels):
        cause = "the two sets have no actions of one channel to compare"
        raise UsageError(f"--compare {compare}", cause, "playshard info lists their channels.")
    alignment = judge(summary.excerpts)
    data = {
        "private": summary.private,
        "facts": list(summary.facts.items()),
        "unreadable": len(summary.failures),
        "clips": player_clips(summary.excerpts),
        "alignment": asdict(alignment) | {"shifts": list(SHIFTS), "verdict": alignment.verdict},
        "hours": tallies.hours(summary),
        "kept": summary.kept,
        "leftOut": tallies.left_out(summary),
        "leftOutNotes": summary.left_out_notes,
        "sampledFrames": sum(map(len, summary.excerpts)),
        "channelCount": len(channels),
        "channels": channels[:MAX_HISTOGRAMS],
        "compared": other is not None,
        "painted": tallies.painted(summary),
    }
    output.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(output, _page(data, summary.private).encode())
    failures = [*summary.failures, *(other.failures if other else ())]
    return ReportResult(
        made=[output], failures=failures, private=summary.private, alignment=alignment
    )


def _open(path: Path) -> Dataset | Path:
    if holds(path, Holds.DATASET):
        return Dataset.open(path)
    next(find_recordings([path]))
    return path


def _summarize(subject: Dataset | Path) -> Summary:
    summary = (
        summarize_dataset(subject)
        if isinstance(subject, Dataset)
        else summarize_recordings(subject)
    )
    if summary.failures and not summary.excerpts:
        raise summary.failures[0]
    return summary


def _check_output(output: Path, private: bool) -> None:
    remedy = "Give -o a new file, such as report.html."
    if output.is_dir():
        raise UsageError(output, "this is a folder", remedy)
    if output.exists() and not _is_report(output):
        raise UsageError(output, "this file is not a playshard report", remedy)
    if private and in_dataset(output.parent):
        cause = "a report on recordings is private, and this is in a dataset"
        raise UsageError(output, cause, "Give -o a file outside the dataset.")


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def _page(data: dict[str, Any], private: bool) -> str:
    script = "\n".join((PAGE / name).read_text("utf-8") for name in SCRIPTS)
    return Template((PAGE / "page.html").read_text("utf-8")).substitute(
        title="Recordings report" if private else "Dataset report",
        banner=PRIVATE if private else "",
        style=(PAGE / "page.css").read_text("utf-8"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        # Without "<", no name can end the element that holds the data.
        data=json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"),
    )
