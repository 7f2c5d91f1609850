"""Each host's events, in the form that the real host was seen to send, as moments."""

import json
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from msgspec.structs import asdict

from thinkserver.hosts.answering import Answering
from thinkserver.hosts.host import Action
from thinkserver.hosts.known import HOSTS
from thinkserver.lenient import json_text
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.recall.moment import Recalled

PATCH = """*** Begin Patch
*** Update File: a.py
*** Move to: src/b.py
@@ def f():
 kept
-gone
+come
*** Add File: c.py
+new
*** End Patch"""


@pytest.fixture
def moments(project):
    def translate(name, host="claude-code", *, is_local=True, **sent):
        def recall(moment):
            seen.append({key: it for key, it in asdict(moment).items() if it and key != "size"})
            return Recalled("A line", notice="A few words")

        seen, journal = [], SimpleNamespace(scope=Scope(Project("p", project)), recall=recall)
        journal.sessions, journal.is_off = lambda **narrowing: {}, False
        sent = {"hook_event_name": name, "session_id": "s", "cwd": str(project)} | sent
        event = HOSTS[host].read_event(json_text.decode(json.dumps(sent).encode()))
        answer = Answering(HOSTS[host], event, lambda _: nullcontext(journal), is_local=is_local)
        assert (answer.answer() or {}).get("systemMessage", "").count("A few words") == len(seen)
        return seen

    return translate


def read(path="a.py", *lines):
    return {"kind": "read", "path": path} | ({"lines": lines} if lines else {})


def edit(old, new, path="a.py"):
    return {"kind": "edit", "path": path, "new": new} | ({"old": old} if old else {})


CHANGE = {"old_string": "x", "new_string": "y"}


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("tool", "sent", "expected"),
    [
        ("Read", {}, [read()]),
        ("Read", {"offset": 5, "limit": 3}, [read("a.py", 5, 7)]),
        ("Read", {"file_path": "/elsewhere/a.py"}, []),
        ("Read", {"file_path": "../a.py"}, []),
        ("Edit", CHANGE, [edit("x", "y")]),
        ("MultiEdit", {"edits": [CHANGE, CHANGE]}, [edit("x\nx", "y\ny")]),
        ("Write", {"content": "cut \ud83d"}, [edit("former", "cut \ufffd")]),
        ("Grep", {}, []),
    ],
)
def test_claude_codes_tools(moments, project, tool, sent, expected, as_text):
    sent = {"file_path": str(project / "a.py")} | sent
    used = {"tool_name": tool, "tool_input": json.dumps(sent) if as_text else sent}
    assert moments("PostToolUse", **used, tool_response={"originalFile": "former"}) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat a.py 'b c.py'", [read(), read("b c.py")]),
        ("pwd && sed -n '10,20p' a.py; head -n 5 b.py", [read("a.py", 10, 20), read("b.py")]),
        ("nl -ba a.py | sed -n '1,9p'", [read("a.py", 1, 9)]),
        ("sed -i s/a/b/ a.py", []),
        ("cat > a.py <<EOF", []),
        ("cd src && cat a.py", []),
        ("cat 'a.py", []),
    ],
)
def test_codex_reads_through_the_shell(moments, command, expected):
    used = {"tool_name": "Bash", "tool_input": {"command": command}}
    assert moments("PostToolUse", "codex", **used) == expected


def test_codexs_patch_is_an_edit_of_each_file(moments):
    used = {"tool_name": "apply_patch", "tool_input": {"command": PATCH}}
    assert moments("PostToolUse", "codex", **used, tool_response="Exit code: 0\n") == [
        edit("kept\ngone", "kept\ncome", "src/b.py"),
        edit("", "new", "c.py"),
    ]
    assert moments("PostToolUse", "codex", **used, tool_response="Exit code: 1\n") == []


@pytest.mark.parametrize(
    ("tool", "sent", "result", "expected"),
    [
        ("read_file", {"start_line": 2, "end_line": 4}, {}, [read("a.py", 2, 4)]),
        ("replace", CHANGE, {}, [edit("x", "y")]),
        ("replace", CHANGE, {"error": {"type": "file_not_found"}}, []),
        (
            "write_file",
            {"content": "y"},
            {"returnDisplay": {"originalContent": "x"}},
            [edit("x", "y")],
        ),
        ("run_shell_command", {}, {"llmContent": "Output: fine\nProcess Group PGID: 7"}, []),
        (
            "run_shell_command",
            {},
            {"llmContent": "Output: boom\nExit Code: 3\nProcess Group PGID: 7"},
            [{"kind": "failure", "text": "boom\n"}],
        ),
    ],
)
def test_gemini_clis_tools(moments, tool, sent, result, expected):
    used = {"tool_name": tool, "tool_input": {"file_path": "a.py"} | sent, "tool_response": result}
    assert moments("AfterTool", "gemini", **used) == expected


@pytest.mark.parametrize(
    ("tool", "sent", "expected"),
    [
        ("Read", {}, [read()]),
        ("Read", {"view_range": [2, 4]}, [read("a.py", 2, 4)]),
        ("Read", {"view_range": [2, -1]}, [read("a.py", 2, 2001)]),
        ("Read", {"view_range": ["2"]}, [read()]),
        ("Edit", {"old_str": "x", "new_str": "y"}, [edit("x", "y")]),
        ("Edit", {"command": "view"}, [read()]),
        ("Write", {"file_text": "y"}, [edit("", "y")]),
        ("Grep", {}, []),
    ],
)
def test_copilots_tools(moments, project, tool, sent, expected):
    used = {"tool_name": tool, "tool_input": {"path": str(project / "a.py")} | sent}
    assert moments("PostToolUse", "copilot", **used) == expected


def test_copilots_patch_is_an_edit_of_each_file(moments):
    assert moments("PostToolUse", "copilot", tool_name="Edit", tool_input=PATCH) == [
        edit("kept\ngone", "kept\ncome", "src/b.py"),
        edit("", "new", "c.py"),
    ]


@pytest.mark.parametrize(("code", "expected"), [(0, []), (3, ["boom\n"])])
def test_copilot_calls_a_failing_command_a_success(moments, code, expected):
    text = f"boom\n<shellId: 0 completed with exit code {code}>"
    result = {"result_type": "success", "text_result_for_llm": text}
    seen = moments("PostToolUse", "copilot", tool_name="Bash", tool_result=result)
    assert seen == [{"kind": "failure", "text": it} for it in expected]


def test_copilots_sub_agent_has_its_parent_and_no_prompt_of_the_users(moments):
    agent = {"agent_id": "a", "parent_agent_id": "s", "session_id": "a"}
    started = moments("", "copilot", sessionId="s", agentName="general-purpose", **agent)
    assert started == [{"kind": "delegated", "parent": "s"}]
    assert moments("UserPromptSubmit", "copilot", prompt="remember: this", **agent) == []


def test_cursors_edit_claims_no_line_since_it_sends_them_all():
    written = {"tool_name": "Write", "tool_input": {"file_path": "a.py", "content": "Every line"}}
    event = HOSTS["cursor"].read_event({"hook_event_name": "postToolUse", **written})
    assert list(HOSTS["cursor"].actions(event)) == [Action("edit", "a.py")]


def test_only_a_command_that_ran_has_failed(moments):
    failed = moments("PostToolUseFailure", tool_name="Bash", error="Exit code 3\nboom")
    assert failed == [{"kind": "failure", "text": "boom"}]
    assert moments("PostToolUseFailure", tool_name="Bash", error="Permission denied") == []


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_a_sub_agent_has_its_parent(moments, host):
    assert moments("SubagentStart", host, agent_id="a") == [{"kind": "delegated", "parent": "s"}]


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("<ide_opened_file>The user opened a.py</ide_opened_file>\nWhy?", "Why?"),
        ("<ide_selection>a\n</ide_selection>remember: b</ide_selection> Why?", "Why?"),
        ("<system-reminder>a</system-reminder>Why?\n<system-reminder>b</system-reminder>", "Why?"),
        ("<task-notification>a</task-notification>\nremember: b", None),
        ("<ide_opened_file>a</ide_opened_file>", None),
        ("/team:review Why?", "Why?"),
        ("/review", None),
        ("<system_notification>\nA command has completed.\n</system_notification>", None),
        ("# Context from my IDE setup:\n\na\n## My request for Codex:\nWhy?", "Why?"),
        ("/etc/hosts is wrong", "/etc/hosts is wrong"),
        ("<command-message>a</command-message>\n<command-args>Why?</command-args>", "Why?"),
        ("<command-name>/compact</command-name>\n  <command-args>Why?</command-args>", None),
        ("[[PLAN]] Why?", "Why?"),
        (
            "[[PLAN]] Plan it. Please:\n1. Look\n\nMy request: Why?\n\nMy request: b",
            "Why?\n\nMy request: b",
        ),
        ("What is [[PLAN]]?\n\nMy request: b", "What is [[PLAN]]?\n\nMy request: b"),
        (
            "Who sends <ide_selection>x</ide_selection>?",
            "Who sends <ide_selection>x</ide_selection>?",
        ),
    ],
)
def test_a_prompt_is_the_users_own_words(moments, prompt, words):
    assert [it["text"] for it in moments("UserPromptSubmit", prompt=prompt)] == [words] * bool(
        words
    )


def test_a_prompt_attaches_the_files_that_exist(moments, project):
    (project / "src").mkdir()
    for name in ("a.py", "b c.md", "src/d.py"):
        (project / name).touch()
    prompt = 'See @d.py#L3-9, @"../b c.md" and @../a.py. Ask @ann or me@d.py about @/etc'
    (moment,) = moments("UserPromptSubmit", prompt=prompt, cwd=str(project / "src"))
    assert moment["files"] == ("src/d.py", "b c.md", "a.py")
    pasted = "See @b\\ c.md\n--- Content from referenced files ---\nContent from @a.py:"
    assert moments("BeforeAgent", "gemini", prompt=pasted)[0]["files"] == ("b c.md",)


@pytest.mark.needs("links")
def test_only_a_local_path_is_looked_for_on_the_disk(moments, project):
    (project / "link.py").symlink_to("a.py")
    used = {"tool_name": "Read", "tool_input": {"file_path": "link.py"}}
    assert moments("PostToolUse", **used) == [read()]
    assert moments("PostToolUse", **used, is_local=False) == [read("link.py")]
    assert moments("PostToolUse", **used, is_local=False, cwd="/their/clone") == [read("link.py")]
