"""The whole job on the footage that ships in the package."""

from dataclasses import dataclass
from pathlib import Path

from playshard.errors import PlayshardError, UsageError
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.run import extract
from playshard.extract.sync.join import sync
from playshard.progress import say
from playshard.report.contact_sheet import contact_sheet
from playshard.report.report import report
from playshard.schemas.geometry import Size
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Tags
from playshard.shards.build.run import Built, build
from playshard.shards.verify import verify

SAMPLE = Path(__file__).parent.parent / "sample"
VIDEOS = {
    "aalborg_p1.mp4": Tags(map="aalborg", player="bt 3"),
    "aalborg_p2.mp4": Tags(map="aalborg", player="berniw 4"),
    "corkscrew.mp4": Tags(map="corkscrew", player="inferno 5"),
}
RECIPE = Recipe(size=Size(320, 240))
MARKER = ".playshard-demo"


@dataclass(frozen=True)
class Demo:
    recordings: list[Path]
    dataset: Path
    built: Built
    sheet: Path
    duel: Path
    report: Path


def demo(folder: Path) -> Demo:
    if (
        folder.exists()
        and not (folder / MARKER).exists()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise UsageError(folder, "it holds something else", "Give -o a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    profile, recordings = load_profile("torcs"), []
    for name, tags in VIDEOS.items():
        say(f"Reading throttle, brake and steering off the HUD of {name}")
        for outcome in extract([SAMPLE / name], profile, folder / "recordings", tags):
            if isinstance(outcome, PlayshardError):
                raise outcome
            recordings.append(outcome)

    say("Aligning actions, painting over names and writing shards")
    dataset, sheet = folder / "dataset", folder / "contact-sheet.png"
    built = _build(recordings, dataset)
    contact_sheet(dataset, sheet)

    say("Syncing the two cars of one race into a duel")
    # Apart from the others: in one build, a duel would take the place of its two parts.
    synced, duel = sync(recordings[:2], folder / "synced"), folder / "duel"
    _build([synced], duel)

    say("Writing the report")
    page = folder / "report.html"
    report(duel, page, compare=dataset)
    return Demo(recordings, dataset, built, sheet, duel, page)


def _build(recordings: list[Path], dataset: Path) -> Built:
    built = build(recordings, dataset, RECIPE, replace=True)
    for fault in built.failures or verify(dataset):
        raise fault
    return built
