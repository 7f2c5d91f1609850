"""Runs checks against a server: reviews, then probes, then audits of all that was said."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

from conformance.harness.checks import CHECKS
from conformance.harness.errors import NoReplyError, NotApplicableError, ViolationError
from conformance.harness.launcher import Launcher
from conformance.harness.outcome import Outcome, Report
from conformance.harness.protocol import LEGACY, MODERN
from conformance.harness.registry import Audit, Check, Probe, Review
from conformance.harness.schemas import Schemas
from conformance.harness.session import Server, Session, ToolCall
from conformance.harness.survey import take_survey
from conformance.harness.transcript import UNSETTLED


@dataclass(frozen=True)
class Plan:
    command: list[str]
    checks: list[Check]
    expected_failures: frozenset[str]
    calls: list[ToolCall]
    schemas: Schemas | None
    timeout: float


def run(plan: Plan) -> Report:
    started_at = time.monotonic()
    outcomes = {check.id: Outcome(check, check.id in plan.expected_failures) for check in CHECKS}
    audits = [check for check in plan.checks if isinstance(check, Audit)]
    # An audit judges the traffic of the other checks, so alone it would reach another verdict.
    active = CHECKS if audits else plan.checks
    with contextlib.closing(Launcher(plan.command, plan.timeout)) as launcher:
        server = Server(launcher, take_survey(launcher), plan.calls, plan.schemas)
        for check in active:
            if isinstance(check, Review):
                with _judging(outcomes[check.id], UNSETTLED):
                    check.run(server)
        _run_probes(server, [check for check in active if isinstance(check, Probe)], outcomes)
    for check in audits:
        _run_audit(server, check, outcomes[check.id])
    reported = [outcomes[check.id] for check in plan.checks]
    return Report(plan.command, server.survey, reported, time.monotonic() - started_at)


@contextlib.contextmanager
def _judging(outcome: Outcome, revision: str) -> Iterator[None]:
    try:
        yield
    except NotApplicableError as reason:
        outcome.skip_reason = str(reason)
    except ViolationError as violation:
        outcome.record(violation, revision)
    else:
        outcome.judged = True


def _run_probes(server: Server, probes: list[Probe], outcomes: dict[str, Outcome]) -> None:
    for probe in probes:
        outcomes[probe.id].skip_reason = _not_spoken(probe.revisions)
    for revision in server.survey.revisions:
        dialect = server.survey.dialects[revision]
        shared = Session(server, dialect)
        # Isolated probes go last, since starting their processes ends the shared one.
        for probe in sorted(probes, key=lambda probe: probe.isolated):
            outcome = outcomes[probe.id]
            # One timeout proves a hang; waiting it out under each revision proves no more.
            hung = any(isinstance(found.violation, NoReplyError) for found in outcome.findings)
            if revision in _revisions_to_probe(server, probe) and not hung:
                with _judging(outcome, revision):
                    _run_probe(probe, Session(server, dialect) if probe.isolated else shared)


def _revisions_to_probe(server: Server, probe: Probe) -> list[str]:
    spoken = [revision for revision in server.survey.revisions if revision in probe.revisions]
    if not probe.isolated:
        return spoken
    eras = ([revision for revision in spoken if revision in era] for era in (MODERN, LEGACY))
    return [max(era) for era in eras if era]


def _run_probe(probe: Probe, session: Session) -> None:
    if probe.capability and not session.declares(probe.capability):
        raise NotApplicableError(f"the server does not declare {probe.capability}")
    try:
        probe.run(session)
    finally:
        session.confirm_alive()


def _run_audit(server: Server, audit: Audit, outcome: Outcome) -> None:
    if audit.revisions is not None:
        outcome.skip_reason = _not_spoken(audit.revisions)
    for transcript in server.launcher.transcripts:
        if audit.revisions is None or transcript.revision in audit.revisions:
            with _judging(outcome, transcript.revision):
                for violation in audit.run(transcript, server):
                    outcome.record(violation, transcript.revision)


def _not_spoken(revisions: tuple[str, ...]) -> str:
    return f"the server does not speak {' or '.join(revisions)}"
