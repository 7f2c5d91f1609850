import html
import json
import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.support import output, step


class Viewer:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        assert self.address, process.stderr.read()
        parts = urlsplit(self.address)
        self.port, self.origin = parts.port, f"http://{parts.netloc}"
        self.root = ""
        welcome = self.request(f"/?{parts.query}").headers
        self.cookie = welcome["Set-Cookie"].partition(";")[0]
        self.root = welcome["Location"].rstrip("/")
        self.home = self.origin + self.root

    def request(self, path, method="GET", **headers):
        """`path` starts at the viewer's root."""
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, self.root + path, headers=headers)
            reply = connection.getresponse()
            reply.text = reply.read().decode()
            return reply

    def get(self, path, status=200, **headers):
        reply = self.request(path, Cookie=self.cookie, **headers)
        assert reply.status == status, reply.text
        return reply.text

    def stop(self):
        self.process.kill()
        self.process.wait()

    def titles(self, path):
        return [title for _, title in links(self.get(path), "lead")]


def links(page, kind=None):
    """Each link's address, from the viewer's root, and its text."""
    found = re.findall(r"<a ([^>]*)>(.*?)</a>", page)
    return [
        (
            html.unescape(re.search('href="([^"]*)"', attributes)[1]).removeprefix("."),
            html.unescape(text),
        )
        for attributes, text in found
        if kind is None or f'class="{kind}"' in attributes
    ]


def import_chain(name, length):
    steps = [step(f"Step {n} of the chain.", n) for n in range(1, length + 1)]
    output("import", "-", "--session", name, stdin=json.dumps(steps))
