"""Turn gameplay into training data for world models.

Every command is one function here: it does its work when called, and returns a `Result` with
what was made and what failed. Wrong use raises `PlayshardError`. See docs/python.md.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playshard.api.build import build as build
    from playshard.api.capture import devices as devices
    from playshard.api.capture import generate as generate
    from playshard.api.capture import import_recordings as import_recordings
    from playshard.api.capture import record as record
    from playshard.api.datasets import annotate as annotate
    from playshard.api.datasets import exclude as exclude
    from playshard.api.datasets import export as export
    from playshard.api.datasets import forget as forget
    from playshard.api.datasets import publish as publish
    from playshard.api.datasets import verify as verify
    from playshard.api.doctor import doctor as doctor
    from playshard.api.pixels import extract_actions as extract_actions
    from playshard.api.pixels import hud_check as hud_check
    from playshard.api.pixels import hud_learn as hud_learn
    from playshard.api.pixels import labeller_train as labeller_train
    from playshard.api.pixels import latency as latency
    from playshard.api.pixels import maps as maps
    from playshard.api.pixels import sync as sync
    from playshard.api.recordings import info as info
    from playshard.api.recordings import labels as labels
    from playshard.api.recordings import tag as tag
    from playshard.api.reports import demo as demo
    from playshard.api.reports import write_report as write_report
    from playshard.api.study import study as study
    from playshard.api.view import view as view
    from playshard.capture.bots.doom.policies import Observation as Observation
    from playshard.capture.bots.doom.source import replay as replay
    from playshard.capture.bots.gym.actions import ActionChannels as ActionChannels
    from playshard.capture.bots.gym.wrapper import RecordEpisodes as RecordEpisodes
    from playshard.capture.bots.gym.wrapper import RecordVectorEpisodes as RecordVectorEpisodes
    from playshard.capture.bots.scripts.game import Game as Game
    from playshard.capture.importers.interface import Imported as Imported
    from playshard.capture.importers.interface import Importer as Importer
    from playshard.capture.writer import RecordingWriter as RecordingWriter
    from playshard.curate.filters.interface import Filter as Filter
    from playshard.curate.filters.interface import Play as Play
    from playshard.curate.filters.interface import Verdict as Verdict
    from playshard.errors import PlayshardError as PlayshardError
    from playshard.extract.hud.gauges.interface import Gauge as Gauge
    from playshard.extract.hud.gauges.interface import Reading as Reading
    from playshard.extract.labeller.interface import Labeller as Labeller
    from playshard.logs.events import EventLog as EventLog
    from playshard.results import Result as Result
    from playshard.shards.export.interface import Exporter as Exporter
    from playshard.shards.export.interface import FolderExporter as FolderExporter
    from playshard.shards.loader import load as load

__version__ = "0.2.0"

_NAMES = {
    "api.build": ("build",),
    "api.capture": ("devices", "generate", "import_recordings", "record"),
    "api.datasets": ("annotate", "exclude", "export", "forget", "publish", "verify"),
    "api.doctor": ("doctor",),
    "api.pixels": (
        "extract_actions",
        "hud_check",
        "hud_learn",
        "labeller_train",
        "latency",
        "maps",
        "sync",
    ),
    "api.recordings": ("info", "labels", "tag"),
    "api.reports": ("demo", "write_report"),
    "api.study": ("study",),
    "api.view": ("view",),
    "capture.bots.doom.policies": ("Observation",),
    "capture.bots.doom.source": ("replay",),
    "capture.bots.gym.actions": ("ActionChannels",),
    "capture.bots.gym.wrapper": ("RecordEpisodes", "RecordVectorEpisodes"),
    "capture.bots.scripts.game": ("Game",),
    "capture.importers.interface": ("Imported", "Importer"),
    "capture.writer": ("RecordingWriter",),
    "curate.filters.interface": ("Filter", "Play", "Verdict"),
    "errors": ("PlayshardError",),
    "extract.hud.gauges.interface": ("Gauge", "Reading"),
    "extract.labeller.interface": ("Labeller",),
    "logs.events": ("EventLog",),
    "results": ("Result",),
    "shards.export.interface": ("Exporter", "FolderExporter"),
    "shards.loader": ("load",),
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
# The bots' names need an extra or a system, which a star import must not ask for.
__all__ = [name for name, module in _MODULES.items() if not module.startswith("capture.bots")]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without NumPy and PyAV.
    if name in _MODULES:
        return getattr(importlib.import_module(f"playshard.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'playshard' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
