"""Put the user's set-up of OBS back, from whatever state a run has left it in.

playshard changes nothing in the user's profile or scene collection: it works in its own. A note on
the disk says which were open before. It exists from before the first change until all is back.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path
from pydantic import BaseModel

from playshard.capture.record.obs import config_files
from playshard.capture.record.obs.client import (
    LOOPBACK,
    PATIENCE_SECONDS,
    Client,
    Code,
    Fields,
    RefusedError,
    comes_true,
    connect,
    wait_until,
)
from playshard.errors import PlayshardError, UsageError
from playshard.files import write_atomically

logger = logging.getLogger(__name__)

# The name of our profile and our scene collection, and so of their files.
OURS = "playshard_temporary"
OUR_URL = f"tcp://{LOOPBACK}"

OUTPUTS = {
    "GetStreamStatus": "a stream",
    "GetRecordStatus": "a recording",
    "GetReplayBufferStatus": "the replay buffer",
    "GetVirtualCamStatus": "the virtual camera",
}
ANY_OUTPUT = "one of its outputs"

# On a stop, OBS frees its output without waiting for the frame that is on its way there, and can
# crash. So it is paused first, which takes hold within this many frames.
FRAMES_TO_PAUSE = 6

# An OBS that was asked to quit saves its settings last, and within this long.
QUITTING_SECONDS = 10


class Note(BaseModel):
    """The user's set-up of OBS from before a recording, kept on disk until it is restored."""

    profile: str
    collection: str
    studio_mode: bool
    audio: Fields
    installation: config_files.Installation | None


def note_path(port: int) -> Path:
    return user_state_path("playshard", appauthor=False) / f"obs-{port}.json"


@contextmanager
def sole_user(port: int) -> Iterator[None]:
    """Hold the lock that keeps other playshard commands from the OBS at this port.

    The lock ends with its process. After a kill, the watchdog has it for a moment.
    """
    note_path(port).parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(note_path(port).with_suffix(".lock")).acquire(PATIENCE_SECONDS / 3)
    except Timeout:
        cause = "another playshard command is using it"
        raise UsageError("OBS", cause, "Wait until that one has ended.") from None
    with held:
        yield


def write_note(client: Client) -> None:
    """Store which profile and scene collection the user has open, so that they can be restored."""
    note = Note(
        profile=current_profile(client),
        collection=current_collection(client),
        studio_mode=client.call("GetStudioModeEnabled")["studioModeEnabled"],
        audio=audio_format(client),
        installation=config_files.find_installation(client.port),
    )
    if OURS in (note.profile, note.collection):
        remedy = "Choose your own in its Profile and Scene Collection menus."
        raise UsageError("OBS", f"it is still in {OURS}", remedy)
    write_atomically(note_path(client.port), note.model_dump_json().encode())


def require_idle(client: Client) -> None:
    """Raise if OBS is streaming, recording or running any other output."""
    if output := _running_output(client):
        remedy = "playshard leaves that alone. Stop it first, or record without --obs."
        raise UsageError("OBS", f"{output} is running", remedy)


def restore(port: int, password: str) -> None:
    """Restore the user's set-up of OBS if a note of it exists, and only warn if that fails.

    It makes a connection of its own, because the run's may be broken. If OBS has ended, its files
    are edited instead.
    """
    if not note_path(port).exists():
        return
    try:
        try:
            with connect(port, lambda: password) as client:
                restore_running(client)
        except PlayshardError:
            if not _restore_ended(port):
                raise
    except (PlayshardError, OSError) as error:
        logger.warning(
            f"OBS may still be in the profile and scene collection {OURS}. Choose your own in its "
            f"menus, or the next record --obs will. {error}"
        )


def restore_running(client: Client) -> None:
    """Stop our recording in a running OBS, switch back to the noted set-up, and remove ours.

    A profile or scene collection that the user has chosen in the meantime stays.
    """
    if not (note := _read_note(client.port)):
        return
    if _records_for_us(client):
        _stop_recording(client)
    if OURS in (current_profile(client), current_collection(client)):
        require_idle(client)
    if current_profile(client) == OURS:
        client.set_parameters("Audio", note.audio)  # The run may not have come so far.
        switch_profile(client, note.profile)
    if current_collection(client) == OURS:
        if note.studio_mode:
            client.call("SetStudioModeEnabled", studioModeEnabled=True)
        clear_inputs(client)
        switch_collection(client, note.collection)
    # Last, because only this makes OBS store at once which scene collection is open.
    if OURS in client.call("GetProfileList")["profiles"]:
        client.call("RemoveProfile", profileName=OURS)
    if note.installation:
        config_files.remove_traces(Path(note.installation.folder), OURS)
    note_path(client.port).unlink()


def audio_format(client: Client) -> Fields:
    """Return the sample rate and the channels of OBS's current profile.

    Our profile needs the same, because OBS asks whether to restart when they differ.
    """
    return {name: client.parameter("Audio", name) for name in ("SampleRate", "ChannelSetup")}


def current_profile(client: Client) -> str:
    return str(client.call("GetProfileList")["currentProfileName"])


def current_collection(client: Client) -> str:
    return str(client.call("GetSceneCollectionList")["currentSceneCollectionName"])


def switch_profile(client: Client, name: str) -> None:
    known = name in client.call("GetProfileList")["profiles"]
    client.call("SetCurrentProfile" if known or name != OURS else "CreateProfile", profileName=name)
    wait_until(lambda: current_profile(client) == name)


def switch_collection(client: Client, name: str) -> None:
    known = name in client.call("GetSceneCollectionList")["sceneCollections"]
    request = "SetCurrentSceneCollection" if known or name != OURS else "CreateSceneCollection"
    client.call(request, sceneCollectionName=name)
    wait_until(lambda: current_collection(client) == name)


def clear_inputs(client: Client) -> None:
    """Remove every input of the current scene collection, which must be ours."""
    for source in client.call("GetInputList")["inputs"]:
        with suppress(RefusedError):  # It was removed just now, and is still listed.
            client.call("RemoveInput", inputName=source["inputName"])


def _read_note(port: int) -> Note | None:
    path = note_path(port)
    return Note.model_validate_json(path.read_bytes()) if path.exists() else None


def _running_output(client: Client) -> str | None:
    """Return words for an output that OBS is running, such as "a stream", or None if it is idle."""
    for request, output in OUTPUTS.items():
        with suppress(RefusedError):  # This OBS has no such output.
            status = client.call(request)
            if status["outputActive"] or status.get("outputReconnecting"):
                return output
    try:
        # Without fields this changes nothing, and its refusal tells of any plug-in's output.
        client.call("SetVideoSettings")
    except RefusedError as refusal:
        if refusal.code == Code.OUTPUT_RUNNING:
            return ANY_OUTPUT
    return None


def _records_for_us(client: Client) -> bool:
    """Return whether OBS is recording to our socket.

    An OBS that was restarted in our profile may have been set to record for its user instead.
    """
    return (
        current_profile(client) == OURS
        and client.call("GetRecordStatus")["outputActive"]
        and client.parameter("Output", "Mode") == "Advanced"
        and client.parameter("AdvOut", "RecType") == "FFmpeg"
        and str(client.parameter("AdvOut", "FFURL")).startswith(OUR_URL)
    )


def _stop_recording(client: Client) -> None:
    video = client.call("GetVideoSettings")
    with suppress(RefusedError):
        client.call("PauseRecord")
    time.sleep(FRAMES_TO_PAUSE * video["fpsDenominator"] / video["fpsNumerator"])
    with suppress(RefusedError):
        client.call("StopRecord")
    wait_until(lambda: _running_output(client) not in (OUTPUTS["GetRecordStatus"], ANY_OUTPUT))


def _restore_ended(port: int) -> bool:
    """Edit the files of an OBS that has ended, so that it does not start in our profile again.

    Returns False if OBS is still running, or its files are unknown.
    """
    note = _read_note(port)
    if not (note and note.installation):
        return False
    if not comes_true(note.installation.has_ended, QUITTING_SECONDS):
        return False
    folder = Path(note.installation.folder)
    config_files.choose_at_startup(folder, OURS, note.profile, note.collection, note.studio_mode)
    config_files.remove_traces(folder, OURS)
    note_path(port).unlink()
    return True
