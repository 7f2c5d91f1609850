import html
import json
import re
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode, urlsplit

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
        self.root = welcome["Location"].partition("/?")[0]
        self.home = self.origin + self.root

    def request(self, path, method="GET", body=None, **headers):
        """`path` starts at the viewer's root."""
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, self.root + path, body, headers=headers)
            reply = connection.getresponse()
            reply.text = reply.read().decode()
            return reply

    def get(self, path, status=200, **headers):
        reply = self.request(path, Cookie=self.cookie, **headers)
        assert reply.status == status, reply.text
        return reply.text

    def post(self, path, form, **headers):
        usual = {"Cookie": self.cookie, "Origin": self.origin}
        sent = {name: value for name, value in (usual | headers).items() if value}
        return self.request(path, "POST", urlencode(form), **sent)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def titles(self, path):
        return [title for _, title in links(self.get(path), "lead")]


def links(page, kind=None, *, whole=False):
    """Each link's address, from the viewer's root, and its text.

    Unless `whole`, a project that is a folder is left out of the address.
    """
    folder = 'project=(?:/|[A-Z]%3A)[^&"]*'
    page = page if whole else re.sub(rf'{folder}&amp;|\?{folder}(?=")', "", page)
    found = re.findall(r"<a ([^>]*)>(.*?)</a>", page)
    return [
        (
            html.unescape(re.search('href="([^"]*)"', attributes)[1]).removeprefix("."),
            html.unescape(text),
        )
        for attributes, text in found
        if kind is None or f'class="{kind}"' in attributes
    ]


class _Requests(list):
    address = ""


@contextmanager
def neighbour(port=0, answer=lambda _: "<p>Next door"):
    """Another server on 127.0.0.1. Gives the path and the headers of each request that it got."""
    received = _Requests()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append((self.path, self.headers))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(answer(self.path).encode())

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        received.address = f"http://127.0.0.1:{server.server_port}"
        try:
            yield received
        finally:
            server.shutdown()


def import_chain(name, length, text="Step {} of the chain."):
    steps = [step(text.format(n), n) for n in range(1, length + 1)]
    output("import", "-", "--session", name, stdin=json.dumps(steps))
