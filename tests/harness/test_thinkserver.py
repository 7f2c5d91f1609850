"""thinkserver and the fixture built on it pass every check but the one named deviation."""

import sys

import pytest

from conformance.harness.outcome import Status
from conformance.harness.protocol import MODERN, REVISIONS
from conformance.harness.session import ToolCall
from tests.harness.support import examine, failures, ids_with
from tests.support import step

STEP = ToolCall("sequentialthinking", step())
FIXTURE_TOOLS = (
    "test_multiple_content_types",
    "test_tool_with_logging",
    "test_elicitation_sep1330_enums",
    "test_input_required_result_multiple_inputs",
    "test_input_required_result_multi_round",
)
DEVIATION = {"tools.unknown-is-error"}


def thinkserver(toolsets):
    return [sys.executable, "-m", "thinkserver", "--memory", "--toolsets", toolsets]


def test_thinkserver_passes_under_every_revision():
    report = examine(thinkserver("all"), calls=[STEP])
    assert report.conforms
    assert failures(report) == DEVIATION
    assert "tools.validates-arguments" in ids_with(report, Status.PASSED)
    assert report.survey.revisions == list(REVISIONS)
    assert report.survey.framings == ["lines", "content-length"]


@pytest.mark.parametrize("toolsets", ["core", "reference", "planning", "stages"])
def test_each_toolset_passes_alone(toolsets):
    report = examine(thinkserver(toolsets), calls=(), required_revisions=MODERN)
    assert failures(report) == DEVIATION


def test_the_fixture_passes_with_tools_that_ask_for_input():
    command = [sys.executable, "-m", "conformance.fixture"]
    calls = [ToolCall(name, {}) for name in FIXTURE_TOOLS]
    report = examine(command, calls=calls, required_revisions=REVISIONS[:2])
    assert failures(report) == DEVIATION
    assert {"input.completes", "input.altered-state"} <= ids_with(report, Status.PASSED)
