"""Runs checks against a server: reviews, then probes, then audits of all that was said."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .call_names import require_listed
from .checks import CHECKS
from .errors import NotApplicableError, SetupError, ViolationError
from .launcher import Launcher
from .outcome import Outcome, Report
from .protocol import REVISIONS
from .registry import Audit, Check, Level, Probe, Review
from .schemas import Schemas
from .session import Server, Session, ToolCall
from .survey import take_survey
from .transcript import UNSETTLED

# Every other check is skipped for a server that does not open, so this one is never left out.
_OPENS = "lifecycle.opens"


@dataclass(frozen=True)
class Plan:
    command: list[str]
    checks: Sequence[Check]
    calls: list[ToolCall]
    timeout: float
    schemas: Schemas | None = None
    # Revisions that the server has to speak. If there are none, whichever it speaks are examined.
    required_revisions: tuple[str, ...] = ()
    # By a check's id, the revisions under which it may fail.
    expected_failures: Mapping[str, frozenset[str]] = field(default_factory=dict)
    strict: bool = False

    @property
    def revisions(self) -> tuple[str, ...]:
        return self.required_revisions or REVISIONS


def run(plan: Plan, show_progress: Callable[[str], None] = lambda _: None) -> Report:
    started_at = time.monotonic()
    with contextlib.closing(Launcher(plan.command, plan.timeout)) as launcher:
        show_progress("starting the server")
        survey = take_survey(launcher, plan.revisions)
        for revision in plan.required_revisions:
            if survey.opened and revision not in survey.dialects | survey.stalls:
                raise SetupError(f"--revision {revision}: the server does not speak it")
        examination = _Examination(plan, Server(launcher, survey, plan.calls, plan.schemas))
        examination.talk(show_progress)
    show_progress("reading the traffic")
    examination.audit()
    return examination.report(time.monotonic() - started_at)


class _Examination:
    def __init__(self, plan: Plan, server: Server) -> None:
        self._plan = plan
        self._server = server
        self._spoken = [r for r in server.survey.revisions if r in plan.revisions]
        self._outcomes = {check.id: self._blank_outcome(check) for check in CHECKS}
        self._audits = [check for check in plan.checks if isinstance(check, Audit)]
        # An audit judges the traffic of the other checks, so alone it would reach another verdict.
        self._active = [c for c in CHECKS if self._audits or c in plan.checks or c.id == _OPENS]

    def talk(self, show_progress: Callable[[str], None]) -> None:
        for review in self._active:
            if isinstance(review, Review):
                for revision in filter(self._is_chosen, review.revisions):
                    with self._judging(review, revision):
                        review.run(self._server, revision)
        probes = [check for check in self._active if isinstance(check, Probe)]
        probes.sort(key=lambda probe: probe.disruptive)
        sessions = {r: Session(self._server, self._server.dialect(r)) for r in self._spoken}
        require_listed(self._plan.calls, list(sessions.values()))
        steps = [(r, probe) for r in self._spoken for probe in probes if r in probe.revisions]
        for number, (revision, probe) in enumerate(steps, 1):
            show_progress(f"{number}/{len(steps)} {revision} {probe.id}")
            with self._judging(probe, revision):
                _run_probe(probe, sessions[revision])

    def audit(self) -> None:
        # Newest first, so that a fault's example and citation come from the revision that matters.
        transcripts = sorted(self._server.launcher.transcripts, key=lambda t: t.revision)[::-1]
        for audit in self._audits:
            for transcript in transcripts:
                revision = transcript.revision
                if revision in audit.revisions and self._is_chosen(revision):
                    with self._judging(audit, revision) as outcome:
                        for violation in audit.run(transcript, self._server):
                            outcome.record(violation, revision)

    def report(self, seconds: float) -> Report:
        outcomes = [
            outcome
            for outcome in self._outcomes.values()
            if outcome.check in self._plan.checks
            or (outcome.check.id == _OPENS and outcome.findings)
        ]
        for outcome in outcomes:
            outcome.skip_reason = outcome.skip_reason or self._why_not_run(outcome.check)
        plan = self._plan
        survey = self._server.survey
        return Report(plan.command, survey, plan.revisions, outcomes, self._caveat(), seconds)

    def _blank_outcome(self, check: Check) -> Outcome:
        levels = (Level.MUST, Level.SHOULD) if self._plan.strict else (Level.MUST,)
        excused = self._plan.expected_failures.get(check.id, frozenset())
        if excused.issuperset(self._spoken or REVISIONS):
            excused |= {UNSETTLED}
        applicable = [revision for revision in self._spoken if revision in check.revisions]
        newest = max(applicable or check.revisions) or REVISIONS[0]
        return Outcome(check, check.level in levels, excused, newest)

    def _is_chosen(self, revision: str) -> bool:
        return revision in (*self._plan.revisions, UNSETTLED)

    @contextlib.contextmanager
    def _judging(self, check: Check, revision: str) -> Iterator[Outcome]:
        outcome = self._outcomes[check.id]
        try:
            yield outcome
        except NotApplicableError as reason:
            outcome.skip_reason = outcome.skip_reason or str(reason)
        except ViolationError as violation:
            outcome.record(violation, revision)
        else:
            outcome.judged.add(revision)

    def _why_not_run(self, check: Check) -> str:
        if chosen := [revision for revision in check.revisions if revision in self._plan.revisions]:
            return f"the server does not speak {' or '.join(chosen)}"
        return f"it applies only to {', '.join(check.revisions)}"

    def _caveat(self) -> str:
        if "tools" not in self._server.survey.capabilities:
            return ""
        calls = [
            sent
            for transcript in self._server.launcher.transcripts
            for sent in transcript.sent
            if sent.method == "tools/call"
            and any(sent.params.get("name") == call.name for call in self._plan.calls)
        ]
        if not calls:
            return "no tool was called" + ("" if self._plan.calls else ": name some with --call")
        return "" if any(sent.completed for sent in calls) else "no --call succeeded"


def _run_probe(probe: Probe, session: Session) -> None:
    if probe.capability and not session.declares(probe.capability):
        raise NotApplicableError(f"the server does not declare {probe.capability}")
    failed = False
    try:
        probe.run(session)
    except ViolationError:
        failed = True
        raise
    finally:
        session.confirm_alive()
        if probe.disruptive:
            session.retire_if_upset(failed=failed)
