"""Play and record episodes of a user's script, for `generate script:FILE.py`.

Each episode is one call of the script's `play` function, on a display of its own.
"""

import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playshard import usercode
from playshard.capture.bots.episodes import Episode
from playshard.capture.bots.program_folder import adopting, program_folder
from playshard.errors import MissingPathError, PlayshardError, UsageError
from playshard.files import sha256_of
from playshard.folders import DESCRIPTION
from playshard.recordings.drafts import new_draft, publish
from playshard.recordings.folder import RecordingFolder, folder_name
from playshard.schemas.geometry import Size
from playshard.schemas.time import DEFAULT_FPS

# The default size, which software rendering can draw at the recorder's rate.
DISPLAY_SIZE = Size(640, 480)


@dataclass(frozen=True)
class Script:
    """The `EpisodeSource` for a script that plays a game through its window."""

    path: Path
    checksum: str
    size: Size
    fps = DEFAULT_FPS
    longest = None
    real_time = True

    @classmethod
    def of(cls, path: Path, size: Size = DISPLAY_SIZE) -> "Script":
        """Return the source, after checking that the script loads and that this system has Xvfb."""
        if path.suffix != ".py":
            raise UsageError(path, "not a Python file", "Write script:FILE.py.")
        if not path.exists():
            raise MissingPathError(path)
        if sys.platform != "linux" or not shutil.which("Xvfb"):
            remedy = "Run it on Linux, with the package xvfb installed."
            raise UsageError(f"script:{path}", "there is no Xvfb for a private display", remedy)
        usercode.load_function(str(path), "play")
        return cls(path, sha256_of(path), size)

    @property
    def name(self) -> str:
        return f"script:{self.path}"

    def identity(self, index: int) -> tuple[object, ...]:
        return "script", self.checksum, self.size

    def play(self, episode: Episode) -> list[RecordingFolder]:
        """Call the script's `play` on a new private display, and keep the recordings it makes."""
        # These are imported here because they need X11, whose absence `of` must be able to report.
        from playshard.capture.bots.scripts.display import private_display
        from playshard.capture.bots.scripts.failures import save_failure
        from playshard.capture.bots.scripts.game import Game

        play = usercode.load_function(str(self.path), "play")
        usercode.seed_globals(episode.seed)
        with (
            new_draft(episode.root, self.path.stem, episode.id()) as scratch,
            private_display(self.size) as display,
            program_folder() as home,
            adopting(home),
        ):
            game = Game(episode, display, home.folder, scratch.path)
            try:
                with usercode.blaming(self.name):
                    try:
                        chosen = play(game)
                        if game.is_recording:
                            game.stop_recording()
                    except Exception as error:
                        if not isinstance(error, PlayshardError):
                            game.check()  # The game's death explains whatever followed from it.
                        raise
            except UsageError:
                raise
            except PlayshardError as error:
                name = f"{self.path.stem}-{episode.index}"
                raise save_failure(error, name, game.quit_with_evidence(error)) from None
            finally:
                game.quit()
            paths = game.recordings if chosen is None else self._paths(chosen, scratch.path)
            if not paths:
                remedy = "Call game.start_recording in its play function."
                raise UsageError(self.name, "it recorded nothing", remedy)
            return self._keep(episode, [RecordingFolder.open(path) for path in paths])

    def _paths(self, chosen: Any, scratch: Path) -> list[Path]:
        """Check that what a script's `play` returned is paths of recordings, and list them."""
        paths = list(dict.fromkeys(chosen)) if isinstance(chosen, Iterable) else [chosen]
        for path in paths:
            if isinstance(path, PlayshardError):
                raise path
            if not isinstance(path, Path) or not path.is_relative_to(scratch):
                remedy = "Return nothing, or the paths of recordings in game.scratch."
                raise UsageError(self.name, f"its play function returned {chosen!r:.80}", remedy)
        return paths

    def _keep(self, episode: Episode, folders: list[RecordingFolder]) -> list[RecordingFolder]:
        """Move an episode's recordings to the output folder, with their final ids and tags.

        The first is moved last, because it marks the episode as finished.
        """
        ids = {folder.recording.id: episode.id(take) for take, folder in enumerate(folders)}
        kept = []
        for folder in reversed(folders):
            made = folder.recording
            parts = [part.replace(id=ids.get(part.id, part.id)) for part in made.parts]
            replaces = [ids.get(old, old) for old in made.replaces]
            for view in range(len(made.views)):
                made = made.with_view(view, footage=made.footage(view))
            made = episode.tags.apply(made.replace(id=ids[made.id], parts=parts, replaces=replaces))
            name = f"{self.path.stem}_{made.map or ''}_{episode.index:06}".replace("__", "_")
            final = episode.root / folder_name(name, made.id)
            # The final folder exists only if an earlier run was killed between these renames.
            if not (final / DESCRIPTION).exists():
                publish(folder.update(made).path, final)
            kept.append(RecordingFolder.open(final))
        return kept[::-1]
