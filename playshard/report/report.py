"""One HTML file on a dataset or on recordings, which needs no server and no network."""

import json
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any

from playshard.errors import PlayshardError, UsageError
from playshard.files import write_atomically
from playshard.places import locate
from playshard.report import tallies
from playshard.report.alignment import SHIFTS, Alignment, judge
from playshard.report.histograms import histograms
from playshard.report.of_dataset import survey_dataset
from playshard.report.of_recordings import survey_recordings
from playshard.report.reels import reels
from playshard.report.survey import Survey
from playshard.schemas.store import MANIFEST, find_recordings
from playshard.shards.dataset import Dataset

PAGE = Path(__file__).parent / "page"
SCRIPTS = ("dom.js", "controls.js", "player.js", "charts.js", "sections.js")

# How every report begins. Only a file that begins so is ever replaced.
SIGNATURE = b"<!doctype html>\n<!-- playshard report -->"

PRIVATE = """<p class="banner" role="alert"><b>Private. Do not share this page.</b> It shows \
recordings as they are, with any names on screen. A dataset's report is the one to share.</p>"""

# More than any keyboard and gamepad have. It bounds the page for a huge discrete action space.
MAX_HISTOGRAMS = 500


@dataclass(frozen=True)
class Report:
    private: bool
    alignment: Alignment
    failures: Sequence[PlayshardError]  # of clips and recordings that the page had to do without


def report(
    source: str | PathLike[str], output: Path, compare: str | PathLike[str] | None = None
) -> Report:
    """`source` and `compare` are each a dataset, a recording or a folder of recordings."""
    subject, rival = _open(source), None if compare is None else _open(compare)
    _check_output(output, private=not isinstance(subject, Dataset))
    survey, other = _survey(subject), None if rival is None else _survey(rival)
    channels = histograms(survey.excerpts, other.excerpts if other else ())
    if other and not any("distance" in channel for channel in channels):
        cause = "the two sets have no actions of one channel to compare"
        raise UsageError(f"--compare {compare}", cause, "playshard info lists their channels.")
    alignment = judge(survey.excerpts)
    data = {
        "private": survey.private,
        "facts": list(survey.facts.items()),
        "unreadable": len(survey.failures),
        "clips": reels(survey.excerpts),
        "alignment": asdict(alignment) | {"shifts": list(SHIFTS), "verdict": alignment.verdict},
        "hours": tallies.hours(survey),
        "kept": survey.kept,
        "leftOut": tallies.left_out(survey),
        "leftOutNotes": survey.left_out_notes,
        "sampledFrames": sum(map(len, survey.excerpts)),
        "channelCount": len(channels),
        "channels": channels[:MAX_HISTOGRAMS],
        "compared": other is not None,
        "painted": tallies.painted(survey),
    }
    output.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(output, _page(data, survey.private).encode())
    return Report(survey.private, alignment, [*survey.failures, *(other.failures if other else ())])


def _open(location: str | PathLike[str]) -> Dataset | Path:
    path = locate(location)
    if (path / MANIFEST).exists():
        return Dataset.open(location)
    try:
        next(find_recordings([path]))
    except UsageError:
        cause = "neither a dataset nor recordings" if path.exists() else "no such folder"
        raise UsageError(path, cause, "Give a folder that -o named in another command.") from None
    return path


def _survey(subject: Dataset | Path) -> Survey:
    survey = survey_dataset(subject) if isinstance(subject, Dataset) else survey_recordings(subject)
    if survey.failures and not survey.excerpts:
        raise survey.failures[0]
    return survey


def _check_output(output: Path, private: bool) -> None:
    remedy = "Give -o a new file, such as report.html."
    if output.is_dir():
        raise UsageError(output, "this is a folder", remedy)
    if output.exists() and not _is_report(output):
        raise UsageError(output, "this file is not a playshard report", remedy)
    if private and (output.resolve().parent / MANIFEST).exists():
        cause = "a report on recordings is private, and this folder is a dataset"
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
