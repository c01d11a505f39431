"""A recording of given pictures and logs, and a web server for a folder."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playshard.recordings.drafts import new_draft
from playshard.schemas.recording import Player, Recording, View, recording_id, seat
from playshard.schemas.tables import Frames
from tests.support import beat, write_video


def store_play(root, name, views, count, logs, fps=30, **fields):
    with new_draft(root, name, recording_id(name)) as draft:
        described = []
        for index, pictures in enumerate(map(list, views)):
            video, (height, width, _) = f"{seat(index)}.mp4", pictures[0].shape
            write_video(draft.path / video, pictures, fps=fps)
            described.append(View(video=video, width=width, height=height, frames=count, fps=fps))
        usual = {"id": recording_id(name), "source": "generate", "people": False}
        recording = Recording(**{**usual, "views": described, "players": [Player()], **fields})
        return draft.commit(recording, [Frames.unbroken(beat(count, fps))] * len(views), logs)


class Files(BaseHTTPRequestHandler):
    """Enough of HTTP, and so of S3, to read parts of files."""

    def do_GET(self):
        server, file = self.server, self.server.folder / self.path.rpartition("/")[2]
        if server.refusals:
            return self._answer(server.refusals.pop(), b"")
        if not file.is_file():
            return self._answer(404, b"<Error><Code>NoSuchKey</Code></Error>")
        data = file.read_bytes()
        if not (server.ranges and (wanted := re.findall(r"\d+", self.headers.get("Range", "")))):
            return self._answer(200, data)
        part = data[int(wanted[0]) : int(wanted[1]) + 1]
        server.parts.append(len(part))
        return self._answer(206 if part else 416, part)

    def do_HEAD(self):
        self.do_GET()

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(folder, ranges=True):
    with ThreadingHTTPServer(("127.0.0.1", 0), Files, bind_and_activate=False) as server:
        server.request_queue_size = 64
        server.server_bind()
        server.server_activate()
        server.folder, server.ranges, server.refusals, server.parts = folder, ranges, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
