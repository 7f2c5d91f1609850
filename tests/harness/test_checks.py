"""Every check passes on a sound server and fails on a broken one."""

import pytest

from conformance.harness.checks import CHECKS
from conformance.harness.outcome import Status
from conformance.harness.protocol import LEGACY, MODERN, REVISIONS
from conformance.harness.schemas import Schemas
from tests.harness.broken_server import FAULTS
from tests.harness.support import (
    ADD,
    ASK,
    IMPATIENT,
    LATER,
    PATIENT,
    WAIT,
    examine,
    failures,
    ids_with,
    outcome_of,
    sample_server,
)

CHECK_IDS = {check.id for check in CHECKS}
CHECK_FAULTS = {fault: fault.partition(":")[0] for fault in FAULTS if "." in fault}
SHOWN_BY_WAITING = {"stdio.exits-at-eof", "stdio.exits-at-eof-legacy", "stdio.joined-messages"}
CALLS_BY_TOPIC = {"cancellation": [WAIT], "input": [ASK], "tasks": [LATER]}
# Faults that could easily be laid to another check as well, so every check runs against them.
EASILY_MISPLACED = {
    "jsonrpc.notification-unanswered",
    "jsonrpc.notification-unanswered:handshake",
    "jsonrpc.one-reply",
    "jsonrpc.same-id:missing",
    "lifecycle.ping:exits",
    "results.shape:content",
    "tools.call",
    "tools.list",
}
NEED_EVERY_OPENING = {"lifecycle.initialize", "versions.agreed"}


def test_every_check_has_a_fault_to_catch():
    assert set(CHECK_FAULTS.values()) == CHECK_IDS


@pytest.mark.parametrize(("fault", "check_id"), CHECK_FAULTS.items(), ids=list(CHECK_FAULTS))
def test_a_check_catches_its_fault(fault, check_id, schema_folder):
    calls = CALLS_BY_TOPIC.get(check_id.partition(".")[0], [ADD])
    report = examine(
        sample_server(fault),
        calls=[ADD] if check_id == "cancellation.stray" else calls,
        # Each other revision would cost a start.
        required_revisions=() if fault in NEED_EVERY_OPENING else tuple(FAULTS[fault][2]),
        only=None if fault in EASILY_MISPLACED else check_id,
        schemas=Schemas(schema_folder) if check_id == "results.json-schema" else None,
        timeout=IMPATIENT if check_id in SHOWN_BY_WAITING else PATIENT,
    )
    assert check_id in failures(report)
    assert outcome_of(report, check_id).findings[0].violation.received
    assert {o.check.id for o in report.outcomes if o.fails_the_run} <= {check_id}


def test_every_check_passes_on_a_sound_server(schema_folder):
    working = examine(
        sample_server(), calls=[ADD, ASK, LATER, WAIT], schemas=Schemas(schema_folder)
    )
    simple = examine(sample_server("no-tasks", *REVISIONS))
    assert simple.survey.revisions == list(REVISIONS)
    assert simple.survey.framings == ["lines", "content-length"]
    assert failures(working) == failures(simple) == set()
    passed = ids_with(working, Status.PASSED) | ids_with(simple, Status.PASSED)
    assert passed == CHECK_IDS - {"versions.named-in-refusal"}


@pytest.mark.parametrize(
    ("revision", "passed", "skipped"),
    [
        (MODERN[0], "versions.named-in-refusal", "lifecycle.ping"),
        (LEGACY[-1], "lifecycle.ping", "lifecycle.discover"),
    ],
)
def test_a_server_of_one_revision_is_not_held_to_the_others(revision, passed, skipped):
    report = examine(sample_server("none", revision))
    assert report.survey.revisions == [revision]
    assert failures(report) == set()
    assert outcome_of(report, passed).status is Status.PASSED
    assert all(o.skip_reason for o in report.outcomes if o.status is Status.SKIPPED)
    assert "does not speak" in outcome_of(report, skipped).skip_reason


@pytest.mark.parametrize(
    ("peculiarity", "check_id", "call"),
    [
        ("own-data", "results.meta-keys", ADD),
        ("own-data", "resources.uris", ADD),
        ("asks-in-a-prompt", "prompts", ADD),
        ("sound-headers", "tools.headers", ADD),
        ("leaves-a-file-at-each-start", "lists.same-everywhere", ADD),
        ("refuses-an-answer", "input.retry", ASK),
        ("refuses-a-legacy-answer", "input.retry", ASK),
        ("refuses-a-legacy-answer", "tools.works", ASK),
        ("refuses-a-sample", "input.declined", ASK),
        ("needs-a-url", "tools.works", ASK),
        ("builds-a-uri", "resources.uris", ADD),
        ("lists-by-client", "tools.call", ASK),
        ("one-thing-at-a-time", "cancellation", WAIT),
    ],
)
def test_what_the_specification_allows_is_no_fault(peculiarity, check_id, call):
    report = examine(
        sample_server(peculiarity),
        only=check_id,
        calls=[call],
        required_revisions=tuple(FAULTS[peculiarity][2]),
    )
    assert failures(report) == set()
    assert ids_with(report, Status.PASSED)


def test_a_uri_that_a_template_covers_is_not_taken_for_unknown():
    report = examine(sample_server("serves-any-uri"), only="resources.unknown")
    assert "a template may cover" in outcome_of(report, "resources.unknown").skip_reason


def test_a_task_may_fail_on_a_made_up_answer():
    report = examine(sample_server("refuses-a-legacy-answer"), only="tasks.result", calls=[LATER])
    assert outcome_of(report, "tasks.result").status is Status.PASSED


def test_a_call_may_name_a_tool_that_an_earlier_call_brings():
    report = examine(sample_server("lists-after-a-call"), only="tools.call", calls=[ADD, ASK])
    assert outcome_of(report, "tools.call").status is Status.PASSED


def test_no_listed_tool_is_called_unasked():
    # This server exits when its tool is called.
    report = examine(sample_server("tools.call"), calls=())
    assert failures(report) == set()
    assert "--call" in outcome_of(report, "tools.call").skip_reason
