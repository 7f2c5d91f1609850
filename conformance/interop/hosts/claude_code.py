"""Claude Code, and the Messages API."""

import json
import os
import re
import shutil
import subprocess
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from conformance.interop.hosts.model import Call, Json, Turn
from conformance.interop.hosts.scratch_user import TIMEOUT_SECONDS, ScratchUser

_ROOT = Path(__file__).parents[3]
_COMPACTION_PROMPT = "Your task is to create a detailed summary"
_SETTINGS = {
    "permissions": {"allow": ["Read", "Edit", "Write", "Bash", "NotebookEdit", "EnterWorktree"]}
}
_PACKAGE_INDEX_SETTINGS = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "SSL_CERT_FILE", "SSL_CERT_DIR")


class ClaudeCodeUser(ScratchUser):
    def __init__(self) -> None:
        super().__init__()
        self.install("claude", "@anthropic-ai/claude-code-*/claude")
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model_url,
            "ANTHROPIC_API_KEY": "unused",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        (self.home / ".claude").mkdir()
        (self.home / ".claude/settings.json").write_text(json.dumps(_SETTINGS))
        self.tool_prefix = "mcp__thinkserver__"
        self.flags: list[str] = []
        self.sub_agent_requests: list[Json] = []
        self.events: list[Json] = []
        """What Claude Code printed in the last conversation."""

    @contextmanager
    def passing(self, *flags: str) -> Iterator[None]:
        before, self.flags = self.flags, [*self.flags, *flags]
        try:
            yield
        finally:
            self.flags = before

    def configure(self, **settings: object) -> None:
        path = self.home / ".claude/settings.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | settings))

    def transcripts(self) -> Iterator[Path]:
        return (self.home / ".claude/projects").rglob("*.jsonl")

    def failed_hooks(self) -> list[str]:
        """Of all conversations so far, as their transcripts have them."""
        lines = (line for path in self.transcripts() for line in path.read_text().split("\n"))
        return [line for line in lines if re.search(r'"type":"hook_\w*(error|cancelled)', line)]

    def install_plugin(self) -> None:
        marketplace = self.home / "a clone"
        for part in (".claude-plugin", "thinkserver"):
            shutil.copytree(_ROOT / part, marketplace / part)
        self.environment |= {
            name: os.environ[name] for name in _PACKAGE_INDEX_SETTINGS if name in os.environ
        }
        self.run("claude", "plugin", "marketplace", "add", marketplace)
        self.run("claude", "plugin", "install", "thinkserver@thinkserver")
        self.tool_prefix = "mcp__plugin_thinkserver_think__"
        self.flags = ["--allowedTools", self.tool_prefix.rstrip("_")]  # a plugin cannot allow any

    def converse(self, prompts: tuple[str, ...], *, resume: bool) -> None:
        """In one process, so that one connection to the server spans them."""
        streams = ["--input-format=stream-json", "--output-format=stream-json", "--verbose"]
        command = ["claude", "--print", *streams, *self.flags, *(["--continue"] if resume else [])]
        pipe, self.events = subprocess.PIPE, []
        with subprocess.Popen(
            command, cwd=self.folder, env=self.environment, stdin=pipe, stdout=pipe, text=True
        ) as claude:
            assert claude.stdout is not None
            watchdog = threading.Timer(TIMEOUT_SECONDS, claude.terminate)
            watchdog.start()
            try:
                for prompt in prompts:
                    message = {"type": "user", "message": {"role": "user", "content": prompt}}
                    print(json.dumps(message), file=claude.stdin, flush=True)
                    answered = any(map(self._is_result, claude.stdout))
                    assert answered, f"Claude Code ended without answering {prompt!r}"
                claude.communicate()
            finally:
                watchdog.cancel()

    def _is_result(self, line: str) -> bool:
        self.events.append(json.loads(line))
        return bool(self.events[-1]["type"] == "result")

    def writing(self, path: str, content: str) -> Call:
        return Call("Write", {"file_path": str(self.folder / path), "content": content})

    def reading(self, path: str) -> Call:
        return Call("Read", {"file_path": str(self.folder / path)})

    def editing(self, path: str, old: str, new: str) -> Call:
        change = {"old_string": old, "new_string": new}
        return Call("Edit", {"file_path": str(self.folder / path), **change})

    def respond(self, path: str, request: Json) -> list[Json] | None:
        if path != "/v1/messages":
            return None
        turn = self._turn(request)
        usage = {"input_tokens": 100, "output_tokens": 10}
        message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": request["model"]}
        events: list[Json] = [
            {"type": "message_start", "message": message | {"content": [], "usage": usage}}
        ]
        for index, (block, delta) in enumerate(self._blocks(turn)):
            events += [
                {"type": "content_block_start", "index": index, "content_block": block},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        end = {"stop_reason": "end_turn" if isinstance(turn, str) else "tool_use"}
        events.append({"type": "message_delta", "delta": end, "usage": usage})
        return [*events, {"type": "message_stop"}]

    def _turn(self, request: Json) -> Turn:
        said = [json.dumps(each) for each in request["messages"] if each["role"] == "user"]
        if _COMPACTION_PROMPT in said[-1] or not request.get("tools"):
            return "<summary>Some work was under way.</summary>"
        for prompt, script in self.sub_agents.items():
            if prompt in said[0]:
                self.sub_agent_requests.append(request)
                return next(script, "Done.")
        return self.next_turn(request)

    def _blocks(self, turn: Turn) -> Iterator[tuple[Json, Json]]:
        if isinstance(turn, str):
            yield {"type": "text", "text": ""}, {"type": "text_delta", "text": turn}
            return
        for tool, arguments in turn:
            name = tool if tool[0].isupper() else self.tool_prefix + tool
            yield (
                {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
            )
