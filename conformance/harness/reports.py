"""A report as text, as JSON and as JUnit XML."""

import json
import shlex
from collections.abc import Iterator
from xml.etree import ElementTree

from .outcome import Finding, Outcome, Report, Status, Verdict
from .protocol import JsonObject
from .registry import Level

_MOST_CHARACTERS = 800
_LABELS = {
    Status.PASSED: "pass",
    Status.SKIPPED: "skip",
    Status.EXPECTED_FAILURE: "xfail",
    Status.TIMED_OUT: "time",
}
_JUNIT_TAGS = {Status.FAILED: "failure", Status.TIMED_OUT: "error"}


def printable(text: str) -> str:
    """Escape what could drive a terminal, forge a line of the report or break XML."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def stderr_lines(stderr: str) -> Iterator[str]:
    """Each line stands behind a bar, so that none can pass for a line of the report."""
    for number, line in enumerate(stderr.split("\n") if stderr else ()):
        text = printable(line.removesuffix("\r").expandtabs())
        yield f"{'' if number else 'stderr:':10}| {text}".rstrip()


def as_text(report: Report) -> str:
    """What sets the exit status comes last, where a terminal or the end of a log shows it."""
    survey = report.survey
    header = [
        f"server:       {printable(shlex.join(report.command))}",
        f"revisions:    {', '.join(report.spoken) or 'none'}",
        f"framings:     {', '.join(survey.framings) or 'none'}",
        f"capabilities: {_excerpt(', '.join(survey.capabilities)) or 'none'}",
    ]
    width = max(len(outcome.check.id) for outcome in report.outcomes)
    table: list[str] = []
    obstacles: dict[Status, list[list[str]]] = {Status.TIMED_OUT: [], Status.FAILED: []}
    for outcome in report.outcomes:
        if outcome.decisive and outcome.status in obstacles:
            obstacles[outcome.status].append(_entry(outcome, width=0))
        else:
            table += _entry(outcome, width)
    caveat = f", but {report.caveat}" if report.caveat and report.conforms else ""
    paragraphs = [
        header,
        table,
        [_count_line(report, level) for level in Level],
        [_verdict_line(report, revision) for revision in report.revisions],
        *obstacles[Status.TIMED_OUT],
        *obstacles[Status.FAILED],
        [f"{report.verdict.value.capitalize()} in {report.seconds:.1f} s{caveat}"],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def as_json(report: Report) -> str:
    document = {
        "command": report.command,
        "revisions": report.spoken,
        "framings": report.survey.framings,
        "capabilities": report.survey.capabilities,
        "conforms": report.conforms,
        "verdict": report.verdict.value,
        "verdicts": {each: report.verdict_under(each).value for each in report.revisions},
        "caveat": report.caveat or None,
        "seconds": round(report.seconds, 2),
        "checks": [_outcome_as_object(outcome) for outcome in report.outcomes],
    }
    return json.dumps(document, indent=2)


def as_junit(report: Report) -> bytes:
    """Only what sets the exit status is a `failure` or an `error`, so that CI agrees with it."""
    suite = ElementTree.Element("testsuite", name="conformance", time=f"{report.seconds:.2f}")
    for outcome in report.outcomes:
        check = outcome.check
        case = ElementTree.SubElement(suite, "testcase", classname=check.topic, name=check.id)
        if outcome.status is Status.PASSED:
            continue
        tag = _JUNIT_TAGS.get(outcome.status, "skipped") if outcome.decisive else "skipped"
        message = f"{check.level.value} {outcome.status.value}: {_remark(outcome)}"
        ElementTree.SubElement(case, tag, message=message).text = "\n".join(_evidence(outcome))
    suite.set("tests", str(len(suite)))
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("errors", str(len(suite.findall("*/error"))))
    suite.set("skipped", str(len(suite.findall("*/skipped"))))
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    ElementTree.indent(suites)
    document: bytes = ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
    return document


def _entry(outcome: Outcome, width: int) -> list[str]:
    check = outcome.check
    label = _LABELS.get(outcome.status, "FAIL" if outcome.fails_the_run else "warn")
    heading = f"{label:5} {check.level.value:6} {check.id.ljust(width)}  {_remark(outcome)}"
    return [heading, *(f"      {line}" for line in _evidence(outcome))]


def _count_line(report: Report, level: Level) -> str:
    counts = (f"{n} {status.value}" for status in Status if (n := report.count(level, status)))
    return f"{level.value + ':':7} {', '.join(counts) or 'none'}"


def _verdict_line(report: Report, revision: str) -> str:
    verdict = report.verdict_under(revision)
    if verdict is Verdict.NOT_SPOKEN:
        return f"{revision}: not spoken"
    cause = Status.FAILED if verdict is Verdict.FAILED else Status.TIMED_OUT
    causes = (check.id for check, status in report.obstacles(revision) if status is cause)
    ids = ", ".join(dict.fromkeys(causes))
    return f"{revision}: {verdict.value}" + (f" ({ids})" if ids else "")


def _remark(outcome: Outcome) -> str:
    if outcome.status is Status.SKIPPED:
        return printable(outcome.skip_reason)
    if not outcome.needless_excuses:
        return outcome.check.title
    where = f", but passes under {', '.join(outcome.needless_excuses)}" if outcome.findings else ""
    return f"{outcome.check.title} (listed as an expected failure{where})"


def _evidence(outcome: Outcome) -> Iterator[str]:
    for finding in outcome.findings:
        for name, text in _exchange(finding).items():
            if text:
                yield f"{name + ':':10}{_excerpt(text)}"
        yield from stderr_lines(finding.violation.stderr)
        if finding.revisions:
            aside = "" if finding.status is outcome.status else f" ({finding.status.value})"
            yield f"under:    {', '.join(finding.revisions)}{aside}"
        yield f"see:      {finding.citation}"


def _exchange(finding: Finding) -> dict[str, str]:
    violation = finding.violation
    return {"sent": violation.sent, "received": violation.received, "expected": violation.expected}


def _clip(text: str) -> str:
    rest = len(text) - _MOST_CHARACTERS
    return text if rest <= 0 else f"{text[:_MOST_CHARACTERS]}... ({rest:,} more characters)"


def _excerpt(text: str) -> str:
    return printable(_clip(text))


def _outcome_as_object(outcome: Outcome) -> JsonObject:
    return {
        "id": outcome.check.id,
        "level": outcome.check.level.value,
        "section": outcome.citation,
        "title": outcome.check.title,
        "status": outcome.status.value,
        "reason": outcome.skip_reason if outcome.status is Status.SKIPPED else None,
        "findings": [
            {name: _clip(text) for name, text in _exchange(finding).items()}
            | {
                "stderr": finding.violation.stderr,
                "revisions": finding.revisions,
                "status": finding.status.value,
                "section": finding.citation,
            }
            for finding in outcome.findings
        ],
    }
