"""The hooks that `setup --url` writes, answered by replicas with a login."""

import json

import pytest

from tests.hosts.test_hook_tool import TOOL, answer_in, filled
from tests.hosts.test_hooks import DECISION, PROBLEM, PROMPT
from tests.support import commit, make_repository, output
from tests.team.support import PUBLIC_URL, Client, sql

pytestmark = pytest.mark.team

PROJECT = "github.com/org/repo"


def test_a_teammates_decision_comes_unasked(replica, url, issuer, project, home):
    commit(make_repository(project, f"https://{PROJECT}"), {"src/export.py": "", "src/db.py": ""})
    output("setup", "claude-code", "--yes", "--url", f"{PUBLIC_URL}/{PROJECT}")
    (manifest,) = home.rglob("plugin.json")
    hooks = json.loads(manifest.read_text())["hooks"]
    server, sent = replica(url), []

    def told(client, name, conversation, to=server, **event):
        event |= {"hook_event_name": name, "session_id": conversation, "cwd": str(project / "src")}
        sent.append(filled(hooks[name][0]["hooks"][0]["input"], event))
        return str(answer_in(client.result(to, TOOL, **sent[-1])) or "")

    def working(client, conversation, tool, path="src/export.py"):
        given = {"file_path": str(project / path), "content": "CONTENT", "new_string": "CONTENT"}
        event = {"tool_input": given, "tool_response": {"originalFile": "CONTENT"}}
        return told(client, "PostToolUse", conversation, tool_name=tool, **event)

    ann = Client(issuer.token(sub="ann"), PROJECT)
    ann.think(server, f"{PROBLEM} Is it db.py?", conversation="a")
    ann.think(server, DECISION, 2, nextThoughtNeeded=False, conversation="a")
    working(ann, "a", "Write", ".claude/worktrees/w/src/export.py")
    working(ann, "a", "Write", "../outside.py")
    assert sql(url, "SELECT path FROM mentions WHERE resolved") == ["src/export.py"]
    for path in ("src/export.py", "src/db.py"):
        assert DECISION in output("why", path, "--store", url)
    assert DECISION in told(ann, "SessionStart", "a", source="compact")

    bob = Client(issuer.token("think:read:*", sub="bob"), PROJECT)
    first = told(bob, "UserPromptSubmit", "b", prompt="Hello, wombat")
    assert ("latest sessions" in first, "by ann" in first) == (True, True)
    assert told(bob, "UserPromptSubmit", "b", replica(url), prompt="Hello again") == ""
    assert DECISION in told(bob, "UserPromptSubmit", "b", prompt=PROMPT)
    for tool in ("Read", "Edit"):
        told(bob, "UserPromptSubmit", tool, prompt=PROMPT)
        sql(url, "DELETE FROM told")
        assert DECISION in working(bob, tool, tool)
    assert "NOT recorded" in told(bob, "UserPromptSubmit", "b", prompt="remember: wombat")

    elsewhere = Client(issuer.token("think:write:beta", sub="ann"), "beta")
    assert told(elsewhere, "UserPromptSubmit", "a", prompt=PROMPT) == ""
    assert told(elsewhere, "SessionStart", "a", source="compact") == ""
    assert told(elsewhere, "SessionStart", "a", source="resume") == ""
    assert told(elsewhere, "SubagentStart", "a", agent_id="x") == ""
    assert working(elsewhere, "a", "Read") == working(elsewhere, "a", "Edit", "b.py") == ""
    assert "b.py" not in sql(url, "SELECT path FROM mentions WHERE resolved")

    assert "CONTENT" not in str(sent)
    assert "wombat" not in server.log()
    for table in sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'thinkserver'"):
        assert "wombat" not in str(sql(url, f"SELECT row::text FROM {table} row"))
