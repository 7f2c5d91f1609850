"""thinkserver and the fixture built on it pass every check but the one named deviation."""

import sys

import pytest

from conformance.harness.protocol import REVISIONS
from tests.harness.support import examine, failures

SERVERS = {
    toolsets: ["thinkserver", "--memory", "--toolsets", toolsets]
    for toolsets in ("core", "reference", "planning", "stages", "all")
} | {"fixture": ["conformance.fixture"]}


@pytest.mark.parametrize("module_and_arguments", SERVERS.values(), ids=list(SERVERS))
def test_only_the_unknown_tool_deviates(module_and_arguments):
    report = examine([sys.executable, "-m", *module_and_arguments], calls=())
    assert report.conforms
    assert failures(report) == {"tools.unknown-is-error"}
    assert report.survey.revisions == list(REVISIONS)
    assert report.survey.framings == ["lines", "content-length"]
