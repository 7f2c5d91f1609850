"""How a conversation opens in each era, and what each side may then ask of the other."""

from collections.abc import Iterator

from conformance.harness.errors import NoReplyError, NotApplicableError, ViolationError
from conformance.harness.protocol import (
    CAPABILITIES_KEY,
    INVALID_PARAMS,
    LEGACY,
    MODERN,
    VERSION_KEY,
    as_array,
    since,
)
from conformance.harness.registry import Level, audit, probe, review
from conformance.harness.session import Server, Session
from conformance.harness.transcript import Transcript


@review("lifecycle.opens", Level.MUST, "2026-07-28/basic/versioning#compatibility-matrix")
def opens(server: Server) -> None:
    """The server opens under some revision, and then answers requests."""
    survey = server.survey
    for stall in survey.stalls.values():
        raise stall
    if not survey.dialects:
        first = survey.openings[LEGACY[0]]
        if isinstance(first, NoReplyError):
            raise first
        raise first.violation("initialize or server/discover to agree on a published revision")


@review("lifecycle.initialize", Level.MUST, "2025-11-25/basic/lifecycle#initialization")
def initialize(server: Server) -> None:
    """`initialize` is answered, whichever revision it asks for."""
    if not server.survey.dialects:
        raise NotApplicableError("the server did not open")
    for revision, opening in server.survey.openings.items():
        if revision in LEGACY and isinstance(opening, NoReplyError):
            raise opening


@probe("lifecycle.ping", Level.MUST, "2025-11-25/basic/utilities/ping", revisions=LEGACY)
def ping(session: Session) -> None:
    """`ping` gets an empty result."""
    sent = session.request("ping")
    sent.expect(sent.expect_result().keys() <= {"_meta"}, "an empty result")


@probe("lifecycle.discover", Level.MUST, "2026-07-28/server/discover", revisions=MODERN)
def discover(session: Session) -> None:
    """`server/discover` lists the revision that it was answered under."""
    sent = session.request("server/discover")
    versions = as_array(sent.expect_result().get("supportedVersions"))
    sent.expect(session.revision in versions, f"supportedVersions to hold {session.revision}")


@review("lifecycle.stateless", Level.MUST, "2026-07-28/basic/index#statelessness")
def stateless(server: Server) -> None:
    """A modern request needs no `server/discover` before it."""
    dialect = server.survey.dialects.get(MODERN[0])
    if dialect is None:
        raise NotApplicableError(f"the server does not speak {MODERN[0]}")
    features = [f for f in ("prompts", "resources", "tools") if f in (dialect.capabilities or {})]
    if not features:
        raise NotApplicableError("the server declares no list to ask for")
    method = f"{features[0]}/list"
    try:
        first = server.launcher.launch(dialect.revision).request(method)
        first.expect_result()
    except ViolationError:
        if _works_after_discovery(server, dialect.revision, method):
            raise
        raise NotApplicableError(f"{method} failed") from None


def _works_after_discovery(server: Server, revision: str, method: str) -> bool:
    connection = server.launcher.launch(revision)
    try:
        connection.request("server/discover")
        return connection.request(method).succeeded
    except NoReplyError:
        return False


@probe("lifecycle.required-meta", Level.MUST, "2026-07-28/basic/index#_meta", revisions=MODERN)
def required_meta(session: Session) -> None:
    """A request that lacks a required `_meta` field gets -32602."""
    # To a server of both eras, a request that names no version may be a legacy one.
    is_dual_era = bool(session.server.survey.legacy_revisions)
    for key in [CAPABILITIES_KEY] if is_dual_era else [CAPABILITIES_KEY, VERSION_KEY]:
        request = session.typical_request()
        del request["params"]["_meta"][key]
        session.connection.exchange(request).expect_error(INVALID_PARAMS)


@probe("lifecycle.declares", Level.MUST, "2026-07-28/server/tools#capabilities")
def declares(session: Session) -> None:
    """A server that lists tools, prompts or resources declares that capability."""
    if session.dialect.capabilities is None:
        raise NotApplicableError("the server's capabilities could not be read")
    for feature in ("tools", "prompts", "resources"):
        if not session.declares(feature):
            sent = session.request(f"{feature}/list")
            sent.expect(not sent.result.get(feature), f"the {feature} capability to be declared")


@audit(
    "lifecycle.server-requests",
    Level.MUST,
    "2025-11-25/basic/lifecycle#operation",
    revisions=since("2025-06-18"),
)
def server_requests(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """The server asks for no undeclared client feature; a modern one sends no request at all."""
    features = ("roots/list", "sampling/createMessage", "elicitation/create")
    for call in transcript.calls():
        if transcript.revision in MODERN and "id" in call.message:
            yield call.violation("no request from a modern server")
        elif call.message["method"] in features:
            yield call.violation("no request for a capability that the client did not declare")
