"""Cursor was not run. These events are as the hook runner in its SDK, 1.5.3, puts them together."""

import json
import re

import pytest

from tests.hosts.test_hooks import DECISION, PROBLEM, PROMPT, hook
from tests.support import output

VAGUE = "Partners wrote to support about invoice layout, warehouse colours and nightly spacing"


@pytest.fixture
def cursor(project, home, monkeypatch):
    def send(name, conversation="mine", **event):
        common = {"conversation_id": conversation, "generation_id": "g", "transcript_path": None}
        with monkeypatch.context() as patch:
            patch.chdir(home)
            roots = [str(project)]
            return hook("cursor", hook_event_name=name, workspace_roots=roots, **common, **event)

    return send


@pytest.fixture
def server(start, cursor, project):
    """A decision, and a file that it wrote."""
    server = start()
    server.think(PROBLEM, conversation="earlier")
    server.think(DECISION, 2, nextThoughtNeeded=False, conversation="earlier")
    (project / "a.py").write_text("upload_after_commit = True\n")
    assert cursor("postToolUse", "earlier", **used("Write", project)) is None
    return server


def used(tool, project):
    path = project / "a.py"
    content = {"content": path.read_text()} if tool == "Write" else {}
    return {"tool_name": tool, "tool_input": {"file_path": str(path)} | content}


def said(answer):
    assert list(answer) == ["additional_context"]
    return answer["additional_context"]


def test_a_prompt_gets_the_related_line_once(server, cursor):
    assert DECISION in said(cursor("beforeSubmitPrompt", prompt=PROMPT, attachments=[]))
    assert cursor("beforeSubmitPrompt", prompt=PROMPT, attachments=[]) is None


@pytest.mark.parametrize("tool", ["Read", "Write"])
def test_a_file_brings_its_decision_where_the_prompt_did_not(server, cursor, project, tool):
    assert cursor("beforeSubmitPrompt", prompt=VAGUE) is None
    assert DECISION in said(cursor("postToolUse", **used(tool, project)))


@pytest.mark.parametrize(
    ("kind", "is_interrupt", "is_told"),
    [("error", False, True), ("error", True, False), ("permission_denied", False, False)],
)
def test_only_a_command_that_ran_has_failed(server, cursor, kind, is_interrupt, is_told):
    failure = {"error_message": PROMPT, "failure_type": kind, "is_interrupt": is_interrupt}
    answer = cursor("postToolUseFailure", tool_name="Shell", cwd="", **failure)
    assert (DECISION in str(answer)) == is_told


def test_a_call_gains_its_conversation_and_no_permission(cursor, project):
    answer = cursor("preToolUse", tool_name="MCP:sequentialthinking", tool_input={"thought": "a"})
    marked = {"thought": "a", "conversation": "mine", "folder": str(project)}
    assert answer == {"updated_input": marked}
    assert cursor("preToolUse", tool_name="Shell", tool_input={}) is None


def test_hooks_run_for_no_other_tool_and_never_fail_closed(home):
    output("setup", "cursor", "--yes")
    text = (home / ".cursor/hooks.json").read_text()
    tools = ["Read", "ReadLints", "Write", "TodoWrite", "Shell", "MCP:search_thoughts", "MCP:Read"]
    assert {
        event: [tool for tool in tools if re.search(item["matcher"], tool)]
        for event, (item,) in json.loads(text)["hooks"].items()
        if "Tool" in event
    } == {
        "preToolUse": ["MCP:search_thoughts"],
        "postToolUse": ["Read", "Write"],
        "postToolUseFailure": ["Shell"],
    }
    assert "failClosed" not in text
