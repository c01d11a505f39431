"""A real OBS with a user's set-up, in a network of its own that has only loopback."""

import importlib
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from playshard.capture.record.obs.client import DEFAULT_PORT, PASSWORD_VARIABLE, connect
from playshard.errors import PlayshardError
from tests.support import ROOT, need_program, wait_for

PASSWORD = "open sesame 42"
STARTUP = f"""[General]
FirstRun=true
ConfirmOnExit=false
LastVersion={29 << 24}

[Basic]
Profile=My show
ProfileDir=My_show
SceneCollection=My scenes
SceneCollectionFile=My_scenes

[BasicWindow]
PreviewEnabled=false
SysTrayEnabled=true

[OBSWebSocket]
FirstLoad=false
ServerEnabled=true
ServerPort={DEFAULT_PORT}
AuthRequired=true
ServerPassword={PASSWORD}
"""
PROFILE = """[General]
Name=My show

[Video]
BaseCX=64
BaseCY=48
OutputCX=64
OutputCY=48
FPSCommon=10

[Audio]
SampleRate=44100

[SimpleOutput]
FilePath={home}

[Panels]
CookieId=0123456789ABCDEF
"""
SCENES = {
    "name": "My scenes",
    "current_scene": "Talk",
    "current_program_scene": "Talk",
    "scene_order": [{"name": "Start"}, {"name": "Talk"}],
    "sources": [{"id": "scene", "name": name, "settings": {}} for name in ("Start", "Talk")],
}


def isolated(function, *arguments):
    """The result of a function of the tests or benchmarks, run where there is only loopback."""
    need_program("obs")
    # X servers in two networks can take the same number, so this one gets its own sockets too.
    prepare = 'ip link set lo up; mkdir -p "$0"; mount -t tmpfs tmpfs "$0"; exec "$@"'
    command = [need_program("unshare"), "--map-root-user", "--net", "--mount", "sh", "-ec", prepare]
    call = [function.__module__, function.__name__, json.dumps(arguments, default=str)]
    program = ["/tmp/.X11-unix", sys.executable, "-m", "tests.capture.record.obs_stage", *call]
    done = subprocess.run([*command, *program], cwd=ROOT, stdout=subprocess.PIPE)
    assert done.returncode == 0
    return json.loads(done.stdout)


class Studio:
    def __init__(self, home, display):
        assert [name for _, name in socket.if_nameindex() if _is_up(name)] == ["lo"]
        self.home, self._display, self.process = Path(home), display, None
        self.folder = self.home / ".config" / "obs-studio"
        for name, text in {
            "global.ini": STARTUP,
            "basic/profiles/My_show/basic.ini": PROFILE.format(home=home),
            "basic/scenes/My_scenes.json": json.dumps(SCENES),
        }.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.note = self.home / "state" / "playshard" / f"obs-{DEFAULT_PORT}.json"
        # For the recorder.
        self.environment = {
            PASSWORD_VARIABLE: PASSWORD,
            "XDG_STATE_HOME": str(self.home / "state"),
            "DISPLAY": display,
        }

    @property
    def has_been_killed(self):
        """A crash does not count."""
        return self.process.poll() == -signal.SIGKILL

    def start(self):
        own = {"HOME": str(self.home), "DISPLAY": self._display, "PATH": os.environ["PATH"]}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = ["obs", "--multi", "--disable-missing-files-check"]
        self.process = subprocess.Popen(command, env=own | {"LP_NUM_THREADS": "0"}, **quiet)

        def ready():
            assert self.process.poll() is None, "OBS ended"
            with suppress(PlayshardError):
                return self.call("GetSceneList")["currentProgramSceneName"]

        wait_for(ready)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def call(self, request, **fields):
        with connect(DEFAULT_PORT, lambda: PASSWORD) as client:
            return client.call(request, **fields)

    def settings(self):
        """What OBS says of its set-up, and the user's profile as it is stored."""
        questions = (
            "GetProfileList GetSceneCollectionList GetSceneList GetInputList GetVideoSettings "
            "GetStudioModeEnabled GetRecordDirectory"
        )
        answers = {request: self.call(request) for request in questions.split()}
        answers["recording"] = self.call("GetRecordStatus")["outputActive"]
        answers["profile"] = (self.folder / "basic/profiles/My_show/basic.ini").read_text(
            "utf-8-sig"
        )
        return answers


@contextmanager
def obs_studio(home, display):
    studio = Studio(home, display)
    try:
        studio.start()
        yield studio
    finally:
        studio.kill()


def _is_up(interface):
    return psutil.net_if_stats()[interface].isup


if __name__ == "__main__":
    module, name, arguments = sys.argv[1:]
    print(json.dumps(getattr(importlib.import_module(module), name)(*json.loads(arguments))))
