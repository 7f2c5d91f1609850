"""A turn that changed files leaves its reasons. No script here calls one of our tools."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from conformance.interop.hosts.claude_code import ClaudeCodeUser
from conformance.interop.hosts.codex import CodexUser
from conformance.interop.hosts.copilot import CopilotUser
from conformance.interop.hosts.gemini import GeminiUser
from conformance.interop.hosts.model import Call, Turn
from conformance.interop.hosts.scenarios import Check, no_hook_failed
from conformance.interop.hosts.scratch_user import ScratchUser
from conformance.interop.hosts.terminal import DOWN, ENTER, ESCAPE, TAB, Terminal

_ASKED = "The tracking page hangs whenever the carrier is slow."
_WHY = "The carrier bans clients that retry, so we ask only once."
_ANSWER = f"Done! All tests pass.\n\n{_WHY}\n\n```python\nbanned_after = retries + 1\n```"
_UNRELATED = "Have a look around"
_UNWANTED = "You must never skip UNWANTED, because it would fail."
"""It would be chosen, if it were the person's."""
_READY = "for agents"
"""It ends the line under Claude Code's prompt."""


def _bash(command: str) -> Turn:
    return [Call("Bash", {"command": command})]


def _has(user: ScratchUser, place: str, *said: str) -> None:
    why = user.thinkserver("why", place)
    assert all(it in why for it in said), f"{place} lacks some of {said}: {why}"


def _is_not_stored(user: ScratchUser, *texts: str) -> None:
    store = (user.home / ".mcp_sequential_thinking").rglob("*")
    stored = b"".join(it.read_bytes() for it in store if it.is_file())
    for text in texts:
        assert text.encode() not in stored, f"{text} was stored: {user.sessions()}"


def _is_told(user: ScratchUser, reason: str, *script: Turn) -> None:
    request = user.ask(_UNRELATED, script=script)
    assert reason not in json.dumps(user.requests[0]), "it was told before it came to the code"
    assert request.count(reason) == 1, f"it was told {request.count(reason)} times: {reason}"


def _next_conversation_is_told(user: ScratchUser) -> None:
    user.ask(_ASKED, script=[[user.writing("track.py", "tries_for_a_parcel = 1\n")], _ANSWER])
    if isinstance(user, ClaudeCodeUser):
        shown = [it for it in user.events if it.get("subtype") == "informational"]
        assert not shown, f"the person saw {shown}"
    assert user.sessions() == [[_ASKED, _WHY]], user.sessions()
    _is_told(user, f"Agent: {_WHY}", [user.reading("track.py")])


def _correction_wins(user: ScratchUser) -> None:
    wish, change = "Never stop at one try, because parcels get lost.", "tries_for_a_parcel = 3"
    edit = user.editing("track.py", "tries_for_a_parcel = 1", change)
    user.ask(wish, script=[[user.reading("track.py")], [edit], "Done."])
    _has(user, "track.py:1", "Person: ", wish)


def _shell_writes_and_reads(user: ClaudeCodeUser, mode: str) -> None:
    """Claude Code reports what a command changed only in its auto mode, or with this setting."""
    user.configure(bashEditDiffEnabled=mode == "reported")
    sed, heredoc = f"sed_{mode}.py", f"heredoc_{mode}.py"
    (user.folder / sed).write_text(f"lines_left_{mode} = True\nlabels_{mode} = 500\n")
    first = f"The printer jams on {mode} labels, so we send only fifty."
    second = f"Customs rejects {mode} forms because they lack a weight."
    script = [
        _bash(f"sed -i 's/500/50/' {sed}"),
        first,
        _bash(f"cat > {heredoc} <<'END'\nweight_is_{mode} = True\nEND"),
        second,
    ]
    user.ask("Mend the label printer", "Mend the customs forms", script=script)
    _has(user, f"{sed}:2", first)
    _has(user, f"{heredoc}:1", second)
    _is_told(user, first, _bash(f"sed -n '2,2p' {sed}"), _bash(f"cat {heredoc}"))
    assert second in json.dumps(user.requests[-1]), "`cat` was no read"


def _formatter_is_the_turns(user: ClaudeCodeUser) -> None:
    user.configure(bashEditDiffEnabled=False)
    (user.folder / "tidy.sh").write_text("sed -i 's/=/ = /' *_unformatted.py\n")
    why = "Depots close at six, so a later pickup would fail."
    write = user.writing("hours_unformatted.py", "last_pickup_hour=17\n")
    user.ask("Limit the pickup hours", script=[[write], _bash("sh tidy.sh"), why])
    assert " = " in (user.folder / "hours_unformatted.py").read_text(), "it was not formatted"
    _has(user, "hours_unformatted.py:1", why, "1 of the 1 line")


def _notebook(user: ClaudeCodeUser) -> None:
    cell = {"id": "a", "cell_type": "code", "metadata": {}, "outputs": [], "source": ["pass"]}
    book = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    (path := user.folder / "delays.ipynb").write_text(json.dumps(book, indent=1))

    def rewriting(source: str) -> list[Turn]:
        change = {"notebook_path": str(path), "cell_id": "a", "new_source": source}
        return [[user.reading(path.name)], [Call("NotebookEdit", change)]]

    why = "A few strikes distort the mean, so we plot the median instead."
    user.ask("Plot the typical delay", script=[*rewriting("typical = delays.median()"), why])
    _is_told(user, why, *rewriting("typical = delays.mean()"))


def _only_own_sentences(user: ClaudeCodeUser) -> None:
    (user.folder / "attached.md").write_text(_UNWANTED)
    command = user.folder / ".claude/commands/mend.md"
    command.parent.mkdir(parents=True)
    command.write_text(f"{_UNWANTED}\n\n$ARGUMENTS\n")
    secret, wish = "ghp_" + "a1B2" * 9, "Never log the token, because support reads the logs."
    prompt = (
        f"<ide_selection>The user selected: {_UNWANTED}</ide_selection>\n"
        f"<system-reminder>\n{_UNWANTED}\n</system-reminder>\n"
        f"The token {secret} is in @attached.md\n\n"
        f"```\n{_UNWANTED}\n```\n\n2026-01-01 10:00:00 ERROR {_UNWANTED}"
    )
    task = {"description": "A", "subagent_type": "general-purpose", "run_in_background": False}
    write = user.writing("logs.py", "token_is_logged = False\n")
    user.sub_agents["Hide it."] = iter([[write], _UNWANTED])
    delegating = Call("Agent", task | {"prompt": f"Hide it. {_UNWANTED}"})
    user.ask(prompt, f"/mend {wish}", script=["Noted.", [delegating]])
    _has(user, "logs.py:1", "Person: ", wish)
    _is_not_stored(user, "UNWANTED", secret)


def _codex_delegates(user: CodexUser) -> None:
    wish, task = "Never log the token, because support reads the logs.", f"Hide it. {_UNWANTED}"
    write = user.writing("logs.py", "token_is_logged = False\n")
    user.sub_agents["Hide it."] = iter([[write], [Call("exec_command", {"cmd": "touch done"})]])
    waiting = {"cmd": "until [ -e done ]; do sleep 0.1; done", "yield_time_ms": 30_000}
    script = [[Call("spawn_agent", {"message": task})], [Call("exec_command", waiting)]]
    user.ask(wish, script=script)
    _has(user, "logs.py:1", "Person: ", wish)
    _is_not_stored(user, "UNWANTED")


def _copilot_is_notified(user: CopilotUser) -> None:
    """The end of a command in the background comes as a prompt."""
    wish = "Never log the token, because support reads the logs."
    waiting = Call("bash", {"command": "sleep 3", "description": _UNWANTED, "mode": "async"})
    write = user.writing("logs.py", "token_is_logged = False\n")
    user.ask(wish, script=[[waiting], "Begun.", [write]])
    _has(user, "logs.py:1", "Person: ", wish)
    _is_not_stored(user, "UNWANTED")


def _import_agrees(user: ClaudeCodeUser, excepted: str) -> None:
    """A transcript lacks an unreported shell write, and a turn that has no end may yet go on."""
    live = user.sessions()
    user.thinkserver("import", "--from", "claude-code")
    assert user.sessions() == live, f"it made {user.sessions()} of {live}"
    (user.home / ".mcp_sequential_thinking").rename(user.home / "the live store")
    user.thinkserver("import", "--from", "claude-code")
    imported = user.sessions()
    differing = [it for it in (*live, *imported) if it not in live or it not in imported]
    unexplained = [it for it in differing if excepted not in it[-1]]
    assert not unexplained, f"of {unexplained}, only these were imported: {imported}"


def _planning(user: ClaudeCodeUser, title: str, why: str, path: str) -> Iterator[Turn]:
    named = re.search(r"/\.claude/plans/[\w-]+\.md", json.dumps(user.requests[-1]))
    plan = f"# Plan: {title}\n\n## Context\n\n{why}\n\n## Steps\n\n1. Write {path} now.\n"
    yield [user.writing(f"{user.home}{named and named[0]}", plan)]
    yield [Call("ExitPlanMode", {})]
    yield [user.writing(path, f"carried_out = {title!r}\n")]
    yield "All done."


def _finish(terminal: Terminal, user: ClaudeCodeUser, before: int) -> None:
    terminal.on("All done.")
    terminal.until(lambda: len(user.sessions()) > before, "a decision")
    before_name, name, after = terminal.shown.replace(user.home.name, "").partition("thinkserver")
    assert not name, f"the person saw {before_name[-100:]}{name}{after[:200]}"


def _plan(user: ClaudeCodeUser, clears: bool) -> None:
    user.configure(showClearContextOnPlanAccept=clears)
    title, why, path = (
        ("Round weights up", "Scales drift low, so we would undercharge otherwise.", "weights.py")
        if clears
        else ("Keep zones in a table", "Zones change weekly, so code would go stale.", "zones.py")
    )
    before, script = len(user.sessions()), _planning(user, title, why, path)
    with Terminal(user, script, "--permission-mode", "plan") as terminal:
        terminal.on(_READY, title, ENTER)
        terminal.on("Yes, clear context" if clears else "Would you like to proceed?", ENTER)
        _finish(terminal, user, before)
    _has(user, f"{path}:1", title, f"Plan: {why}")


def _question(user: ClaudeCodeUser) -> None:
    asked = "Which unit should invoices use?"
    options = [{"label": it, "description": it} for it in ("Pounds", "Kilograms")]
    question = {"question": asked, "header": "Unit", "multiSelect": False, "options": options}
    script: list[Turn] = [
        [Call("AskUserQuestion", {"questions": [question]})],
        [user.writing("units.py", "invoice_unit = 'kg'\n")],
        "All done.",
    ]
    before = len(user.sessions())
    with Terminal(user, script, "--permission-mode", "default") as terminal:
        terminal.on(_READY, "Put a unit on invoices", ENTER)
        terminal.on("Kilograms", DOWN, ENTER)
        _finish(terminal, user, before)
    _has(user, "units.py:1", "Person: ", f"{asked} Kilograms")


def _declined(user: ClaudeCodeUser) -> None:
    wish = "Do not cache addresses, because people move."
    script: list[Turn] = [
        _bash("touch cache.db"),
        [user.writing("addresses.py", "addresses_are_cached = False\n")],
        "All done.",
    ]
    before, asking = len(user.sessions()), json.dumps({"permissions": {"ask": ["Bash"]}})
    with Terminal(user, script, "--permission-mode", "default", "--settings", asking) as terminal:
        terminal.on(_READY, "Speed up the address form", ENTER)
        terminal.on("Do you want to proceed?", DOWN, TAB, wish, ENTER)
        _finish(terminal, user, before)
    _has(user, "addresses.py:1", "Person: ", wish)


def _paste_and_background_agent(user: ClaudeCodeUser) -> None:
    """The agent's result comes as a prompt."""
    wish, paste = "Never print the key, because the screen is shared.", f"{_UNWANTED}\r" * 30
    task = {"description": "A", "subagent_type": "general-purpose", "run_in_background": True}
    write = user.writing("keys.py", "key_is_printed = False\n")
    user.sub_agents["Mask it."] = iter([_bash("sleep 2"), [write], _UNWANTED])
    delegating = Call("Agent", task | {"prompt": f"Mask it. {_UNWANTED}"})
    script: list[Turn] = [[delegating], "Begun.", "All done."]
    before = len(user.sessions())
    with Terminal(user, script, "--permission-mode", "default") as terminal:
        terminal.on(_READY, "See: ", f"\x1b[200~{paste}\x1b[201~", wish, ENTER)
        _finish(terminal, user, before)
    _has(user, "keys.py:1", "Person: ", wish)
    _is_not_stored(user, "UNWANTED")


def _interrupted(user: ClaudeCodeUser, then: str, path: str) -> None:
    wish = f"Never leave {path} empty, because the loader would crash."
    script = [[user.writing(path, f"filled_in = {path!r}\n")], _bash("touch begun; sleep 60")]
    before, begun = len(user.sessions()), user.folder / "begun"
    with Terminal(user, script, "--permission-mode", "default") as terminal:
        terminal.on(_READY, wish, ENTER)
        terminal.until(begun.exists, "the command")
        begun.unlink()
        terminal.press(ESCAPE)
        terminal.on("Interrupted", then, ENTER)
        terminal.until(lambda: len(user.sessions()) > before, "a decision")
    _has(user, f"{path}:1", "Person: ", wish)


def _in_every_host(user: ScratchUser) -> Iterator[Check]:
    yield "the next conversation is told why", partial(_next_conversation_is_told, user)
    yield "the person's correction wins", partial(_correction_wins, user)


def _without_a_terminal(user: ClaudeCodeUser) -> Iterator[Check]:
    yield from _in_every_host(user)
    for mode in ("reported", "unreported"):
        yield f"{mode} shell writes, and reads", partial(_shell_writes_and_reads, user, mode)
    yield "a formatter's lines are the turn's", partial(_formatter_is_the_turns, user)
    yield "a notebook's cell", partial(_notebook, user)
    yield "only the speakers' own sentences are stored", partial(_only_own_sentences, user)
    yield "no hook failed", partial(no_hook_failed, user)


def _in_a_terminal(user: ClaudeCodeUser) -> Iterator[Check]:
    yield "an approved plan", partial(_plan, user, clears=False)
    yield "a plan that clears the context", partial(_plan, user, clears=True)
    yield "an answer to a question", partial(_question, user)
    yield "the words with a declined call", partial(_declined, user)
    yield "a paste, and an agent in the background", partial(_paste_and_background_agent, user)
    yield "an interruption, then a prompt", partial(_interrupted, user, _UNRELATED, "routes.py")
    yield "an interruption, then an exit", partial(_interrupted, user, "/exit", "depots.py")
    yield "no hook failed", partial(no_hook_failed, user)


def claude_code() -> Iterator[Check]:
    with closing(user := ClaudeCodeUser()):
        yield "setup", partial(user.thinkserver, "setup", "claude-code", "--yes")
        yield from _without_a_terminal(user)
        yield "an import agrees, and adds no double", partial(_import_agrees, user, "unreported")


def terminal() -> Iterator[Check]:
    with closing(user := ClaudeCodeUser()):
        yield "setup", partial(user.thinkserver, "setup", "claude-code", "--yes")
        yield from _in_a_terminal(user)
        yield "an import agrees, and adds no double", partial(_import_agrees, user, "depots.py")


def plugin() -> Iterator[Check]:
    with closing(user := ClaudeCodeUser()):
        yield "install", user.install_plugin
        yield from _without_a_terminal(user)
        yield from _in_a_terminal(user)


def elsewhere() -> Iterator[Check]:
    users: dict[str, Callable[[], ScratchUser]]
    users = {"codex": CodexUser, "gemini": GeminiUser, "copilot": CopilotUser}
    for host, make in users.items():
        with closing(user := make()):
            yield f"{host}: setup", partial(user.thinkserver, "setup", host, "--yes")
            yield from ((f"{host}: {name}", check) for name, check in _in_every_host(user))
            if isinstance(user, CodexUser):
                yield "codex: a sub-agent's task is not kept", partial(_codex_delegates, user)
            if isinstance(user, CopilotUser):
                yield "copilot: a notification is not kept", partial(_copilot_is_notified, user)
