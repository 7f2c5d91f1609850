"""GitHub Copilot CLI, and the Chat Completions API."""

import json
import uuid

from conformance.interop.hosts.model import Call, Json
from conformance.interop.hosts.scratch_user import ScratchUser
from thinkserver.hosts.names import TOOLS


class CopilotUser(ScratchUser):
    def __init__(self) -> None:
        super().__init__()
        self.install("copilot", "@github/copilot-*/copilot")
        self.environment |= {
            "COPILOT_OFFLINE": "true",  # nothing may leave this machine
            "COPILOT_PROVIDER_BASE_URL": self.model_url,
            "COPILOT_MODEL": "scripted",
        }
        self.flags = ["--allow-all-tools"]

    def converse(self, prompts: tuple[str, ...], *, resume: bool) -> None:
        for prompt in prompts:
            self.run(
                "copilot", *self.flags, *(["--continue"] if resume else []), "--prompt", prompt
            )
            resume = True

    def writing(self, path: str, content: str) -> Call:
        return Call("create", {"path": str(self.folder / path), "file_text": content})

    def reading(self, path: str) -> Call:
        return Call("view", {"path": str(self.folder / path)})

    def editing(self, path: str, old: str, new: str) -> Call:
        return Call("edit", {"path": str(self.folder / path), "old_str": old, "new_str": new})

    def respond(self, path: str, request: Json) -> list[Json] | None:
        if path != "/chat/completions":
            return None
        turn = self.next_turn(request)
        delta: Json
        if isinstance(turn, str):
            delta, reason = {"content": turn}, "stop"
        else:
            delta, reason = {"tool_calls": list(map(_call, range(len(turn)), turn))}, "tool_calls"
        choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
        return [{"id": uuid.uuid4().hex, "object": "chat.completion.chunk", "choices": [choice]}]


def _call(index: int, call: Call) -> Json:
    name = f"thinkserver-{call.tool}" if call.tool in TOOLS else call.tool
    function = {"name": name, "arguments": json.dumps(call.arguments)}
    return {"index": index, "id": uuid.uuid4().hex, "type": "function", "function": function}
