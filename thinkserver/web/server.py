"""The viewer's HTTP: admit a request, hand it to the routes, and send what they return."""

import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, quote, urlencode

from thinkserver.thinking.journal import Journal
from thinkserver.web import access, pages, routes
from thinkserver.web.routes import Reply

_HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Viewer(ThreadingTCPServer):
    """Not an `HTTPServer`, which asks DNS for its own name as it starts."""

    daemon_threads = True
    request_queue_size = 64
    # On Windows this option would let another program take the port over.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, journal: Journal, port: int, key: str) -> None:
        super().__init__((_HOST, port), _Handler)
        self.journal = journal
        self.access = access.Access(key, self.server_address[1])

    def address(self, token: str) -> str:
        return f"http://{_HOST}:{self.server_address[1]}/?{access.PARAMETER}={token}"


class _Handler(BaseHTTPRequestHandler):
    """Its base class refuses every other method."""

    server: Viewer
    timeout = 30

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            return  # the reader went to another page

    def do_GET(self) -> None:
        self.wfile.write(self._send_headers(self._reply()))

    def do_HEAD(self) -> None:
        self._send_headers(self._reply())

    def log_message(self, format: str, *args: object) -> None:
        """An address holds the secret, or what was searched for."""

    def _reply(self) -> Reply:
        if not access.is_loopback(self.headers.get_all("Host", [])):
            return Reply("This viewer answers at 127.0.0.1.\n", HTTPStatus.FORBIDDEN, "text/plain")
        path, _, query = self.path.partition("?")
        if asset := routes.asset(path):
            return asset
        parameters = dict(parse_qsl(query))
        gate = self.server.access
        page = path.removeprefix(gate.root)
        if gate.admits_token(parameters.pop(access.PARAMETER, "")):
            return self._let_in(page, parameters)
        if page == path or not gate.admits_cookies(self.headers.get_all("Cookie", [])):
            return Reply(pages.locked(), HTTPStatus.FORBIDDEN)
        if page.rfind("/") != 0:  # links are relative, and would lead nowhere from here
            return self._let_in("/", {})
        return routes.reply(self.server.journal, page, parameters, self.headers["If-None-Match"])

    def _let_in(self, page: str, parameters: dict[str, str]) -> Reply:
        gate = self.server.access
        address = f"{gate.root}/{quote(page.lstrip('/'))}?{urlencode(parameters)}".rstrip("?")
        headers = {"Location": address, "Set-Cookie": gate.set_cookie}
        return Reply("", HTTPStatus.SEE_OTHER, headers=headers)

    def _send_headers(self, reply: Reply) -> bytes:
        """Returns the body that they describe."""
        body = reply.text.encode(errors="replace")
        content = {
            "Content-Type": f"{reply.media_type}; charset=utf-8",
            "Content-Length": len(body),
        }
        self.send_response(reply.status)
        for name, value in (_HEADERS | content | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        return body
