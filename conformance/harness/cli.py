"""The command line: arguments in, a report and an exit status out."""

import argparse
import io
import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from conformance.harness.checks import CHECKS
from conformance.harness.errors import SetupError
from conformance.harness.interrupts import INTERRUPTS
from conformance.harness.registry import Check
from conformance.harness.reports import as_json, as_junit, as_text, printable
from conformance.harness.runner import Plan, run
from conformance.harness.schemas import Schemas
from conformance.harness.session import ToolCall

_MOST_SECONDS = 3600


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    INTERRUPTS.install()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        report = run(_plan(options))
        print(as_json(report) if options.json else as_text(report))
        if options.junit:
            _write(options.junit, as_junit(report))
    except SetupError as error:
        print(f"conformance: {printable(str(error))}", file=sys.stderr)
        return 2
    return 0 if report.conforms else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m conformance",
        usage="%(prog)s [options] -- COMMAND...",
        description="Check a stdio MCP server against the specification.",
        epilog="Exit status: 1 if a MUST failed, 2 if the run could not take place, otherwise 0.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("command", nargs="+", metavar="COMMAND", help="the command that starts the server")
    add(
        "--call",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "JSON"),
        help="call this tool with these arguments, once under each revision (repeatable)",
    )
    add("--only", action="append", metavar="ID", help="report this check or topic (repeatable)")
    add("--expected-failures", type=Path, metavar="FILE", help="ids that may fail, one a line")
    add("--schemas", type=Path, metavar="DIR", help="also validate against DIR/REVISION.json")
    add(
        "--timeout",
        type=_seconds,
        default=5.0,
        metavar="SECONDS",
        help="how long a reply may take (default: 5)",
    )
    add("--json", action="store_true", help="print the report as JSON")
    add("--junit", type=Path, metavar="FILE", help="also write the report as JUnit XML")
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
    )


def _select(names: list[str]) -> list[Check]:
    topics = dict.fromkeys(check.topic for check in CHECKS)
    for name in names:
        if name not in topics and all(name != check.id for check in CHECKS):
            raise SetupError(f"--only {name}: not a check's id, nor one of {', '.join(topics)}")
    return [check for check in CHECKS if check.id in names or check.topic in names]


def _read_expected_failures(path: Path | None) -> frozenset[str]:
    if path is None:
        return frozenset()
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot read {path}: {error}") from error
    ids = frozenset(line.partition("#")[0].strip() for line in lines) - {""}
    if unknown := ids - {check.id for check in CHECKS}:
        raise SetupError(f"{path}: no check has the id {', '.join(sorted(unknown))}")
    return ids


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
