"""Listing and reading resources."""

import contextlib
import functools
from collections.abc import Iterator

from ..calls import fetch, until_unanswered
from ..errors import NotApplicableError, ViolationError
from ..message_parts import protocol_objects
from ..message_shapes import URI
from ..protocol import INVALID_PARAMS, LEGACY, MODERN, RESOURCE_NOT_FOUND, as_object, since
from ..registry import Level, audit, probe
from ..session import MOST_SAMPLES, Server, Session
from ..transcript import Sent, Transcript

_PAGE = "server/resources"
_UNKNOWN_URI = "conformance://no-such-resource"


@probe("resources.list", Level.MUST, f"{_PAGE}#capabilities", capability="resources")
def list_resources(session: Session) -> None:
    """`resources/list` gets a result on every page."""
    session.pages("resources/list")[-1].expect_result()


@probe("resources.templates", Level.SHOULD, f"{_PAGE}#resource-templates", capability="resources")
def templates(session: Session) -> None:
    """`resources/templates/list` gets a result on every page."""
    session.pages("resources/templates/list")[-1].expect_result()


@probe("resources.read", Level.MUST, f"{_PAGE}#reading-resources", capability="resources")
def read(session: Session) -> None:
    """Each read of a listed resource is answered, and not with -32601."""
    for sent in _replies(session):
        sent.expect_served()


@probe("resources.works", Level.SHOULD, f"{_PAGE}#reading-resources", capability="resources")
def works(session: Session) -> None:
    """No listed resource gets an internal error."""
    for sent in until_unanswered(_replies(session)):
        sent.expect_unbroken()


def _replies(session: Session) -> Iterator[Sent]:
    for number, (_, resource) in enumerate(session.entries("resources/list")[:MOST_SAMPLES]):
        read = functools.partial(fetch, session, "resources/read", {"uri": resource.get("uri")})
        yield session.once(("resources/read", number), read)


@audit("resources.uris", Level.MUST, f"{_PAGE}#custom-uri-schemes", revisions=since("2025-06-18"))
def uris(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every resource that is listed, read, linked or embedded has a valid URI."""
    for received in transcript.received:
        # The server may have built a URI from a value that the harness made up.
        if received.cause and received.cause.guessed:
            continue
        # A URI that the server merely repeats is the harness's own, or was judged in its list.
        params = received.cause.params if received.cause else {}
        given = [params.get("uri"), *as_object(params.get("arguments")).values()]
        for part in protocol_objects(received.message):
            if isinstance(uri := part.get("uri"), str) and uri not in given:
                yield from map(received.violation, URI(uri, repr(uri)))


@probe(
    "resources.invalid-uri", Level.MUST, f"{_PAGE}#security-considerations", capability="resources"
)
def invalid_uri(session: Session) -> None:
    """A read of something that is no URI gets an error."""
    sent = session.request("resources/read", {"uri": "not a <URI>"})
    sent.expect(not sent.succeeded, "an error")


@probe(
    "resources.unknown",
    Level.MUST,
    f"{_PAGE}#error-handling",
    revisions=MODERN,
    capability="resources",
)
def unknown(session: Session) -> None:
    """An unknown resource gets -32602."""
    _read_unknown(session).expect_error(INVALID_PARAMS)


@probe(
    "resources.unknown-legacy",
    Level.SHOULD,
    "server/resources#error-handling",
    revisions=LEGACY,
    capability="resources",
)
def unknown_legacy(session: Session) -> None:
    """After a handshake, an unknown resource gets -32002."""
    _read_unknown(session).expect_error(RESOURCE_NOT_FOUND)


def _read_unknown(session: Session) -> Sent:
    """Read a URI that the server does not offer, unless a template leaves that in doubt."""
    templates = []
    with contextlib.suppress(NotApplicableError):
        templates = [each for _, each in session.entries("resources/templates/list")]
    for template in templates:
        start, brace, _ = str(template.get("uriTemplate")).partition("{")
        if brace and _UNKNOWN_URI.startswith(start):
            raise NotApplicableError("a template may cover any URI that the harness makes up")
    return session.request("resources/read", {"uri": _UNKNOWN_URI})
