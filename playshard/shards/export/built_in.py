"""The exporters that ship, by the name that `--to` takes."""

from playshard.shards.export import clips, gamengen, lerobot, mira, multiverse, wham
from playshard.shards.export.interface import FolderExporter

EXPORTERS: dict[str, type[FolderExporter]] = {
    "lerobot": lerobot.LeRobot,
    "mira": mira.Mira,
    "clips": clips.Clips,
    "multiverse": multiverse.Multiverse,
    "wham": wham.Wham,
    "gamengen": gamengen.GameNGen,
}
