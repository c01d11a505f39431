"""Talking to a viewer as its page does, and as other pages would."""

import json
import re
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from playshard.review.view.guard import TOKEN_HEADER
from tests.review.player import pixels_of
from tests.support import number_of, wait_for


class Client:
    def __init__(self, url):
        self.port = urlsplit(url).port
        self.token = {TOKEN_HEADER: re.search(rb'"token" content="(.*)"', self.send("/")[1])[1]}

    def send(self, address, method="GET", headers=None):
        connection = HTTPConnection("127.0.0.1", self.port)
        try:
            connection.request(method, address, headers=headers or {})
            answer = connection.getresponse()
            return answer, answer.read()
        finally:
            connection.close()

    def ask(self, address, method="GET", status=200, **parameters):
        answer, body = self.send(f"/{address}?{urlencode(parameters)}", method, self.token)
        assert answer.status == status, body
        return json.loads(body)

    def refusal(self, address, method="GET", **parameters):
        return self.ask(address, method, 409, **parameters)["error"]

    def rows(self, **query):
        """Of the first page, once all recordings are cut."""

        def finished():
            page = self.ask("list", **query)
            return page.get("read") is None and not page.get("waiting") and page

        return wait_for(finished)["rows"]

    def exclude(self, row):
        return self.ask("exclude", "POST", key=row["key"], version=row["version"])

    def numbers(self, row, first, **options):
        """Which frames the answer from this one on shows, in the first view."""
        frames = self.ask("frames", key=row["key"], version=row["version"], first=first, **options)
        return [number_of(pixels_of(frame["pictures"][0])) for frame in frames]
