"""Windows refuses to rename what a virus scanner is reading. That must cost no work."""

import errno
import itertools
import os
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import playshard
from playshard import files
from playshard.capture.record.session import Session, SessionSettings
from playshard.errors import PlayshardError
from playshard.recordings.drafts import new_draft, prepare_root, publish
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Box
from tests.capture.record.stage import x_server
from tests.support import files_of, make_recording, need_module, numbered, wait_for, write_video


@pytest.fixture
def scanner(monkeypatch):
    """Within its block, renames fail if `refuses` holds for their source. It gives those tried."""

    @contextmanager
    def scanning(refuses):
        def rename(source, target, real=os.replace):
            tried.append(Path(source))
            if refuses(Path(source)):
                raise PermissionError(errno.EACCES, "Access is denied", str(source), 5, str(target))
            real(source, target)

        tried = []
        with monkeypatch.context() as patch:
            patch.setattr(os, "rename", rename)
            patch.setattr(os, "replace", rename)
            yield tried

    monkeypatch.setattr(files, "RENAME_WAITS", (0, 0))
    monkeypatch.setenv("PLAYSHARD_KEY", "key")
    return scanning


def twice():
    """Refuses each rename twice, and then allows it."""
    tries = itertools.count(1)
    return lambda source: next(tries) % 3


def from_try(first):
    tries = itertools.count()
    return lambda source: next(tries) >= first


def importing(folder):
    video = write_video(folder / "play.mp4", map(numbered, range(20)))
    return lambda output: playshard.import_recordings(video, output, workers=0)


def generating(folder):
    need_module("gymnasium")
    return lambda output: playshard.generate("gym:CartPole-v1", output, frames=3, workers=0)


def building(folder):
    recording = make_recording(folder, count=20).path
    return lambda output: playshard.build(recording, output, redact="off", workers=0)


def exporting(folder):
    building(folder)(folder / "dataset")
    to = "tests.test_renames:Actions"
    return lambda output: playshard.export(folder / "dataset", output, to=to, workers=0)


class Actions(playshard.Exporter):
    file_name, longest = "{}.bin", 10

    def write(self, file, number, pages):
        for page in pages:
            file.write(page["actions"].tobytes())


@pytest.mark.parametrize("command", [importing, generating, building, exporting])
def test_a_refusal_is_waited_out_or_else_the_next_run_finishes(command, scanner, tmp_path):
    run = command(tmp_path)
    with scanner(lambda source: False) as renames:
        run(tmp_path / "plain").raise_on_failure()
    expected = files_of(tmp_path / "plain")
    with scanner(twice()):
        run(tmp_path / "delayed").raise_on_failure()
    assert renames and files_of(tmp_path / "delayed") == expected
    for first in sorted({*range(0, len(renames), 3), len(renames) - 1}):
        output = tmp_path / f"refused from {first}"
        with scanner(from_try(first)), suppress(PlayshardError):
            run(output)
        run(output).raise_on_failure()
        assert files_of(output) == expected


@pytest.mark.parametrize("command", [importing, generating])
def test_a_finished_recording_is_kept_and_not_made_again(command, scanner, tmp_path):
    run, root = command(tmp_path), tmp_path / "recordings"
    with scanner(lambda source: True):
        [failure] = run(root).failures
        prepare_root(root)
    assert "is kept" in failure.cause
    kept = RecordingFolder.open(Path(failure.subject)).video(0).stat()
    run(root).raise_on_failure()
    [folder] = root.iterdir()
    named = RecordingFolder.open(folder).video(0).stat()
    assert (named.st_ino, named.st_mtime_ns) == (kept.st_ino, kept.st_mtime_ns)


def test_a_scripts_take_is_kept_although_its_scratch_folder_ends(scanner, tmp_path):
    with pytest.raises(PlayshardError), new_draft(tmp_path, "script", "episode") as scratch:
        take = make_recording(scratch.path, count=2).path
        with scanner(Path.is_dir):
            publish(take, tmp_path / take.name)
    prepare_root(tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / take.name]


def test_a_live_recording_goes_on_under_refusals_and_the_next_run_names_it(scanner, tmp_path):
    with x_server() as name:
        setup = SessionSettings("0" * 32, "play", "record", 30, Box(0, 0, 64, 48), name)
        with Session(tmp_path, setup) as session:
            with scanner(lambda source: True):
                wait_for(lambda: session.spool.size)
                size = session.spool.size
                wait_for(lambda: session.spool.size > size)
            prepare_root(tmp_path)
            assert session.spool.path.exists() and not session.ending.is_set()
            with scanner(lambda source: True), pytest.raises(PlayshardError, match="is kept"):
                session.stop()
    prepare_root(tmp_path)
    [folder] = tmp_path.iterdir()
    assert len(RecordingFolder.open(folder).frames(0)) == session.tally.frames
