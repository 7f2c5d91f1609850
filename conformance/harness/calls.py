"""Makes the calls that the user asked for, once for each client however many checks look."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

from .clients import ACCEPTING, DECLINING, PLAIN, Client
from .connection import Connection
from .errors import NotApplicableError, ViolationError
from .protocol import INTERNAL_ERROR, LEGACY, METHOD_NOT_FOUND, JsonObject, as_object
from .session import Session, ToolCall
from .transcript import Sent

# A server may ask for input again and again.
MOST_ROUNDS = 10
# The clients that can give input. Only the second has URL mode and tools in sampling.
_HELPERS = (ACCEPTING, DECLINING)


@dataclass(frozen=True)
class Attempt:
    """One call by one client, followed through every request for input that it can answer."""

    call: ToolCall
    rounds: list[Sent]
    asked_for_input: bool
    seconds: float

    @property
    def last(self) -> Sent:
        return self.rounds[-1]


def given_calls(session: Session) -> list[ToolCall]:
    if not session.server.calls:
        raise NotApplicableError("no tool is called without --call")
    return session.server.calls


def attempt(session: Session, call: ToolCall, client: Client = PLAIN) -> Attempt:
    return session.once((call, client), lambda: _attempt(session, call, client))


def answered(session: Session, client: Client = PLAIN) -> list[Attempt]:
    """The attempts that got their replies. One check reports the others, and the rest go on."""
    attempts = []
    for call in given_calls(session):
        with contextlib.suppress(ViolationError):
            attempt(session, call)
            attempts.append(attempt(session, call, client))
    if not attempts:
        raise NotApplicableError("no --call was answered")
    return attempts


def final_replies(session: Session) -> list[tuple[ToolCall, Sent]]:
    """How each call ended. A tool that needs a client's help is judged with that help."""
    return [(plain.call, _final_reply(session, plain)) for plain in answered(session)]


def fetch(session: Session, method: str, params: JsonObject, *, guessed: bool = False) -> Sent:
    """Get a prompt or read a resource, with a client's help if it turns out to need that."""
    sent = session.connection.work(method, params, guessed=guessed)
    if _may_lack_a_capability(session, sent):
        for client in _HELPERS:
            connection = session.connect(client)
            helped = connection.work(method, params, guessed=guessed)
            if _asked_for_input(connection, helped):
                return helped
    return sent


def until_unanswered(replies: Iterator[Sent]) -> Iterator[Sent]:
    """For the checks that leave it to another to report a missing reply."""
    try:
        yield from replies
    except ViolationError:
        raise NotApplicableError("a request was not answered") from None


def retry_params(call: ToolCall, interim: Sent, client: Client) -> JsonObject | None:
    """The next round of a call; None if there is none, or this client cannot give the input."""
    if not interim.needs_input:
        return None
    answers = {key: client.answer(request) for key, request in interim.input_requests.items()}
    if None in answers.values():
        return None
    params = call.params | ({"inputResponses": answers} if answers else {})
    if "requestState" in interim.result:
        params["requestState"] = interim.result["requestState"]
    return params


def definition(session: Session, call: ToolCall) -> JsonObject:
    """The tool as it is listed. Empty if it is not, or the list is at fault."""
    with contextlib.suppress(NotApplicableError):
        for _, tool in session.entries("tools/list"):
            if tool.get("name") == call.name:
                return tool
    return {}


def task_support(session: Session, call: ToolCall) -> object:
    return as_object(definition(session, call).get("execution")).get("taskSupport")


def _attempt(session: Session, call: ToolCall, client: Client) -> Attempt:
    connection = session.connect(client)
    started_at = time.monotonic()
    rounds = [connection.work("tools/call", call.params)]
    while len(rounds) < MOST_ROUNDS and (params := retry_params(call, rounds[-1], client)):
        # No client is bound to retry, so the server may not be waiting for it.
        session.confirm_alive()
        requests = rounds[-1].input_requests.values()
        guessed = rounds[-1].guessed or any(map(client.makes_up, requests))
        rounds.append(connection.work("tools/call", params, guessed=guessed))
    asked = _asked_for_input(connection, rounds[0])
    return Attempt(call, rounds, asked, time.monotonic() - started_at)


def _asked_for_input(connection: Connection, sent: Sent) -> bool:
    calls = connection.transcript.calls()
    return sent.needs_input or any(call.asks_for_input and sent in call.pending for call in calls)


def _may_lack_a_capability(session: Session, sent: Sent) -> bool:
    """A legacy server has no better code for that than -32603, or the client's own -32601."""
    code = sent.error.get("code")
    return session.revision in LEGACY and code in (INTERNAL_ERROR, METHOD_NOT_FOUND)


def _final_reply(session: Session, plain: Attempt) -> Sent:
    if not plain.last.completed:
        for client in _HELPERS if _may_lack_a_capability(session, plain.last) else (ACCEPTING,):
            with contextlib.suppress(ViolationError):
                helped = attempt(session, plain.call, client)
                if helped.asked_for_input:
                    return helped.last
    return plain.last
