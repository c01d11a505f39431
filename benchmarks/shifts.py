"""What the delay search and the report make of exact logs, and of shifted ones.

    python -m benchmarks.shifts [GROUP...]

It prints a table of verdicts for docs/benchmarks.md, on recordings and on slower or smaller
datasets. Each log is given the delay that a build finds for the exact one, so that no shift is
mended. In a group of one game, each log is judged beside the exact logs of the others. The group
`delays` instead imports Atari games with each of `LATE`, and counts what becomes of their labels.
"""

import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import playshard
from benchmarks import genres, verdicts
from benchmarks.measure import scratch
from playshard.recordings.entry import Entry
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.search import find_recordings
from playshard.review.as_built import with_measurements
from playshard.review.report.alignment import RECORDING_FRAMES, findings_on
from playshard.review.report.dataset_summary import summarize_dataset
from playshard.review.report.recordings_summary import summarize_recordings
from playshard.schemas.recording import DelaySource
from playshard.schemas.time import SECOND
from playshard.shards.dataset import Dataset
from playshard.timing.check import Finding, Following
from playshard.timing.delay import measure_delay
from playshard.timing.peers import among_peers
from tests import atari, racing
from tests.review import faults

# The logs are this many of the recording's frames early.
SHIFTS = 0, 1, -5
# The build options of each form that is judged, or None for the recording itself.
FORMS = {"recording": None, "10 fps": {"fps": 10}, "160x120": {"size": "160x120"}}
OUTCOMES = "right", "can't tell", "wrong"
ATARI_GAMES = (
    *("alien", "assault", "asterix", "bank_heist", "demon_attack"),
    *("frostbite", "kangaroo", "pong", "qbert", "tennis"),
)
# The column that times an Atari log's rows, and how many frames too late they come.
LATE = [*product(("frame", "time"), (0, -10, -1, 2, 10))]


def games(names: tuple[str, ...], folder: Path) -> list[Path]:
    return [genres.GAMES[name](folder / name).recording for name in names]


def doom(folder: Path) -> list[Path]:
    options = {"episodes": 4, "episode_frames": verdicts.EPISODE_FRAMES, "workers": 0}
    playshard.generate("vizdoom:freedoom2", folder, maps=verdicts.EPISODES[0][2], **options)  # type: ignore[arg-type]
    return list(find_recordings([folder]))


GROUPS: dict[str, Callable[[Path], list[Path]]] = {
    "races": partial(games, tuple(racing.CLIPS)),
    "Doom": doom,
    "Atari": partial(games, genres.ATARI_GAMES),
    "genres": partial(games, genres.GENRES),
}
ONE_GAME = "races", "Doom"


def findings(path: Path, shift: int) -> Iterator[tuple[Finding, float]]:
    """Yield for each of `FORMS` what the check finds, and the true shift in frames of that form."""
    recording = with_measurements(Entry.read(path)).recording
    if recording.players[0].can_lag:
        recording = recording.with_delay(0, recording.players[0].delay, DelaySource.GIVEN)
    with scratch() as work:
        copy = Path(shutil.copytree(path, work / "r"))
        (copy / "recording.json").write_bytes(recording.to_json())
        faults.rewrite(copy, faults.early(shift))
        for name, options in FORMS.items():
            if options is None:
                summary = summarize_recordings(copy)
            else:
                playshard.build(copy, work / name, redact="off", workers=0, **options)  # type: ignore[arg-type]
                summary = summarize_dataset(Dataset.open(work / name))
            footage = summary.roster.footage(0)
            excerpts = footage.excerpts(RECORDING_FRAMES)
            found = next(findings_on(excerpts))
            found = Finding(Following.REPEATING) if footage.repeats_frames else found
            yield found, shift * excerpts[0].fps / recording.views[0].fps


def outcome(found: Finding, true_shift: float) -> str:
    """Tell if a finding is right, which is to place the log within less than one frame."""
    if found.aligned is None:
        return "can't tell"
    if found.following not in (Following.AT_ONCE, Following.SHIFTED):
        return "right" if true_shift else "wrong"
    return "right" if abs(found.shift - true_shift) < 0.99 else "wrong"


def lines(group: str) -> Iterator[str]:
    with scratch() as folder:
        paths = GROUPS[group](folder)
        results = [{shift: list(findings(path, shift)) for shift in SHIFTS} for path in paths]
    for index, form in enumerate(FORMS):
        counts = {is_exact: Counter[str]() for is_exact in (True, False)}
        for own in results:
            peers = [one[0][index][0] for one in results if one is not own and group in ONE_GAME]
            for shift in SHIFTS:
                found, true_shift = own[shift][index]
                counts[shift == 0][outcome(among_peers([found, *peers])[0], true_shift)] += 1
        cells = (", ".join(str(own[name]) for name in OUTCOMES) for own in counts.values())
        yield f"| {group} | {form} | {' | '.join(cells)} |"


def delays() -> Iterator[str]:
    for game in ATARI_GAMES:
        counts = Counter[str]()
        with scratch() as folder:
            video, log, actions = atari.play(game, folder, size=(640, 420))
            for clock, late in LATE:
                atari.write_log(log, actions, clock, late)
                (path,) = playshard.import_recordings(video, folder / f"{clock}{late}").made
                if (delay := measure_delay(RecordingFolder.open(path), 0).delay) is None:
                    counts["left alone"] += 1
                else:
                    counts["right" if round(delay * atari.FPS / SECOND) == -late else "wrong"] += 1
        yield f"{game}: {dict(counts)}"


if __name__ == "__main__":
    print(f"| games | as | exact logs: {', '.join(OUTCOMES)} | shifted logs |\n|---|---|---|---|")
    for name in sys.argv[1:] or [*GROUPS, "delays"]:
        for line in delays() if name == "delays" else lines(name):
            print(line, flush=True)
