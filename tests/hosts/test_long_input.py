"""Long input neither stalls a hook nor silences it."""

import json

import pytest

from tests.hosts.test_hook_tool import served
from tests.hosts.test_hooks import DECISION, PROBLEM, PROMPT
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


def test_large_thoughts_that_wait_for_the_index_silence_nothing(start):
    server = start()
    server.decide("export", PROBLEM, DECISION)
    server.think("A log follows.", sessionId="log")
    for number in range(2, 8):
        server.think(" ".join(f"w{number}x{it}" for it in range(60_000)), number, sessionId="log")
    assert DECISION in str(served(server, "prompt", prompt=PROMPT))
