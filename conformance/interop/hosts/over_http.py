"""Claude Code with nothing but the URL of a server, and its token."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial

from conformance.client import THINKSERVER
from conformance.interop.hosts.claude_code import ClaudeCodeUser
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
        serving.close()
        yield "work goes on while the server is down", partial(_work_goes_on_offline, user)
