"""Claude Code with nothing but the URL of a server, and its token."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial

from conformance.client import THINKSERVER
from conformance.interop.hosts.claude_code import ClaudeCodeUser
from conformance.interop.hosts.copilot import CopilotUser
from conformance.interop.hosts.model import Call, Turn
from conformance.interop.hosts.scenarios import Check
from conformance.interop.serving import TOKEN, http_server

_DECISION = "Upload the nightly invoice export to the warehouse after the commit, from OKAPI-4."
_PROMPT = "Why do we upload the nightly invoice export to the warehouse after the commit?"
_OWN = "Gallery thumbnails are scaled down at once, since phones ran out of memory."


def _step(text: str, *, concludes: bool) -> Turn:
    progress = {"thoughtNumber": 1, "totalThoughts": 1, "nextThoughtNeeded": not concludes}
    return [Call("sequentialthinking", {"thought": text, **progress})]


def _decision_reaches_the_model(user: ClaudeCodeUser) -> None:
    user.ask("Hello", _PROMPT)
    times = [json.dumps(each).count("OKAPI-4") for each in user.requests]
    assert 0 < times[0] < times[1], f"with the list and then the line, it came {times} times"
    assert "by teammate" in json.dumps(user.requests[0]), "its author is not named"


def _work_is_recorded(user: ClaudeCodeUser, store: tuple[str, ...]) -> None:
    writing = user.writing("src/pictures.py", "widest_preview_pixels = 640\n")
    user.ask("Build it", script=[_step(_OWN, concludes=True), [writing]])
    assert _OWN in user.thinkserver("why", "src/pictures.py", *store), "its file is not known"
    request = user.ask("Think", "/compact", "Go on", script=[_step("ZEBRA-17", concludes=False)])
    assert "thoughtHistoryLength" not in request, "the calls outlasted the compaction"
    assert "ZEBRA-17" in request, "the model lacks the fact"
    assert not (failed := user.failed_hooks()), failed[:3]


def _off_sends_nothing(user: ClaudeCodeUser, store: tuple[str, ...]) -> None:
    user.environment["THINKSERVER_OFF"] = "1"
    try:
        request = user.ask(
            f"remember: QUAIL-6. {_PROMPT}", script=[_step("QUAIL-6", concludes=True)]
        )
    finally:
        del user.environment["THINKSERVER_OFF"]
    (servers,) = (it["mcp_servers"] for it in user.events if it.get("subtype") == "init")
    assert [it["status"] for it in servers] == ["failed"], f"it connected: {servers}"
    assert "OKAPI-4" not in request, "a decision was recalled"
    assert "QUAIL" not in user.thinkserver("sessions", *store), "it was stored"


def _hooks_hold_for_the_repository(user: ClaudeCodeUser, url: str, store: tuple[str, ...]) -> None:
    root, tree, other = user.folder, user.home / "a worktree", user.home / "another"
    user.run("git", "worktree", "add", "--detach", tree)
    user.make_repository(other)
    try:
        user.folder = root / "src"
        assert "OKAPI-4" in user.ask("Hello"), "they do not run in a subfolder"
        user.folder = other
        user.ask("Hello")
        assert not user.failed_hooks(), "they run in another repository"
        user.folder = tree
        user.thinkserver("setup", "claude-code", "--yes", "--url", url)
        script = [
            _step("Labels are printed twice.", concludes=True),
            [user.writing("labels.py", "")],
        ]
        request = user.ask("remember: ship on Tuesdays", script=script)
    finally:
        user.folder = root
    assert request.count("note was recorded") == 1, "a linked work tree has them twice"
    assert "printed twice" in user.thinkserver("why", "labels.py", *store), "its file is not known"


def _copilot_runs_the_users_hooks(url: str) -> None:
    with closing(user := CopilotUser()):
        hook = {"type": "command", "command": f"touch '{user.home}/ran'"}
        (user.folder / ".claude").mkdir()
        settings = {"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}
        (user.folder / ".claude/settings.local.json").write_text(json.dumps(settings))
        user.thinkserver("setup", "claude-code", "--yes", "--url", url)
        user.flags.append("--trust-folder")
        user.ask("Hello")
        assert (user.home / "ran").exists(), "it refused the file"


def _work_goes_on_offline(user: ClaudeCodeUser) -> None:
    request = user.ask("Read it", script=[[user.reading("src/pictures.py")]])
    assert "widest_preview_pixels" in request, "the file was not read"


def checks() -> Iterator[Check]:
    with closing(user := ClaudeCodeUser()), ExitStack() as serving:
        store = "--storage-dir", str(user.home / "the server's"), "--project", "team"
        port = serving.enter_context(http_server([str(THINKSERVER), *store]))
        user.environment["THINKSERVER_TOKEN"] = TOKEN
        user.tool_prefix = "mcp__thinkserver-team__"
        user.run("git", "config", "--global", "user.name", "teammate")
        user.thinkserver("note", _DECISION, *store)
        url = f"http://127.0.0.1:{port}/mcp"
        yield (
            "setup --url",
            partial(user.thinkserver, "setup", "claude-code", "--yes", "--url", url),
        )
        yield "a teammate's decision reaches the model", partial(_decision_reaches_the_model, user)
        yield "work is recorded, and outlasts a compaction", partial(_work_is_recorded, user, store)
        yield (
            "the hooks hold for this repository",
            partial(_hooks_hold_for_the_repository, user, url, store),
        )
        yield "THINKSERVER_OFF keeps it from connecting", partial(_off_sends_nothing, user, store)
        yield "Copilot still runs the user's hooks", partial(_copilot_runs_the_users_hooks, url)
        serving.close()
        yield "work goes on while the server is down", partial(_work_goes_on_offline, user)
