"""Run the demo: the footage that ships goes in, and datasets, a picture and a report come out."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from playshard.errors import PlayshardError
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.run import HudSettings, extract
from playshard.extract.sync.join import sync
from playshard.folders import DEMO_MARKER, INDEX, Holds, require_ours
from playshard.media.drawing import FAINT, PANEL, Canvas, accent
from playshard.results import Result
from playshard.review.report.run import report
from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Size
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Tags
from playshard.shards import members
from playshard.shards.builder.run import BuildResult, build
from playshard.shards.dataset import Dataset
from playshard.shards.verify import verify

logger = logging.getLogger(__name__)


SAMPLE = Path(__file__).parent.parent / "sample"
VIDEOS = {
    "aalborg_p1.mp4": Tags(map="aalborg", player="bt 3"),
    "aalborg_p2.mp4": Tags(map="aalborg", player="berniw 4"),
    "corkscrew.mp4": Tags(map="corkscrew", player="inferno 5"),
}
RECIPE = Recipe(size=Size(320, 240))

COLUMNS, CLIPS = 4, 3
CELL, GAP, LINE, LABEL = 320, 12, 20, 72


@dataclass(frozen=True, kw_only=True)
class DemoResult(Result):
    """The paths of all that the demo made, and the result of its first build."""

    recordings: list[Path]
    dataset: Path
    built: BuildResult
    sheet: Path
    duel: Path
    report: Path


def demo(folder: Path) -> DemoResult:
    """Extract, build, sync and report on the footage that ships, with all results in `folder`."""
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
    """Build and verify one of the demo's datasets, anew if an earlier one cannot be reused."""
    try:
        built = build(recordings, dataset, RECIPE)
    except PlayshardError:  # It is of another release or key, or was changed since.
        built = build(recordings, dataset, RECIPE, anew=True)
    for fault in built.failures or verify(dataset):
        raise fault
    return built


def contact_sheet(path: Path, output: Path) -> None:
    """Draw a picture of frames from a dataset, each with its action as bars beneath it.

    Each row is the first clip of another recording.
    """
    dataset = Dataset.open(path)
    manifest = dataset.manifest
    firsts = {row["recording"]: row for row in reversed(dataset.table(INDEX).to_pylist())}
    rows = sorted(firsts.values(), key=lambda row: (row["map"] or "", row["key"]))[:CLIPS]
    size = CELL, round(CELL * manifest.size.height / manifest.size.width)
    height = size[1] + LINE * (len(manifest.channels) + 1) + 2 * GAP
    canvas = Canvas(COLUMNS * (CELL + GAP) + GAP, len(rows) * height + GAP)
    for line, row in enumerate(rows):
        clip, codec = dataset.clip(row), manifest.recipe.codec
        frames = members.decode_view(clip[members.view_member(0, codec)], codec, row["shard"])
        actions = members.decode_array(clip["actions.npy"])[:, 0]
        for column, t in enumerate(np.linspace(0, len(frames) - 1, COLUMNS).astype(int)):
            x, y = GAP + column * (CELL + GAP), GAP + line * height
            canvas.text(x, y, f"{row['map'] or 'unknown map'}, frame {t}, and what was done next")
            canvas.image.paste(Image.fromarray(frames[t]).resize(size), (x, y + LINE))
            for index, channel in enumerate(manifest.channels):
                top = y + LINE * (index + 1) + size[1] + 6
                _meter(canvas, x, top, channel, float(actions[t, index]), accent(index))
    canvas.save(output)


def _meter(canvas: Canvas, x: int, y: int, channel: Channel, value: float, colour: str) -> None:
    """Draw a channel's name, a bar from 0 to its value, and the value as a number."""
    left, right = x + LABEL, x + CELL - 46
    low = max(channel.kind.limits[0], -1)
    zero, reach = np.interp([0, value], [low, 1], [left, right])
    canvas.text(x, y, channel.name, FAINT)
    canvas.draw.rectangle((left, y + 3, right, y + 14), PANEL)
    canvas.draw.rectangle((min(zero, reach), y + 3, max(zero, reach), y + 14), colour)
    canvas.text(x + CELL, y, f"{value:.2f}", anchor="ra")
