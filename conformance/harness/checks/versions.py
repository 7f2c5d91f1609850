"""Version negotiation: -32022 in the modern era, the counter-offer in the legacy one."""

import re

from ..errors import NotApplicableError
from ..protocol import (
    LEGACY,
    MODERN,
    REVISIONS,
    UNKNOWN_VERSION,
    UNSUPPORTED_VERSION,
    VERSION_KEY,
    as_array,
    as_object,
)
from ..registry import Level, probe, review
from ..session import Server, Session
from ..shapes import STRING, array, one_of, record
from ..transcript import UNSETTLED, Sent

_MODERN_SECTION = "basic/versioning#protocol-version-negotiation"
_LEGACY_SECTION = "basic/lifecycle#version-negotiation"
# The SDKs still speak this draft, which came before the first published revision.
_EARLY_DRAFT = "2024-10-07"


@probe("versions.unsupported", Level.MUST, _MODERN_SECTION, revisions=MODERN)
def unsupported(session: Session) -> None:
    """An unknown version gets -32022, with the versions supported and the one requested."""
    data = record({"supported": array(STRING), "requested": one_of(UNKNOWN_VERSION)})
    for request in (session.echo_request(), session.typical_request()):
        request["params"]["_meta"][VERSION_KEY] = UNKNOWN_VERSION
        sent = session.connection.exchange(request)
        error = sent.expect_error(UNSUPPORTED_VERSION)
        for problem in record({"data": data})(error, "error"):
            raise sent.violation(problem)
        supported = error["data"]["supported"]
        sent.expect(session.revision in supported, f"data.supported to hold {session.revision}")


@probe("versions.lists-agree", Level.ADVICE, _MODERN_SECTION, revisions=MODERN)
def lists_agree(session: Session) -> None:
    """-32022 and `server/discover` name the same versions."""
    sent = session.connection.exchange(session.echo_request({VERSION_KEY: UNKNOWN_VERSION}))
    supported = as_array(as_object(sent.error.get("data")).get("supported"))
    discovered = session.server.survey.discovered_versions
    if not supported or not discovered:
        raise NotApplicableError("one of the two lists is missing")
    sent.expect(set(map(str, supported)) == set(map(str, discovered)), f"the versions {discovered}")


@review("versions.agreed", Level.MUST, _LEGACY_SECTION, revisions=LEGACY)
def agreed(server: Server, revision: str) -> None:
    """`initialize` agrees to each revision that the server offers elsewhere."""
    survey = server.survey
    sent = survey.answers.get(revision)
    if sent is None or not survey.has_handshake:
        raise NotApplicableError("the server has no handshake")
    offer = sent.result.get("protocolVersion")
    if isinstance(offer, str):
        sent.expect(_could_be_revision(offer), "protocolVersion to be a revision of MCP")
    offers = [answer.result.get("protocolVersion") for answer in survey.answers.values()]
    if revision in offers or revision in survey.discovered_versions:
        sent.expect(offer == revision, f"protocolVersion {revision}, which the server supports")


@review("versions.not-echoed", Level.MUST, _LEGACY_SECTION, revisions=LEGACY)
def not_echoed(server: Server, revision: str) -> None:
    """`initialize` does not agree to a version that does not exist."""
    # An error passes: the specification's own example of a failed handshake is this very case.
    sent = _initialize_with_unknown_version(server, revision)
    offer = sent.result.get("protocolVersion")
    sent.expect(
        not isinstance(offer, str) or _could_be_revision(offer), "a version that it supports"
    )


@review("versions.offers-latest", Level.SHOULD, _LEGACY_SECTION, revisions=LEGACY)
def offers_latest(server: Server, revision: str) -> None:
    """`initialize` answers an unknown version with the server's latest."""
    sent = _initialize_with_unknown_version(server, revision)
    latest = max(server.survey.legacy_revisions)
    offer = sent.result.get("protocolVersion")
    sent.expect(isinstance(offer, str) and offer >= latest, f"a counter-offer of {latest}")


@review(
    "versions.named-in-refusal",
    Level.SHOULD,
    "basic/versioning#backward-compatibility-with-initialization-based-versions",
    revisions=MODERN,
)
def named_in_refusal(server: Server, revision: str) -> None:
    """A server with no handshake names its versions when it refuses `initialize`."""
    refusal = server.survey.answers.get(LEGACY[0])
    if server.survey.revisions != [revision] or refusal is None or refusal.succeeded:
        raise NotApplicableError("the server is not modern only")
    refusal.expect(revision in str(refusal.error), f"the error to name {revision}")


def _initialize_with_unknown_version(server: Server, revision: str) -> Sent:
    """One exchange stands for every revision with a handshake that the server speaks."""
    server.dialect(revision)

    def exchange() -> Sent:
        connection = server.launcher.launch(UNSETTLED)
        sent = connection.initialize(UNKNOWN_VERSION)
        if (offer := sent.result.get("protocolVersion")) in LEGACY:
            connection.transcript.revision = offer
        return sent

    return server.once(UNKNOWN_VERSION, exchange)


def _could_be_revision(version: str) -> bool:
    is_later = re.fullmatch(r"\d{4}-\d\d-\d\d", version) and version > REVISIONS[0]
    return version in (*REVISIONS, _EARLY_DRAFT) or bool(is_later)
