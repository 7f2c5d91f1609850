"""A verdict gives no false comfort, and makes no false accusation."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest

from conformance.harness.errors import ViolationError
from conformance.harness.outcome import Status, Verdict
from conformance.harness.protocol import LEGACY, MODERN, REVISIONS
from conformance.harness.session import ToolCall
from tests.harness.support import ADD, ASK, IMPATIENT, examine, failures, outcome_of, sample_server

UNKNOWN_METHOD = "jsonrpc.unknown-method"
FAILS_EVERYWHERE = ["--only", UNKNOWN_METHOD, "--", *sample_server("fails-everywhere")]
# Two seconds, which is longer than the impatient timeout.
SLOW_WITH_PROGRESS = ToolCall("wait", {"numbers": [40, 1]})
ENDLESS_AND_SILENT = ToolCall("wait", {"numbers": [10_000, 0]})


@pytest.fixture
def expecting(tmp_path):
    def write(*lines):
        (tmp_path / "expected.txt").write_text("\n".join(lines))
        return "--expected-failures", tmp_path / "expected.txt"

    return write


def test_each_revision_has_a_verdict_and_some_can_be_picked(conformance):
    server = ["--only", "jsonrpc.batch", "--", *sample_server("jsonrpc.batch", *LEGACY)]
    run = conformance(*server)
    assert run.returncode == 1
    assert re.findall(r"^20\S+: .*", run.stdout, re.M) == [
        "2026-07-28: not spoken",
        "2025-11-25: passed",
        "2025-06-18: passed",
        "2025-03-26: failed (jsonrpc.batch)",
        "2024-11-05: passed",
    ]
    run = conformance("--json", "--revision", LEGACY[1], "--revision", LEGACY[0], *server)
    assert run.returncode == 0
    assert json.loads(run.stdout)["verdicts"] == dict.fromkeys(LEGACY[:2], "passed")


def test_an_excuse_for_one_revision_hides_no_other(conformance, expecting):
    run = conformance("--json", *expecting(f"{UNKNOWN_METHOD}@{MODERN[0]}"), *FAILS_EVERYWHERE)
    report = json.loads(run.stdout)
    assert run.returncode == 1
    assert report["verdicts"] == {MODERN[0]: "passed"} | dict.fromkeys(LEGACY, "failed")
    findings = {each["status"]: each["revisions"] for each in report["checks"][0]["findings"]}
    assert findings == {"expected-failure": list(MODERN), "failed": list(LEGACY)}


def test_excuses_add_up_and_a_needless_one_is_pointed_out(conformance, expecting):
    listing = expecting(*(f"{UNKNOWN_METHOD} @ {revision}" for revision in LEGACY[:2]))
    server = sample_server("fails-everywhere", *LEGACY[:2])
    assert conformance(*listing, "--only", UNKNOWN_METHOD, "--", *server).returncode == 0
    listing = expecting(*(f"tools.text-fallback@{revision}" for revision in REVISIONS[:2]))
    server = sample_server("fails-everywhere", *REVISIONS[:2])
    run = conformance(*listing, "--call", "add", '{"numbers":[]}', "--only", "tools", "--", *server)
    assert re.search(r"pass .*tools.text-fallback .*listed as an expected failure", run.stdout)


@pytest.mark.parametrize("line", ["tools.list@2025", "tools.list@", "@2025-11-25"])
def test_an_excuse_that_names_no_check_or_revision_is_refused(conformance, expecting, line):
    run = conformance(*expecting("# Known", line), "--", "server")
    assert run.returncode == 2
    assert "expected.txt, line 2" in run.stderr


def test_many_faults_under_one_revision_do_not_crowd_out_anothers():
    report = examine(sample_server(), only="lifecycle.ping")
    for number in range(10):
        report.outcomes[0].record(ViolationError(f"fault {number}"), MODERN[0])
    report.outcomes[0].record(ViolationError("another"), LEGACY[0])
    assert len(report.outcomes[0].findings) == 4
    assert report.verdict_under(LEGACY[0]) is Verdict.FAILED


@pytest.mark.parametrize(
    ("revision", "page"),
    [("2025-06-18", "basic/index#responses"), ("2024-11-05", "basic/messages#responses")],
)
def test_a_citation_names_the_revision_that_failed(revision, page):
    server = sample_server("jsonrpc.same-id:missing", revision)
    report = examine(server, only="jsonrpc.same-id", required_revisions=(revision,))
    assert outcome_of(report, "jsonrpc.same-id").citation == f"{revision}/{page}"


def test_progress_extends_the_wait():
    server = sample_server("none", *MODERN)
    report = examine(server, only="tools.call", calls=[SLOW_WITH_PROGRESS], timeout=IMPATIENT)
    assert outcome_of(report, "tools.call").status is Status.PASSED


def test_a_timeout_is_neither_a_failure_nor_a_pass(conformance, tmp_path):
    options = ["--timeout", IMPATIENT, "--junit", tmp_path / "junit.xml", "--revision", MODERN[0]]
    run = conformance(*options, "--", *sample_server("hangs-in-a-resource"))
    assert run.returncode == 3
    assert re.search(r"^time +MUST +resources.read", run.stdout, re.M)
    assert "2026-07-28: inconclusive (resources.read)" in run.stdout
    assert "FAIL" not in run.stdout
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("errors")) == ("0", "1")


@pytest.mark.parametrize(
    ("fault", "verdict"),
    [("none", Verdict.INCONCLUSIVE), ("tools.call:no-method", Verdict.FAILED)],
)
def test_a_call_that_times_out_hides_no_other_calls_failure(fault, verdict):
    server, calls = sample_server(fault, *MODERN), [ENDLESS_AND_SILENT, ADD]
    assert examine(server, only="tools.call", calls=calls, timeout=IMPATIENT).verdict is verdict


def test_an_internal_error_fails_only_a_strict_run(conformance):
    arguments = ["--only", "resources", "--", *sample_server("resources.works")]
    assert conformance(*arguments).returncode == 0
    assert conformance("--strict", *arguments).returncode == 1


def test_a_legacy_tool_is_not_blamed_for_what_the_client_lacks():
    # Without elicitation this tool answers -32603, for want of a better code.
    report = examine(sample_server("none", LEGACY[1]), only="tools", calls=[ASK])
    assert failures(report) == set()
    assert outcome_of(report, "tools.structured-content").status is Status.PASSED


@pytest.mark.parametrize(
    ("calls", "caveat"),
    [([], "no tool was called"), (["--call", "add", '{"numbers":[]}'], "no --call succeeded")],
)
def test_a_pass_says_so_when_no_tool_was_seen_to_work(conformance, calls, caveat):
    run = conformance(*calls, "--only", "tools", "--", *sample_server("tools.call-succeeds"))
    assert run.returncode == 0
    assert re.search(f"^Passed in .* s, but {caveat}", run.stdout, re.M)


def test_a_server_that_does_not_open_fails_whatever_is_chosen():
    silent = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    assert failures(examine(silent, only="tools", timeout=0.1)) == {"lifecycle.opens"}
