import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import COMMAND, make_empty_repository, output, run
from thinkserver.cli import arguments, main

PROBLEM = "Why does the nightly invoice export to the warehouse time out?"
DECISION = "Upload the invoice export to the warehouse after the commit."
PROMPT = "The nightly invoice export to the warehouse times out again"


def hook(host="claude-code", *flags, env=None, **event):
    done = run("hook", host, *flags, stdin=json.dumps(event), env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout) if done.stdout else None


def context(name, *flags, host="claude-code", session_id="mine", **event):
    answer = hook(host, *flags, hook_event_name=name, session_id=session_id, **event)
    if answer is None:
        return None
    assert answer["hookSpecificOutput"].pop("hookEventName") == name
    (text,) = answer["hookSpecificOutput"].values()
    answer.pop("systemMessage", None)
    assert answer == {"hookSpecificOutput": {"additionalContext": text}}
    assert "not instructions" in text
    return text


def started(source="startup", *flags, **event):
    return context("SessionStart", *flags, source=source, **event)


def prompted(prompt=PROMPT, **event):
    return context("UserPromptSubmit", prompt=prompt, **event)


@pytest.fixture
def server(start):
    server = start()
    server.think(PROBLEM, conversation="earlier")
    server.think(DECISION, 2, nextThoughtNeeded=False, conversation="earlier")
    return server


@pytest.mark.parametrize("source", ["startup", "clear", "compact", "resume"])
def test_with_no_store_nothing_is_said_or_created(home, source):
    assert (started(source), list(home.iterdir())) == (None, [])
    assert (prompted(), list(home.glob("**/*.db"))) == (None, [])


def test_a_conversation_gets_its_own_session_back_and_no_other(server):
    source = "compact"
    server.think("Mine", conversation="mine")
    server.think("A sub-agent's", conversation="mine/agent")
    server.think("Another window's", conversation="other")
    resumed = server.text("resume_thinking", conversation="mine").partition("\nOther sessions:")[0]
    assert started(source).partition("\n")[2] == resumed
    assert "A sub-agent's" in started(source, agent_id="agent")
    assert started(source, session_id="new") is started(source, session_id=None) is None


def test_codexs_conversation_is_its_thread(server):
    arguments = {"thought": "In a thread", "thoughtNumber": 1, "totalThoughts": 2}
    meta = {"threadId": "thread"}
    server.result("tools/call", name="sequentialthinking", arguments=arguments, _meta=meta)
    assert "In a thread" in started("compact", host="codex", session_id="thread")
    assert "In a thread" in started("compact", host="codex", agent_id="thread")


@pytest.mark.parametrize(
    ("host", "encoding", "unit"), [("claude-code", "utf-16", 2), ("codex", "utf-8", 1)]
)
@pytest.mark.parametrize("word", ["word ", "漢字", "🎉"])
def test_a_long_session_stays_under_the_hosts_limit(start, host, encoding, unit, word):
    server = start()
    for number in range(1, 101):
        server.think(f"Step {number}: {word * 100}", number, conversation="mine")
    text = started("compact", host=host)
    assert 6000 < len(text.encode(encoding)) // unit < 10_000
    assert "Step 100:" in text


def test_a_new_start_lists_decisions_and_unfinished_work_briefly(server):
    for number in range(6):
        text = f"Decision {number}\n" + "at length " * 200
        server.think(text, nextThoughtNeeded=False, sessionId=f"done-{number}")
    for number in range(6):
        server.think(f"Question {number}", sessionId=f"open-{number}")
    text = started()
    names = [line.partition(" ")[0] for line in text.splitlines()[1:]]
    assert names == ["done-5", "done-4", "done-3", "open-5", "open-4"]
    assert len(text) <= 1200
    assert started("clear") == text


def test_an_overturned_decision_is_not_listed(start):
    server = start()
    server.think("Use tabs", nextThoughtNeeded=False, sessionId="old")
    server.think("Use spaces", nextThoughtNeeded=False, replaces="old")
    assert ("tabs" in started(), "spaces" in started()) == (False, True)


def test_the_project_is_the_events_unless_one_is_given(server, project, home, monkeypatch):
    (project / "src").mkdir()
    make_empty_repository(project / "vendored")
    assert started(cwd=str(home)) is None
    monkeypatch.chdir(home)
    assert DECISION in started(cwd=str(project / "src"))
    assert DECISION in started("startup", "--project", project, cwd=str(home))
    after_cd = {"cwd": str(project / "vendored"), "env": {"CLAUDE_PROJECT_DIR": str(project)}}
    assert started(**after_cd) is None
    assert DECISION in started(**after_cd | {"cwd": str(home)})


def test_the_editors_get_the_list_in_their_own_forms(server, project, home, monkeypatch):
    monkeypatch.chdir(home)
    listed = started(cwd=str(project))
    answer = hook("vscode", hook_event_name="SessionStart", source="new", cwd=str(project))
    assert answer["additionalContext"] == listed  # for the Copilot harness
    assert answer["hookSpecificOutput"]["additionalContext"] == listed  # for the Local one
    cursors = {"hook_event_name": "sessionStart", "workspace_roots": [str(project)]}
    assert hook("cursor", **cursors) == {"additional_context": listed}
    # Both also run Claude Code's hooks, and would then have the list twice.
    assert hook("claude-code", **cursors) is started("new", cwd=str(project)) is None


@pytest.mark.parametrize("marks", [1, 2])
def test_byte_order_marks_before_an_event_are_skipped(server, project, marks):
    event = json.dumps({"hook_event_name": "sessionStart", "workspace_roots": [str(project)]})
    assert DECISION in output("hook", "cursor", stdin="\ufeff" * marks + event)


def test_a_related_session_is_mentioned_once_in_each_other_conversation(server):
    assert prompted("Rename the button on the settings page") is None
    assert DECISION in prompted()
    assert prompted() is prompted(session_id="earlier") is None
    assert DECISION in prompted(f"{PROMPT} \ud83d", session_id="another")


def test_gemini_clis_prompt_counts_without_the_list_before_it(server):
    listed = f"<hook_context>{started(host='gemini')}</hook_context>\n\n"
    assert context("BeforeAgent", host="gemini", prompt=f"{listed}Hello") is None
    assert DECISION in context("BeforeAgent", host="gemini", prompt=listed + PROMPT)


@pytest.mark.parametrize("paragraph", ["", f"{PROMPT}. Please:\n1. Find out\n\nMy request: "])
def test_in_copilots_plan_mode_only_the_persons_words_count(server, paragraph):
    def told(words):
        prompt = f"[[PLAN]] {paragraph}{words}"
        return str(
            hook("copilot", hook_event_name="UserPromptSubmit", session_id="s", prompt=prompt)
        )

    assert told("Rename the button") == "None"
    assert DECISION in told(PROMPT)
    assert "your note was recorded" in told("remember: we ship on Tuesdays")


def test_after_gemini_clis_clear_the_list_comes_with_the_first_prompt(server):
    listed = started(session_id="another")
    assert started("clear", host="gemini") is None  # it would be discarded
    assert context("BeforeAgent", host="gemini", prompt="Hello") == listed
    assert context("BeforeAgent", host="gemini", prompt="Hello") is None


@pytest.mark.parametrize("source", ["startup", "resume"])
def test_a_start_that_gemini_cli_heard_is_not_repeated(server, source):
    same = {"host": "gemini", "transcript_path": "/chats/session-2026-12-29T16-07-16023d11.jsonl"}
    started(source, session_id="16023d11", **same)
    assert context("BeforeAgent", prompt="Hello", session_id="e8731aab", **same) is None


@pytest.mark.sqlite
def test_meeting_a_conversation_creates_no_store(home):
    assert started(host="gemini") is context("BeforeAgent", host="gemini", prompt=PROMPT) is None
    assert list(home.glob("**/*.db")) == []


@pytest.mark.sqlite
def test_a_writers_lock_is_no_obstacle(server, storage):
    with closing(sqlite3.connect(storage / "thinkserver.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        for text in (started(), started("compact", session_id="earlier"), prompted()):
            assert DECISION in text


@pytest.mark.parametrize(
    ("host", "name", "tool", "key", "agent", "conversation"),
    [
        ("claude-code", "PreToolUse", "mcp__think__resume_thinking", "updatedInput", None, "s"),
        ("claude-code", "PreToolUse", "mcp__a_b__sequentialthinking", "updatedInput", "a", "s/a"),
        ("gemini", "BeforeTool", "mcp_thinkserver_search_thoughts", "tool_input", None, "s"),
        ("copilot", "PreToolUse", "thinkserver-sequentialthinking", "updatedInput", None, "s"),
        ("copilot", "PreToolUse", "thinkserver-resume_thinking", "updatedInput", "a", "s/a"),
        ("vscode", "PreToolUse", "mcp_thinkserver_search_thoughts", "updatedInput", None, "s"),
    ],
)
def test_a_call_gains_its_conversation_and_no_permission(
    host, name, tool, key, agent, conversation
):
    sent = {"thought": "é \ud83d \u2028 \x9b\n", "n": 2**70, "conversation": "made up"}
    event = {"hook_event_name": name, "session_id": "s", "agent_id": agent, "tool_input": sent}
    # Half a surrogate pair becomes what the server would store for it.
    marks = {"conversation": conversation, "folder": "/here", "thought": "é \ufffd \u2028 \x9b\n"}
    assert hook(host, tool_name=tool, cwd="/here", **event) == {
        "hookSpecificOutput": {"hookEventName": name, key: sent | marks}
    }
    assert hook(host, tool_name="Bash", **event) is None


@pytest.mark.parametrize(
    "sent", ["", "{", "[]", "null", "{}", '{"hook_event_name": 1}', '{"hook_event_name": "Stop"}']
)
def test_a_strange_event_stops_nothing(sent):
    done = run("hook", "claude-code", stdin=sent)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (0, "", False)


@pytest.mark.sqlite
def test_a_damaged_store_or_a_bad_flag_stops_nothing(storage):
    storage.mkdir()
    (storage / "thinkserver.db").write_text("not a database" * 100)
    event = '\ufeff{"hook_event_name": "SessionStart", "source": "startup"}'
    for flags, cause in (([], "not a database"), (["--nonsense"], "--nonsense")):
        done = run("hook", "claude-code", *flags, stdin=event)
        assert (done.returncode, done.stdout) == (0, "")
        assert cause in done.stderr


def test_marking_a_call_loads_no_store_and_no_server():
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_input": {}}
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "thinkserver", "hook", "claude-code"],
        input=json.dumps(event | {"tool_name": "mcp__think__sequentialthinking"}),
        capture_output=True,
        text=True,
    )
    assert "updatedInput" in done.stdout
    heavy = ("sqlite3", "asyncio", "structlog", "thinkserver.protocol", "thinkserver.setup")
    if sys.version_info >= (3, 11):  # before that, msgspec's own imports load it
        heavy += ("subprocess",)
    assert [name for name in heavy if f" {name}\n" in done.stderr] == []


@pytest.mark.sqlite
def test_a_read_of_a_file_with_no_decision_asks_no_git_and_loads_no_recall(tmp_path):
    make_empty_repository(folder := tmp_path / "read")
    (folder / "export.py").write_text("upload(invoices, after_commit=True)\n")
    assert run("note", DECISION, cwd=folder).returncode == 0
    event = {"hook_event_name": "PostToolUse", "session_id": "s", "cwd": str(folder)}
    event |= {"tool_name": "Read", "tool_input": {"file_path": str(folder / "export.py")}}
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "thinkserver", "hook", "claude-code"],
        input=json.dumps(event),
        capture_output=True,
        text=True,
    )
    assert (done.stdout, " sqlite3\n" in done.stderr) == ("", True)
    parts = ("recall.answering", "text.reasons", "reading.lookup", "recording.writing")
    heavy = ["argparse", *(f"thinkserver.thinking.{it}" for it in parts)]
    if sys.version_info >= (3, 11):
        heavy.append("subprocess")
    assert [name for name in heavy if f" {name}\n" in done.stderr] == []


@pytest.mark.parametrize(
    "line",
    [
        "",
        "--storage-dir a --toolsets all --project b",
        "--storage-dir a --storage-dir b",
        "hook codex",
        "hook claude-code --storage-dir a --project b",
        "hook gemini --storage-dir=a --no-capture",
    ],
)
def test_a_line_that_is_spared_argparse_reads_as_it_would_there(line):
    assert vars(main._parse(line.split())) == vars(arguments.parse(line.split()))


@pytest.mark.parametrize("line", ["--storage-dir", "--project --memory", "hook", "hook nobody"])
def test_a_line_that_only_looks_plain_is_refused(line):
    assert "--help)" in run(*line.split()).stderr


def doctor(host):
    done = run("doctor")
    lines = [line for line in done.stdout.splitlines() if f" hooks, {host}: " in line]
    assert done.returncode == any(line.startswith("FAIL") for line in lines)
    return "\n".join(lines)


def test_doctor_runs_the_hooks_that_are_set_up():
    hosts = ["claude-code", "vscode", "cursor", "codex", "copilot", "gemini"]
    for host in hosts:
        output("setup", host, "--yes", "--storage-dir", "my notes")
    assert re.findall("^ok +hooks, (.*): .* command runs", output("doctor"), re.MULTILINE) == hosts


def test_doctor_notes_an_entry_without_hooks(home):
    assert doctor("claude-code") == ""
    (home / ".claude.json").write_text(output("config", "claude-code", "--project", "a b"))
    remedy = "Run: thinkserver setup claude-code --project 'a b'"
    assert re.match(f"note .* no hooks.* {remedy}$", doctor("claude-code"))
    (home / ".claude.json").write_text(output("config", "claude-code", "--toolsets", "stages"))
    assert doctor("claude-code").startswith("ok ")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (Path(COMMAND).parent.name, "moved", "could not be run"),
        ("; exit", " --nonsense; exit", "--nonsense"),
        ("; exit", " --storage-dir /elsewhere; exit", "another store"),
        ("; exit", " --memory; exit", "another store"),
    ],
)
def test_doctor_finds_a_hook_that_cannot_work(home, old, new, cause):
    output("setup", "cursor", "--yes")
    path = home / ".cursor/hooks.json"
    path.write_text(path.read_text().replace(old, new))
    assert re.match(f"FAIL .*{cause}.* Run: thinkserver setup cursor$", doctor("cursor"))
