"""Listing and getting prompts."""

import contextlib
import functools
from collections.abc import Iterator

from ..calls import fetch, until_unanswered
from ..errors import NoReplyError, NotApplicableError, ViolationError
from ..message_parts import protocol_objects
from ..protocol import INTERNAL_ERROR, INVALID_PARAMS, REVISIONS, JsonObject, as_array, as_object
from ..registry import Level, audit, probe
from ..session import MOST_SAMPLES, Server, Session
from ..shapes import matching, record
from ..transcript import Sent, Transcript

_PAGE = "server/prompts"
_TYPED = record({"mimeType": matching("a MIME type", r"[\w!#$&^.+-]+/[\w!#$&^.+-]+(\s*;.*)?")})


@probe("prompts.list", Level.MUST, f"{_PAGE}#capabilities", capability="prompts")
def list_prompts(session: Session) -> None:
    """`prompts/list` gets a result on every page."""
    session.pages("prompts/list")[-1].expect_result()


@probe("prompts.get", Level.MUST, f"{_PAGE}#getting-a-prompt", capability="prompts")
def get(session: Session) -> None:
    """Each listed prompt is answered, and not with -32601."""
    for sent in _replies(session):
        sent.expect_served()


@probe("prompts.works", Level.SHOULD, f"{_PAGE}#getting-a-prompt", capability="prompts")
def works(session: Session) -> None:
    """No listed prompt gets an internal error, unless the harness had to guess."""
    for sent in until_unanswered(_replies(session)):
        sent.expect_unbroken()


@probe("prompts.guessed", Level.ADVICE, f"{_PAGE}#error-handling", capability="prompts")
def guessed(session: Session) -> None:
    """A prompt that has no use for a made-up value refuses it without an internal error."""
    guesses = [sent for sent in until_unanswered(_replies(session)) if sent.guessed]
    if not guesses:
        raise NotApplicableError("no prompt needed a made-up value")
    for sent in guesses:
        expected = f"a result, or error {INVALID_PARAMS} if the harness's value is at fault"
        sent.expect(sent.error.get("code") != INTERNAL_ERROR, expected)


@audit("prompts.mime-types", Level.MUST, f"{_PAGE}#promptmessage", revisions=REVISIONS)
def mime_types(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """In a prompt, images, audio and embedded resources have a MIME type."""
    prompts = [sent for sent in transcript.successes() if sent.method == "prompts/get"]
    if not prompts:
        raise NotApplicableError("no prompt was got")
    for sent in prompts:
        for block in protocol_objects(sent.result):
            if (kind := block.get("type")) in ("image", "audio", "resource"):
                typed = block.get("resource") if kind == "resource" else block
                yield from map(sent.violation, _TYPED(typed, f"the {kind}"))


@probe("prompts.unknown", Level.SHOULD, f"{_PAGE}#error-handling", capability="prompts")
def unknown(session: Session) -> None:
    """An unknown prompt gets -32602."""
    sent = session.request("prompts/get", {"name": "conformance_no_such_prompt"})
    sent.expect_error(INVALID_PARAMS)


@probe("prompts.missing-argument", Level.SHOULD, f"{_PAGE}#error-handling", capability="prompts")
def missing_argument(session: Session) -> None:
    """A prompt without its required arguments gets -32602."""
    for _, prompt in session.entries("prompts/list"):
        if _required_arguments(prompt):
            sent = session.request("prompts/get", {"name": prompt.get("name"), "arguments": {}})
            sent.expect_error(INVALID_PARAMS)
            return
    raise NotApplicableError("no prompt has a required argument")


def complete(session: Session, prompt: JsonObject, argument: object) -> Sent:
    """Ask for the values that an argument of a prompt might have."""
    reference = {"type": "ref/prompt", "name": prompt.get("name")}
    params = {"ref": reference, "argument": {"name": argument, "value": ""}}
    return session.connection.work("completion/complete", params)


def suggestions(completion: Sent) -> list[object]:
    return as_array(as_object(completion.result.get("completion")).get("values"))


def _replies(session: Session) -> Iterator[Sent]:
    for number, (_, prompt) in enumerate(session.entries("prompts/list")[:MOST_SAMPLES]):
        yield session.once(("prompts/get", number), functools.partial(_get, session, prompt))


def _get(session: Session, prompt: JsonObject) -> Sent:
    # A suggestion is a guess too: it may be the start of a value, or not suit the other arguments.
    arguments = {name: _guess(session, prompt, name) for name in _required_arguments(prompt)}
    params = {"name": prompt.get("name"), "arguments": arguments}
    return fetch(session, "prompts/get", params, guessed=bool(arguments))


def _guess(session: Session, prompt: JsonObject, argument: str) -> object:
    """The server's own suggestion, or "1", which reads as text or as a number."""
    # 2024-11-05 has completion, but no capability for it.
    if session.declares("completions") or session.revision == REVISIONS[-1]:
        with contextlib.suppress(NoReplyError):
            return next(iter(suggestions(complete(session, prompt, argument))), "1")
    return "1"


def _required_arguments(prompt: JsonObject) -> list[str]:
    arguments = map(as_object, as_array(prompt.get("arguments")))
    return [str(argument.get("name")) for argument in arguments if argument.get("required")]
