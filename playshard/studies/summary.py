"""What `study` tells its caller of each screen."""

from dataclasses import dataclass
from pathlib import Path

from playshard.schemas.screens import PLAY, UNSEEN
from playshard.studies.run import Study


@dataclass(frozen=True)
class ScreenSummary:
    """One screen of a studied game."""

    name: str
    share: float  # of all frames
    keep: bool
    # The shares of it that a build leaves out even if it is kept, by reason.
    exceptions: dict[str, float]
    # Where it shows. None if these recordings lack it.
    recording: Path | None
    seconds: float | None

    @property
    def if_kept(self) -> str:
        """What a build does with the screen if it is kept, in words."""
        but = " and ".join(f"{share:.0%} {reason}" for reason, share in self.exceptions.items())
        what = "as with no profile" if self.name == UNSEEN else "kept"
        return f"{what}, but for {but}" if but else what

    @property
    def fate(self) -> str:
        return self.if_kept if self.keep else "left out"


def summaries_of(study: Study) -> list[ScreenSummary]:
    """Describe the profile's screens, the commonest first, and the unseen ones if any show."""
    summaries = []
    for name, tally in study.screens.items():
        screen, example = study.profile.screens.get(name), next(iter(tally.examples), None)
        if screen or example:
            summaries.append(
                ScreenSummary(
                    name,
                    tally.frames / study.frames,
                    not screen or screen.keep,
                    tally.exceptions(name in (PLAY, UNSEEN)),
                    study.views[example.view].entry.path if example else None,
                    study.seconds_of(example) if example else None,
                )
            )
    return sorted(summaries, key=lambda one: -one.share)
