"""A project with decisions in it, and the events that Claude Code sends of work there."""

from pathlib import Path
from pydoc_data.topics import topics

from conformance.bench import as_commits, measuring
from conformance.bench.follow_ups import Decision
from conformance.client import tool_request
from thinkserver.hosts.names import HOOK_TOOL

COMMITS, FILES = 2000, 100


def path(number: int) -> str:
    return f"module_{number}.py"


def line(number: int) -> str:
    return f"setting_{number} = compute({number})"


def reason(words: str) -> str:
    """Only a decision that gives a reason is offered."""
    return f"We keep this setting because the {words[:120].strip()} would fail without it."


def follow_commits(folder: Path, storage: Path) -> None:
    """They take the files in turn, so that each has many."""
    commits = []
    for number, step in enumerate(measuring.steps(COMMITS)):
        file, lines = path(number % FILES), map(line, range(number, 3 * COMMITS, COMMITS))
        wrote = {file: "".join(f"{it}\n" for it in lines)}
        texts = [reason(step["thought"]), step["thought"]]
        commits.append(Decision(str(number), f"Set {number}", texts, [file], wrote))
    as_commits.store(commits, folder, storage)


def prose() -> list[str]:
    """Over 1,000 paragraphs by people: the language reference that comes with Python."""
    found = (" ".join(it.split()) for text in topics.values() for it in text.split("\n\n"))
    return list(dict.fromkeys(it for it in found if len(it) >= 80))


class Conversation:
    """Its events, as requests to the running server."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name, self._folder = name, folder

    def cleared(self) -> bytes:
        return self._hook("SessionStart", source="clear")

    def prompt(self, text: str) -> bytes:
        return self._hook("UserPromptSubmit", prompt=text)

    def read(self, file: str, **span: int) -> bytes:
        return self._use("Read", file, **span)

    def edit(self, file: str, old: str, new: str) -> bytes:
        return self._use("Edit", file, old_string=old, new_string=new)

    def end(self, answer: str) -> bytes:
        return self._hook("Stop", last_assistant_message=answer)

    def _use(self, tool: str, file: str, **sent: object) -> bytes:
        sent["file_path"] = str(self._folder / file)
        return self._hook("PostToolUse", tool_name=tool, tool_input=sent)

    def _hook(self, name: str, **fields: object) -> bytes:
        event = {"hook_event_name": name, "session_id": self._name, "cwd": str(self._folder)}
        return tool_request(HOOK_TOOL, {"host": "claude-code", "event": event | fields})
