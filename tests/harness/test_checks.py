"""Every check passes on a sound server and fails on a broken one."""

import pytest

from conformance.harness.checks import CHECKS
from conformance.harness.outcome import Status
from conformance.harness.protocol import LEGACY, MODERN, REVISIONS
from conformance.harness.schemas import Schemas
from tests.harness.broken_server import FAULTS
from tests.harness.support import (
    IMPATIENT,
    PATIENT,
    examine,
    failures,
    ids_with,
    outcome_of,
    sample_server,
)

CHECK_IDS = {check.id for check in CHECKS}
CHECK_FAULTS = {fault: fault.partition(":")[0] for fault in FAULTS if "." in fault}
SHOWN_BY_WAITING = {"stdio.exits-at-eof", "stdio.exits-at-eof-legacy", "stdio.joined-messages"}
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


def test_every_check_has_a_fault_to_catch():
    assert set(CHECK_FAULTS.values()) == CHECK_IDS


@pytest.mark.parametrize(("fault", "check_id"), CHECK_FAULTS.items(), ids=list(CHECK_FAULTS))
def test_a_check_catches_its_fault(fault, check_id, schema_folder):
    report = examine(
        sample_server(fault),
        only=None if fault in EASILY_MISPLACED else check_id,
        schemas=Schemas(schema_folder) if check_id == "results.json-schema" else None,
        timeout=IMPATIENT if check_id in SHOWN_BY_WAITING else PATIENT,
    )
    assert check_id in failures(report)
    assert outcome_of(report, check_id).findings[0].violation.received
    assert {o.check.id for o in report.outcomes if o.fails_the_run} <= {check_id}


def test_a_sound_server_of_both_eras_passes_everything(schema_folder):
    report = examine(sample_server("none", *REVISIONS), schemas=Schemas(schema_folder))
    assert report.survey.revisions == list(REVISIONS)
    assert report.survey.framings == ["lines", "content-length"]
    assert ids_with(report, Status.PASSED) == CHECK_IDS - {"versions.named-in-refusal"}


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


def test_structured_content_is_validated_in_full_with_schemas(schema_folder):
    check_id = "tools.structured-content"
    command = sample_server("wrong-output-type")
    assert failures(examine(command, only=check_id, schemas=Schemas(schema_folder))) == {check_id}


def test_no_listed_tool_is_called_unasked():
    # This server exits when its tool is called.
    report = examine(sample_server("tools.call"), calls=())
    assert failures(report) == set()
    assert "--call" in outcome_of(report, "tools.call").skip_reason
