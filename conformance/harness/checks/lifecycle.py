"""How a conversation opens in each era, and what each side may then ask of the other."""

from collections.abc import Iterator

from ..clients import has_capability, missing_capability
from ..errors import NoReplyError, NotApplicableError, ViolationError
from ..protocol import (
    CAPABILITIES_KEY,
    FEATURES,
    INVALID_PARAMS,
    LEGACY,
    MODERN,
    RESOURCE_UPDATED,
    VERSION_KEY,
    as_array,
    as_object,
    since,
)
from ..registry import ALWAYS, Level, audit, probe, review
from ..session import Server, Session
from ..transcript import UNSETTLED, Transcript


@review("lifecycle.opens", Level.MUST, "basic/versioning#compatibility-matrix", revisions=ALWAYS)
def opens(server: Server, revision: str) -> None:
    """The server opens under some revision, and then answers requests."""
    survey = server.survey
    if revision in survey.stalls:
        raise survey.stalls[revision]
    if revision == UNSETTLED and not (survey.dialects or survey.stalls):
        first = survey.openings[LEGACY[0]]
        if isinstance(first, NoReplyError):
            raise first
        raise first.violation("initialize or server/discover to agree on a published revision")


@review("lifecycle.initialize", Level.MUST, "basic/lifecycle#initialization", revisions=LEGACY)
def initialize(server: Server, revision: str) -> None:
    """`initialize` is answered, whichever revision it asks for."""
    if not server.survey.dialects:
        raise NotApplicableError("the server did not open")
    if isinstance(opening := server.survey.openings.get(revision), NoReplyError):
        raise opening


@probe("lifecycle.ping", Level.MUST, "basic/utilities/ping", revisions=LEGACY)
def ping(session: Session) -> None:
    """`ping` gets an empty result."""
    sent = session.request("ping")
    sent.expect(sent.expect_result().keys() <= {"_meta"}, "an empty result")


@probe("lifecycle.discover", Level.MUST, "server/discover", revisions=MODERN)
def discover(session: Session) -> None:
    """`server/discover` lists the revision that it was answered under."""
    sent = session.request("server/discover")
    versions = as_array(sent.expect_result().get("supportedVersions"))
    sent.expect(session.revision in versions, f"supportedVersions to hold {session.revision}")


@review("lifecycle.stateless", Level.MUST, "basic/index#statelessness", revisions=MODERN)
def stateless(server: Server, revision: str) -> None:
    """A modern request needs no `server/discover` before it."""
    dialect = server.dialect(revision)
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


@probe("lifecycle.required-meta", Level.MUST, "basic/index#_meta", revisions=MODERN)
def required_meta(session: Session) -> None:
    """A request that lacks a required `_meta` field gets -32602."""
    # To a server of both eras, a request that names no version may be a legacy one.
    is_dual_era = session.server.survey.has_handshake
    for key in [CAPABILITIES_KEY] if is_dual_era else [CAPABILITIES_KEY, VERSION_KEY]:
        request = session.typical_request()
        del request["params"]["_meta"][key]
        session.connection.exchange(request).expect_error(INVALID_PARAMS)


@probe("lifecycle.declares", Level.MUST, "server/tools#capabilities")
def declares(session: Session) -> None:
    """A server that lists tools, prompts or resources declares that capability."""
    if session.dialect.capabilities is None:
        raise NotApplicableError("the server's capabilities could not be read")
    for feature in FEATURES:
        if not session.declares(feature):
            sent = session.request(f"{feature}/list")
            expected = f"the {feature} capability to be declared"
            sent.expect(not sent.result.get(feature), expected, f"server/{feature}#capabilities")


@audit(
    "lifecycle.server-requests",
    Level.MUST,
    "basic/patterns/index",
    revisions=since("2025-06-18"),
)
def server_requests(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """The server asks for no undeclared client feature; a modern one sends no request at all."""
    handshake = transcript.handshake
    declared = as_object(handshake.params.get("capabilities")) if handshake else {}
    for call in transcript.calls():
        if "id" not in call.message:
            continue
        if transcript.revision in MODERN:
            yield call.violation("no request from a modern server")
        elif missing := missing_capability(call.message, declared):
            yield call.violation(f"no request that needs {missing}, which the client lacks")


@audit(
    "lifecycle.declared-notifications",
    Level.MUST,
    "basic/lifecycle#operation",
    # Earlier revisions ask for the same with a SHOULD.
    revisions=("2025-11-25", "2025-06-18"),
)
def declared_notifications(transcript: Transcript, server: Server) -> Iterator[ViolationError]:
    """Changes are announced only by a server that declares `listChanged` or `subscribe`."""
    needs = {f"notifications/{each}/list_changed": f"{each}.listChanged" for each in FEATURES}
    needs[RESOURCE_UPDATED] = "resources.subscribe"
    for call in transcript.calls(*needs):
        if not has_capability(server.capabilities_in(transcript), needs[call.method]):
            yield call.violation(f"the capability {needs[call.method]} to be declared")
