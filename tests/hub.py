"""A stand-in for the Hugging Face Hub on loopback, with one dataset repository.

It answers what huggingface_hub asks, and limits requests for files as the Hub documents: in fixed
windows, with a 429 and a RateLimit header. Its window is a second, and the Hub's five minutes.
"""

import base64
import importlib
import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.support import need_module

REPO = "someone/play"
URL = f"hf://datasets/{REPO}"
FILES_IN_A_COMMIT = 100


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append(path)
        if hub.private is None:
            return self._answer(404, {}, {"X-Error-Code": "RepoNotFound"})
        if "/resolve/main/" in path:
            return self._resolve(path.partition("/resolve/main/")[2])
        if path.endswith("/lfs-files"):
            pushed = {"oid": "0", "size": 1, "pushedAt": "2025-01-01T00:00:00.000Z"}
            return self._answer(
                200, [{"fileOid": k, "filename": n, **pushed} for k, n in hub.names.items()]
            )
        if "/tree/" in path:
            listed = [
                {"type": "file", "path": n, "size": len(d), "oid": "0"}
                for n, d in hub.files.items()
            ]
            return self._answer(200, listed)
        return self._answer(200, {"id": REPO, "private": hub.private, "sha": "0" * 40})

    def _resolve(self, name):
        hub = self.server
        with hub.lock:
            if time.monotonic() > hub.window_ends:
                hub.window_ends, hub.left = time.monotonic() + 1, hub.limit
            hub.left -= 1
            if hub.left < 0:
                hub.refused += 1
                return self._answer(429, {}, hub.when_busy)
        if name not in hub.files:
            return self._answer(404, {}, {"X-Error-Code": "EntryNotFound"})
        data = hub.files[name]
        if wanted := re.findall(r"\d+", self.headers.get("Range", "")):
            data = data[int(wanted[0]) : int(wanted[1]) + 1]
        hub.sent.append(len(data))
        return self._answer(206 if wanted else 200, data)

    def do_PUT(self):
        hub, body = self.server, self._body()
        if self.path.endswith("/settings"):
            hub.private = _is_private(json.loads(body))
            hub.when_opened = {*hub.objects.values(), *hub.history}
        else:
            hub.objects[self.path.rpartition("/")[2]] = body
        self._answer(200, {})

    def do_POST(self):
        hub, path, body = self.server, urlsplit(self.path).path, self._body()
        hub.requests.append(path)
        if path == "/api/validate-yaml":
            return self._validate(json.loads(body)["content"])
        if self.headers.get("Authorization") != f"Bearer {hub.token}":
            return self._answer(401, {"error": "Invalid credentials"})
        if "/commit/" in path:
            return self._commit([json.loads(line) for line in body.splitlines()][1:])
        asked, answer = json.loads(body), {}
        if path == "/api/repos/create":
            answer = {"url": f"{hub.url}/datasets/{REPO}"}
            if hub.private is not None:
                return self._answer(409, answer)
            hub.private = _is_private(asked)
        elif "/preupload/" in path:
            answer["files"] = [
                {
                    "path": file["path"],
                    "uploadMode": "lfs" if file["path"].endswith(("tar", "parquet")) else "regular",
                    "shouldIgnore": False,
                }
                for file in asked["files"]
            ]
        elif path.endswith("/objects/batch"):
            stored = sum(map(len, hub.objects.values())) + sum(o["size"] for o in asked["objects"])
            if hub.private and stored > hub.private_quota:
                return self._answer(403, {}, {"X-Error-Message": "Private storage limit reached"})
            answer["objects"] = asked["objects"]
            for one in (one for one in asked["objects"] if one["oid"] not in hub.objects):
                one["actions"] = {"upload": {"href": f"{hub.url}/upload/{one['oid']}"}}
        elif "/super-squash/" in path:
            hub.history &= set(hub.files.values())
        elif path.endswith("/lfs-files/batch"):
            for oid in asked["deletions"]["sha"]:
                del hub.objects[oid], hub.names[oid]
        return self._answer(200, answer)

    def _validate(self, card):
        if re.search(r"^license: (mit|other|unknown)$", card, re.M):
            return self._answer(200, {})
        return self._answer(400, {"errors": [{"message": '"license" must be one of [mit]'}]})

    def _commit(self, steps):
        hub = self.server
        if len(steps) > FILES_IN_A_COMMIT:
            return self._answer(413, {})
        for step in steps:
            value = step["value"]
            if step["key"] == "file":
                hub.files[value["path"]] = base64.b64decode(value["content"])
                hub.history.add(hub.files[value["path"]])
            elif step["key"] == "lfsFile":
                hub.files[value["path"]] = hub.objects[value["oid"]]
                hub.names[value["oid"]] = value["path"]
            else:
                del hub.files[value["path"]]
        address = f"{hub.url}/datasets/{REPO}/commit/{'0' * 40}"
        return self._answer(200, {"commitUrl": address, "commitOid": "0" * 40})

    def _body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def _answer(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(data)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


def _is_private(settings):
    return settings.get("private", settings.get("visibility") == "private")


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def stand_in(home):
    """While it runs, huggingface_hub knows no other address and no token but a dummy."""
    library = need_module("huggingface_hub")
    constants = importlib.import_module("huggingface_hub.constants")
    with Server(("127.0.0.1", 0), Hub) as hub, pytest.MonkeyPatch.context() as patch:
        hub.url, hub.token = f"http://127.0.0.1:{hub.server_port}", "hf_dummy"
        hub.private, hub.files, hub.objects, hub.names = None, {}, {}, {}
        hub.history = set()  # What any commit has had in a file that is not in LFS.
        hub.requests, hub.sent, hub.refused, hub.lock = [], [], 0, threading.Lock()
        hub.limit, hub.window_ends, hub.private_quota = 3000, 0, 100e9
        hub.when_busy = {"RateLimit": '"resolvers";r=0;t=0'}
        for name, value in {
            "HF_ENDPOINT": hub.url,
            "HF_TOKEN": hub.token,
            "HF_HOME": str(home),
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_OFFLINE": "0",
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        importlib.reload(constants)  # It reads the environment only on import.
        library.HfFileSystem.clear_instance_cache()
        library.close_session()
        assert library.HfApi().endpoint == hub.url in library.hf_hub_url(REPO, "file")
        threading.Thread(target=hub.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
