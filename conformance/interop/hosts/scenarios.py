"""What a user of each host can count on. A host's scenarios run in order, on one store."""

import json
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from conformance.interop import node
from conformance.interop.hosts.claude_code import ClaudeCodeUser
from conformance.interop.hosts.codex import CodexUser
from conformance.interop.hosts.gemini import GeminiUser
from conformance.interop.hosts.model import Call, Turn
from conformance.interop.hosts.scratch_user import TIMEOUT_SECONDS, ScratchUser, modules

Check = tuple[str, Callable[[], object]]

_PROBLEM = "Why does the nightly invoice export to the warehouse time out?"
_FACT = "The invoice export holds lock ZEBRA-17 while it uploads to the warehouse."
_DECISION = "Upload the invoice export after the commit, from queue OKAPI-4."
_OTHER_WINDOW = ["Which font suits the printed labels?", "Try typeface HERON-9 on the labels."]
_RESUME_HEADING = "to continue: sessionId"


def _step(text: str, number: int, *, concludes: bool = False) -> Turn:
    progress = {"thoughtNumber": number, "totalThoughts": 3, "nextThoughtNeeded": not concludes}
    return [Call("sequentialthinking", {"thought": text, **progress})]


def _steps(*texts: str) -> list[Turn]:
    return [_step(text, number) for number, text in enumerate(texts, 1)]


def _fact_survives_compaction(user: ScratchUser) -> None:
    user.ask("Another window", script=_steps(*_OTHER_WINDOW))
    request = user.ask("Think", "/compact", "Go on", script=_steps(_PROBLEM, _FACT))
    assert "Some work was under way" in request, "nothing was compacted"
    assert "thoughtHistoryLength" not in request, "the calls outlasted the compaction"
    assert _FACT in request, "the model lacks the fact"
    assert "labels" not in request, "the model has another window's thoughts"


def _resuming_gives_the_session(user: ScratchUser) -> None:
    user.ask("Another window", script=_steps(*_OTHER_WINDOW))
    user.ask("Think", script=_steps(_PROBLEM, _FACT))
    assert _RESUME_HEADING in user.ask("Go on", resume=True), "the model lacks the session"


def _chain_continues(user: ScratchUser) -> None:
    """The other window stopped at the same number, so only the conversation can tell them apart."""
    user.ask("Finish", script=[_step(_DECISION, 3, concludes=True)], resume=True)
    assert user.sessions() == [_OTHER_WINDOW, [_PROBLEM, _FACT, _DECISION]], user.sessions()


def _new_conversation_gets_the_list(user: ScratchUser, *prompts: str) -> None:
    request = user.ask(*prompts, "Hello")
    assert _DECISION in request, "the model lacks the decision"
    assert _OTHER_WINDOW[0] in request, "the model lacks the unfinished session"
    assert _FACT not in request, "the model has more than the list"


def _prompt_gets_the_related_line_once(user: ScratchUser) -> None:
    prompt = "The nightly invoice export to the warehouse times out: which lock does it hold?"
    user.ask(prompt, prompt)
    times = [json.dumps(each).count("may be about the same thing") for each in user.requests]
    assert times in ([1, 1], [1, 0]), times  # Gemini CLI keeps it for one turn only


def _worktree_sees_the_decision(user: ScratchUser) -> None:
    main, worktree = user.folder, user.home / "a worktree"
    user.run("git", "worktree", "add", "--detach", worktree)
    user.folder = worktree
    try:
        request = user.ask("Hello", script=[[Call("search_thoughts", {"query": "lock"})]])
    finally:
        user.folder = main
    assert _DECISION in json.dumps(user.requests[0]), "the model lacks the decision"
    assert "ZEBRA-17" in request, "the search found nothing"


def _recording_tool_is_visible(user: ClaudeCodeUser) -> None:
    user.ask("Hello")
    visible = [tool["name"] for tool in user.requests[0]["tools"] if not tool.get("defer_loading")]
    assert f"{user.tool_prefix}sequentialthinking" in visible, visible


def _sub_agents_stay_apart(user: ClaudeCodeUser) -> None:
    """All three number their steps alike, and the sub-agents take each step together."""
    chains = {name: [f"{name} step {n}" for n in (1, 2, 3)] for name in ("Left", "Parent", "Right")}
    together = threading.Barrier(2, timeout=TIMEOUT_SECONDS)

    def in_step(name: str) -> Iterator[Turn]:
        for turn in _steps(*chains[name]):
            together.wait()
            yield turn

    user.sub_agents = {f"Work on {name}": in_step(name) for name in ("Left", "Right")}
    task = {"description": "Think", "subagent_type": "general-purpose", "run_in_background": False}
    delegation = [Call("Agent", task | {"prompt": prompt}) for prompt in user.sub_agents]
    before = user.sessions()
    first, *rest = _steps(*chains["Parent"])
    user.ask("Delegate", script=[first, delegation, *rest])
    made = [session for session in user.sessions() if session not in before]
    assert made == list(chains.values()), made


def _plugin_works_offline(user: ClaudeCodeUser) -> None:
    """Not even uv's cache is there to ask."""
    user.environment["UV_OFFLINE"] = "1"
    for index in (user.home / ".cache/uv").glob("simple-*"):
        shutil.rmtree(index)
    _new_conversation_gets_the_list(user)
    user.ask("Think", script=_steps("Offline"))
    assert ["Offline"] in user.sessions(), "nothing was recorded"


def _removal_leaves_nothing(user: ScratchUser, host: str) -> None:
    assert "hooks" in user.thinkserver("doctor"), "doctor did not see the hooks"
    user.thinkserver("setup", host, "--remove", "--yes")
    request = user.ask("Hello")
    assert "sequentialthinking" not in request, "the server is still there"
    assert _DECISION not in request, "the hooks are still there"


def _history_is_imported(user: ClaudeCodeUser) -> None:
    """From the reference server, beside the transcripts of all that was recorded here."""
    reference = node.script("server-sequential-thinking", "dist/index.js")
    user.run("claude", "mcp", "add", "old", "--", "node", reference)
    user.tool_prefix, user.flags = "mcp__old__", ["--allowedTools", "mcp__old"]
    before, history = user.sessions(), ["An old question", "An old answer"]
    user.ask("Think", script=_steps(*history))
    for _ in range(2):
        user.thinkserver("import", "--from", "claude-code")
        assert user.sessions() == sorted([*before, history]), user.sessions()


def _bundle_is_valid(user: ScratchUser) -> None:
    builder, mcpb = Path(__file__).parents[3] / ".mcpb/build.py", modules() / ".bin/mcpb"
    bundle = user.run(sys.executable, builder, user.home).strip()
    user.run(mcpb, "unpack", bundle, "unpacked")
    user.run(mcpb, "validate", "unpacked/manifest.json")


def _in_every_host(user: ScratchUser) -> Iterator[Check]:
    yield "a resumed conversation continues its chain", partial(_chain_continues, user)
    yield "a new conversation gets the list", partial(_new_conversation_gets_the_list, user)
    yield "a prompt gets the related line once", partial(_prompt_gets_the_related_line_once, user)
    yield "a worktree sees the main checkout's decision", partial(_worktree_sees_the_decision, user)


def _in_claude_code(user: ClaudeCodeUser) -> Iterator[Check]:
    yield "the recording tool is visible at once", partial(_recording_tool_is_visible, user)
    yield "a fact survives a compaction", partial(_fact_survives_compaction, user)
    yield from _in_every_host(user)
    yield "/clear gives the list", partial(_new_conversation_gets_the_list, user, "Hi", "/clear")
    yield "a parent and two sub-agents make three sessions", partial(_sub_agents_stay_apart, user)


def claude_code() -> Iterator[Check]:
    with closing(user := ClaudeCodeUser()):
        yield "setup", partial(user.thinkserver, "setup", "claude-code", "--yes")
        yield from _in_claude_code(user)
        yield "setup --remove", partial(_removal_leaves_nothing, user, "claude-code")
        yield "import --from claude-code", partial(_history_is_imported, user)


def plugin() -> Iterator[Check]:
    with closing(user := ClaudeCodeUser()):
        yield "install", user.install_plugin
        yield from _in_claude_code(user)
        yield "it works offline", partial(_plugin_works_offline, user)


def codex() -> Iterator[Check]:
    with closing(user := CodexUser()):
        yield "setup", partial(user.thinkserver, "setup", "codex", "--yes")
        yield "a fact survives a compaction", partial(_fact_survives_compaction, user)
        yield from _in_every_host(user)
        yield "setup --remove", partial(_removal_leaves_nothing, user, "codex")


def gemini() -> Iterator[Check]:
    with closing(user := GeminiUser()):
        yield "setup", partial(user.thinkserver, "setup", "gemini", "--yes")
        yield "resuming gives the session", partial(_resuming_gives_the_session, user)
        yield from _in_every_host(user)
        yield "setup --remove", partial(_removal_leaves_nothing, user, "gemini")


def bundle() -> Iterator[Check]:
    with closing(user := ClaudeCodeUser()):
        yield "mcpb validates it", partial(_bundle_is_valid, user)
