"""Listing and reading resources."""

from conformance.harness.protocol import (
    INVALID_PARAMS,
    LEGACY,
    METHOD_NOT_FOUND,
    MODERN,
    RESOURCE_NOT_FOUND,
)
from conformance.harness.registry import Level, probe
from conformance.harness.session import MOST_SAMPLES, Session

_PAGE = "2026-07-28/server/resources"
_UNKNOWN_RESOURCE = {"uri": "conformance://no-such-resource"}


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
    """`resources/read` is answered for the resources that are listed."""
    for _, resource in session.entries("resources/list")[:MOST_SAMPLES]:
        sent = session.request("resources/read", {"uri": resource.get("uri")})
        sent.expect(sent.error.get("code") != METHOD_NOT_FOUND, "resources/read to be implemented")


@probe(
    "resources.unknown",
    Level.MUST,
    f"{_PAGE}#error-handling",
    revisions=MODERN,
    capability="resources",
)
def unknown(session: Session) -> None:
    """An unknown resource gets -32602."""
    session.request("resources/read", _UNKNOWN_RESOURCE).expect_error(INVALID_PARAMS)


@probe(
    "resources.unknown-legacy",
    Level.SHOULD,
    "2025-11-25/server/resources#error-handling",
    revisions=LEGACY,
    capability="resources",
)
def unknown_legacy(session: Session) -> None:
    """After a handshake, an unknown resource gets -32002."""
    session.request("resources/read", _UNKNOWN_RESOURCE).expect_error(RESOURCE_NOT_FOUND)
