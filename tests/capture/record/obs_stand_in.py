"""A server that answers as obs-websocket 5 does, for the systems and versions that are not here."""

import base64
import hashlib
import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

RGB_TO_YUV = np.array(
    [[0.1826, 0.6142, 0.0620], [-0.1006, -0.3386, 0.4392], [0.4392, -0.3989, -0.0403]]
)
# The settings that each kind of source reads, and what they are unless they are given.
KINDS = {
    "game_capture": {
        "capture_mode": "any_fullscreen",
        "window": "",
        "capture_cursor": True,
        "capture_overlays": False,
    },
    "window_capture": {"window": "", "method": 0, "cursor": True, "client_area": True},
    "xshm_input_v2": {"screen": -1, "show_cursor": True}
    | dict.fromkeys(("cut_left", "cut_top", "cut_right", "cut_bot"), 0),
    "screen_capture": {"type": 0, "window": 0, "show_cursor": True},
    "pipewire-window-capture-source": {"ShowCursor": True},
    "pipewire-screen-capture-source": {"ShowCursor": True},
    "color_source_v3": {"color": 0xFFD1D1D1, "width": 1920, "height": 1080},
}
WINDOWS = ("Quest#3A II - Wiki:Browser:browser.exe", "Quest#3A II:SDL_app:quest.exe")
SCREEN = {"itemName": "DP-1 (1920x1080 @ 0,0)", "itemValue": 0}


class Refusal(Exception):
    pass


def yuv_of(colour):
    rgb = np.array(list(colour.to_bytes(4, "little")[:3]))
    return np.rint(RGB_TO_YUV @ rgb + [16, 128, 128]).astype(np.uint8)


def canvas_of(width, height, game_rows, shade, colour):
    """The game in one shade of grey, and all below it in the marker's colour."""
    planes = []
    for step, above, below in zip((1, 2, 2), (shade, 128, 128), yuv_of(colour), strict=True):
        plane = np.full((height // step, width // step), below, np.uint8)
        plane[: game_rows // step] = above
        planes.append(plane.tobytes())
    return b"".join(planes)


class StandIn:
    def __init__(self, platform, kinds, version="31.0.3", password=None, blind=(), running=()):
        """The kinds in `blind` give no picture. `running` has the requests of active outputs."""
        self._about = {"platform": platform, "obsVersion": version}
        self._kinds, self._blind = [*kinds, "color_source_v3"], blind
        self._password, self.running = password, set(running)
        self.profiles = {"Mine": {("Audio", "SampleRate"): "44100"}}
        self.collections, self.profile, self.collection = ["Mine"], "Mine", "Mine"
        self.inputs, self.created, self.requests = {}, [], []
        self.studio_mode, self.opened, self.link = True, {}, None
        self.asked_to_restart, self._placed, self.recorded_boxes = False, {}, []
        self.enough = lambda: False  # Once this holds, its user stops the recording.

    def _boxes(self):
        """Of the items on the canvas. OBS 31 keeps them from its centre, in units of its height."""
        width, height = self._canvas
        return [
            (width / 2 + x * height, y * height, across * height, down * height)
            for x, y, across, down in self._placed.values()
        ]

    def handle(self, connection):
        lock = {"authentication": {"salt": "s", "challenge": "c"}} if self._password else {}
        with suppress(ConnectionClosed):
            connection.send(json.dumps({"op": 0, "d": {"rpcVersion": 1, **lock}}))
            given = json.loads(connection.recv())["d"].get("authentication")
            if self._password and given != _digest(_digest(self._password + "s") + "c"):
                connection.close(4009)
                return
            connection.send(json.dumps({"op": 2, "d": {"negotiatedRpcVersion": 1}}))
            for message in map(json.loads, connection):
                if message["op"] == 8:
                    answer = {"results": [self._answer(one) for one in message["d"]["requests"]]}
                    self._next_frame()
                else:
                    answer = self._answer(message["d"])
                connection.send(json.dumps({"op": message["op"] + 1, "d": answer}))

    def _answer(self, request):
        name = request["requestType"]
        self.requests.append(name)
        try:
            data, code = self._carry_out(name, request["requestData"]), 100
        except Refusal as refusal:
            data, code = None, refusal.args[0]
        status = {"result": code == 100, "code": code}
        return {"requestType": name, "requestStatus": status, "responseData": data}

    def _carry_out(self, name, fields):
        parameter = fields.get("parameterCategory"), fields.get("parameterName")
        match name:
            case "GetVersion":
                return self._about
            case "GetStreamStatus" | "GetRecordStatus" | "GetReplayBufferStatus":
                return {"outputActive": name in self.running}
            case "GetVirtualCamStatus" if name in self.running:
                return {"outputActive": True}
            case "GetVirtualCamStatus":
                raise Refusal(604)
            case "SetVideoSettings" if not fields:
                raise Refusal(500 if self.running else 300)
            case "GetVideoSettings":
                width, height = self._canvas
                rate = {"fpsNumerator": int(self.opened["Video", "FPSNum"]), "fpsDenominator": 1}
                return {"outputWidth": width, "outputHeight": height, **rate}
            case "GetStudioModeEnabled":
                return {"studioModeEnabled": self.studio_mode}
            case "SetStudioModeEnabled":
                self.studio_mode = fields["studioModeEnabled"]
            case "GetProfileList":
                return {"profiles": list(self.profiles), "currentProfileName": self.profile}
            case "CreateProfile" | "SetCurrentProfile":
                before, self.profile = self.profiles[self.profile], fields["profileName"]
                if rate := self.profiles.get(self.profile, {}).get(("Audio", "SampleRate")):
                    self.asked_to_restart |= rate != before.get(("Audio", "SampleRate"), "48000")
                self.opened = dict(self.profiles.setdefault(self.profile, {}))
            case "RemoveProfile":
                del self.profiles[fields["profileName"]]
            case "GetProfileParameter":
                return {"parameterValue": self.profiles[self.profile].get(parameter)}
            case "SetProfileParameter":
                self.profiles[self.profile][parameter] = fields["parameterValue"]
            case "GetSceneCollectionList":
                current = {"currentSceneCollectionName": self.collection}
                return {"sceneCollections": self.collections, **current}
            case "CreateSceneCollection" | "SetCurrentSceneCollection":
                self.collection = fields["sceneCollectionName"]
                self.collections = list({*self.collections, self.collection})
            case "StartRecord":
                address = urlsplit(self.opened["AdvOut", "FFURL"])
                assert address.hostname == "127.0.0.1"
                self.link = socket.create_connection((address.hostname, address.port))
                self.running.add("GetRecordStatus")
                self._began, self._frames = time.monotonic(), 0
                self.recorded_boxes = self._boxes()
            case "StopRecord":
                self._stop()
            case "PauseRecord":
                pass
            case _:
                return self._on_inputs(name, fields)
        return None

    def _on_inputs(self, name, fields):
        match name:
            case "GetCurrentProgramScene":
                return {"currentProgramSceneName": "Szene"}
            case "GetInputKindList":
                return {"inputKinds": self._kinds}
            case "GetInputList":
                return {"inputs": [{"inputName": name} for name in self.inputs]}
            case "CreateInput":
                kind = fields["inputKind"]
                assert self.collection != "Mine" and kind in self._kinds
                self.inputs[fields["inputName"]] = settings = dict(KINDS[kind])
                self.created.append((kind, settings))
                self._on_inputs("SetInputSettings", fields)
                return {"sceneItemId": len(self.created)}
            case "SetInputSettings":
                settings = self.inputs[fields["inputName"]]
                assert fields["inputSettings"].keys() <= settings.keys()
                settings |= fields["inputSettings"]
            case "RemoveInput":
                del self.inputs[fields["inputName"]]
            case "GetSceneItemId":
                later = len(self.inputs) - 1 - list(self.inputs).index(fields["sourceName"])
                return {"sceneItemId": len(self.created) - later}
            case "SetSceneItemTransform":
                (width, height), given = self._canvas, fields["sceneItemTransform"]
                box = [given["positionX"] - width / 2, given["positionY"]]
                box += [given["boundsWidth"], given["boundsHeight"]]
                self._placed[fields["sceneItemId"]] = [value / height for value in box]
            case "GetInputPropertiesListPropertyItems" if fields["propertyName"] == "screen":
                return {"propertyItems": [SCREEN]}
            case "GetInputPropertiesListPropertyItems":
                return {"propertyItems": [{"itemValue": value} for value in ("", *WINDOWS)]}
            case "GetSceneItemTransform":
                sees = self.created[fields["sceneItemId"] - 1][0] not in self._blind
                return {"sceneItemTransform": {"sourceWidth": 65 * sees, "sourceHeight": 48 * sees}}
            case _:
                raise Refusal(204)
        return None

    @property
    def _canvas(self):
        sides = {"OutputCX": 1920, "OutputCY": 1080}
        return [int(self.opened.get(("Video", side), usual)) for side, usual in sides.items()]

    def _next_frame(self):
        """On the beat. As OBS does, it repeats a frame for each beat that has gone by."""
        if not self.link:
            return
        period = 1 / int(self.opened["Video", "FPSNum"])
        due = int((time.monotonic() - self._began) / period) + 1
        time.sleep(max(self._began + due * period - time.monotonic(), 0))
        if self._frames:
            self.link.sendall(self._shown * (due - self._frames))
        self._frames = due
        self._shown = canvas_of(*self._canvas, 48, 126, self.created[-1][1]["color"])
        if self.enough():
            self._stop()

    def _stop(self):
        self.link.close()
        self.link = None
        self.running.discard("GetRecordStatus")


@contextmanager
def serving(handler):
    """Its port on loopback."""
    with serve(handler, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.socket.getsockname()[1]


def _digest(text):
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
