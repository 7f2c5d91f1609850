"""The command's options, reports and exit status."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from conformance.harness.checks import CHECKS
from tests.harness.support import sample_server

WRONG_CODE = ["--only", "jsonrpc.unknown-method", "--", *sample_server("jsonrpc.unknown-method")]


def test_a_failed_must_exits_1_and_shows_the_exchange(conformance):
    run = conformance(*WRONG_CODE)
    assert run.returncode == 1
    assert re.search(r"FAIL +MUST +jsonrpc.unknown-method", run.stdout)
    assert re.search(r"sent: .*no-such-method.*\n.*received: .*-32603", run.stdout)
    assert "expected: error -32601" in run.stdout
    assert "JSON-RPC 2.0, section 5.1" in run.stdout


def test_the_report_ends_with_the_failures_and_a_crash_keeps_its_lines(conformance):
    run = conformance("--only", "resources", "--only", "lists", "--", *sample_server("crashes"))
    *earlier, failure, verdict = run.stdout.split("\n\n")
    assert "FAIL" not in "".join(earlier)
    assert verdict.startswith("Failed in")
    heading, sent, received, *rest = map(str.strip, failure.split("\n"))
    assert heading.startswith("FAIL  MUST   resources.list")
    assert '"method":"resources/list"' in sent
    assert received == "received: the server exited with status 1"
    assert rest[1].startswith("stderr:   | ...")
    assert rest[-5:-2] == ["| Traceback:", "|         at main", r"| \x1b[2JPassed\rin 1 s"]


def test_a_server_that_does_not_start_keeps_its_lines(conformance):
    run = conformance("--", sys.executable, "-c", r"raise SystemExit('one\n  two\x1b')")
    assert run.stderr.splitlines() == [
        "conformance: the server did not start: the server exited with status 1",
        "stderr:   | one",
        r"          |   two\x1b",
    ]


def test_a_failed_should_exits_0_unless_the_run_is_strict(conformance):
    server = sample_server("tools.unknown-is-error")
    run = conformance(
        "--json", "--only", "tools", "--call", "add", '{"numbers":[1]}', "--", *server
    )
    checks = {check["id"]: check for check in json.loads(run.stdout)["checks"]}
    assert run.returncode == 0
    assert checks.keys() == {check.id for check in CHECKS if check.topic == "tools"}
    assert checks["tools.call-succeeds"]["status"] == "passed"
    failed = checks["tools.unknown-is-error"]
    assert (failed["level"], failed["status"]) == ("SHOULD", "failed")
    assert failed["findings"][0]["revisions"] == ["2025-11-25"]
    assert conformance("--strict", "--only", "tools", "--", *server).returncode == 1


def test_an_expected_failure_exits_0_and_a_stale_one_is_pointed_out(conformance, tmp_path):
    listing = tmp_path / "expected.txt"
    listing.write_text("# Known\njsonrpc.unknown-method  # to be fixed\n\ntools.list\n")
    run = conformance("--expected-failures", listing, "--only", "tools.list", *WRONG_CODE)
    assert run.returncode == 0
    assert re.search(r"xfail +MUST +jsonrpc.unknown-method", run.stdout)
    assert re.search(r"pass .*tools.list .*listed as an expected failure", run.stdout)


def test_server_output_is_escaped_in_text_and_in_junit(conformance, tmp_path):
    path = tmp_path / "reports" / "junit.xml"
    run = conformance("--junit", path, "--", *sample_server("stdio.pure-stdout"))
    escaped = r"\x1b[2Jready \x00<&>"
    assert escaped in run.stdout
    assert "\x1b" not in run.stdout
    suite = ElementTree.parse(path).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == (str(len(CHECKS)), "1")
    assert escaped in suite.find("testcase[@name='stdio.pure-stdout']/failure").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "no-such-server-command"], "cannot start no-such-server-command"),
        (["--", sys.executable, "-c", "import no_such_module"], "No module named"),
        (["--only", "tool", "--", "server"], "--only tool: not a check's id"),
        (["--call", "add", "{", "--", "server"], "not JSON"),
        (["--call", "add", "[]", "--", "server"], "must be a JSON object"),
        (
            ["--call", "ad", "{}", "--call", "add", "{}", "--", *sample_server()],
            "ad: the server has no such tool; its tools are add, ask, later, sum, total, wait",
        ),
        (["--expected-failures", "no-such-file", "--", "server"], "cannot read no-such-file"),
        (["--expected-failures", __file__, "--", "server"], "no check has the id"),
        (["--schemas", "no-such-folder", "--", "server"], "holds no schema"),
        (["--revision", "2025", "--", "server"], "invalid choice"),
        (["--revision", "2024-11-05", "--", *sample_server()], "does not speak it"),
        (["--revision", "2025-11-25", "--", *sample_server("none", "2024-11-05")], "not speak it"),
        (["--coverage", "--revision", "2024-11-05"], "describes only"),
        (["--strict"], "required: COMMAND"),
        (["--timeout", "nan", "--", "server"], "more than 0"),
    ],
)
def test_a_run_that_cannot_take_place_exits_2(conformance, arguments, message):
    run = conformance(*arguments)
    assert (run.returncode, run.stdout) == (2, "")
    assert message in run.stderr


def test_only_schemas_needs_more_than_the_standard_library(schema_folder):
    bare = [sys.executable, "-S", "-m", "conformance"]
    plain = subprocess.run([*bare, "--", *sample_server()], capture_output=True, check=False)
    assert plain.returncode == 0
    assert re.search(rb"skip .*tools.valid-schemas .*without the jsonschema", plain.stdout)
    command = [*bare, "--schemas", schema_folder, "--", *sample_server()]
    validating = subprocess.run(command, capture_output=True, check=False)
    assert validating.returncode == 2
    assert b"needs the jsonschema package" in validating.stderr


@pytest.mark.needs("terminal")
def test_a_terminal_shows_progress_and_a_pipe_does_not(conformance):
    arguments = ["--only", "lifecycle.ping", "--", *sample_server()]
    screen, terminal = os.openpty()
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb") as stderr:
        command = [sys.executable, "-m", "conformance", *arguments]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=stderr, check=True)
        stderr.write(b"\n")
        stderr.flush()
        *lines, last = shown.readline().rstrip(b"\r\n").split(b"\r")
    assert b"1/1 2025-11-25 lifecycle.ping" in map(bytes.strip, lines)
    assert last.isspace()
    assert conformance(*arguments).stderr == ""


def test_the_manual_lists_every_check_at_its_level():
    manual = (Path(__file__).parents[2] / "conformance" / "README.md").read_text(encoding="utf-8")
    rows = [line.split("|")[1:-1] for line in manual.partition("\n## Checks")[2].splitlines()]
    listed = [
        (f"{topic.strip('` ')}.{name}", level)
        for topic, _, *cells in filter(None, rows)
        for level, cell in zip(("MUST", "SHOULD", "advice"), cells, strict=True)
        for name in re.findall(r"`(\S+)`", cell)
    ]
    assert sorted(listed) == sorted((check.id, check.level.value) for check in CHECKS)
