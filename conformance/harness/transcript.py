"""What passed between the harness and one process, with each reply tied to its cause."""

import enum
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NoReturn

from .errors import ViolationError
from .protocol import (
    BATCH_REVISION,
    ELICIT,
    INTERNAL_ERROR,
    LIST_ROOTS,
    METHOD_NOT_FOUND,
    SAMPLE,
    JsonObject,
    as_object,
)

UNSETTLED = ""


class Kind(enum.Enum):
    REQUEST = enum.auto()
    NOTIFICATION = enum.auto()
    INVALID = enum.auto()


@dataclass(eq=False)
class _Message:
    text: str
    message: JsonObject

    @property
    def method(self) -> str:
        return str(self.message.get("method"))

    @property
    def params(self) -> JsonObject:
        return as_object(self.message.get("params"))

    @property
    def meta(self) -> JsonObject:
        return as_object(self.params.get("_meta"))


@dataclass(eq=False)
class Sent(_Message):
    """One message from the harness, and whatever answered it."""

    kind: Kind
    # Valid, but a server may fail to read it and so cannot know its id.
    may_be_unreadable: bool = False
    # For an invalid message, the error codes that describe it. Empty if any code will do.
    fitting_codes: tuple[int, ...] = ()
    cancelled: bool = False
    # The harness made up an argument of it, or an answer that the server needed for it.
    guessed: bool = False
    replies: list["Received"] = field(default_factory=list)

    @property
    def reply(self) -> JsonObject:
        return self.replies[0].message if self.replies else {}

    @property
    def succeeded(self) -> bool:
        return "result" in self.reply and self.reply.get("error") is None

    @property
    def result(self) -> JsonObject:
        return as_object(self.reply.get("result"))

    @property
    def needs_input(self) -> bool:
        """The result is an interim one, which has none of its method's usual fields."""
        return self.result.get("resultType") == "input_required"

    @property
    def input_requests(self) -> dict[str, JsonObject]:
        requests = as_object(self.result.get("inputRequests")) if self.needs_input else {}
        return {key: as_object(request) for key, request in requests.items()}

    @property
    def created_task(self) -> bool:
        return "task" in self.params and "task" in self.result

    @property
    def completed(self) -> bool:
        """The reply is a final result, and not a tool's report of its failure."""
        return self.succeeded and not self.needs_input and not self.result.get("isError")

    @property
    def error(self) -> JsonObject:
        return as_object(self.reply.get("error"))

    def violation(self, expected: str, section: str = "") -> ViolationError:
        received = self.replies[0].text if self.replies else "nothing"
        return ViolationError(expected, sent=self.text, received=received, section=section)

    def expect(self, condition: object, expected: str, section: str = "") -> None:
        if not condition:
            raise self.violation(expected, section)

    def expect_served(self) -> None:
        """The server may refuse what it offers, but may not lack it."""
        self.expect(self.error.get("code") != METHOD_NOT_FOUND, f"{self.method} to be implemented")

    def expect_unbroken(self) -> None:
        """A guess is exempt: a handler may refuse it by raising, which an SDK reports as -32603."""
        is_broken = self.error.get("code") == INTERNAL_ERROR and not self.guessed
        self.expect(not is_broken, "a result or a refusal, not an internal error")

    def expect_result(self) -> JsonObject:
        self.expect(self.succeeded, "a result")
        return self.result

    def expect_error(self, *codes: int) -> JsonObject:
        self.expect(self.error.get("code") in codes, f"error {' or '.join(map(str, codes))}")
        return self.error


@dataclass(eq=False)
class Received(_Message):
    """One message from the server: a response, or a call of its own."""

    # The harness's requests that had no reply yet when this was read.
    pending: tuple[Sent, ...]
    cause: Sent | None = None

    @property
    def is_response(self) -> bool:
        return "method" not in self.message

    @property
    def error(self) -> JsonObject:
        return as_object(self.message.get("error"))

    @property
    def asks_for_input(self) -> bool:
        return self.method in (ELICIT, SAMPLE, LIST_ROOTS)

    def violation(self, expected: str, section: str = "") -> ViolationError:
        sent = self.cause.text if self.cause else ""
        return ViolationError(expected, sent=sent, received=self.text, section=section)


@dataclass
class Transcript:
    # UNSETTLED until the server is known to speak a revision on this connection.
    revision: str
    sent: list[Sent] = field(default_factory=list)
    received: list[Received] = field(default_factory=list)
    noise: list[ViolationError] = field(default_factory=list)

    @property
    def handshake(self) -> Sent | None:
        return next((sent for sent in self.sent if sent.method == "initialize"), None)

    def responses(self) -> Iterator[Received]:
        return (received for received in self.received if received.is_response)

    def calls(self, *methods: str) -> Iterator[Received]:
        """The server's own requests and notifications, or those with one of these methods."""
        calls = (received for received in self.received if not received.is_response)
        return (call for call in calls if not methods or call.method in methods)

    def successes(self) -> Iterator[Sent]:
        """The valid requests that got a result."""
        return (sent for sent in self.sent if sent.kind is Kind.REQUEST and sent.succeeded)

    def record_line(self, line: bytes) -> list[Received]:
        """File one line of stdout, and return the messages in it."""
        text = line.decode(errors="backslashreplace")
        try:
            value = json.loads(line.decode(), parse_constant=_refuse_constant)
        except (ValueError, RecursionError):
            self.record_noise(line, "one JSON message in UTF-8 on each line")
            return []
        is_batch = isinstance(value, list) and value and self.revision == BATCH_REVISION
        values = value if is_batch else [value]
        if not all(map(_resembles_message, values)):
            self.record_noise(line, "a JSON-RPC message on each line")
            return []
        pending = tuple(s for s in self.sent if s.kind is Kind.REQUEST and not s.replies)
        messages = [Received(text, message, pending) for message in values]
        for received in messages:
            if received.is_response and (cause := self._find_cause(received.message)):
                received.cause = cause
                cause.replies.append(received)
        self.received += messages
        return messages

    def record_noise(self, line: bytes, expected: str) -> None:
        sent = self.sent[-1].text if self.sent else ""
        received = line.decode(errors="backslashreplace") or "an empty line"
        self.noise.append(ViolationError(expected, sent=sent, received=received))

    def _find_cause(self, response: JsonObject) -> Sent | None:
        """Match by id. Failing that, take the likeliest cause, so that a wrong id is reported as a
        wrong id rather than as a timeout in every check."""
        reply_id = response.get("id")
        for sent in self.sent:
            if "id" in sent.message and str(sent.message["id"]) == str(reply_id):
                return sent
        unanswered = [sent for sent in self.sent if not (sent.replies or sent.cancelled)]
        invalid = [sent for sent in unanswered if sent.kind is Kind.INVALID]
        if invalid:
            return invalid[-1]
        requests = [sent for sent in unanswered if sent.kind is Kind.REQUEST]
        return self._recent_notification() or next(iter(requests), None)

    def _recent_notification(self) -> Sent | None:
        """An unanswered notification sent since the server last showed that it can echo an id."""
        notification = None
        for sent in reversed(self.sent):
            if sent.kind is Kind.NOTIFICATION and not sent.replies:
                notification = sent
            elif sent.kind is Kind.REQUEST and sent.replies:
                return notification if sent.reply.get("id") == sent.message["id"] else None
        return None


def _resembles_message(value: object) -> bool:
    """Tell a message, however flawed, from a log line that happens to be JSON."""
    keys = as_object(value).keys()
    return "jsonrpc" in keys or ("id" in keys and not keys.isdisjoint({"result", "error"}))


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
