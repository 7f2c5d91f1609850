"""Gemini CLI, and the Gemini API."""

import json

from conformance.interop.hosts.model import Call, Json
from conformance.interop.hosts.scratch_user import ScratchUser

_OWN_TOOLS = ["read_file", "replace", "write_file", "run_shell_command"]
_SETTINGS = {
    "tools": {"allowed": _OWN_TOOLS},
    "model": {"name": "gemini-2.5-flash"},  # a named model, so that none is asked to choose one
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    # Nothing may leave this machine.
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
}


class GeminiUser(ScratchUser):
    def __init__(self) -> None:
        super().__init__()
        self.install("gemini", ".bin/gemini")
        self.environment |= {
            "GOOGLE_GEMINI_BASE_URL": self.model_url,
            "GEMINI_API_KEY": "unused",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        (self.home / ".gemini").mkdir()
        (self.home / ".gemini/settings.json").write_text(json.dumps(_SETTINGS))

    def converse(self, prompts: tuple[str, ...], *, resume: bool) -> None:
        for prompt in prompts:
            self.run("gemini", *(["--resume", "latest"] if resume else []), "--prompt", prompt)
            resume = True

    def writing(self, path: str, content: str) -> Call:
        return Call("write_file", {"file_path": path, "content": content})

    def reading(self, path: str) -> Call:
        return Call("read_file", {"file_path": path})

    def editing(self, path: str, old: str, new: str) -> Call:
        change = {"old_string": old, "new_string": new, "instruction": "Change it"}
        return Call("replace", {"file_path": path, **change})

    def respond(self, path: str, request: Json) -> list[Json] | None:
        if not path.endswith(":streamGenerateContent"):
            return None
        turn = self.next_turn(request)
        parts: list[Json]
        if isinstance(turn, str):
            parts = [{"text": turn}]
        else:
            calls = [
                {"name": tool if tool in _OWN_TOOLS else f"mcp_thinkserver_{tool}", "args": sent}
                for tool, sent in turn
            ]
            parts = [{"functionCall": call} for call in calls]
        content = {"role": "model", "parts": parts}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]
