"""What passed between the harness and one process, with each reply tied to its cause."""

import enum
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NoReturn

from conformance.harness.errors import ViolationError
from conformance.harness.protocol import BATCH_REVISION, JsonObject, as_object

UNSETTLED = ""


class Kind(enum.Enum):
    REQUEST = enum.auto()
    NOTIFICATION = enum.auto()
    INVALID = enum.auto()


@dataclass(eq=False)
class Sent:
    """One message from the harness, and whatever answered it."""

    kind: Kind
    text: str
    message: JsonObject
    # Valid, but a server may fail to read it and so cannot know its id.
    may_be_unreadable: bool = False
    # For an invalid message, the error codes that describe it. Empty if any code will do.
    fitting_codes: tuple[int, ...] = ()
    replies: list["Received"] = field(default_factory=list)

    @property
    def method(self) -> str:
        return str(self.message.get("method"))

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
    def error(self) -> JsonObject:
        return as_object(self.reply.get("error"))

    def violation(self, expected: str) -> ViolationError:
        received = self.replies[0].text if self.replies else "nothing"
        return ViolationError(expected, sent=self.text, received=received)

    def expect(self, condition: object, expected: str) -> None:
        if not condition:
            raise self.violation(expected)

    def expect_result(self) -> JsonObject:
        self.expect(self.succeeded, "a result")
        return self.result

    def expect_error(self, *codes: int) -> JsonObject:
        self.expect(self.error.get("code") in codes, f"error {' or '.join(map(str, codes))}")
        return self.error


@dataclass(eq=False)
class Received:
    """One message from the server: a response, or a call of its own."""

    text: str
    message: JsonObject
    cause: Sent | None = None

    @property
    def is_response(self) -> bool:
        return "method" not in self.message

    def violation(self, expected: str) -> ViolationError:
        sent = self.cause.text if self.cause else ""
        return ViolationError(expected, sent=sent, received=self.text)


@dataclass
class Transcript:
    # UNSETTLED until the server is known to speak a revision on this connection.
    revision: str
    sent: list[Sent] = field(default_factory=list)
    received: list[Received] = field(default_factory=list)
    noise: list[ViolationError] = field(default_factory=list)

    def responses(self) -> Iterator[Received]:
        return (received for received in self.received if received.is_response)

    def calls(self) -> Iterator[Received]:
        """The server's own requests and notifications."""
        return (received for received in self.received if not received.is_response)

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
        messages = [Received(text, message) for message in values]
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
        unanswered = [sent for sent in self.sent if not sent.replies]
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
