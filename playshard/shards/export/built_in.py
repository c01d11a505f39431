"""The exporters that ship, by the name that `--to` takes."""

from playshard.shards.export import gamengen, multiverse, wham
from playshard.shards.export.interface import Exporter

EXPORTERS: dict[str, type[Exporter]] = {
    "multiverse": multiverse.Multiverse,
    "wham": wham.Wham,
    "gamengen": gamengen.GameNGen,
}
