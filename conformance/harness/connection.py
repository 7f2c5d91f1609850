"""JSON-RPC over the lines of one server process."""

import contextlib
import itertools
import json
import time
from collections.abc import Callable

from .clients import PLAIN
from .errors import NoReplyError, TimedOutError
from .process import DeadlineError, OutputStoppedError, ServerProcess
from .protocol import (
    CANCELLED,
    CLIENT_INFO,
    LOG_LEVEL_KEY,
    METHOD_NOT_FOUND,
    MODERN,
    PROGRESS,
    TASK_STATUS,
    JsonObject,
    modern_meta,
)
from .transcript import Kind, Received, Sent, Transcript

LINE_LIMIT = 10_000
_MOST_PAGES = 100
# Progress extends a wait, but only to this many timeouts.
_MOST_WORK_TIMEOUTS = 60


def to_json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    # A name or cursor from the server may hold a lone surrogate, which only an escape can carry.
    return text.encode(errors="backslashreplace").decode()


class Connection:
    def __init__(
        self, process: ServerProcess, revision: str, timeout: float, start_timeout: float
    ) -> None:
        self.process = process
        self.client = PLAIN
        self.transcript = Transcript(revision)
        self.start_up_seconds: float | None = None
        self._revision = revision
        self._timeout = timeout
        self._start_timeout = start_timeout
        self._launched_at = time.monotonic()
        self._partial_line = bytearray()
        self._lines_read = 0
        self._progress_reports = 0
        self._input_ended = False
        self._abandoned = False
        # With gaps between ids, one that is off by one cannot pass for the next.
        self._ids = itertools.count(100, 10)

    @property
    def usable(self) -> bool:
        return not (self._input_ended or self._abandoned)

    def build(
        self, method: str, params: JsonObject | None = None, meta: JsonObject | None = None
    ) -> JsonObject:
        """A valid request in this connection's era, for a check to send or to spoil."""
        params = dict(params or {})
        if self._revision in MODERN:
            logging = {LOG_LEVEL_KEY: "debug"} if self.client.wants_logs else {}
            meta = modern_meta(self._revision, self.client.capabilities) | logging | (meta or {})
        if meta:
            params["_meta"] = meta
        request: JsonObject = {"jsonrpc": "2.0", "id": next(self._ids), "method": method}
        return request | {"params": params} if params else request

    def track(self, message: JsonObject) -> Sent:
        """Record a valid message, leaving it to the caller to put it on the wire."""
        kind = Kind.REQUEST if "id" in message else Kind.NOTIFICATION
        sent = Sent(to_json(message), message, kind)
        self.transcript.sent.append(sent)
        return sent

    def send(self, message: JsonObject) -> Sent:
        sent = self.track(message)
        self._write_line(sent.text)
        return sent

    def send_batch(self, messages: list[JsonObject]) -> list[Sent]:
        members = [self.track(message) for message in messages]
        for member in members:
            member.text, member.may_be_unreadable = to_json(messages), True
        self._write_line(to_json(messages))
        return members

    def send_invalid(self, content: bytes | JsonObject, *fitting_codes: int) -> Sent:
        message = content if isinstance(content, dict) else {}
        line = content if isinstance(content, bytes) else to_json(content).encode()
        text = line.decode(errors="backslashreplace") or "an empty line"
        sent = Sent(text, message, Kind.INVALID, fitting_codes=fitting_codes)
        self.transcript.sent.append(sent)
        self.process.write(line + b"\n")
        return sent

    def notify(self, method: str, params: JsonObject | None = None) -> Sent:
        message: JsonObject = {"jsonrpc": "2.0", "method": method}
        return self.send(message | {"params": params} if params else message)

    def cancel(self, request: Sent) -> Sent:
        request.cancelled = True
        return self.notify(CANCELLED, {"requestId": request.message["id"]})

    def exchange(self, request: JsonObject) -> Sent:
        return self.await_reply(self.send(request))

    def request(
        self, method: str, params: JsonObject | None = None, meta: JsonObject | None = None
    ) -> Sent:
        return self.exchange(self.build(method, params, meta))

    def initialize(self, version: str) -> Sent:
        client = {"capabilities": self.client.capabilities, "clientInfo": CLIENT_INFO}
        return self.request("initialize", {"protocolVersion": version} | client)

    def pages(self, method: str) -> list[Sent]:
        pages = [self.request(method)]
        cursors = set()
        while len(pages) < _MOST_PAGES:
            cursor = pages[-1].result.get("nextCursor")
            if not isinstance(cursor, str) or cursor in cursors:
                break
            cursors.add(cursor)
            pages.append(self.request(method, {"cursor": cursor}))
        return pages

    def work(self, method: str, params: JsonObject, *, guessed: bool = False) -> Sent:
        """Make a request that runs a tool, a prompt or a resource, and so may well be slow."""
        sent = self.start_work(method, params)
        sent.guessed = guessed
        return self.await_work(sent)

    def start_work(self, method: str, params: JsonObject) -> Sent:
        token = f"work-{len(self.transcript.sent)}"
        return self.send(self.build(method, params, {"progressToken": token}))

    def await_work(self, sent: Sent) -> Sent:
        """Wait for a reply, afresh after each report of progress or of a task's status."""
        last_chance = time.monotonic() + self._timeout * _MOST_WORK_TIMEOUTS

        def has_news() -> bool:
            progressed = self._progress_reports > reports and time.monotonic() < last_chance
            return progressed or bool(sent.replies)

        expected = f"a reply or progress within {self._timeout:g} s; --timeout allows more"
        while not sent.replies:
            reports = self._progress_reports
            self.wait_until(has_news, sent, "a reply", late=expected)
        return sent

    def await_reply(self, sent: Sent) -> Sent:
        self.wait_until(lambda: sent.replies, sent, "a reply")
        return sent

    def wait_until(
        self, condition: Callable[[], object], sent: Sent, expected: str, *, late: str = ""
    ) -> None:
        """With `late`, running out of time is no fault, and that text describes it."""
        deadline = time.monotonic() + self._timeout
        if self.start_up_seconds is None:
            deadline = max(deadline, self._launched_at + self._start_timeout)
        try:
            while not condition():
                self._read(deadline)
        except OutputStoppedError as error:
            self.abandon()
            if late and isinstance(error, DeadlineError):
                raise TimedOutError(late, sent=sent.text, received=str(error)) from None
            raise NoReplyError(
                expected, sent=sent.text, received=str(error), stderr=error.stderr
            ) from None
        if self.start_up_seconds is None:
            self.start_up_seconds = time.monotonic() - self._launched_at

    def listen(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        """Record what arrives for a while, where silence is no fault."""
        deadline = time.monotonic() + min(seconds, self._timeout)
        with contextlib.suppress(OutputStoppedError):
            while not until():
                self._read(deadline)

    def end_input(self) -> None:
        self.process.close_input()
        self._input_ended = True

    def abandon(self) -> None:
        """Leave whatever else the server writes unread."""
        self._abandoned = True

    def close(self, exit_seconds: float) -> None:
        """Stop the server, keeping its last words: late replies and noise at exit count too."""
        try:
            self.end_input()
            if not self._abandoned:
                self.listen(exit_seconds)
            # A line that the harness cut short is not the server's fault.
            if self._partial_line and self.process.output_ended:
                self.transcript.record_noise(bytes(self._partial_line), "a newline after each line")
        finally:
            self.process.kill()

    def _write_line(self, text: str) -> None:
        self.process.write(text.encode() + b"\n")

    def _read(self, deadline: float) -> None:
        if self._lines_read > LINE_LIMIT:
            raise OutputStoppedError(f"a flood: over {LINE_LIMIT:,} lines on stdout")
        chunk = self.process.read(deadline)
        self._partial_line += chunk
        if b"\n" in chunk:
            *lines, self._partial_line = self._partial_line.split(b"\n")
            self._lines_read += len(lines)
            for line in lines:
                for received in self.transcript.record_line(bytes(line)):
                    self._progress_reports += received.method in (PROGRESS, TASK_STATUS)
                    self._serve(received)

    def _serve(self, received: Received) -> None:
        """Answer the server's own requests, or it might wait for ever."""
        if received.is_response or "id" not in received.message:
            return
        reply = {"jsonrpc": "2.0", "id": received.message["id"]}
        if (result := self.client.answer(received.message)) is not None:
            reply["result"] = result
            # Nothing says which request the server asks for, so it may be any that is open.
            for sent in received.pending:
                sent.guessed |= self.client.makes_up(received.message)
        else:
            reply["error"] = {"code": METHOD_NOT_FOUND, "message": "Method not found"}
        self._write_line(to_json(reply))
