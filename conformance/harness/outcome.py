"""What a run found."""

import enum
from dataclasses import dataclass, field

from conformance.harness.errors import ViolationError
from conformance.harness.registry import Check, Level
from conformance.harness.survey import Survey

_MOST_FINDINGS = 3


class Status(enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    EXPECTED_FAILURE = "expected-failure"
    SKIPPED = "skipped"


@dataclass
class Finding:
    """The first example of one fault, and every revision under which it was seen."""

    violation: ViolationError
    revisions: list[str] = field(default_factory=list)


@dataclass
class Outcome:
    check: Check
    expected_to_fail: bool
    judged: bool = False
    skip_reason: str = ""
    findings: list[Finding] = field(default_factory=list)

    @property
    def status(self) -> Status:
        if self.findings:
            return Status.EXPECTED_FAILURE if self.expected_to_fail else Status.FAILED
        return Status.PASSED if self.judged else Status.SKIPPED

    @property
    def fails_the_run(self) -> bool:
        return self.status is Status.FAILED and self.check.level is Level.MUST

    @property
    def passed_unexpectedly(self) -> bool:
        return self.expected_to_fail and self.status is Status.PASSED

    def record(self, violation: ViolationError, revision: str) -> None:
        finding = next(
            (known for known in self.findings if known.violation.expected == violation.expected),
            None,
        )
        if finding is None:
            if len(self.findings) == _MOST_FINDINGS:
                return
            finding = Finding(violation)
            self.findings.append(finding)
        if revision and revision not in finding.revisions:
            finding.revisions.append(revision)


@dataclass(frozen=True)
class Report:
    command: list[str]
    survey: Survey
    outcomes: list[Outcome]
    seconds: float

    @property
    def conforms(self) -> bool:
        return not any(outcome.fails_the_run for outcome in self.outcomes)

    def count(self, level: Level, status: Status) -> int:
        return sum(o.check.level is level and o.status is status for o in self.outcomes)
