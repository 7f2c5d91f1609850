"""The command line: arguments in, a report and an exit status out."""

import argparse
import io
import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from . import __version__
from .checks import CHECKS
from .coverage import coverage_as_json, coverage_as_text
from .errors import SetupError
from .interrupts import INTERRUPTS
from .outcome import Verdict
from .progress import progress_line
from .protocol import REVISIONS
from .registry import Check
from .reports import as_json, as_junit, as_text, printable, stderr_lines
from .runner import Plan, run
from .schemas import Schemas
from .session import ToolCall

_MOST_SECONDS = 3600
_EXIT_STATUS = {Verdict.PASSED: 0, Verdict.FAILED: 1, Verdict.INCONCLUSIVE: 3}


def main(arguments: Sequence[str] | None = None, program: str = "thinkserver-conformance") -> int:
    parser = _parser(program)
    options = parser.parse_args(arguments)
    if not (options.command or options.coverage):
        parser.error("the following arguments are required: COMMAND")
    INTERRUPTS.install()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if options.coverage:
            print((coverage_as_json if options.json else coverage_as_text)(_revisions(options)))
            return 0
        with progress_line() as show_progress:
            report = run(_plan(options), show_progress)
        print(as_json(report) if options.json else as_text(report))
        if options.junit:
            _write(options.junit, as_junit(report))
    except SetupError as error:
        lines = [f"conformance: {printable(str(error))}", *stderr_lines(error.stderr)]
        print("\n".join(lines), file=sys.stderr)
        return 2
    return _EXIT_STATUS[report.verdict]


def _parser(program: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=program,
        usage="%(prog)s [options] -- COMMAND...",
        description="Check a stdio MCP server against the specification.",
        epilog="Exit status: 0 if the server passed, 1 if it failed, 2 if the run could not take"
        " place, 3 if nothing failed but a tool, prompt or resource timed out.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("command", nargs="*", metavar="COMMAND", help="the command that starts the server")
    add(
        "--call",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "JSON"),
        help="call this tool with these arguments, several times (repeatable)",
    )
    add(
        "--revision",
        action="append",
        default=[],
        choices=REVISIONS,
        metavar="REVISION",
        help=f"examine only this one of {', '.join(REVISIONS)} (repeatable)",
    )
    add("--strict", action="store_true", help="fail on a SHOULD too")
    add("--only", action="append", metavar="ID", help="report this check or topic (repeatable)")
    add(
        "--expected-failures",
        type=Path,
        metavar="FILE",
        help="what may fail: ID or ID@REVISION, one a line",
    )
    add("--schemas", type=Path, metavar="DIR", help="also validate against DIR/REVISION.json")
    add(
        "--timeout",
        type=_seconds,
        default=5.0,
        metavar="SECONDS",
        help="how long to wait for a reply or for progress (default: 5)",
    )
    add("--json", action="store_true", help="print the report as JSON")
    add("--junit", type=Path, metavar="FILE", help="also write the report as JUnit XML")
    add("--coverage", action="store_true", help="list each MUST with its checks, and exit")
    add("--version", action="version", version=f"thinkserver-conformance {__version__}")
    return parser


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= _MOST_SECONDS:
        raise argparse.ArgumentTypeError(f"expected more than 0 and at most {_MOST_SECONDS}")
    return seconds


def _plan(options: argparse.Namespace) -> Plan:
    return Plan(
        command=options.command,
        checks=_select(options.only) if options.only else CHECKS,
        expected_failures=_read_expected_failures(options.expected_failures),
        calls=[_parse_call(name, arguments) for name, arguments in options.call],
        schemas=Schemas(options.schemas) if options.schemas else None,
        timeout=options.timeout,
        required_revisions=_revisions(options),
        strict=options.strict,
    )


def _revisions(options: argparse.Namespace) -> tuple[str, ...]:
    return tuple(revision for revision in REVISIONS if revision in options.revision)


def _select(names: list[str]) -> list[Check]:
    topics = dict.fromkeys(check.topic for check in CHECKS)
    for name in names:
        if name not in topics and all(name != check.id for check in CHECKS):
            raise SetupError(f"--only {name}: not a check's id, nor one of {', '.join(topics)}")
    return [check for check in CHECKS if check.id in names or check.topic in names]


def _read_expected_failures(path: Path | None) -> dict[str, frozenset[str]]:
    if path is None:
        return {}
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot read {path}: {error}") from error
    expected: dict[str, frozenset[str]] = {}
    for number, line in enumerate(lines, 1):
        check_id, at, revision = map(str.strip, line.partition("#")[0].partition("@"))
        if not (check_id or at):
            continue
        if all(check_id != check.id for check in CHECKS):
            raise SetupError(f"{path}, line {number}: no check has the id {check_id!r}")
        if at and revision not in REVISIONS:
            known = ", ".join(REVISIONS)
            raise SetupError(f"{path}, line {number}: {revision!r} is not one of {known}")
        revisions = [revision] if at else REVISIONS
        expected[check_id] = expected.get(check_id, frozenset()).union(revisions)
    return expected


def _parse_call(name: str, text: str) -> ToolCall:
    try:
        arguments = json.loads(text)
    except ValueError as error:
        raise SetupError(f"--call {name}: the arguments are not JSON: {error}") from error
    if not isinstance(arguments, dict):
        raise SetupError(f"--call {name}: the arguments must be a JSON object")
    return ToolCall(name, arguments)


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from error
