"""How right the report's verdicts are on logs that were made wrong, and what `--compare` says.

    python -m benchmarks.verdicts [RECORDINGS]

Of four recordings, each one, two and three in turn get a fault. RECORDINGS is further footage of
one game whose logs are right, of which the first four are taken.
"""

import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, islice, product
from pathlib import Path

import playshard
from benchmarks.measure import scratch
from playshard.recordings.entry import Entry
from playshard.recordings.search import find_recordings
from playshard.review.as_built import with_measurements
from playshard.review.report.alignment import RECORDING_FRAMES, findings_on
from playshard.review.report.comparison import compare
from playshard.review.report.recordings_summary import RecordingInFolder, summarize_recordings
from playshard.schemas.recording import DelaySource
from playshard.timing.check import Finding
from playshard.timing.peers import among_peers
from tests.racing import CHANNELS, answers, video
from tests.review import faults

FAULTS = {
    "2 frames early": faults.early(2),
    "35 frames late": faults.early(-35),
    "of other play": faults.foreign,
    "drifting by 8 frames": faults.drifting(8),
    "half of other play": faults.half_foreign,
}
# Four episodes of each are judged. No rule was set on these maps.
EPISODES = [
    ("freedoom2", "random", ["map13", "map14", "map15", "map16"]),
    ("freedoom2", "explorer", ["map17", "map18", "map19", "map20"]),
    ("freedoom1", "random", ["e4m1", "e4m2", "e4m3", "e4m4"]),
    ("freedoom1", "explorer", ["e2m2", "e2m3", "e3m2", "e3m3"]),
    ("health_gathering_supreme", "random", []),
]
EPISODE_FRAMES = 700
RACES = "aalborg_mouse", "corkscrew_duel_p1", "dirt3_solo", "street1_solo"
# For `--compare`.
PLAY = list(product(("deathmatch", "freedoom2"), ("random", "explorer")))
SEEDS, FRAMES = range(100, 105), 1500


def generated(folder: Path, scenario: str, policy: str, seed: int) -> Path:
    root = folder / f"{scenario}-{policy}-{seed}"
    options = {"frames": FRAMES, "size": "160x120", "workers": 0}
    playshard.generate(f"vizdoom:{scenario}", root, policy=policy, seed=seed, **options)  # type: ignore[arg-type]
    return root


def episodes(root: Path, scenario: str, policy: str, maps: list[str]) -> Path:
    options = {"episodes": 4, "episode_frames": EPISODE_FRAMES, "size": "160x120", "workers": 0}
    playshard.generate(f"vizdoom:{scenario}", root, policy=policy, maps=maps, **options)  # type: ignore[arg-type]
    return root


def races(root: Path) -> Path:
    for clip in RACES:
        log = answers(clip, "truth")
        playshard.import_recordings(video(clip), root, actions=log, channels=CHANNELS, workers=0)
    return root


def checked(path: Path, work: Path) -> dict[str, Finding]:
    """Right, and with each fault. The delay is stored beforehand, so that no fault is mended."""
    built, results = with_measurements(Entry.read(path)).recording, {}
    built = built.with_delay(0, built.players[0].delay, DelaySource.GIVEN)
    for fault, retime in ({"right": faults.early(0)} | FAULTS).items():
        copy = shutil.copytree(path, work / fault / path.name)
        (copy / "recording.json").write_bytes(built.to_json())
        faults.rewrite(copy, retime)
        footage = RecordingInFolder(Entry.read(copy), (), None)
        results[fault] = next(findings_on(footage.excerpts(RECORDING_FRAMES)))
    return results


def verdicts(name: str, source: Path, work: Path) -> str:
    recordings = [checked(path, work) for path in islice(find_recordings([source]), 4)]
    choices = [one for one in product((False, True), repeat=len(recordings)) if not all(one)]
    counts = defaultdict[str, Counter[bool | None]](Counter)
    for fault, choice in product(FAULTS, choices):
        kinds = [fault if spoiled else "right" for spoiled in choice]
        results = [own[kind] for own, kind in zip(recordings, kinds, strict=True)]
        for kind, found in zip(kinds, among_peers(results), strict=True):
            counts[kind][found.aligned] += 1
    cells = (
        ", ".join(f"{100 * own[state] / own.total():.0f}" for state in (True, False, None))
        for own in (counts[kind] for kind in ("right", *FAULTS))
    )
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
    print(f"| % aligned, named, can't tell | right | {' | '.join(FAULTS)} |")
    with scratch() as work:
        if sys.argv[1:]:
            print(verdicts(sys.argv[1], Path(sys.argv[1]), work))
            sys.exit()
        for scenario, policy, maps in EPISODES:
            name = f"{scenario} {policy}"
            source = episodes(work / name, scenario, policy, maps)
            print(verdicts(name, source, work / "spoiled"), flush=True)
        print(verdicts("TORCS", races(work / "races"), work / "spoiled"), flush=True)
        sets = {(*play, seed): generated(work, *play, seed) for play in PLAY for seed in SEEDS}
        print(*comparisons(sets), sep="\n")
