"""The three kinds of check, and the decorators that register them."""

import enum
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from conformance.harness.errors import ViolationError
from conformance.harness.protocol import REVISIONS
from conformance.harness.session import Server, Session
from conformance.harness.transcript import Transcript


class Level(enum.Enum):
    MUST = "MUST"
    SHOULD = "SHOULD"
    ADVICE = "advice"


ProbeFunction = Callable[[Session], None]
ReviewFunction = Callable[[Server], None]
AuditFunction = Callable[[Transcript, Server], Iterator[ViolationError]]


@dataclass(frozen=True)
class Check:
    id: str
    level: Level
    section: str
    title: str

    @property
    def topic(self) -> str:
        return self.id.partition(".")[0]


@dataclass(frozen=True)
class Probe(Check):
    run: ProbeFunction
    revisions: tuple[str, ...]
    capability: str | None
    isolated: bool


@dataclass(frozen=True)
class Review(Check):
    run: ReviewFunction


@dataclass(frozen=True)
class Audit(Check):
    run: AuditFunction
    revisions: tuple[str, ...] | None


REGISTRY: dict[str, Check] = {}


def probe(
    check_id: str,
    level: Level,
    section: str,
    *,
    revisions: tuple[str, ...] = REVISIONS,
    capability: str | None = None,
    isolated: bool = False,
) -> Callable[[ProbeFunction], None]:
    """Talk to the server under each of these revisions that it speaks.

    An isolated probe may upset the server, so it gets a process of its own. Starts are slow, so it
    runs only under the newest revision of each era.
    """
    return lambda run: _register(
        Probe(check_id, level, section, _title(run), run, revisions, capability, isolated)
    )


def review(check_id: str, level: Level, section: str) -> Callable[[ReviewFunction], None]:
    """Judge the server as a whole, once."""
    return lambda run: _register(Review(check_id, level, section, _title(run), run))


def audit(
    check_id: str, level: Level, section: str, *, revisions: tuple[str, ...] | None = None
) -> Callable[[AuditFunction], None]:
    """Read every transcript of the run, or those under these revisions, and yield violations."""
    return lambda run: _register(Audit(check_id, level, section, _title(run), run, revisions))


def _title(function: object) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0]


def _register(check: Check) -> None:
    if check.id in REGISTRY:
        raise ValueError(f"two checks have the id {check.id}")
    REGISTRY[check.id] = check
