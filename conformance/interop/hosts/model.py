"""A model that follows a script. It shows what a host sends, and not what a model would choose."""

import json
import threading
from collections.abc import Callable, Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

Json = dict[str, Any]


class Call(NamedTuple):
    tool: str
    arguments: Json


Turn = str | list[Call]
Script = Iterable[Turn]


class ModelServer(ThreadingHTTPServer):
    """Answers each POST with the server-sent events that `respond` gives for its path and body."""

    def __init__(self, respond: Callable[[str, Json], list[Json] | None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer
    disable_nagle_algorithm = True
    wbufsize = -1  # an answer goes out in one piece, so that the mock adds no wait

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        events = self.server.respond(self.path.partition("?")[0], body)
        if events is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, format: str, *arguments: object) -> None:
        pass
