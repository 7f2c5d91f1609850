"""Codex, and the Responses API."""

import json
import uuid

from conformance.interop.hosts.model import Call, Json, Turn
from conformance.interop.hosts.scratch_user import ScratchUser

_COMPACTION_PROMPT = "CONTEXT CHECKPOINT COMPACTION"
_TOKEN_LIMIT = 50_000
_CONFIG = f"""\
model = "gpt-5.5"  # a name that Codex knows, so that it offers apply_patch
sandbox_mode = "workspace-write"
model_provider = "scripted"
model_auto_compact_token_limit = {_TOKEN_LIMIT}
mcp_optional_startup_grace_ms = 60000  # or on a busy machine a turn begins without the server
# Nothing may leave this machine.
check_for_update_on_startup = false
analytics.enabled = false
features = {{ apps = false, plugins = false, remote_plugin = false }}

[model_providers.scripted]
name = "scripted"
"""


class CodexUser(ScratchUser):
    def __init__(self) -> None:
        super().__init__()
        self.install("codex", ".bin/codex")
        (self.home / ".codex").mkdir()
        (self.home / ".codex/config.toml").write_text(f'{_CONFIG}base_url = "{self.model_url}"\n')
        self._tokens = 100

    def converse(self, prompts: tuple[str, ...], *, resume: bool) -> None:
        """`exec` has no /compact, so the model's answer before it claims a full context."""
        for prompt, following in zip(prompts, [*prompts[1:], None], strict=True):
            if prompt != "/compact":
                self._tokens = _TOKEN_LIMIT if following == "/compact" else 100
                # The flag stands in for the user's review under /hooks, which needs a terminal.
                command = ["codex", "exec", "--dangerously-bypass-hook-trust"]
                self.run(*command, *(["resume", "--last"] if resume else []), prompt)
                resume = True

    def writing(self, path: str, content: str) -> Call:
        return _patch(f"*** Add File: {path}", *(f"+{line}" for line in content.splitlines()))

    def reading(self, path: str) -> Call:
        return Call("exec_command", {"cmd": f"sed -n '1,200p' {path}"})

    def editing(self, path: str, old: str, new: str) -> Call:
        return _patch(f"*** Update File: {path}", "@@", f"-{old}", f"+{new}")

    def respond(self, path: str, request: Json) -> list[Json] | None:
        if path != "/responses":
            return None
        turn = self._turn(request)
        items: list[Json]
        if isinstance(turn, str):
            content = [{"type": "output_text", "text": turn}]
            items = [{"type": "message", "role": "assistant", "content": content}]
        else:
            items = [_item(it) | {"call_id": uuid.uuid4().hex, "name": it.tool} for it in turn]
        tokens = self._tokens if isinstance(turn, str) else 100
        usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
        return [
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": {"id": uuid.uuid4().hex, "usage": usage}},
        ]

    def _turn(self, request: Json) -> Turn:
        if _COMPACTION_PROMPT in json.dumps(request["input"][-1]):
            return "Some work was under way."
        said = json.dumps([each for each in request["input"] if each.get("role") == "user"])
        script = next((it for prompt, it in self.sub_agents.items() if prompt in said), None)
        return next(script, "Done.") if script else self.next_turn(request)


def _patch(*lines: str) -> Call:
    return Call("apply_patch", {"input": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])})


def _item(call: Call) -> Json:
    if call.tool == "apply_patch":
        return {"type": "custom_tool_call", **call.arguments}
    item = {"type": "function_call", "arguments": json.dumps(call.arguments)}
    namespace = "multi_agent_v1" if call.tool == "spawn_agent" else "mcp__thinkserver"
    return item if call.tool == "exec_command" else item | {"namespace": namespace}
