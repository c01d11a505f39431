"""Turn what the check found for a recording's players into a verdict in words, with a remedy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from playshard.arrays import Doubles
from playshard.progress import counted
from playshard.review.report.summary import RecordingToCheck, Remedy
from playshard.review.shell import command_line
from playshard.schemas.recording import seat
from playshard.schemas.time import MILLISECOND, SECOND
from playshard.timing.check import Finding, Following

ALIGNED, ONCE_BUILT, CANT_TELL = "Aligned", "Aligned once built", "Can't tell"
# A delay of less than this many frames is not worth a word before a build has stored it.
NOTABLE_DELAY = 1.5
# In a picture with fewer pixels than this, gauges and slight turns are hard to see.
SMALL_PICTURE = 240 * 180
# The plot shows this many shifts on either side.
PLOT_REACH = 5

SETTLES = (
    "More play would settle it. Record half a minute in which the view turns and stops in "
    "short, uneven bursts, or in which a gauge shows a control."
)


@dataclass(frozen=True)
class CheckedPlayer:
    """What the check found for one player, and on which frames."""

    found: Finding
    fps: float
    times: Doubles  # of the frames that were looked at, in seconds of the recording
    pixels: int = 0  # of each of those


@dataclass(frozen=True)
class Plot:
    """How well the picture follows the actions at each shift, and the score that chance gives."""

    shifts: list[int]
    scores: list[float]
    chance: float


@dataclass(frozen=True, kw_only=True)
class AlignmentVerdict:
    """Whether one recording's actions sit on the right frames, why, and how to mend it."""

    name: str  # the recording's folder, or in a dataset its pseudonym
    aligned: bool | None  # None where the footage does not tell
    verdict: str
    why: str
    frames: int  # that were looked at
    doubtful: bool = False  # it does not tell, but something speaks against the log
    shift: int | None = None  # frames by which all actions are early; negative for late
    remedy: Remedy = field(default_factory=Remedy)
    plot: Plot | None = None

    @property
    def commands(self) -> tuple[str, ...]:
        return self.remedy.commands

    def __str__(self) -> str:
        text = f"{self.name}: {self.verdict}. {self.why} {self.remedy.advice}".rstrip()
        return "\n    ".join([text, *self.commands])


def verdict_on(footage: RecordingToCheck, players: Sequence[CheckedPlayer]) -> AlignmentVerdict:
    """Return the verdict on a recording, which is that on its worst aligned player.

    It has the explanations and commands for all players who are equally badly aligned.
    """
    verdicts = [_of_player(footage, index, checked) for index, checked in enumerate(players)]
    if len(verdicts) == 1:
        return verdicts[0]
    worst = min(map(_rank, verdicts))
    own = {seat(index): one for index, one in enumerate(verdicts) if _rank(one) == worst}
    first, whose = next(iter(own.values())), dict[str, list[str]]()
    for name, one in own.items():
        whose.setdefault(one.why, []).append(name)
    commands = tuple(dict.fromkeys(line for one in own.values() for line in one.commands))
    return replace(
        first,
        doubtful=any(one.doubtful for one in own.values()),
        why=" ".join(f"{' and '.join(names)}: {why}" for why, names in whose.items()),
        remedy=replace(first.remedy, commands=commands),
    )


def _rank(verdict: AlignmentVerdict) -> int:
    """Return a sort key that puts the worst verdict first."""
    if verdict.aligned is False:
        return 0 if verdict.shift is None else 1
    return [CANT_TELL, ONCE_BUILT, ALIGNED].index(verdict.verdict) + 2


def heading(shift: int) -> str:
    """Return the heading for actions that are `shift` frames early, or late if negative."""
    return f"Actions are {_offset(shift)}"


def _offset(shift: int) -> str:
    return f"{counted(abs(shift), 'frame')} {'early' if shift > 0 else 'late'}"


def _of_player(footage: RecordingToCheck, player: int, checked: CheckedPlayer) -> AlignmentVerdict:
    """Return the verdict on one player, with a remedy where one is needed."""
    found, shift = checked.found, checked.found.shift
    title, why = _words(checked)
    verdict = AlignmentVerdict(
        name=footage.name,
        aligned=None,
        verdict=title,
        why=why,
        frames=len(checked.times),
        doubtful=found.raises_doubt,
        plot=_plot(found),
    )
    if found.following is Following.SHIFTED:
        return replace(verdict, aligned=False, shift=shift, remedy=footage.remedy(player, shift))
    if found.aligned is False:
        return replace(verdict, aligned=False, remedy=footage.remedy(player, None))
    if found.aligned is None:
        return verdict
    verdict, delay = replace(verdict, aligned=True, shift=0), footage.pending_delay(player)
    if abs(delay) * checked.fps < NOTABLE_DELAY * SECOND:
        return verdict
    way = "ahead of" if delay > 0 else "behind"
    why = f"Its log is {abs(delay) / MILLISECOND:,.0f} ms {way} the picture."
    advice = "A build measures that and mends it by itself. To store it now:"
    command = command_line(["playshard", "latency", footage.name])
    return replace(verdict, verdict=ONCE_BUILT, why=why, remedy=Remedy(advice, (command,)))


def _words(checked: CheckedPlayer) -> tuple[str, str]:
    """Return the heading and the explanation for what the check found."""
    shift, where = checked.found.shift, ""
    milliseconds = f"{abs(shift) * 1000 / checked.fps:,.0f} ms"
    way = "later" if shift > 0 else "sooner"
    evidence = checked.found.evidence.value if checked.found.evidence else "the picture"
    grounds = f"That is by {evidence}, to within a frame of {1000 / checked.fps:.0f} ms."
    small = "The picture is small, which hides gauges and slight turns. " * (
        0 < checked.pixels < SMALL_PICTURE
    )
    if stretch := checked.found.stretch:
        where = "From {:,.0f} s to {:,.0f} s".format(*checked.times[list(stretch)])
    match checked.found.following:
        case Following.AT_ONCE:
            return ALIGNED, f"The effect of actions[t] shows in frame t+1, as it should. {grounds}"
        case Following.SHIFTED:
            return heading(
                shift
            ), f"The picture responds {milliseconds} {way} than it should. {grounds}"
        case Following.VARYING:
            why = f"{where} the actions are {_offset(shift)}, and elsewhere they are not."
            return "The log drifts or jumps", f"{why} {grounds}"
        case Following.PARTLY:
            why = f"{where} the picture does not follow the actions, and elsewhere it does."
            return "The log fits only a part", f"{why} That is by {evidence}."
        case Following.NOT_AT_ALL:
            why = (
                "The picture does not follow its inputs, as it does in other recordings of "
                "this game. The log may be another recording's, drift, or be far off."
            )
            return "The log does not fit", f"{why} That is by {evidence}."
        case Following.UNPROVEN if shift:
            cause = "the game may be slow" if shift > 0 else "the player may be reacting to it"
            why = (
                f"By {evidence}, a response comes {milliseconds} {way} than it should, but {cause}."
            )
        case Following.UNPROVEN:
            why = (
                f"By {evidence}, the response comes on time. That is no proof yet, since a log "
                "that is late would look the same in a game that is slow to respond."
            )
        case Following.BETWEEN:
            why = f"By {evidence}, the response lies between two frames."
        case Following.REPEATING:
            return CANT_TELL, (
                "Many of its steps show a frame again, as when a rate is raised, so an effect "
                "cannot show in the next one. Report on it at the rate at which the game drew it."
            )
        case Following.FAINTLY:
            why = (
                "The picture follows the actions far less than in other recordings of this game, "
                "so the log may be wrong."
            )
        case Following.IDLE:
            why = "It is too short, or its controls hardly change."
        case Following.UNCLEAR if where:
            why = f"{where} the picture may not follow the actions, though elsewhere it does."
        case Following.UNCLEAR:
            return CANT_TELL, (
                f"At no shift does the picture clearly follow the actions. {small}{SETTLES} "
                "If it has such play, report on it together with a right recording of its game."
            )
    return CANT_TELL, f"{why} {small}{SETTLES}"


def _plot(found: Finding) -> Plot | None:
    """Return the scores around shift 0, or around the found shift if that is far from 0."""
    if not found.chance:
        return None
    zero = len(found.scores) // 2
    middle = found.shift if abs(found.shift) > PLOT_REACH else 0
    shifts = [s for s in range(middle - PLOT_REACH, middle + PLOT_REACH + 1) if abs(s) <= zero]
    return Plot(shifts, [round(found.scores[zero + s], 1) for s in shifts], round(found.chance, 1))
