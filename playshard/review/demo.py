"""The whole job on the footage that ships in the package."""

import logging
from dataclasses import dataclass
from pathlib import Path

from playshard.errors import PlayshardError
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.run import HudSettings, extract
from playshard.extract.sync.join import sync
from playshard.folders import DEMO_MARKER, Holds, require_ours
from playshard.results import Result
from playshard.review.contact_sheet import contact_sheet
from playshard.review.report import report
from playshard.schemas.geometry import Size
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Tags
from playshard.shards.builder.run import BuildResult, build
from playshard.shards.verify import verify

logger = logging.getLogger(__name__)

SAMPLE = Path(__file__).parent.parent / "sample"
VIDEOS = {
    "aalborg_p1.mp4": Tags(map="aalborg", player="bt 3"),
    "aalborg_p2.mp4": Tags(map="aalborg", player="berniw 4"),
    "corkscrew.mp4": Tags(map="corkscrew", player="inferno 5"),
}
RECIPE = Recipe(size=Size(320, 240))


@dataclass(frozen=True, kw_only=True)
class DemoResult(Result):
    recordings: list[Path]
    dataset: Path
    built: BuildResult
    sheet: Path
    duel: Path
    report: Path


def demo(folder: Path) -> DemoResult:
    require_ours(folder, Holds.DEMO)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / DEMO_MARKER).touch()
    settings, recordings = HudSettings(load_profile("torcs")), []
    for name, tags in VIDEOS.items():
        logger.info(f"Reading throttle, brake and steering off the HUD of {name}")
        for outcome in extract([SAMPLE / name], settings, folder / "recordings", tags):
            if isinstance(outcome, PlayshardError):
                raise outcome
            recordings.append(outcome)

    logger.info("Aligning actions, painting over names and writing shards")
    dataset, sheet = folder / "dataset", folder / "contact-sheet.png"
    built = _build(recordings, dataset)
    contact_sheet(dataset, sheet)

    logger.info("Syncing the two cars of one race into a duel")
    # Apart from the others: in one build, a duel would take the place of its two parts.
    synced, duel = sync(recordings[:2], folder / "synced"), folder / "duel"
    _build([synced], duel)

    logger.info("Writing the report")
    page = folder / "report.html"
    report(duel, page, other=dataset)
    return DemoResult(
        made=[folder],
        recordings=recordings,
        dataset=dataset,
        built=built,
        sheet=sheet,
        duel=duel,
        report=page,
    )


def _build(recordings: list[Path], dataset: Path) -> BuildResult:
    try:
        built = build(recordings, dataset, RECIPE)
    except PlayshardError:  # It is of another release or key, or was changed since.
        built = build(recordings, dataset, RECIPE, anew=True)
    for fault in built.failures or verify(dataset):
        raise fault
    return built
