"""How right the report's verdicts are on logs that were made wrong, and what `--compare` says.

    python -m benchmarks.verdicts [RECORDINGS]

RECORDINGS is further footage of one game whose logs are right.
"""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path

import playshard
from benchmarks.measure import scratch
from playshard.recordings.entry import Entry
from playshard.recordings.search import find_recordings
from playshard.report.alignment import judge
from playshard.report.comparison import compare
from playshard.report.folder_footage import as_built
from playshard.report.of_recordings import summarize_recordings
from playshard.schemas.recording import DelaySource, recording_id
from tests.report import faults

FAULTS = {
    "right": faults.early(0),
    "2 frames early": faults.early(2),
    "2 frames late": faults.early(-2),
    "35 frames early": faults.early(35),
    "foreign": faults.foreign,
    "drifting by 8 frames": faults.drifting(8),
    "half foreign": faults.half_foreign,
}
PLAY = list(product(("deathmatch", "freedoom2"), ("random", "explorer")))
SEEDS, FRAMES = range(100, 105), 1500


def generated(folder: Path, scenario: str, policy: str, seed: int) -> Path:
    root = folder / f"{scenario}-{policy}-{seed}"
    options = {"frames": FRAMES, "size": "160x120", "workers": 0}
    playshard.generate(f"vizdoom:{scenario}", root, policy=policy, seed=seed, **options)  # type: ignore[arg-type]
    return root


def verdicts(name: str, source: Path, work: Path) -> str:
    """Each recording with each fault, all in one folder. The delay is stored beforehand."""
    for path in find_recordings([source]):
        built = as_built(Entry.read(path)).recording
        built = built.with_delay(0, built.players[0].delay, DelaySource.GIVEN)
        for fault, retime in FAULTS.items():
            copy = shutil.copytree(path, work / fault / path.name)
            own = built.replace(id=recording_id(built.id, fault)).with_view(0, footage="")
            (copy / "recording.json").write_bytes(own.to_json())
            faults.rewrite(copy, retime)
    found = judge(summarize_recordings(work), check_all=True).recordings
    counts = Counter((Path(one.name).parent.name, one.aligned) for one in found)
    cells = (" / ".join(str(counts[fault, s]) for s in (True, False, None)) for fault in FAULTS)
    return f"| {name} | {' | '.join(cells)} |"


def comparisons(sets: dict[tuple[str, str, int], Path]) -> Iterator[str]:
    excerpts = {key: summarize_recordings(path).excerpts for key, path in sets.items()}
    worst: dict[bool, list[float]] = {True: [], False: []}
    for one, other in combinations(excerpts, 2):
        if one[0] == other[0]:
            found = compare(excerpts[one], excerpts[other])
            worst[one[1] == other[1]].append(found.channels[0].times_scale)
    for same, ratios in worst.items():
        yield (
            f"{'One policy' if same else 'Two policies'}: {sum(r > 1 for r in ratios)} of "
            f"{len(ratios)} pairs differ. The worst channel: {min(ratios):.2f} to "
            f"{max(ratios):.2f} times the scale."
        )


if __name__ == "__main__":
    print(f"| aligned / named / can't tell | {' | '.join(FAULTS)} |")
    with scratch() as work:
        if sys.argv[1:]:
            print(verdicts(sys.argv[1], Path(sys.argv[1]), work))
            sys.exit()
        sets = {(*play, seed): generated(work, *play, seed) for play in PLAY for seed in SEEDS}
        for play in PLAY:
            name = " ".join(play)
            print(verdicts(name, sets[*play, SEEDS[0]], work / name), flush=True)
        print(*comparisons(sets), sep="\n")
