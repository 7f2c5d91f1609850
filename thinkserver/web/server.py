"""The viewer's HTTP: admit a request, hand it to the routes, and send what they return."""

import secrets
import sys
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, quote, urlencode

from thinkserver.thinking.model.thought import MAX_THOUGHT_BYTES
from thinkserver.views import html
from thinkserver.web import access, pages, routes
from thinkserver.web.projects import Projects
from thinkserver.web.routes import Reply

_HOST = "127.0.0.1"
_LONGEST_FORM = 4 * MAX_THOUGHT_BYTES  # a byte may take three in a form
_PROOF_SECONDS, _LONGEST_PROOF = 3, 200
_ASSETS = {
    "/page.css": ("views", "text/css"),
    "/viewer.css": ("web", "text/css"),
    "/viewer.js": ("web", "text/javascript"),
    "/icon.svg": ("web", "image/svg+xml"),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with none at all, a form's `Origin` would be "null"
    "X-Content-Type-Options": "nosniff",
}


class Viewer(ThreadingTCPServer):
    """Not an `HTTPServer`, which asks DNS for its own name as it starts."""

    daemon_threads = True
    request_queue_size = 64
    # On Windows this option would let another program take the port over.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, projects: Projects, port: int, key: str) -> None:
        super().__init__((_HOST, port), _Handler)
        self.projects = projects
        self.access = access.Access(key, self.server_address[1])


def address(port: int, token: str, project: str) -> str:
    query = urlencode({"project": project, access.PARAMETER: token}, safe="/")
    return f"http://{_HOST}:{port}/?{query}"


def running_at(port: int, key: str) -> access.Access | None:
    """The way into our own viewer, if that is what listens there. It is sent no secret."""
    challenge = secrets.token_hex(16)
    try:
        with closing(HTTPConnection(_HOST, port, timeout=_PROOF_SECONDS)) as connection:
            connection.request("GET", f"{access.PROOF}?{challenge}")
            proof = connection.getresponse().read(_LONGEST_PROOF).decode(errors="replace")
    except (OSError, HTTPException):
        return None
    return access.Access.proven(key, port, challenge, proof)


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    timeout = 30

    def handle(self) -> None:
        with suppress(ConnectionError):  # the reader went to another page
            super().handle()

    def do_GET(self) -> None:
        self._send(self._reply())

    do_HEAD = do_GET  # noqa: N815

    def do_POST(self) -> None:
        length = self.headers["Content-Length"] or ""
        if not (length.isdecimal() and len(length) < 10 and int(length) <= _LONGEST_FORM):
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            return
        form = dict(parse_qsl(self.rfile.read(int(length)).decode(errors="replace")))
        self._send(self._reply(form))

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        status = HTTPStatus(code)
        is_long = status in (HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.REQUEST_URI_TOO_LONG)
        text = "The text is too long." if is_long else "The viewer takes no such request."
        self._send(Reply(pages.refusal("Nothing was done", text), status))

    def log_message(self, format: str, *args: object) -> None:
        """An address holds the secret, or what was searched for."""

    def _reply(self, form: dict[str, str] | None = None) -> Reply:
        if not access.is_loopback(self.headers.get_all("Host", [])):
            return Reply("This viewer answers at 127.0.0.1.\n", HTTPStatus.FORBIDDEN, "text/plain")
        if form is not None and self.headers["Origin"] != f"http://{self.headers['Host']}":
            text = "The request came from another site."
            return Reply(pages.refusal("Nothing was changed", text), HTTPStatus.FORBIDDEN)
        path, _, query = self.path.partition("?")
        if path in _ASSETS:
            folder, media_type = _ASSETS[path]
            return Reply(html.asset(folder + path), media_type=media_type)
        parameters = dict(parse_qsl(query))
        gate = self.server.access
        if path == access.PROOF:
            return Reply(gate.proof(query), media_type="text/plain")
        page = path.removeprefix(gate.root)
        if gate.admits_token(parameters.pop(access.PARAMETER, "")):
            return self._let_in(page, parameters)
        if page == path or not gate.admits_cookies(self.headers.get_all("Cookie", [])):
            return Reply(pages.locked(), HTTPStatus.FORBIDDEN)
        if page.rfind("/") != 0:  # links are relative, and would lead nowhere from here
            return self._let_in("/", {})
        known = self.headers["If-None-Match"]
        reply = routes.reply(self.server.projects, page, parameters, known, form)
        # This is the one header that a script can read of the very page that it runs in.
        reply.headers["Server-Timing"] = gate.mark
        return reply

    def _let_in(self, page: str, parameters: dict[str, str]) -> Reply:
        gate = self.server.access
        query = urlencode(parameters, safe="/")
        address = f"{gate.root}/{quote(page.lstrip('/'))}?{query}".rstrip("?")
        headers = {"Location": address, "Set-Cookie": gate.set_cookie}
        return Reply("", HTTPStatus.SEE_OTHER, headers=headers)

    def _send(self, reply: Reply) -> None:
        body = reply.text.encode(errors="replace")
        self.send_response(reply.status)
        self.send_header("Content-Type", f"{reply.media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for header in (_HEADERS | reply.headers).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)
