"""A contact sheet: frames from a dataset's shards, each with its action drawn on."""

from pathlib import Path

import numpy as np
from PIL import Image

from playshard.folders import INDEX
from playshard.media.drawing import FAINT, PANEL, Canvas, accent
from playshard.schemas.channels import Channel
from playshard.shards import members
from playshard.shards.dataset import Dataset

COLUMNS, CLIPS = 4, 3
CELL, GAP, LINE, LABEL = 320, 12, 20, 72


def contact_sheet(path: Path, output: Path) -> None:
    """One row per clip, from as many recordings as there is room for."""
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
    left, right = x + LABEL, x + CELL - 46
    low = max(channel.kind.limits[0], -1)
    zero, reach = np.interp([0, value], [low, 1], [left, right])
    canvas.text(x, y, channel.name, FAINT)
    canvas.draw.rectangle((left, y + 3, right, y + 14), PANEL)
    canvas.draw.rectangle((min(zero, reach), y + 3, max(zero, reach), y + 14), colour)
    canvas.text(x + CELL, y, f"{value:.2f}", anchor="ra")
