"""No state of the install stops a host, and beside a user's own set-up each hook answers once."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from conformance.client import THINKSERVER
from conformance.interop.hosts.claude_code import ClaudeCodeUser
from conformance.interop.hosts.codex import CodexUser
from conformance.interop.hosts.gemini import GeminiUser
from conformance.interop.hosts.model import Call
from conformance.interop.hosts.scratch_user import ScratchUser

_NOTE = "Parcels ship on Tuesdays. They go by route LEMUR-8."
_OLDER = "#!/bin/sh\necho 'thinkserver: invalid choice: hook' >&2\nexit 2\n"
_INLINE_HOOK = '\n[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "true"\n'


def _goes_on_without(user: ScratchUser, program: Path) -> None:
    """First it is one that knows no `hook`, and then it is gone."""
    program.unlink(missing_ok=True)
    program.write_text(_OLDER)
    program.chmod(0o755)
    for state in ("older", "missing"):
        (user.folder / "notes.txt").write_text(f"The program is {state}.")
        try:
            request = user.ask("Read my notes", script=[[user.reading("notes.txt")]])
        except IndexError:
            raise AssertionError(f"the prompt was refused with the program {state}") from None
        assert f"The program is {state}." in request, f"a tool was refused with it {state}"
        program.unlink(missing_ok=True)


def _broken_install(make: Callable[[], ScratchUser], host: str) -> None:
    with closing(user := make()):
        program = Path(shutil.copy(THINKSERVER, user.programs))
        user.run(program, "setup", host, "--yes")
        _goes_on_without(user, program)


def _broken_command_on_a_prompt() -> None:
    """A user's own spelling of the program stays a command, where `setup` would call the server."""
    with closing(user := ClaudeCodeUser()):
        program = Path(shutil.copy(THINKSERVER, user.programs))
        hook = {"type": "command", "command": "$HOME/bin/thinkserver hook claude-code"}
        path = user.home / ".claude/settings.json"
        settings = json.loads(path.read_text()) | {
            "hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}
        }
        path.write_text(json.dumps(settings))
        user.run(program, "setup", "claude-code", "--yes")
        _goes_on_without(user, program)


def _broken_plugin() -> None:
    with closing(user := ClaudeCodeUser()):
        user.install_plugin()
        (user.programs / "uv").touch()
        user.environment["PATH"] = f"{user.programs}:/usr/bin:/bin"
        _goes_on_without(user, user.programs / "uv")


def _plugin_beside_setup() -> None:
    with closing(user := ClaudeCodeUser()):
        user.thinkserver("setup", "claude-code", "--yes")
        user.install_plugin()
        user.thinkserver("note", _NOTE)
        assert user.ask("remember: paint it green").count("LEMUR-8") == 1, "the list came twice"
        assert user.sessions() == [[_NOTE], ["paint it green"]], user.sessions()
        user.thinkserver("setup", "claude-code", "--yes")
        user.flags = []  # the rules are now `setup`'s
        request = user.ask("Hello", script=[[Call("search_thoughts", {"query": "green"})]])
        assert "mcp__thinkserver__" not in request, "there are two servers"
        assert request.count("LEMUR-8") == 1, "the list did not come once"
        assert request.count("paint it green") > 1, "the plugin's tool was not allowed"


def _inline_hooks_in_codex() -> None:
    with closing(user := CodexUser()):
        config = user.home / ".codex/config.toml"
        config.write_text(before := config.read_text() + _INLINE_HOOK)
        mode = config.stat().st_mode
        user.thinkserver("setup", "codex", "--yes")
        user.thinkserver("setup", "codex", "--yes", "--remove")
        assert (config.read_text(), config.stat().st_mode) == (before, mode), config.read_text()
        user.thinkserver("setup", "codex", "--yes")
        user.thinkserver("note", _NOTE)
        assert not config.with_name("hooks.json").exists(), "the hooks are in two files"
        assert user.ask("Hello").count("LEMUR-8") == 1, "the list did not come once"


def checks() -> Iterator[tuple[str, Callable[[], object]]]:
    users = {"claude-code": ClaudeCodeUser, "codex": CodexUser, "gemini": GeminiUser}
    for host, make in users.items():
        yield f"{host} goes on with a broken install", partial(_broken_install, make, host)
    yield "claude-code goes on with a broken command on a prompt", _broken_command_on_a_prompt
    yield "claude-code goes on with a broken plugin", _broken_plugin
    yield "the plugin and setup answer once", _plugin_beside_setup
    yield "codex runs our hooks among its inline ones", _inline_hooks_in_codex
