"""The three kinds of check, and the decorators that register them."""

import enum
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .errors import ViolationError
from .protocol import REVISIONS
from .session import Server, Session
from .transcript import UNSETTLED, Transcript

# For a check that also holds before the server has agreed to any revision.
ALWAYS = (*REVISIONS, UNSETTLED)


class Level(enum.Enum):
    MUST = "MUST"
    SHOULD = "SHOULD"
    ADVICE = "advice"


ProbeFunction = Callable[[Session], None]
ReviewFunction = Callable[[Server, str], None]
AuditFunction = Callable[[Transcript, Server], Iterator[ViolationError]]


@dataclass(frozen=True)
class Check:
    id: str
    level: Level
    section: str
    title: str
    revisions: tuple[str, ...]

    @property
    def topic(self) -> str:
        return self.id.partition(".")[0]


@dataclass(frozen=True)
class Probe(Check):
    run: ProbeFunction
    capability: str | None
    disruptive: bool


@dataclass(frozen=True)
class Review(Check):
    run: ReviewFunction


@dataclass(frozen=True)
class Audit(Check):
    run: AuditFunction


REGISTRY: dict[str, Check] = {}


def probe(
    check_id: str,
    level: Level,
    section: str,
    *,
    revisions: tuple[str, ...] = REVISIONS,
    capability: str | None = None,
    disruptive: bool = False,
) -> Callable[[ProbeFunction], None]:
    """Talk to the server under each of these revisions that it speaks.

    A disruptive probe may upset the server, so it runs after the others, and a process that it has
    upset is replaced.
    """
    return lambda run: _register(
        Probe(check_id, level, section, _title(run), revisions, run, capability, disruptive)
    )


def review(
    check_id: str, level: Level, section: str, *, revisions: tuple[str, ...]
) -> Callable[[ReviewFunction], None]:
    """Judge how the server opens under each of these revisions, whether it speaks it or not."""
    return lambda run: _register(Review(check_id, level, section, _title(run), revisions, run))


def audit(
    check_id: str, level: Level, section: str, *, revisions: tuple[str, ...] = ALWAYS
) -> Callable[[AuditFunction], None]:
    """Read every transcript of the run under these revisions, and yield violations."""
    return lambda run: _register(Audit(check_id, level, section, _title(run), revisions, run))


def _title(function: object) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0]


def _register(check: Check) -> None:
    if check.id in REGISTRY:
        raise ValueError(f"two checks have the id {check.id}")
    REGISTRY[check.id] = check
