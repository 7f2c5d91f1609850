"""Resolving these paths would outlast the suite's time limit."""

import json

import pytest

from tests.support import output

DEEP = "/a" * 500_000


@pytest.mark.parametrize("field", ["cwd", "prompt"])
def test_a_path_that_cannot_exist_silences_no_hook(project, field):
    output("note", "The nightly invoice export uploads to the warehouse after the commit.")
    prompt = "The nightly invoice export to the warehouse times out again"
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": prompt}
    event[field] = {"cwd": f"{project}{DEEP}", "prompt": f"{prompt}\n@a{DEEP}"}[field]
    assert "after the commit" in output("hook", "claude-code", stdin=json.dumps(event))


def test_nor_does_it_lose_a_thought(start, project):
    start().think("Kept", folder=f"{project}{DEEP}")
    assert "Kept" in output("show")
