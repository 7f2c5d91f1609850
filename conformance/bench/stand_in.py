"""Stands in for Claude Code: it fires the hooks that `setup` wrote, as the real one would."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from conformance.bench.conversations import Json
from conformance.client import THINKSERVER

_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
_DECLINED = (
    "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user"
    " said:\n"
)


class User:
    """With an empty home, in which `setup claude-code` has run."""

    def __init__(self, home: Path, clone: Path | None = None) -> None:
        self.folder = home / "project"
        self.environment = {"HOME": str(home), "USERPROFILE": str(home), "PATH": _path_of_git()}
        making = ["clone", "--shared", "--no-checkout", str(clone)] if clone else ["init"]
        subprocess.run(["git", *making, "--quiet", self.folder], check=True, capture_output=True)
        self.run(THINKSERVER, "setup", "claude-code", "--yes")
        self.hooks = json.loads((home / ".claude/settings.json").read_text("utf-8"))["hooks"]

    def run(self, *command: str | Path, stdin: str = "") -> str:
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            input=stdin.encode(),
            capture_output=True,
        )
        return done.stdout.decode(errors="replace")

    def write(self, path: str, text: str) -> None:
        (file := self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8", "replace")

    def commit(self, message: str) -> None:
        self.run("git", "add", "--all")
        identity = "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"
        self.run("git", *identity, "commit", "--allow-empty", "--file=-", stdin=message)


class Window:
    """One run of the host, with its server."""

    def __init__(self, user: User, conversation: str) -> None:
        self._user, self._conversation = user, conversation
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        self._server = subprocess.Popen(
            [THINKSERVER],
            cwd=user.folder,
            env=user.environment,
            stdin=pipe,
            stdout=pipe,
            stderr=nowhere,
        )

    def close(self) -> None:
        self._server.communicate(timeout=60)

    def fire(self, name: str, subject: str = "", **event: Any) -> str:
        """What the model is given."""
        event |= {"hook_event_name": name, "session_id": self._conversation}
        event["cwd"] = str(self._user.folder)
        groups = self._user.hooks.get(name, ())
        fitting = (it for it in groups if re.fullmatch(it.get("matcher") or ".*", subject))
        replies = (
            json.loads(self._ask(hook, event) or "{}") for it in fitting for hook in it["hooks"]
        )
        return "\n".join(
            it.get("hookSpecificOutput", {}).get("additionalContext", "") for it in replies
        )

    def play(self, event: Json) -> str:
        """A shell command is told to the hooks, and never run."""
        file = {"file_path": f"{self._user.folder}/{event.get('path')}"}
        match event["kind"]:
            case "prompt":
                return self.fire("UserPromptSubmit", prompt=event["text"])
            case "answer":
                return self.fire("Stop", last_assistant_message=event["text"])
            case "compacted":
                return self.fire("SessionStart", "compact", source="compact")
            case "plan":
                return self._use("ExitPlanMode", {"plan": event["text"]}, {"plan": event["text"]})
            case "choice":
                return self._use("AskUserQuestion", {"answers": event["answers"]}, {})
            case "read":
                return self._use(
                    "Read", file | {it: event.get(it) for it in ("offset", "limit")}, {}
                )
            case "shell" if event["failed"]:
                call = {"tool_name": "Bash", "tool_input": {"command": event["command"]}}
                return self.fire("PostToolUseFailure", "Bash", **call, error=event["output"])
            case "shell":
                return self._use("Bash", {"command": event["command"]}, {"stdout": event["output"]})
            case "edit":
                return self._edit(file, event["path"], event["old"], event["new"], event["before"])
        call = {"tool_name": event["tool"], "tool_response": _DECLINED + event["text"]}
        return self.fire("PostToolBatch", tool_calls=[call])

    def _edit(self, file: Json, path: str, old: str | None, new: str, before: str | None) -> str:
        if old is None:
            tool, sent, after = "Write", file | {"content": new}, new
        else:
            sent = file | {"old_string": old, "new_string": new}
            tool, after = "Edit", (before or "").replace(old, new)
        return self._use(
            tool, sent, {"originalFile": before}, lambda: self._user.write(path, after)
        )

    def _use(self, tool: str, sent: Json, result: Json, act: Callable[[], object] = bool) -> str:
        self.fire("PreToolUse", tool, tool_name=tool, tool_input=sent)
        act()
        return self.fire("PostToolUse", tool, tool_name=tool, tool_input=sent, tool_response=result)

    def _ask(self, hook: Json, event: Json) -> str:
        if hook["type"] == "command":
            return self._user.run(THINKSERVER, "hook", "claude-code", stdin=json.dumps(event))
        assert self._server.stdin
        assert self._server.stdout
        params = {"name": hook["tool"], "arguments": _filled(hook["input"], event), "_meta": _META}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        self._server.stdin.write(json.dumps(call).encode() + b"\n")
        self._server.stdin.flush()
        while "id" not in (reply := json.loads(self._server.stdout.readline())):
            pass
        return "".join(part["text"] for part in reply["result"]["content"])


def lines_of(text: str | None) -> set[str]:
    """The judge's own idea of a line, which owes nothing to the server's."""
    return {bare for line in (text or "").split("\n") if len(bare := "".join(line.split())) >= 12}


def notes_in(context: str) -> list[str]:
    return [line for line in context.split("\n") if " · " in line]


def _filled(template: Any, event: Json) -> Any:
    if isinstance(template, dict):
        return {key: _filled(value, event) for key, value in template.items()}
    if not (field := re.fullmatch(r"\$\{([\w.]+)\}", template)):
        return template
    value: Any = event
    for key in field[1].split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _path_of_git() -> str:
    """Without the hosts' own programs, which `setup` has no need of here."""
    return os.pathsep.join([str(Path(shutil.which("git") or "").parent), os.defpath])
