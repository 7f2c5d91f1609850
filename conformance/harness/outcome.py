"""What a run found."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, field

from .citations import cite
from .errors import TimedOutError, ViolationError
from .registry import Check, Level
from .survey import Survey
from .transcript import UNSETTLED

_MOST_FINDINGS = 3


class Status(enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    TIMED_OUT = "timed-out"
    EXPECTED_FAILURE = "expected-failure"
    SKIPPED = "skipped"


class Verdict(enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    NOT_SPOKEN = "not-spoken"


@dataclass
class Finding:
    """The first example of one fault, and every revision under which it was seen."""

    violation: ViolationError
    status: Status
    citation: str
    seen_under: list[str] = field(default_factory=list)

    @property
    def revisions(self) -> list[str]:
        return [revision for revision in self.seen_under if revision != UNSETTLED]


@dataclass
class Outcome:
    check: Check
    # Whether a failure fails the run.
    decisive: bool
    # The revisions under which the user expects a failure, with UNSETTLED if that is all of them.
    excused: frozenset[str]
    # The revision to cite where no finding names one.
    default_revision: str
    judged: set[str] = field(default_factory=set)
    skip_reason: str = ""
    findings: list[Finding] = field(default_factory=list)

    @property
    def status(self) -> Status:
        found = {finding.status for finding in self.findings}
        for status in (Status.FAILED, Status.TIMED_OUT, Status.EXPECTED_FAILURE):
            if status in found:
                return status
        return Status.PASSED if self.judged else Status.SKIPPED

    @property
    def fails_the_run(self) -> bool:
        return self.decisive and self.status is Status.FAILED

    @property
    def citation(self) -> str:
        worst = (finding.citation for finding in self.findings if finding.status is self.status)
        return next(worst, cite(self.check.section, self.default_revision))

    @property
    def needless_excuses(self) -> list[str]:
        """The revisions under which the check passed, though it was expected to fail."""
        if UNSETTLED in self.excused and self.findings:
            return []
        failing = {revision for finding in self.findings for revision in finding.seen_under}
        return sorted((self.excused & self.judged) - failing, reverse=True)

    def record(self, violation: ViolationError, revision: str) -> None:
        status = Status.TIMED_OUT if isinstance(violation, TimedOutError) else Status.FAILED
        if revision in self.excused:
            status = Status.EXPECTED_FAILURE
        alike = [finding for finding in self.findings if finding.status is status]
        finding = next((f for f in alike if f.violation.expected == violation.expected), None)
        if finding is None:
            # Each revision keeps an example, since its verdict rests on it.
            if len(alike) >= _MOST_FINDINGS and any(revision in f.seen_under for f in alike):
                return
            section = violation.section or self.check.section
            finding = Finding(violation, status, cite(section, revision or self.default_revision))
            self.findings.append(finding)
        if revision not in finding.seen_under:
            finding.seen_under.append(revision)


@dataclass(frozen=True)
class Report:
    command: list[str]
    survey: Survey
    # The revisions that were to be examined, spoken or not.
    revisions: tuple[str, ...]
    outcomes: list[Outcome]
    # What a pass does not show, where the user might think that it does.
    caveat: str
    seconds: float

    @property
    def spoken(self) -> list[str]:
        return [revision for revision in self.revisions if revision in self.survey.dialects]

    @property
    def verdict(self) -> Verdict:
        return _verdict(outcome.status for outcome in self.outcomes if outcome.decisive)

    @property
    def conforms(self) -> bool:
        return self.verdict is Verdict.PASSED

    def verdict_under(self, revision: str) -> Verdict:
        verdict = _verdict(status for _, status in self.obstacles(revision))
        is_spoken = revision in self.survey.dialects
        return Verdict.NOT_SPOKEN if verdict is Verdict.PASSED and not is_spoken else verdict

    def obstacles(self, revision: str) -> list[tuple[Check, Status]]:
        """What keeps a revision from passing. A fault seen under none counts against each."""
        relevant = {revision, UNSETTLED} if revision in self.survey.dialects else {revision}
        return [
            (outcome.check, finding.status)
            for outcome in self.outcomes
            for finding in outcome.findings
            if outcome.decisive
            and finding.status is not Status.EXPECTED_FAILURE
            and relevant.intersection(finding.seen_under)
        ]

    def count(self, level: Level, status: Status) -> int:
        return sum(o.check.level is level and o.status is status for o in self.outcomes)


def _verdict(statuses: Iterable[Status]) -> Verdict:
    found = set(statuses)
    if Status.FAILED in found:
        return Verdict.FAILED
    return Verdict.INCONCLUSIVE if Status.TIMED_OUT in found else Verdict.PASSED
