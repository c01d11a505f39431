"""Turn a dataset's actions and state into the columns of LeRobot's table of frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from playshard.schemas.manifest import Shape
from playshard.schemas.state import EPISODE_FLAGS, REWARD
from playshard.shards.export.columns import of_each_player
from playshard.shards.loader.clip_cache import Sample

COUNTERS = ("frame_index", "episode_index", "index", "task_index")
# A policy is shown all of `observation.state`. These state values would tell it what its action
# earns or when the episode ends, so each is a feature of its own, under LeRobot's name for it.
OUTCOMES = {REWARD: "next.reward"} | {flag: flag for flag in EPISODE_FLAGS}
# LeRobot's usual policies fail with a state of fewer values, so unknown ones fill it up.
FEWEST_STATE_VALUES = 2


class FrameTable:
    """The table's columns. `features` describes them as `meta/info.json` does."""

    def __init__(self, shape: Shape) -> None:
        observed = [name for name in shape.state if name not in OUTCOMES]
        self._observed = [shape.state.index(name) for name in observed]
        self._outcomes = {OUTCOMES[n]: i for i, n in enumerate(shape.state) if n in OUTCOMES}
        channels = of_each_player([channel.name for channel in shape.channels], shape.players)
        state = of_each_player(observed, shape.players)
        self._fillers = [f"none_{number}" for number in range(FEWEST_STATE_VALUES - len(state))]
        vectors = {
            **dict.fromkeys(("action", "confidence") if channels else (), channels),
            **dict.fromkeys(("observation.state", "state_known"), state + self._fillers),
            **{
                feature: of_each_player([shape.state[column]], shape.players)
                for feature, column in self._outcomes.items()
            },
        }
        self.features: dict[str, dict[str, Any]] = {
            **{n: {"dtype": "float32", "shape": [len(v)], "names": v} for n, v in vectors.items()},
            "timestamp": {"dtype": "float32", "shape": [1], "names": None},
            **{name: {"dtype": "int64", "shape": [1], "names": None} for name in COUNTERS},
        }

    def rows(self, page: Sample, counters: Mapping[str, NDArray[Any]]) -> pa.Table:
        """Return a row for each frame of a sample. `counters` has `timestamp` and `COUNTERS`."""
        state = page.get("state", page["actions"][..., :0])
        observed = state[..., self._observed].reshape(len(state), -1)
        observed = np.hstack([observed, np.full((len(state), len(self._fillers)), np.nan)])
        values = {
            "action": page["actions"],
            "confidence": page["confidence"],
            "observation.state": observed,
            "state_known": np.isfinite(observed),
            **{feature: state[..., column] for feature, column in self._outcomes.items()},
            **counters,
        }
        return pa.table({name: _column(values[name], one) for name, one in self.features.items()})


def _column(values: NDArray[Any], feature: Mapping[str, Any]) -> pa.Array:
    """Return values as a feature's column. Unknown ones become 0, since one NaN ruins a model."""
    flat = pa.array(np.where(np.isfinite(values), values, 0).astype(feature["dtype"]).ravel())
    (width,) = feature["shape"]
    # For the shape [1], LeRobot refuses lists.
    return flat if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)
