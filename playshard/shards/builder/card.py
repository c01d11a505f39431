"""The dataset card: a README that the Hugging Face Hub understands."""

import json
import re
from collections.abc import Iterable, Sequence

import pyarrow as pa

from playshard.schemas.manifest import Manifest, frames_of_unknown_delay, model_labelled_frames
from playshard.shards.members import BOXES, member_names

GROUPS = ["game", "map", "source", "labels", "split"]

TEMPLATE = """\
---
tags:
- webdataset
- world-models
- gameplay
- playshard
configs:
- config_name: default
  data_files:
{splits}
dataset_info:
  features: {features}
---

# Gameplay {kind} actions

{totals.clips:,} clips with {totals.frames:,} frames of {size} at {fps} frames a second, \
from {totals.recordings:,} recordings.

{rule}
{delay}{estimated}
Each clip has the members {members}. Actions and confidence are float32 \
`[frames, {players}, {channel_count}]`: one row per player, one column per channel. \
`boxes.npy` has the boxes that were painted over, as x, y, width and height. \
`index.parquet` lists the clips, and `manifest.json` has the recipe and the checksums.

## Channels

{channels}
{pointer}{state}{camera}{annotations}
## Contents

{contents}

## Frames left out

{left_out}

## Privacy

Players and recordings are named by keyed pseudonyms. {redaction}
"""

RULE = (
    "`actions[t]` is what the player did after seeing frame `t`. Its effect shows in frame `t+1`."
)
POINTER = """
A position is from 0 to 1 across the picture, from its top left. It is where a mouse button first \
went down in the step, or else where the step ended, and it holds while the pointer is not shown.
"""
CAMERA = """
`poses.npy` is `[frames, views, 4, 4]`, from camera to world, with the camera's x right, y down \
and z forward. `intrinsics.npy` is `[frames, views, 4]`: fx, fy, cx and cy in pixels, with 0 at \
the picture's edge. Both are NaN where unknown.
"""
NO_ACTIONS = "The recordings have no actions, so the dataset has no channels."

UNKNOWN_DELAY = """
**For {:,} frames the delay from input to screen is unknown, so their actions may come some frames \
too early.** Their confidence is halved, and their `delay` in the index is `unknown`.
"""

MODEL_LABELLED = """
**{:,} frames are model-labelled: a model estimated their actions from the video, and some are \
wrong.** Their confidence is that model's, and their `labels` in the index is `model`.
"""

ANNOTATIONS = """
## Annotations

The tars in `annotations/NAME/` have each clip's result, with its actions and without its video. \
Row `r` of an array belongs to frame `r * every`.

{}
"""

REDACTION = {
    "auto": "In footage of people, text that may be a name is painted over, and so are faces.",
    "profile": "**Built with `--redact profile`: only the boxes of a profile were painted over.**",
    "off": "**This dataset was built with `--redact off`: names on screen were not painted over.**",
}


def card(manifest: Manifest, index: pa.Table) -> str:
    groups = index.group_by(GROUPS).aggregate([("frames", "sum")])
    contents = sorted(
        tuple(cell or "unknown" for cell in row.values()) for row in groups.to_pylist()
    )
    splits = dict.fromkeys(shard.split for shard in manifest.shards)
    members = member_names(manifest.shape, manifest.recipe.codec)
    state = ", ".join(f"`{name}`" for name in manifest.state)
    channels = [(channel.name, channel.kind) for channel in manifest.channels]
    unknown, estimated = frames_of_unknown_delay(index), model_labelled_frames(index)
    return TEMPLATE.format(
        kind="with" if manifest.channels else "without",
        rule=RULE if manifest.channels else NO_ACTIONS,
        delay=UNKNOWN_DELAY.format(unknown) if unknown else "",
        estimated=MODEL_LABELLED.format(estimated) if estimated else "",
        splits="\n".join(f"  - split: {split}\n    path: {split}-*.tar" for split in splits),
        features=json.dumps(_features(members)),
        totals=manifest.totals,
        size=manifest.size,
        fps=manifest.shown_fps,
        members=", ".join(f"`{name}`" for name in members),
        players=manifest.players,
        channel_count=len(manifest.channels),
        channels=_table(("channel", "kind"), channels) if channels else "None.",
        pointer=POINTER if any(kind.is_place for _, kind in channels) else "",
        state=f"\nState values, NaN where unknown: {state}.\n" if state else "",
        camera=CAMERA if manifest.camera else "",
        annotations=_annotations(manifest),
        contents=_table((*GROUPS, "frames"), contents),
        left_out=_table(("reason", "frames"), manifest.left_out.items()),
        redaction=REDACTION[manifest.recipe.redact],
    )


def _annotations(manifest: Manifest) -> str:
    rows = [(name, a.form, a.every, a.clips) for name, a in manifest.annotations.items()]
    return ANNOTATIONS.format(_table(("name", "form", "every", "clips"), rows)) if rows else ""


def _features(members: Sequence[str]) -> list[dict[str, object]]:
    """Describe each member's type for `datasets`, which would guess wrongly from a null map."""
    texts = ("game", "map", "recording", "source", "labels")
    facts = [
        *({"name": name, "dtype": "string"} for name in texts),
        *({"name": name, "list": "string"} for name in ("players", "channels", "state")),
        *({"name": name, "dtype": "float64"} for name in ("start", "fps")),
        {"name": "frames", "dtype": "int64"},
    ]

    def kind(member: str) -> dict[str, object]:
        if member == "json":
            return {"struct": facts}
        if member.endswith(".mp4"):
            return {"dtype": "video"}
        if member == BOXES:
            return _nested("int16", 4)
        if member == "poses.npy":
            return _nested("float32", 4)
        return _nested("uint8", 4) if re.match(r"p\d", member) else _nested("float32", 3)

    added: list[dict[str, object]] = [
        {"name": name, "dtype": "string"} for name in ("__key__", "__url__")
    ]
    return [*({"name": member, **kind(member)} for member in members), *added]


def _nested(dtype: str, axes: int) -> dict[str, object]:
    return {"list": _nested(dtype, axes - 1) if axes > 1 else dtype}


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_as_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _as_text(cell: object) -> str:
    """Escape every character that Markdown or HTML could act on, as a character reference."""
    return re.sub(r"[^\w ,.-]|\b_|_\b", lambda match: f"&#{ord(match[0])};", str(cell))
