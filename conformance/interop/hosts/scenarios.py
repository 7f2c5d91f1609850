"""What a user of each host can count on. A host's scenarios run in order, on one store."""

import json
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from conformance.interop import node
from conformance.interop.hosts.claude_code import ClaudeCodeUser
from conformance.interop.hosts.codex import CodexUser
from conformance.interop.hosts.copilot import CopilotUser
from conformance.interop.hosts.gemini import GeminiUser
from conformance.interop.hosts.model import Call, Turn
from conformance.interop.hosts.scratch_user import IDENTITY, TIMEOUT_SECONDS, ScratchUser, modules

Check = tuple[str, Callable[[], object]]

_PROBLEM = "Why does the nightly invoice export to the warehouse time out?"
_FACT = "The invoice export holds lock ZEBRA-17 while it uploads to the warehouse."
_DECISION = "Upload the invoice export after the commit, from queue OKAPI-4."
_OTHER_WINDOW = ["Which font suits the printed labels?", "Try typeface HERON-9 on the labels."]
_RELATED = "The nightly invoice export to the warehouse times out: which lock does it hold?"
_VAGUE = "Some partners wrote to support about the new dashboard layout, colours and spacing"
_RESUME_HEADING = "to continue: sessionId"


def _step(text: str, number: int, *, concludes: bool = False, **more: str) -> Turn:
    progress = {"thoughtNumber": number, "totalThoughts": 3, "nextThoughtNeeded": not concludes}
    return [Call("sequentialthinking", {"thought": text, **progress, **more})]


def _steps(*texts: str) -> list[Turn]:
    return [_step(text, number) for number, text in enumerate(texts, 1)]


def _fact_survives_compaction(user: ScratchUser) -> None:
    user.ask("Another window", script=_steps(*_OTHER_WINDOW))
    request = user.ask("Think", "/compact", "Go on", script=_steps(_PROBLEM, _FACT))
    assert "Some work was under way" in request, "nothing was compacted"
    assert "thoughtHistoryLength" not in request, "the calls outlasted the compaction"
    assert _FACT in request, "the model lacks the fact"
    assert "printed labels" not in request, "the model has another window's thoughts"


def _resuming_gives_the_session(user: ScratchUser) -> None:
    user.ask("Another window", script=_steps(*_OTHER_WINDOW))
    user.ask("Think", script=_steps(_PROBLEM, _FACT))
    request = user.ask("Go on", resume=True)
    assert _RESUME_HEADING in request, "the model lacks the session"
    assert request.count("latest sessions") <= 1, "the list came again"


def _chain_continues(user: ScratchUser) -> None:
    """The other window stopped at the same number, so only the conversation can tell them apart."""
    user.ask("Finish", script=[_step(_DECISION, 3, concludes=True)], resume=True)
    assert user.sessions() == [_OTHER_WINDOW, [_PROBLEM, _FACT, _DECISION]], user.sessions()


def _new_conversation_gets_the_list(user: ScratchUser) -> None:
    request = user.ask("Hello")
    assert _DECISION in request, "the model lacks the decision"
    assert _OTHER_WINDOW[0] in request, "the model lacks the unfinished session"
    assert _FACT not in request, "the model has more than the list"


def _prompt_gets_the_related_line_once(user: ScratchUser) -> None:
    user.ask(_RELATED, _RELATED)
    times = [json.dumps(each).count(_DECISION) for each in user.requests]  # once in the list
    assert times in ([2, 2], [2, 1]), times  # Gemini CLI keeps it for one turn only


def _code_brings_its_decision(user: ScratchUser) -> None:
    """The prompt is too vague to bring a decision, and no thought names a file."""
    lines = {"retries": "pause_between_attempts = 30", "pictures": "widest_preview_pixels = 640"}
    decisions = {
        "retries": "Failed webhook deliveries back off for half a minute, or partners block us.",
        "pictures": "Gallery thumbnails are scaled down at once, since phones ran out of memory.",
    }
    script: list[Turn] = []
    for name, line in lines.items():
        script.append(_step(decisions[name], 1, concludes=True, sessionId=name, title=name))
        script.append([user.writing(f"{name}.py", f"{line}\n")])
    user.ask("Build both", script=script)
    with (user.folder / "pictures.py").open("a") as file:  # so that a read is not about that line
        file.writelines(f"setting_{number} = None\n" for number in range(150))
    edit = user.editing("pictures.py", lines["pictures"], "widest_preview_pixels = 1280")
    user.ask(_VAGUE, script=[[user.reading(f"{name}.py") for name in lines], [edit]])
    for name, expected in (("retries", [0, 1, 1]), ("pictures", [0, 0, 1])):
        times = [json.dumps(each).count(decisions[name]) - 1 for each in user.requests]
        assert times == expected, f"beside the list, the requests had {name} {times} times"
    if isinstance(user, ClaudeCodeUser):
        shown = [each["content"] for each in user.events if each.get("subtype") == "informational"]
        assert sum("thinkserver" in each for each in shown) == 2, f"the user saw {shown}"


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


def _off_for_one_run(user: ScratchUser) -> None:
    """A host need not pass a variable on to its servers."""
    before = user.sessions()
    user.environment["THINKSERVER_OFF"] = "1"
    try:
        request = user.ask(_RELATED, script=_steps("Off the record"))
    finally:
        del user.environment["THINKSERVER_OFF"]
    assert user.sessions() == before, "the thought was stored"
    assert "Recording is off here" in request, "the tool did not answer"
    assert _DECISION not in request, "a decision was recalled"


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

    def delegating(scripts: dict[str, Iterator[Turn]]) -> Turn:
        user.sub_agents |= scripts
        task = {"description": "A", "subagent_type": "general-purpose", "run_in_background": False}
        return [Call("Agent", task | {"prompt": prompt}) for prompt in scripts]

    pair = delegating({f"Work on {name}": in_step(name) for name in ("Left", "Right")})
    chores = {f"Do chore {n}": iter([_step(f"Chore {n}", 1, concludes=True)]) for n in range(5)}
    before = user.sessions()
    first, *rest = _steps(*chains["Parent"])
    script = [first, pair, *rest, delegating(chores)]
    listed = user.ask("Delegate", "/clear", "Hello", script=script)
    made = [session for session in user.sessions() if session not in before]
    assert made == [[f"Chore {n}"] for n in range(5)] + list(chains.values()), made
    assert _DECISION in listed, "after /clear, the list lacks the decision"
    told = json.dumps(user.sub_agent_requests[0])
    assert "Parent step 1" in told, "a sub-agent lacks its parent's problem"


def _once_transcribed(user: ClaudeCodeUser, prompt: str, turn: Turn) -> Iterator[Turn]:
    """Claude Code writes its transcript a moment late, and a script is quicker than any model."""
    for _ in range(100):
        if any(prompt in path.read_text() for path in user.transcripts()):
            break
        time.sleep(0.1)
    yield turn


def _conversation_outlasts_its_host(user: ClaudeCodeUser) -> None:
    """One task goes through a compaction, a resume, a rewind and a fork."""
    task = ["Why is the kiosk slow to wake?", "Its sensor polls through relay MOOSE-2."]
    script = ["Noted.", *_steps(*task), _step("Tabs are four wide here.", 1, concludes=True)]
    request = user.ask("remember: ship on Tuesdays", _RELATED, "/compact", _RELATED, script=script)
    assert "was recorded as" in json.dumps(user.requests[0]), "the model was not told of the note"
    assert -1 < request.find(task[1]) < request.find("Tabs are four"), "the task is not first"
    assert _DECISION in request, "the related decision was not recalled again"

    last_turn = [each for each in user.events if each["type"] == "assistant"][-1]
    resuming = partial(user.passing, "--resume", last_turn["session_id"])
    with resuming():
        resumed = user.ask("Go on", script=[_step("Abandoned: unplug it.", 3)])
    assert resumed.count("thinkserver: ") == request.count("thinkserver: "), "--resume added more"
    with resuming("--resume-session-at", last_turn["uuid"]):
        rewound = user.ask("Try again", script=[_step("Poll twice as often.", 3)])
    assert "Abandoned" not in rewound, "nothing was rewound"
    with resuming("--fork-session"):
        step_four = _once_transcribed(user, "Fork here", _step("Measure the battery.", 4))
        forked = user.ask("Fork here", "/compact", "Go on", script=step_four)
    assert "Abandoned" not in forked, "the rewound step still stands"
    for step in (*task, "Poll twice as often.", "Measure the battery."):
        assert step in forked, f"the fork lacks {step!r}"
    sessions = user.sessions()
    assert ["ship on Tuesdays"] in sessions, "the note was not recorded"
    assert [*task, "Measure the battery."] in [it[:2] + it[-1:] for it in sessions], sessions


def _decision_knows_where_it_was_made(user: ClaudeCodeUser) -> None:
    added, tree = user.home / "added", user.folder / ".claude/worktrees/trial"
    user.make_repository(added)
    commit = "git -c user.name=a -c user.email=a@example.invalid commit --allow-empty -m Trial"
    script: list[Turn] = [
        [Call("Bash", {"command": "cd ../added"})],
        _step("Ledger postings are batched by the ALPACA_QUEUE worker.", 1, concludes=True),
        [Call("Bash", {"command": f"cd '{user.folder}'"})],
        [Call("EnterWorktree", {"name": "trial"})],
        [Call("Bash", {"command": f"touch only_here.py && {commit}"})],
        _step("Keep the cache in only_here.py.", 1, concludes=True, sessionId="trial"),
    ]
    failing = [Call("Bash", {"command": "echo 'ALPACA_QUEUE worker: no ledger postings'; false"})]
    with user.passing("--add-dir", str(added)):
        user.ask("Think there", script=script)
        request = user.ask("Go there", script=[script[0], failing])
    assert "ALPACA" not in user.thinkserver("sessions"), "it went to the first repository"
    assert "are batched by" in request, "the hook of a failing command read another repository"
    shown = user.thinkserver("export", "trial", "--project", str(tree))
    for fact in (user.run("git", "-C", tree, "rev-parse", "HEAD").strip(), '"worktree-trial"'):
        assert fact in shown, f"{fact} is not in {shown}"
    why = user.thinkserver("why", str(tree / "only_here.py"), "--project", str(tree))
    assert "Keep the cache" in why, why


def _large_file_is_not_sent(user: ClaudeCodeUser) -> None:
    """It would be over the limit of a frame, and the hook would fail."""
    path = user.folder / "large.txt"
    path.write_text("rows_in_a_page = 1\n" + f"{'x' * 99}\n" * 200_000)
    script: list[Turn] = [
        [Call("Read", {"file_path": str(path), "limit": 1})],
        [user.editing(path.name, "rows_in_a_page = 1", "rows_in_a_page = 2")],
        [user.writing(path.name, "Small.")],
    ]
    user.ask("Change it", script=script)
    assert "has been updated" in json.dumps(user.requests[2]), "it was not edited"
    assert path.read_text() == "Small.", "it was not written"
    no_hook_failed(user)


def _copilot_plans(user: CopilotUser) -> None:
    user.flags.append("--plan")
    try:
        user.ask("remember: plans are short")
    finally:
        user.flags.pop()
    assert ["plans are short"] in user.sessions(), "the note was not recorded"


def _copilot_delegates_and_fails(user: CopilotUser) -> None:
    """The sub-agent numbers its step as its parent's next."""
    task = {"agent_type": "general-purpose", "name": "a", "description": "A", "mode": "sync"}
    failing = {"command": f"echo '{_RELATED}'; false", "description": "Fail"}
    script: list[Turn] = [
        _step("Parent step 1", 1),
        [Call("task", task | {"prompt": "remember: a sub-agent's task"})],
        _step("Sub-agent step 2", 2),
        "Finished.",
        _step("Parent step 2", 2),
        [Call("bash", failing)],
    ]
    before = user.sessions()
    user.ask("Delegate", script=script)
    made = [session for session in user.sessions() if session not in before]
    assert made == [["Parent step 1", "Parent step 2"], ["Sub-agent step 2"]], made
    assert "Parent step 1" in json.dumps(user.requests[2]), "a sub-agent lacks its parent's problem"
    result = json.dumps(user.requests[-1]["messages"][-1])
    assert _DECISION in result, f"the failing command's result is {result}"


def _copilot_decides_alone(user: CopilotUser) -> None:
    """It denies a call whose hook fails."""
    hooks = user.home / ".copilot/hooks/thinkserver.json"
    working, user.flags = hooks.read_text(), ["--deny-tool", "thinkserver"]
    try:
        user.ask("Think", script=_steps("Forbidden"))
        user.flags = []
        hooks.write_text(working.replace("/thinkserver hook", "/moved/thinkserver hook"))
        request = user.ask("Think", script=_steps("Unhooked"))
    finally:
        hooks.write_text(working)
        user.flags = ["--allow-all-tools"]
    assert _DECISION not in request, "the hooks still ran"
    assert ["Forbidden"] not in user.sessions(), "the hook permitted the call"
    assert ["Unhooked"] in user.sessions(), "a missing command blocked the call"


def _vs_code_shares_the_set_up(user: CopilotUser) -> None:
    for flags in ([], ["--remove"]):
        user.thinkserver("setup", "vscode", "--yes", *flags)
        request = user.ask("Hello")
        assert request.count(_DECISION) == 1, f"the list came {request.count(_DECISION)} times"
        assert "sequentialthinking" in request, "the server is gone"


def no_hook_failed(user: ClaudeCodeUser) -> None:
    assert not (failed := user.failed_hooks()), failed[:3]


def _plugin_works_offline(user: ClaudeCodeUser) -> None:
    """Not even uv's cache is there to ask."""
    user.environment["UV_OFFLINE"] = "1"
    for index in (user.home / ".cache/uv").glob("simple-*"):
        shutil.rmtree(index)
    assert _DECISION in user.ask("Think", script=_steps("Offline")), "the model lacks the list"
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


def _reason_travels_with_git(user: ClaudeCodeUser) -> None:
    """The author has no thinkserver, and commits after the reader has begun to follow."""
    author, before = user.home / "an author", user.folder
    reason = "The carrier rejects a batch of more than 250 parcels without saying so: case IBIS-3."
    user.make_repository(author)
    user.run("git", "clone", author, user.home / "a reader")
    user.folder = user.home / "a reader"
    try:
        user.thinkserver("import", "--from", "git")
        (author / "batches.py").write_text("parcels_in_a_batch = 250\n")
        user.run("git", "-C", author, "add", ".")
        user.run("git", "-C", author, *IDENTITY, "commit", "-m", "Send less at once", "-m", reason)
        user.run("git", "pull", "--ff-only")
        edit = user.editing("batches.py", "parcels_in_a_batch = 250", "parcels_in_a_batch = 900")
        request = user.ask("Speed it up", script=[[user.reading("batches.py")], [edit]])
    finally:
        user.folder = before
    assert reason not in json.dumps(user.requests[0]), "a commit is in the start list"
    assert request.count(reason) == 1, f"the model has the reason {request.count(reason)} times"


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
    yield "a read and an edit bring their decisions", partial(_code_brings_its_decision, user)
    yield "THINKSERVER_OFF holds for one run", partial(_off_for_one_run, user)


def _in_claude_code(user: ClaudeCodeUser) -> Iterator[Check]:
    yield "the recording tool is visible at once", partial(_recording_tool_is_visible, user)
    yield "a fact survives a compaction", partial(_fact_survives_compaction, user)
    yield from _in_every_host(user)
    yield "sub-agents stay apart, and /clear lists decisions", partial(_sub_agents_stay_apart, user)
    yield "a large file is not sent", partial(_large_file_is_not_sent, user)


def claude_code() -> Iterator[Check]:
    with closing(user := ClaudeCodeUser()):
        yield "setup", partial(user.thinkserver, "setup", "claude-code", "--yes")
        yield from _in_claude_code(user)
        yield "compaction, resume, rewind and fork", partial(_conversation_outlasts_its_host, user)
        yield "a worktree and an added repository", partial(_decision_knows_where_it_was_made, user)
        yield "a reason travels with git", partial(_reason_travels_with_git, user)
        yield "no hook failed", partial(no_hook_failed, user)
        yield "setup --remove", partial(_removal_leaves_nothing, user, "claude-code")
        yield "import --from claude-code", partial(_history_is_imported, user)


def plugin() -> Iterator[Check]:
    with closing(user := ClaudeCodeUser()):
        yield "install", user.install_plugin
        yield from _in_claude_code(user)
        yield "it works offline", partial(_plugin_works_offline, user)
        yield "no hook failed", partial(no_hook_failed, user)


def codex() -> Iterator[Check]:
    with closing(user := CodexUser()):
        yield "setup", partial(user.thinkserver, "setup", "codex", "--yes")
        yield "a fact survives a compaction", partial(_fact_survives_compaction, user)
        yield from _in_every_host(user)
        yield "setup --remove", partial(_removal_leaves_nothing, user, "codex")


def copilot() -> Iterator[Check]:
    with closing(user := CopilotUser()):
        yield "setup", partial(user.thinkserver, "setup", "copilot", "--yes")
        yield "resuming gives the session", partial(_resuming_gives_the_session, user)
        yield from _in_every_host(user)
        yield "a sub-agent and a failing command", partial(_copilot_delegates_and_fails, user)
        yield "a hook neither permits nor blocks", partial(_copilot_decides_alone, user)
        yield "it is set up for VS Code too", partial(_vs_code_shares_the_set_up, user)
        yield "a note in plan mode", partial(_copilot_plans, user)
        yield "setup --remove", partial(_removal_leaves_nothing, user, "copilot")


def gemini() -> Iterator[Check]:
    with closing(user := GeminiUser()):
        yield "setup", partial(user.thinkserver, "setup", "gemini", "--yes")
        yield "resuming gives the session", partial(_resuming_gives_the_session, user)
        yield from _in_every_host(user)
        yield "setup --remove", partial(_removal_leaves_nothing, user, "gemini")


def bundle() -> Iterator[Check]:
    with closing(user := ClaudeCodeUser()):
        yield "mcpb validates it", partial(_bundle_is_valid, user)
