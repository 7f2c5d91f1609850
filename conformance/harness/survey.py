"""Finds out which revisions, capabilities and framings a server has. It judges nothing."""

import contextlib
from dataclasses import dataclass, field

from .clients import PLAIN, Client
from .connection import Connection
from .errors import NoReplyError, SetupError, ViolationError
from .header_framing import FramedExchange, try_header_framing
from .launcher import Launcher
from .protocol import (
    LEGACY,
    MODERN,
    REVISIONS,
    UNKNOWN_METHOD,
    JsonObject,
    as_array,
)
from .transcript import UNSETTLED, Sent


@dataclass(frozen=True)
class Dialect:
    """How to talk to the server under one revision."""

    revision: str
    # None if the server failed to state them.
    capabilities: JsonObject | None
    # A harmless method that is known to get some reply, result or error.
    echo_method: str


@dataclass
class Survey:
    # By the revision that was asked for: the first exchange of a process, or why there was none.
    openings: dict[str, Sent | NoReplyError] = field(default_factory=dict)
    dialects: dict[str, Dialect] = field(default_factory=dict)
    # Revisions that the server accepted, and under which it then answered nothing.
    stalls: dict[str, ViolationError] = field(default_factory=dict)
    header_framing: FramedExchange | None = None

    @property
    def revisions(self) -> list[str]:
        return [revision for revision in REVISIONS if revision in self.dialects]

    @property
    def legacy_revisions(self) -> list[str]:
        return [revision for revision in self.revisions if revision in LEGACY]

    @property
    def opened(self) -> bool:
        """The server agreed to a published revision, though perhaps not to one that was tried."""
        offers = (sent.result.get("protocolVersion") for sent in self.answers.values())
        return bool(self.dialects or self.stalls) or any(offer in LEGACY for offer in offers)

    @property
    def has_handshake(self) -> bool:
        return any(sent.succeeded for asked, sent in self.answers.items() if asked in LEGACY)

    @property
    def capabilities(self) -> list[str]:
        return sorted({name for d in self.dialects.values() for name in d.capabilities or {}})

    @property
    def framings(self) -> list[str]:
        found = {"lines": self.answers, "content-length": self.header_framing}
        return [name for name, evidence in found.items() if evidence]

    @property
    def answers(self) -> dict[str, Sent]:
        return {asked: sent for asked, sent in self.openings.items() if isinstance(sent, Sent)}

    @property
    def discovered_versions(self) -> list[object]:
        discovery = self.answers.get(MODERN[0])
        return as_array(discovery.result.get("supportedVersions")) if discovery else []


def take_survey(launcher: Launcher, revisions: tuple[str, ...]) -> Survey:
    """Open each revision in a process of its own, as a server may keep to the era it first sees.

    The newest of each era is always tried, since some rules depend on whether a server has both.
    """
    survey = Survey()
    # The handshake goes first: every server answers it, while a legacy one may ignore discovery.
    connection = launcher.launch(UNSETTLED)
    _survey_handshake(survey, launcher, connection, LEGACY[0])
    exited_at_once = connection.process.output_ended and not survey.answers
    _survey_modern(survey, launcher, MODERN[0])
    if survey.answers:
        for revision in LEGACY[1:]:
            if revision in revisions:
                _survey_handshake(survey, launcher, launcher.launch(UNSETTLED), revision)
    survey.header_framing = try_header_framing(launcher)
    first = survey.openings[LEGACY[0]]
    if exited_at_once and not survey.framings and isinstance(first, NoReplyError):
        raise SetupError(f"the server did not start: {first.received}", stderr=first.stderr)
    return survey


def open_connection(launcher: Launcher, revision: str, client: Client = PLAIN) -> Connection:
    """A new process, past the handshake if the revision has one."""
    connection = launcher.launch(revision)
    connection.client = client
    if revision in LEGACY:
        connection.initialize(revision).expect_result()
        connection.notify("notifications/initialized")
    return connection


def _survey_handshake(
    survey: Survey, launcher: Launcher, connection: Connection, revision: str
) -> None:
    try:
        survey.openings[revision] = opening = connection.initialize(revision)
    except NoReplyError as error:
        survey.openings[revision] = error
        return
    if not opening.succeeded:
        return
    # A result with no usable version is still examined, under the revision that was asked for.
    agreed = opening.result.get("protocolVersion")
    connection.transcript.revision = agreed if agreed in LEGACY else revision
    if agreed == revision or not isinstance(agreed, str):
        connection.notify("notifications/initialized")
        _add_dialect(survey, launcher, connection, revision, opening.result)


def _survey_modern(survey: Survey, launcher: Launcher, revision: str) -> None:
    connection = launcher.launch(revision)
    result: JsonObject = {}
    try:
        survey.openings[revision] = discovery = connection.request("server/discover")
        result = discovery.result
    except NoReplyError as error:
        survey.openings[revision] = error
    if not result.keys().isdisjoint({"supportedVersions", "resultType"}):
        _add_dialect(survey, launcher, connection, revision, result)
        return
    connection.transcript.revision = UNSETTLED
    if not survey.answers:
        return
    # A modern server with broken discovery must not pass as a legacy one; its results betray it.
    if not connection.usable:
        connection = launcher.launch(revision)
        connection.transcript.revision = UNSETTLED
    with contextlib.suppress(NoReplyError):
        if "resultType" in connection.request("tools/list").result:
            connection.transcript.revision = revision
            survey.dialects[revision] = Dialect(revision, None, "tools/list")


def _add_dialect(
    survey: Survey, launcher: Launcher, connection: Connection, revision: str, opening: JsonObject
) -> None:
    """Find an echo method, so that a fault in `ping` fails the check of `ping` and no other."""
    capabilities = opening.get("capabilities")
    methods = ["server/discover" if revision in MODERN else "ping", UNKNOWN_METHOD]
    if any(dialect.echo_method == UNKNOWN_METHOD for dialect in survey.dialects.values()):
        methods.reverse()
    for method in methods:
        try:
            if not connection.usable:
                connection = open_connection(launcher, revision)
            connection.request(method)
        except ViolationError as error:
            survey.stalls.setdefault(revision, error)
        else:
            survey.stalls.pop(revision, None)
            stated = capabilities if isinstance(capabilities, dict) else None
            survey.dialects[revision] = Dialect(revision, stated, method)
            return
