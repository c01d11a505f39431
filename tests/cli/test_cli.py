"""What holds for every command."""

import os
import re
import shutil
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

import playshard as package
from playshard.cli import app, common, review
from playshard.errors import MissingPathError
from playshard.review.demo import SAMPLE
from playshard.review.shell import command_line
from tests.support import make_recording, playshard

WITH_A_MISSING_PATH = """
build gone -o out
build r -o out --recipe gone.toml
export gone --to wham -o out
extract gone --hud torcs -o out
extract v.mp4 --hud gone.toml -o out
extract v.mp4 --labeller gone.onnx -o out
forget ada gone
generate script:gone.py -o out
hud check gone --hud torcs -o out.png
hud learn gone --actions v.csv -o out.toml
hud learn v.mp4 --actions gone -o out.toml
import gone -o out
import v.mp4 --actions gone -o out
import v.mp4 --tags gone -o out
info gone
labels gone
latency gone
maps gone
record --hud gone.toml -o out
report gone
report r --compare gone
sync gone gone-too -o out
tag gone --map a
verify gone
"""


@pytest.mark.parametrize("line", WITH_A_MISSING_PATH.strip().splitlines())
def test_a_missing_path_is_a_failed_input(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(make_recording(tmp_path / "r", count=20).video(0), "v.mp4")
    done = CliRunner().invoke(app, line.split())
    if isinstance(done.exception, MissingPathError):
        status, said = done.exception.exit_status, str(done.exception)
    else:
        status, said = done.exit_code, done.output
    assert status == 1
    assert re.search(r"gone\S*: no such file or folder", said)


def test_the_version_is_the_installed_one():
    assert playshard("--version").stdout == f"playshard {version('playshard')}\n"
    assert package.__version__ == version("playshard")


def test_a_name_in_any_script_comes_whole_through_a_pipe_with_a_code_page(tmp_path):
    video = shutil.copy(SAMPLE / "corkscrew.mp4", tmp_path / "гонка 東京.mp4")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = playshard("import", video, "нет.mp4", "-o", tmp_path / "r", env=environment, status=1)
    assert package.info(done.stdout.strip())["frames"] == 180


def test_suggested_commands_have_the_form_that_both_windows_shells_take():
    words = [r"C:\Program Files\Python\python.exe", "-m", "playshard", r"my demo\set", r"a\b"]
    line = r'C:\"Program Files"\Python\python.exe -m playshard "my demo\set" a\b'
    assert command_line(words, windows=True) == line


def test_no_name_steers_the_terminal(tmp_path, capsys):
    name = "Kart\x1b]0;owned\x07\x9b2J\u202e\nframes 9"
    review.info(str(make_recording(tmp_path, count=2, game=name).path))
    common.say(f"Error: {name}.mp4")
    out, err = capsys.readouterr()
    assert r"game        Kart\x1b]0;owned\x07\x9b2J\u202e\nframes 9" in out.splitlines()
    assert err.startswith(r"Error: Kart\x1b]0;owned\x07\x9b2J\u202e")
