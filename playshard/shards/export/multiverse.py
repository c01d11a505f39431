"""Export the HDF5 files that Multiverse trains on."""

import io
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from playshard.errors import import_extra
from playshard.schemas.channels import Channel, Kind
from playshard.shards.encoders import Bins, OneHot, stack_views
from playshard.shards.export.columns import ChannelFinder
from playshard.shards.export.folder import ExportFolder
from playshard.shards.export.interface import Exporter, ExportOptions
from playshard.shards.export.play import Parts
from playshard.shards.loader.clip_cache import Sample
from playshard.shards.loader.index import TRAIN

CONTROLS = (
    Channel(name="throttle", kind=Kind.TRIGGER),
    Channel(name="brake", kind=Kind.TRIGGER),
    Channel(name="steer", kind=Kind.AXIS),
)
# Multiverse's own edges are unpublished.
BINS = [Bins.even(*control.kind.limits, 11) for control in CONTROLS]
GROUPS = OneHot([len(bins) for bins in BINS] * 2)


class Multiverse(Exporter):
    """Writes HDF5 files with both views in `frame_{i}_x`, and the actions in `frame_{i}_y`."""

    preset, options = "multiverse", ("channels",)
    file_name = "piece_{}.hdf5"
    takes_final = False
    longest = 1000

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:
        import_extra("h5py", "multiverse")
        finder.only([control.name for control in CONTROLS])
        self.controls = finder.channels(CONTROLS)

    def write(self, file: BinaryIO, number: int, pages: Iterator[Sample]) -> None:
        # HDF5 reads back what it writes, and would turn a full disk into errors of its own.
        buffer = io.BytesIO()
        with import_extra("h5py", "multiverse").File(buffer, "w") as hdf5:
            steps = (step for page in pages for step in zip(*self._encode(page), strict=True))
            for index, (picture, action) in enumerate(steps):
                hdf5.create_dataset(f"frame_{index}_x", data=picture, track_times=False)
                hdf5.create_dataset(f"frame_{index}_y", data=action, track_times=False)
        file.write(buffer.getbuffer())

    def finish_folder(self, folder: ExportFolder, parts: Parts) -> None:
        """List the files that are not of the train split, which the trainer's scripts ask for."""
        pieces = (piece for part in parts for piece in part.pieces)
        held_out = (piece.number for piece in pieces if piece.facts["split"] != TRAIN)
        folder.write("test_split.txt", "\n".join(map(self.file_name.format, held_out)).encode())

    def _encode(self, page: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Return a sample's frames with both views stacked, and its actions as one-hot bins."""
        raw = self.controls.of(page["actions"])
        binned = np.stack([bins.encode(raw[..., i]) for i, bins in enumerate(BINS)], -1)
        # The trainer reverses all six channels, so the file has player 2's BGR first.
        return stack_views(page["frames"])[..., ::-1], GROUPS.encode(binned.reshape(len(raw), -1))
