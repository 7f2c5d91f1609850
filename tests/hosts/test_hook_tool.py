"""The running server answers hooks, and follows the agent from one work tree to another."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.hosts.test_hooks import DECISION, PROBLEM, PROMPT, hook, started
from tests.support import commit, git, listed, make_repository, modern_call, output, step
from tests.transports.test_http import post_modern, serve  # noqa: F401 - a fixture
from thinkserver.hosts.claude_code import CLAUDE_CODE

TOOL = "thinkserver_hook"


def filled(template, event):
    """As Claude Code fills a hook's input: every value as text, and a missing one as none."""
    if isinstance(template, dict):
        return {key: filled(each, event) for key, each in template.items()}
    if not (field := re.fullmatch(r"\$\{(.*)\}", template)):
        return template
    for key in field[1].split("."):
        event = event.get(key, "") if isinstance(event, dict) else ""
    return event if isinstance(event, str) else json.dumps(event)


def arguments(trigger, **event):
    hooks = [it for it in CLAUDE_CODE.hooks if it.trigger == trigger]
    hook = next((it for it in hooks if event.get("tool_name") in it.matcher.split("|")), hooks[0])
    event = {"hook_event_name": hook.event, "session_id": "mine"} | event
    return {"host": "claude-code", "event": filled(hook.template, event)}


def answer_in(result):
    assert not result["isError"]
    return json.loads(result["content"][0]["text"]) if result["content"] else None


def served(server, trigger, **event):
    return answer_in(server.call(TOOL, arguments(trigger, **event)))


def think(server, text, number=1, more=None, **event):
    call = {
        "tool_name": "mcp__t__sequentialthinking",
        "tool_input": step(text, number, **more or {}),
    }
    marked = served(server, "tool", **call, **event)["hookSpecificOutput"]
    assert list(marked) == ["hookEventName", "updatedInput"]
    return server.data("sequentialthinking", **marked["updatedInput"])


def test_the_tool_is_not_listed_and_answers_as_the_command_does(start):
    server = start()
    assert TOOL not in json.dumps(server.result("tools/list"))
    assert '"folder"' not in json.dumps(server.result("tools/list"))
    server.decide("export", PROBLEM, DECISION)
    answer = served(server, "prompt", prompt=PROMPT)
    assert DECISION in answer["hookSpecificOutput"]["additionalContext"]
    assert hook(hook_event_name="UserPromptSubmit", session_id="other", prompt=PROMPT) == answer
    assert hook(hook_event_name="UserPromptSubmit", session_id="mine", prompt=PROMPT) is None


def test_a_server_in_memory_recalls_too(start, home):
    server = start("--memory")
    think(server, "The task")
    assert "The task" in str(served(server, "renewal", source="compact"))
    wrapped = "<ide_opened_file>a.py</ide_opened_file>\nremember: we deploy on Tuesdays"
    assert "your note was recorded" in served(server, "prompt", prompt=wrapped)["systemMessage"]
    assert "we deploy on Tuesdays" in str(served(server, "renewal", source="clear"))
    assert list(home.iterdir()) == []


@pytest.mark.sqlite
def test_nothing_makes_it_fail_or_wait(start, storage):
    server = start()
    server.decide("export", PROBLEM, DECISION)
    strange = [{}, {"host": []}, {"host": "claude-code", "event": 1}]
    strange += [
        arguments("work", tool_name="Edit", tool_input=it) for it in ("{", [], {"edits": 1})
    ]
    strange += [arguments("prompt", prompt="@\0 \ud83d", cwd="/\0", transcript_path="\0")]
    assert [answer_in(server.call(TOOL, each)) for each in strange] == [None] * len(strange)
    with closing(sqlite3.connect(storage / "thinkserver.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        assert DECISION in str(served(server, "prompt", prompt=PROMPT))


def test_an_edit_is_neither_stored_nor_logged(start, project, storage):
    server = start("--log-level", "debug")
    think(server, "The task")
    secret = "launch_code = 'GIRAFFE_PINEAPPLE'"
    edit = {"file_path": str(project / "a.py"), "content": secret}
    served(
        server, "work", tool_name="Write", tool_input=edit, tool_response={"originalFile": secret}
    )
    served(server, "work", tool_name="Write", tool_input=json.dumps(edit)[:-1])
    server.stop()
    assert "the hook gave nothing" in server.stderr()
    kept = b"".join(path.read_bytes() for path in storage.rglob("*") if path.is_file())
    assert b"giraffe" not in (kept + server.stderr().encode()).lower()


def test_a_decision_in_a_work_tree_has_its_branch_commit_and_files(start, project):
    commit(project, {})
    server, tree = start(), project / ".claude/worktrees/trial"
    git(project, "worktree", "add", "-b", "trial", tree)
    head = commit(tree, {"src/only_here.py": ""})
    concluding = {"nextThoughtNeeded": False, "sessionId": "cache"}
    think(server, "Keep it in src/only_here.py", more=concluding, cwd=str(tree / "src"))
    assert head in output("export", "cache", cwd=tree)
    assert "on git branch trial" in started()
    assert "Keep it in" in output("why", "src/only_here.py", cwd=tree)


def test_after_a_cd_the_server_and_the_hooks_use_one_repository(start, project, tmp_path):
    make_repository(added := tmp_path / "added")
    make_repository(project / "vendored")
    server, env = start(), {"CLAUDE_PROJECT_DIR": str(project)}
    for folder in (added, project / "vendored", tmp_path):
        think(server, f"In {folder.name}", cwd=str(folder))
        assert f"In {folder.name}" in started(cwd=str(folder), env=env)
        assert f"In {folder.name}" in str(
            served(server, "renewal", source="clear", cwd=str(folder))
        )
    assert (len(listed(cwd=added)), len(listed(cwd=project / "vendored")), len(listed())) == (
        1,
        1,
        1,
    )
    think(start("--project", project), "It stays", cwd=str(added))
    assert (len(listed(cwd=added)), len(listed())) == (1, 2)


@pytest.fixture
def transcript(tmp_path):
    """Of a long fork of a fork."""
    turns = [f'{{"requestSessionId":"{name}"}}' for name in ("oldest", "parent", "mine")]
    (path := tmp_path / "mine.jsonl").write_text("\n".join([turns[0], " " * 2**22, *turns[1:]]))
    return str(path)


def test_a_fork_goes_on_from_its_parent(start, transcript):
    server = start()
    session = think(server, "The task", session_id="parent")["sessionId"]
    assert served(server, "prompt", prompt="Go on", transcript_path=f"{transcript}.not-yet") is None
    assert think(server, "Step two", 2, transcript_path=transcript)["sessionId"] == session


def test_a_fork_that_took_no_step_gets_its_parents_task_after_a_compaction(start, transcript):
    start().think("The task", conversation="parent")
    assert "The task" in started("compact", transcript_path=transcript)


def test_over_http_the_callers_paths_count_for_nothing(serve, start, tmp_path, transcript):  # noqa: F811
    def call(name, sent):
        return post_modern(client, modern_call(name, sent)).json()["result"]

    make_repository(other := tmp_path / "other")
    start(cwd=other).think("Private", conversation="parent")
    client, paths = serve(), {"cwd": str(other), "transcript_path": transcript}
    for source in ("clear", "compact"):
        assert answer_in(call(TOOL, arguments("renewal", source=source, **paths))) is None
    assert "Private" not in str(call("resume_thinking", {"folder": str(other)}))
    call("sequentialthinking", step("Served", folder=str(other)))
    assert "Served" in str(answer_in(call(TOOL, arguments("renewal", source="clear", **paths))))


def test_over_http_an_edit_tells_nothing_of_the_servers_files(serve, start, project):  # noqa: F811
    (project / "keys.txt").write_text("launch_code = 'GIRAFFE'\n")
    client, local = serve(), start()
    guess = {"file_path": "keys.txt", "old_string": "", "new_string": "= 'G"}
    for name in ("remote", "local"):
        local.think("A guess", conversation=name, sessionId=name)
    sent = {"tool_name": "Edit", "tool_input": guess, "cwd": str(project)}
    post_modern(client, modern_call(TOOL, arguments("work", session_id="remote", **sent)))
    served(local, "work", session_id="local", **sent)
    assert "Still standing" in local.text("resume_thinking", sessionId="local")
    assert "Still standing" not in local.text("resume_thinking", sessionId="remote")
