"""Gemini CLI, and the Gemini API."""

import json

from conformance.interop.hosts.model import Json
from conformance.interop.hosts.scratch_user import ScratchUser

_SETTINGS = {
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
            self.run("gemini", *["--resume", "latest"] * resume, "--prompt", prompt)
            resume = True

    def respond(self, path: str, request: Json) -> list[Json] | None:
        if not path.endswith(":streamGenerateContent"):
            return None
        turn = self.next_turn(request)
        parts: list[Json]
        if isinstance(turn, str):
            parts = [{"text": turn}]
        else:
            calls = [{"name": f"mcp_thinkserver_{tool}", "args": sent} for tool, sent in turn]
            parts = [{"functionCall": call} for call in calls]
        content = {"role": "model", "parts": parts}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]
