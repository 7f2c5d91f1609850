"""thinkserver passes every check but its one named deviation."""

import sys

import pytest

from conformance.harness.protocol import REVISIONS
from tests.harness.support import examine, failures


@pytest.mark.parametrize("toolsets", ["core", "reference", "planning", "stages", "all"])
def test_only_the_unknown_tool_deviates(toolsets):
    command = [sys.executable, "-m", "thinkserver", "--memory", "--toolsets", toolsets]
    report = examine(command, calls=())
    assert report.conforms
    assert failures(report) == {"tools.unknown-is-error"}
    assert report.survey.revisions == list(REVISIONS)
    assert report.survey.framings == ["lines", "content-length"]
