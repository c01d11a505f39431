"""Give a stored recording's channels and state values other names or kinds."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from playshard.errors import PlayshardError, UsageError
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.search import find_recordings
from playshard.recordings.tables import read_log_windows, write_log
from playshard.recordings.turns import turn_at
from playshard.schemas.channels import MOUSE_BUTTONS, POINTER, Kind, has_pointer
from playshard.schemas.recording import Recording
from playshard.schemas.state import StateKind
from playshard.schemas.stored import field_errors
from playshard.schemas.tables import Log


@dataclass(frozen=True)
class Relabelling:
    """New names and kinds, both by the names that are stored."""

    names: Mapping[str, str]
    kinds: Mapping[str, str]

    @property
    def touched(self) -> set[str]:
        return {*self.names, *self.kinds}

    def apply(self, folder: RecordingFolder) -> None:
        """Store the changes that concern a recording. A kill leaves it whole, old or new."""
        own = self.touched.intersection(folder.recording.value_names)
        self._check_allowed(folder, own)
        new = self._described(folder)
        folder.seal()
        self._check_values(folder, new)
        # The logs hold both names while the description changes.
        renamed = {name: self.names[name] for name in own & self.names.keys()}
        _rewrite_logs(folder, renamed, dropped=set(renamed.values()))
        folder = folder.update(new)
        _rewrite_logs(folder, {}, dropped=set(renamed))

    def _check_allowed(self, folder: RecordingFolder, own: set[str]) -> None:
        recording = folder.recording
        # A build finds typed text, and the moment of a click, by these names.
        fixed = {name for name in own if recording.people and name.startswith("key_")}
        if has_pointer(recording.channels):
            fixed |= own & {*(channel.name for channel in POINTER), *MOUSE_BUTTONS}
        if fixed:
            cause = f"a build needs {min(fixed)} as it is, to find typing and clicks"
            raise PlayshardError(folder.path, cause, "Rename it in the build's recipe.")
        if recording.parts:
            cause = "it was synced from other recordings, and takes their channels"
            raise PlayshardError(folder.path, cause, "Tag those. The next build follows them.")
        if taken := {self.names[name] for name in own & self.names.keys()} & set(
            recording.value_names
        ):
            cause = f"it has a {min(taken)} already"
            raise PlayshardError(folder.path, cause, "Give that another name first.")

    def _described(self, folder: RecordingFolder) -> Recording:
        old, names = folder.recording, self.names
        channels = [
            {"name": names.get(one.name, one.name), "kind": self.kinds.get(one.name, one.kind)}
            for one in old.channels
        ]
        kinds = {**old.state_kinds, **{n: k for n, k in self.kinds.items() if n in old.state}}
        try:
            return old.replace(
                channels=channels,
                state=[names.get(name, name) for name in old.state],
                state_kinds={names.get(name, name): kind for name, kind in kinds.items()},
                private_state=[names.get(name, name) for name in old.private_state],
            )
        except ValidationError as error:
            remedy = (
                f"Use a name of letters, digits and _. A channel is a {' or '.join(Kind)}, "
                f"and a state value a {' or '.join(StateKind)}."
            )
            raise PlayshardError(folder.path, field_errors(error), remedy) from None

    def _check_values(self, folder: RecordingFolder, new: Recording) -> None:
        """Raise if a stored value is none that its new kind can have."""
        for player in range(len(new.players)) if self.kinds else ():
            for window in read_log_windows(log_path(folder.path, player)):
                for name in self.kinds.keys() & window.keys():
                    kind, values = (
                        new.gathered_kinds.get(self.names.get(name, name)),
                        window[name].value,
                    )
                    if kind and len(wrong := values[~(kind.is_valid(values) | np.isnan(values))]):
                        cause = (
                            f"its {name} has the value {wrong[0]:g}, not {kind.describe_valid()}"
                        )
                        remedy = "Choose another kind, or import it again with --scale."
                        raise PlayshardError(folder.path, cause, remedy)


def relabel(paths: Iterable[Path], changes: Relabelling) -> Iterator[Path | PlayshardError]:
    """Apply the changes to the recordings in `paths`, and yield each one's path or error."""
    found, concerned = set[str](), []
    for path in find_recordings(paths):
        try:
            names = RecordingFolder.open(path).recording.value_names
        except PlayshardError as error:
            yield error
            continue
        found.update(names)
        concerned += [path] if changes.touched.intersection(names) else []
    # A name that is gone, where its new one is there, was changed by an earlier run.
    if lacking := [n for n in sorted(changes.touched - found) if changes.names.get(n) not in found]:
        remedy = f"They have: {', '.join(sorted(found)) or 'none'}."
        raise UsageError(lacking[0], "no recording has this channel or state value", remedy)
    for path in concerned:
        try:
            with turn_at(path, "relabelling"):
                changes.apply(RecordingFolder.open(path))
            yield path
        except PlayshardError as error:
            yield error


def _rewrite_logs(folder: RecordingFolder, copies: Mapping[str, str], dropped: set[str]) -> None:
    """Write each player's log without the `dropped` series, and with `copies` under new names."""

    def windows(player: int) -> Iterator[Log]:
        for log in read_log_windows(log_path(folder.path, player)):
            kept = {name: series for name, series in log.items() if name not in dropped}
            yield kept | {new: log[old] for old, new in copies.items() if old in log}

    for player in range(len(folder.recording.players)) if dropped else ():
        write_log(log_path(folder.path, player), windows(player))
