"""What the official SDK makes of a sound server is no fault."""

import sys

import pytest

from conformance.harness.outcome import Status
from conformance.harness.protocol import MODERN
from tests.harness.support import examine, outcome_of


@pytest.mark.needs("rust")
def test_a_prompt_may_raise_for_an_argument_that_the_harness_made_up(monkeypatch):
    # The SDK's installed bytecode saves most of a start.
    monkeypatch.delenv("PYTHONPYCACHEPREFIX")
    command = [sys.executable, "-B", "-m", "tests.harness.sdk_server"]
    report = examine(command, only="prompts", calls=(), required_revisions=MODERN)
    assert outcome_of(report, "prompts.get").status is Status.PASSED
    assert outcome_of(report, "prompts.works").status is Status.PASSED
    (advice,) = outcome_of(report, "prompts.guessed").findings
    assert '"language":"1"' in advice.violation.sent
    assert "-32603" in advice.violation.received
