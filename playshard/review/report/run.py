"""Write the report on a dataset or on recordings: one HTML file that needs no server."""

import html
import json
import os
from base64 import b64encode
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from string import Template
from typing import Any

from playshard.errors import PlayshardError, UsageError
from playshard.executors import Workers
from playshard.files import make_folder, write_atomically
from playshard.folders import Holds, holds
from playshard.locations import is_remote
from playshard.progress import counted
from playshard.recordings.search import find_recordings
from playshard.results import Result
from playshard.review.report import tallies
from playshard.review.report.alignment import Alignment, judge
from playshard.review.report.comparison import Comparison, compare
from playshard.review.report.dataset_summary import summarize_dataset
from playshard.review.report.player_clips import player_clips
from playshard.review.report.recordings_summary import summarize_recordings
from playshard.review.report.summary import Summary
from playshard.review.report.verdicts import AlignmentVerdict
from playshard.shards.dataset import Dataset

PAGE = Path(__file__).parent.parent / "page"
SCRIPTS = (
    "dom.js",
    "place.js",
    "devices.js",
    "pointer.js",
    "controls.js",
    "curves.js",
    "player.js",
    "charts.js",
    "sections.js",
)

# How every report begins. Only a file that begins so is ever replaced.
SIGNATURE = b"<!doctype html>\n<!-- playshard report -->"

PRIVATE = """<p class="banner" role="alert"><b>Private. Do not share this page.</b> It shows \
recordings as they are, with any names on screen. A dataset's report is the one to share.</p>"""

# More than any keyboard and gamepad have. It bounds the page for a huge discrete action space.
MAX_HISTOGRAMS = 500
# The page lists this many recordings' verdicts, the wrong ones first. The result has them all.
MAX_VERDICTS = 1000


@dataclass(frozen=True, kw_only=True)
class ReportResult(Result):
    """What a report found. Its failures are the clips and recordings that could not be read."""

    private: bool  # it shows recordings, with any names on screen
    alignment: Alignment
    comparison: Comparison | None


def report(
    source: Path,
    output: Path,
    other: Path | None = None,
    check_all: bool = False,
    workers: Workers = 0,
) -> ReportResult:
    """Write the report on `source` to `output`, and compare its actions with `other` if given.

    `source` and `other` are each a dataset, a recording or a folder of recordings.
    """
    subject, rival = _open(source), None if other is None else _open(other)
    _check_output(output, private=not isinstance(subject, Dataset))
    summary, beside = _summarize(subject), None if rival is None else _summarize(rival)
    comparison = compare(summary.excerpts, beside.excerpts) if beside else None
    if comparison and not comparison.channels:
        cause = "the two sets have no actions of one channel to compare"
        remedy = " ".join(comparison.notes) or "Give sets that have actions."
        raise UsageError(f"--compare {other}", cause, remedy)
    alignment = judge(summary, check_all, workers)
    data = _data(summary, alignment, comparison, shareable=True)
    data |= {"clips": player_clips(summary.excerpts), "setAside": summary.set_aside}
    data["other"] = beside and _introduced(beside, summary.private)
    make_folder(output.parent)
    write_atomically(output, _page(data, summary).encode())
    return ReportResult(
        made=[output],
        failures=[*_failures(summary, alignment), *(beside.failures if beside else ())],
        private=summary.private,
        alignment=alignment,
        comparison=comparison,
    )


def sections(source: Path) -> dict[str, Any]:
    """Return the data of a report on `source` for the viewer, without the player's clips."""
    summary = _summarize(_open(source))
    return _data(summary, judge(summary), None, shareable=False)


def _introduced(other: Summary, private: bool) -> str:
    """Say which set a report is compared with. Only a `private` report names recordings."""
    recordings, played = (
        counted(int(other.facts["recordings"]), "recording"),
        tallies.subject(other),
    )
    if other.private and not private:
        return f"{recordings}, which a page for sharing does not name"
    name = other.name if other.private else f"the dataset with the checksum {other.name}"
    return f"{name}, {recordings}{played and f' of {played}'}"


def _failures(summary: Summary, alignment: Alignment) -> list[PlayshardError]:
    """Return all failures once each, since a damaged clip may be met twice."""
    return list({str(error): error for error in (*summary.failures, *alignment.failures)}.values())


def _data(
    summary: Summary, alignment: Alignment, comparison: Comparison | None, shareable: bool
) -> dict[str, Any]:
    """Return the JSON data of the page's sections.

    With `shareable`, the commands for a dataset do not say where it is.
    """
    channels = tallies.histograms(summary.excerpts)
    return {
        "private": summary.private,
        "name": summary.name,
        "facts": list(summary.facts.items()),
        "unreadable": len(_failures(summary, alignment)),
        "clipCount": summary.clips,
        "alignment": {
            **{name: getattr(alignment, name) for name in ("aligned", "verdict", "why", "total")},
            "checked": len(alignment.recordings),
            "recordings": [_verdict(one, shareable) for one in alignment.recordings[:MAX_VERDICTS]],
        },
        "hours": tallies.hours(summary),
        "kept": summary.kept,
        "repeated": summary.repeated,
        "leftOut": tallies.left_out(summary),
        "leftOutNotes": summary.left_out_notes,
        "sampledFrames": sum(map(len, summary.excerpts)),
        "channelCount": len(channels),
        "channels": channels[:MAX_HISTOGRAMS],
        "comparison": comparison
        and {
            "verdict": comparison.verdict,
            "notes": comparison.notes,
            "channels": [
                asdict(one) | {"differs": one.differs}
                for one in comparison.channels[:MAX_HISTOGRAMS]
            ],
        },
        "painted": tallies.painted(summary),
    }


def _verdict(verdict: AlignmentVerdict, shareable: bool) -> dict[str, Any]:
    """Return one recording's verdict as the page's JSON data."""
    remedy = verdict.remedy
    return {
        **{name: getattr(verdict, name) for name in ("name", "aligned", "verdict", "why", "shift")},
        "frames": verdict.frames,
        "doubtful": verdict.doubtful,
        "advice": remedy.advice,
        "commands": (shareable and remedy.shareable) or remedy.commands,
        "plot": verdict.plot and asdict(verdict.plot),
    }


def _open(path: Path) -> Dataset | Path:
    """Open `path` as a dataset, or else check that it holds a recording and return it."""
    if holds(path, Holds.DATASET):
        return Dataset.open(path)
    next(find_recordings([path]))
    return path


def _summarize(subject: Dataset | Path) -> Summary:
    """Summarize a dataset or a folder. Raise the first failure if nothing could be read."""
    summary = (
        summarize_dataset(subject)
        if isinstance(subject, Dataset)
        else summarize_recordings(subject)
    )
    if summary.failures and not summary.excerpts:
        raise summary.failures[0]
    return summary


def _check_output(output: Path, private: bool) -> None:
    """Refuse to overwrite anything but a report, or to put a private report into a dataset."""
    remedy = "Give -o a new file, such as report.html."
    if output.is_dir():
        raise UsageError(output, "this is a folder", remedy)
    if output.exists() and not _is_report(output):
        raise UsageError(output, "this file is not a playshard report", remedy)
    if private and any(holds(folder, Holds.DATASET) for folder in _around(output)):
        cause = "a report on recordings is private, and this is in a dataset"
        raise UsageError(output, cause, "Give -o a file outside the dataset.")


def _around(path: Path) -> set[Path]:
    """Return all folders above a path, both as it is written and where its links lead."""
    if is_remote(path):
        return set(path.parents)
    written = Path(os.path.abspath(path))  # noqa: PTH100
    return {*written.parents, *path.resolve().parents, *(path.parent.resolve() / path.name).parents}


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def _page(data: dict[str, Any], summary: Summary) -> str:
    """Return the whole HTML page, with its style, scripts and data inside it."""
    kind, played = "Recordings" if summary.private else "Dataset", tallies.subject(summary)
    script = "\n".join((PAGE / name).read_text("utf-8") for name in SCRIPTS)
    return Template((PAGE / "page.html").read_text("utf-8")).substitute(
        title=html.escape(f"{kind} of {played}" if played else f"{kind} report"),
        banner=PRIVATE if summary.private else "",
        style=(PAGE / "page.css").read_text("utf-8"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        # Without "<", no name can end the element that holds the data.
        data=json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"),
    )
