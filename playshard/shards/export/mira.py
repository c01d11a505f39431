"""Export the WebDataset shards and the index that MIRA trains on.

A stretch of unbroken play becomes a match, and each of its clips a chunk.
"""

import io
import json
import logging
from dataclasses import replace
from itertools import compress
from typing import Any

from playshard.shards import members
from playshard.shards.export.columns import PRESSED, ChannelFinder, as_buttons, no_actions
from playshard.shards.export.folder import ExportFolder
from playshard.shards.export.interface import ExportOptions, FolderExporter
from playshard.shards.export.play import Part, Parts, Piece

logger = logging.getLogger(__name__)


class Mira(FolderExporter):
    """Writes a tar of whole matches for each part, and then `index.json`."""

    options = ("channels", "buttons", "caption")
    # MIRA gives each of its readers whole shards, so even an hour of play must make several.
    part_frames = 8192

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:
        """Choose the buttons, whose names become MIRA's keys."""
        if not finder.shape.channels:
            raise no_actions("the dataset", "mira")
        self.keys = list(options.buttons or finder.all_buttons("MIRA"))
        finder.only(self.keys)
        self.buttons = finder.channels(as_buttons(self.keys))
        self.views, self.players = finder.shape.views, finder.shape.players
        # MIRA pairs each video with one player's keys, so a shared screen is given to each.
        self.perspectives = max(self.views, self.players)

    def part_files(self, part: Part) -> list[str]:
        return [f"dataset_{part.number:06d}.tar"]

    def write_part(self, folder: ExportFolder, part: Part) -> None:
        with folder.open(self.part_files(part)[0]) as file:
            for piece in part.pieces:
                for number, clip in enumerate(piece.clips):
                    chunk = replace(piece, clips=[clip], frames=len(clip[1]))
                    key = f"{_match_id(piece)}_c{number:05d}"
                    file.write(members.pack(key, self._members(chunk, number)))
            file.write(members.END_OF_TAR)

    def _members(self, chunk: Piece, number: int) -> dict[str, bytes]:
        """Return a video and the held keys of each player, and what is known of the chunk."""
        (page,), content = chunk.pages(frames=False), {}
        held = self.buttons.of(page["actions"]) >= PRESSED
        for seat in range(self.perspectives):
            chunk.write_video(video := io.BytesIO(), min(seat, self.views - 1))
            rows = held[:, min(seat, self.players - 1)].tolist()
            lines = ({"keys": list(compress(self.keys, row))} for row in rows)
            content[f"p{seat}.mp4"] = video.getvalue()
            content[f"p{seat}.jsonl"] = "".join(f"{json.dumps(one)}\n" for one in lines).encode()
        meta = {
            "match_id": _match_id(chunk),
            "chunk": number,
            "frames": chunk.frames,
            "fps": chunk.fps,
        }
        meta |= {name: chunk.facts[name] for name in ("game", "map", "caption")}
        return content | {"meta.json": json.dumps(meta).encode()}

    def finish_folder(self, folder: ExportFolder, parts: Parts) -> None:
        entries = [self._entry(part, piece) for part in parts for piece in part.pieces]
        index = {"total_samples": len(entries), "keys": self.keys, "entries": entries}
        folder.write_json("index.json", index)
        logger.info(f"Set MIRA's valid_keys to {json.dumps(self.keys)}.")

    def _entry(self, part: Part, piece: Piece) -> dict[str, Any]:
        """Describe one match. Who played with whom is not known, so each player is a team."""
        length = {"frames": piece.frames, "duration": piece.frames / piece.fps}
        return {
            "match_id": _match_id(piece),
            "shard": self.part_files(part)[0],
            "n_players": self.perspectives,
            "chunk_frames": [len(taken) for _, taken in piece.clips],
            "perspectives": [
                {"player_id": n, "team": n, **length} for n in range(self.perspectives)
            ],
        }


def _match_id(piece: Piece) -> str:
    return f"match{piece.number:06d}"
