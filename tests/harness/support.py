"""Ways to start the sample servers and to read what the harness made of them."""

import sys

from conformance.harness.checks import CHECKS
from conformance.harness.outcome import Status
from conformance.harness.runner import Plan, run
from conformance.harness.session import ToolCall

# Generous, since no test that uses it waits for it to pass.
PATIENT = 20.0
# For the tests that must wait: still dozens of times what a reply takes.
IMPATIENT = 1.5
ADD = ToolCall("add", {"numbers": [1, 2]})
ASK = ToolCall("ask", {"numbers": []})
LATER = ToolCall("later", {"numbers": []})
# Twelve ticks, with progress: just long enough to be cancelled.
WAIT = ToolCall("wait", {"numbers": [12, 1]})


def sample_server(fault="none", *revisions):
    # Hundreds of these start, and with -m each would compile the module anew.
    program = "from tests.harness.broken_server import main; main()"
    return [sys.executable, "-S", "-c", program, fault, *revisions]


def examine(command, *, only=None, calls=(ADD,), timeout=PATIENT, **options):
    checks = [check for check in CHECKS if only in (None, check.id, check.topic)]
    return run(Plan(command, checks, list(calls), timeout, **options))


def outcome_of(report, check_id):
    return next(outcome for outcome in report.outcomes if outcome.check.id == check_id)


def ids_with(report, status):
    return {outcome.check.id for outcome in report.outcomes if outcome.status is status}


def failures(report):
    return ids_with(report, Status.FAILED)
